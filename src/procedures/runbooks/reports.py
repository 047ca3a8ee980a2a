"""What building, correcting and testing give back."""

from difflib import unified_diff

from pydantic import BaseModel, JsonValue

from ...models.usage import Usage
from ..runtime.trial import Trial
from ..store.recording import Labels, RecordedCall
from .past_runs import Behaviour, ChangedRun


class CaseResult(BaseModel):
    """How a program did on a case."""

    number: int
    place: str
    """Its file and line."""
    input: JsonValue
    expected: Labels
    got: Behaviour
    calls: list[RecordedCall]
    failure: str | None
    held_out: bool = False
    contradicted: bool = False
    """The author says that its labels cannot be right under the runbook."""

    @classmethod
    def of(cls, number: int, trial: Trial, *, held_out: bool = False, contradicted: bool = False) -> "CaseResult":
        case = trial.recording
        return cls(
            number=number,
            place=case.place or f"Case {number}",
            input=case.goal or (case.args or {}).get("input", case.args),
            expected=case.labels or Labels(),
            got=Behaviour.of(trial.dry_run),
            calls=trial.dry_run.calls,
            failure=trial.failure,
            held_out=held_out,
            contradicted=contradicted,
        )


class Built(BaseModel):
    """A program that `build` or `correct` has written."""

    id: str | None
    """None if a dry run has written a runbook's first program."""
    name: str
    source: str
    runbook: str
    trust: str | None = None
    """As it was stored. None after a dry run."""
    reason: str | None = None
    """Why it is not trusted."""
    passed: int
    """How many cases pass, the held-out ones among them."""
    failed: list[CaseResult]
    """Each with its `input`, what was `expected`, what it `got`, its `calls` and the `failure` in words."""
    held_out: int
    """How many cases the author never saw."""
    held_out_passed: int
    notes: list[str]
    """Where the runbook is silent, and where labels contradict it."""
    diff: str
    """From the program before, if there was one."""
    changed: list[ChangedRun]
    """The recent real runs that would now go differently, each with `run_id`, `input`, `before` and `after`."""
    compared: int
    """How many runs were replayed to find those."""
    not_compared: int
    """Runs that could not be replayed, since the program now asks something that they did not."""
    usage: Usage


def source_diff(before: str | None, after: str) -> str:
    if before is None:
        return ""
    return "".join(unified_diff(before.splitlines(True), after.splitlines(True), "before", "after"))
