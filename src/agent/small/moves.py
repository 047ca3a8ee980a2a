"""Straight-line code on top of the loop, which wants one move at a time.

Each turn runs that code from its start. A move has a key, and its call's id is made from the key. So one that the
journal holds gives its outcome and is never made twice, and the first that it lacks ends the turn.
"""

from collections.abc import Callable
from typing import Any, NoReturn

from ...formats.text import digest
from ...models.request import RequestedCall
from ...runs import events as ev
from ...runs.run import Run, Step
from ..context.loop_tools import ASK_USER
from .prompter import Choice

_MARK = "sm"


class NextMove(Exception):  # noqa: N818  (no error)
    def __init__(self, call: RequestedCall) -> None:
        self.call = call


class CannotError(Exception):
    """Why the goal is beyond a small model, in words for the user."""


class Moves:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def steps_of_others(self) -> list[Step]:
        """Those of a procedure, of the loop itself, or of another model before a resume."""
        return [step for step in self._run.steps if not (step.decided.call_id or "").startswith(_MARK)]

    def call(self, key: object, choose: Callable[[], Choice | None]) -> Step | None:
        """None if there is nothing to call, or if the loop made no step of the call."""
        id = self._id(key)
        if any(getattr(event, "call_id", None) == id for event in self._run.events):
            return next((step for step in self._run.steps if step.decided.call_id == id), None)
        if choice := choose():
            self._make(id, choice.tool.name, choice.args)
        return None

    def ask(self, key: object, question: str) -> str:
        id, events = self._id(key), self._run.events
        asked = next((event for event in events if isinstance(event, ev.Asked) and event.call_id == id), None)
        if asked is None:
            self._make(id, ASK_USER, {"question": question})
        return next(event.text for event in events[asked.number :] if isinstance(event, ev.UserReplied))

    def _id(self, key: object) -> str:
        return _MARK + digest(self._run.id, key, length=7)  # some servers insist on nine letters or digits

    @staticmethod
    def _make(id: str, name: str, args: dict[str, Any]) -> NoReturn:
        raise NextMove(RequestedCall(id, name, args))
