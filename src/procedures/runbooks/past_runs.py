"""Real runs as cases, and which of them another program would have done differently."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, JsonValue

from ...errors import InputError
from ...formats.text import compact
from ...runs import events as ev
from ...runs.journal import Journal
from ...runs.run import Run
from ...system import clock
from ...tools.tool import Tool
from ..replay import recorded
from ..runtime.dry_run import ASK_MODEL, ASK_USER, DryRun, LookUp, run_dry
from ..runtime.host import Finished, HandedOver
from ..runtime.labels import as_received, is_prose
from ..runtime.linking import Links, link
from ..runtime.showing import ending_text
from ..source.program import Program
from ..source.python_text import function_name
from ..starting import Pinned
from ..store.library import Library
from ..store.recording import Arguments, Cost, Labels, RecordedCall, Recording

RECENT_RUNS = 1000


class Behaviour(BaseModel):
    """What a program did with one input."""

    output: JsonValue = None
    effects: list[tuple[str, Arguments]] = []
    stopped: str | None = None
    """Why it returned nothing."""

    @classmethod
    def of(cls, run: DryRun) -> "Behaviour":
        return cls(output=run.output, effects=_effects(run.effects), stopped=ending_text(run))


class ChangedRun(BaseModel):
    run_id: str
    at: datetime
    input: JsonValue
    """Or its arguments, if it had no input."""
    before: Behaviour
    after: Behaviour


class Comparison(BaseModel):
    changed: list[ChangedRun] = []
    """Newest first."""
    compared: int = 0
    unknown: int = 0
    """Runs that could not be compared, since the program asks something that they did not."""


def case_from_run(run: Run, *, confirmed: bool = False) -> Recording:
    """With what the run changed and returned as its labels. A model's prose is none: it has no one wording."""
    if run.input is None and not (run.first_replay and run.first_replay.final):
        raise InputError(f"The run {run.id} had no input, so it is no case of a runbook.")
    pinned = Pinned.of(run.first_replay) if run.first_replay else None
    steps = [step for step in run.steps if step.outcome in ("ok", "error") and not step.decided.is_rehearsal]
    calls = [*map(recorded, steps), *_replies(run)]
    planned = [(step.tool, step.args) for step in run.steps if step.outcome == "planned"]
    output, effects = run.answered.data if run.answered else None, _effects(calls) + planned
    if not run.replayed:
        output = _without_prose(output) if isinstance(output, dict) else output
        effects = [(tool, _without_prose(args)) for tool, args in effects]
    return Recording(
        run=run.id,
        goal="",
        now=pinned.now if pinned else run.created_at.astimezone(clock.zone()),
        args=pinned.args if pinned else {"input": run.input},
        calls=calls,
        answer=run.answered.answer if run.answered and not pinned and output is None else "",
        confirmed=confirmed,
        labels=Labels(output=output, effects=effects),
        cost=Cost() if pinned else Cost(model_calls=run.usage.model_calls, tokens=run.usage.total_tokens),
    )


def compare_runs(
    library: Library, procedure_id: str, program: Program, tools: Mapping[str, Tool], look_up: LookUp | None = None
) -> Comparison:
    """Replay the recent real runs of a procedure with `program` in its place. No model is asked."""
    journal, links, result = Journal(library.store), link(program, tools, library), Comparison()
    for summary in journal.summaries(procedure=procedure_id, limit=RECENT_RUNS):
        if summary.status != "completed" or summary.dry_run:
            continue
        run = journal.load(summary.run_id)
        if not (run.first_replay and run.first_replay.final):
            continue  # a model used it as one of its tools
        case = case_from_run(run)
        now = run_dry(program, case, links, look_up)
        if now.unanswered:
            result.unknown += 1
            continue
        result.compared += 1
        if _differs(run, case, now, links):
            args = case.args or {}
            before, after = _behaviour(run, case), Behaviour.of(now)
            given = args["input"] if list(args) == ["input"] else args
            result.changed.append(ChangedRun(run_id=run.id, at=run.created_at, input=given, before=before, after=after))
    return result


def _differs(run: Run, case: Recording, now: DryRun, links: Links) -> bool:
    if not run.replayed:
        return not isinstance(now.ending, HandedOver)
    if not (isinstance(now.ending, Finished) and run.answered and now.ending.answer == run.answered.answer):
        return True
    return _comparable(case.side_effects, links) != _comparable(now.effects, links)


def _comparable(effects: Sequence[RecordedCall], links: Links) -> list[str]:
    named = [(function_name(call.tool), call.args) for call in effects]
    return sorted(compact([name, sorted(as_received(links.tools.get(name), args).items())]) for name, args in named)


def _behaviour(run: Run, case: Recording) -> Behaviour:
    answered = run.answered
    output = answered and (answered.answer if answered.data is None else answered.data)
    return Behaviour(output=output, effects=_effects(case.calls), stopped=None if run.replayed else "it handed over")


def _effects(calls: Sequence[RecordedCall]) -> list[tuple[str, Arguments]]:
    return [(call.tool, call.args) for call in calls if call.ok and not call.read_only]


def _without_prose(fields: Arguments) -> Arguments:
    return {name: value for name, value in fields.items() if not is_prose(value)}


def _replies(run: Run) -> list[RecordedCall]:
    calls = []
    for event in run.events:
        if isinstance(event, ev.Consulted):
            calls.append(RecordedCall(tool=ASK_MODEL, args={"key": event.question}, result=event.value, read_only=True))
        elif isinstance(event, ev.UserReplied):
            calls.append(RecordedCall(tool=ASK_USER, args={}, result=event.text, read_only=True))
    return calls
