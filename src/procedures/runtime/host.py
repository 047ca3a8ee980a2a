"""What a running program asks of the world outside its sandbox, and how it ends."""

from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue

from ...formats.text import compact, digest
from ..store.recording import Arguments
from .plain_data import NOT_RUN as NOT_RUN
from .plain_data import as_answer


@dataclass(frozen=True)
class ToolRequest:
    function: str
    args: Arguments
    procedure: str
    site: str
    """Which call in that procedure's code. Editing the docstring does not change it."""


@dataclass(frozen=True)
class ModelQuestion:
    prompt: str
    choices: tuple[str, ...] = ()
    data: JsonValue = None
    schema: dict[str, JsonValue] | None = None

    @property
    def args(self) -> Arguments:
        """As it is recorded, like the call of a tool."""
        given: Arguments = {
            "prompt": self.prompt,
            "choices": [*self.choices] or None,
            "data": self.data,
            "schema": self.schema,
        }
        return {name: value for name, value in given.items() if value is not None}

    @property
    def key(self) -> str:
        """The journal keeps the reply under this."""
        if self.data is None and self.schema is None:
            return digest(self.prompt, *self.choices)
        return digest(compact(self.args))


@dataclass(frozen=True)
class UserQuestion:
    question: str
    choices: tuple[str, ...] = ()

    @property
    def args(self) -> Arguments:
        """As it is recorded, like the call of a tool."""
        return {"question": self.question, "choices": [*self.choices]} if self.choices else {"question": self.question}


class CallFailedError(Exception):
    """A host's answer to a call that failed. The program gets a RuntimeError, which it may catch."""


class Host(Protocol):
    """Answers a program: from a run's journal, from a recording, or from another agent's messages.

    An InputError ends the program as handed over, whatever it would catch. Any other exception but CallFailedError
    leaves it waiting at the same request.
    """

    def call(self, request: ToolRequest) -> JsonValue: ...

    def ask_model(self, question: ModelQuestion) -> JsonValue: ...

    def ask_user(self, question: UserQuestion) -> str: ...


@dataclass(frozen=True)
class Finished:
    value: JsonValue
    printed: str = field(default="", compare=False)

    @property
    def answer(self) -> str:
        return as_answer(self.value)


@dataclass(frozen=True)
class HandedOver:
    reason: str
    is_crash: bool = True
    """False when the program or its host asked for it."""
    printed: str = field(default="", compare=False)


Request = ToolRequest | ModelQuestion | UserQuestion
Ending = Finished | HandedOver
