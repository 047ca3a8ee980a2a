"""Straight-line code on top of the loop, which wants one move at a time.

Each turn runs that code from its start. A move has a key, and its calls' ids are made from the key. So one that the
journal holds gives its outcome and is never made twice, and the first that it lacks ends the turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from ...formats.text import digest
from ...models.request import Action, RequestedCall
from ...runs import events as ev
from ...runs.run import Run, Step
from ..context.loop_tools import ASK_USER

_MARK = "sm"


@dataclass(frozen=True)
class Choice:
    tool: Action
    args: dict[str, Any]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.tool.parameters.get("required", ()) if name not in self.args]


class EndOfTurn(Exception):  # noqa: N818  (no error)
    def __init__(self, *calls: RequestedCall) -> None:
        self.calls = list(calls)


class CannotError(Exception):
    """Why the goal is beyond a small model, in words for the user."""


class Moves:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def steps_of_others(self) -> list[Step]:
        """Those of a procedure, of the loop itself, or of another model before a resume."""
        return [step for step in self._run.steps if not (step.decided.call_id or "").startswith(_MARK)]

    def made(self, key: object) -> list[Step | None]:
        """The calls of a move, if it was made. None stands for one of which the loop made no step."""
        requested = {call.id for event in self._run.events if isinstance(event, ev.Replied) for call in event.requests}
        steps = {step.decided.call_id: step for step in self._run.steps}
        return [steps.get(id) for id in takewhile(requested.__contains__, (self._id(key, n) for n in count()))]

    def call(self, key: object, choose: Callable[[], Sequence[Choice]]) -> list[Step]:
        if not (made := self.made(key)) and (choices := choose()):
            raise EndOfTurn(*(RequestedCall(self._id(key, n), c.tool.name, c.args) for n, c in enumerate(choices)))
        return [step for step in made if step]

    def ask(self, question: str) -> str:
        id, events = self._id(question), self._run.events
        asked = next((event for event in events if isinstance(event, ev.Asked) and event.call_id == id), None)
        if asked is None:
            raise EndOfTurn(RequestedCall(id, ASK_USER, {"question": question}))
        return next(event.text for event in events[asked.number :] if isinstance(event, ev.UserReplied))

    def _id(self, *key: object) -> str:
        return _MARK + digest(self._run.id, *key, length=7)  # some servers insist on nine letters or digits
