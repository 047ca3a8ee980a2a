"""Recorded runs in, source out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

from ....errors import InputError
from ...routing.wordings import LONGEST_WORDING
from ...source.parameters import as_json
from ...source.program import read_source
from ...store.recording import Arguments, Recording
from .answers import lists_candidates
from .plan import AnotherWayError, merged
from .planning import plan_of
from .writing import source_of

MOST_CALLS = 40


@dataclass(frozen=True)
class Traced:
    source: str
    args: list[Arguments]
    """What each recording's goal gives it, the earlier ones first."""
    hands_over: str | None
    """Why it only reads and then leaves the rest to the model, if it does."""


def trace(recording: Recording, earlier: Sequence[Recording] = (), actions: Collection[str] = ()) -> Traced | None:
    """The program that all these runs followed. None if they teach nothing, or went different ways.

    `actions` are the names of the tools that have side effects, whether or not they were called.
    """
    recordings = [*earlier, recording]
    if any(each.snippets for each in recordings) or not all(map(_is_instructive, recordings)):  # code decides unseen
        return None
    try:
        plan = reduce(merged, (plan_of(each, actions) for each in recordings))
    except AnotherWayError:
        return None
    if not any(map(str.isalpha, "".join(plan.examples[-1].words))):
        return None  # a wording that is all values would fit any goal
    source, hands_over = source_of(plan)
    try:
        read_source(source)
    except InputError:  # it is past a limit, or a tool has a name that Python cannot call
        return None
    return Traced(source, [{name: as_json(value) for name, value in args.items()} for args in plan.args], hands_over)


def _is_instructive(recording: Recording) -> bool:
    is_short = len(recording.goal) <= LONGEST_WORDING and len(recording.calls) <= MOST_CALLS
    if recording.side_effects and not recording.is_taught:
        return False
    did_something = any(call.ok for call in recording.calls) and bool(recording.answer.strip())
    return is_short and did_something and not lists_candidates(recording)
