"""Who says what a run does next: a model, or a procedure's program. Only the executor does it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import JsonValue

from .events import Arguments
from .run import Run


@dataclass(frozen=True)
class Call:
    tool: str
    args: Arguments
    id: str | None = None
    """The model's request, if a model chose it."""
    is_doubtful: bool = False
    """A person must approve it, though its tool would not ask."""
    is_rehearsal: bool = False


@dataclass(frozen=True)
class CallTools:
    calls: Sequence[Call]
    thought: str = ""


@dataclass(frozen=True)
class AskUser:
    question: str
    id: str | None = None
    choices: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    text: str
    data: JsonValue = None
    """What a program returned, if that is not text."""


@dataclass(frozen=True)
class Fail:
    reason: str


Move = CallTools | AskUser | Answer | Fail


class Policy(Protocol):
    def next(self, run: Run) -> Move | None:
        """None if it has only noted events, such as a hand-over or a new task list, and is to be asked again."""
