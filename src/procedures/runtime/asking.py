"""The requests that procedures make of a model. Nothing of LangChain is loaded before the first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, JsonValue

from ...errors import InputError
from ...models.errors import ContextError, ReplyError
from .host import ModelQuestion
from .showing import prompt

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

    from ...models.gateway import Gateway
    from ...models.request import Options

T = TypeVar("T", bound=BaseModel)
Conversation = Sequence[tuple[str, str]]
"""Roles and texts."""


@dataclass(frozen=True)
class Model:
    gateway: "Gateway"
    options: "Callable[[], Options]"
    """For each request. A run counts it, and holds it to its budgets."""

    @property
    def is_capable(self) -> bool:
        return not self.gateway.profile.small

    def write(self, conversation: Conversation) -> str:
        return self.gateway.turn(_messages(conversation), [], **self.options()).text

    def judge(self, conversation: Conversation, verdict: type[T]) -> T:
        return self.gateway.ask(_messages(conversation), verdict, **self.options())

    def answer(self, question: ModelQuestion) -> JsonValue:
        """Raises InputError if no reply fits."""
        try:
            return self._answer(question)
        except (ReplyError, ContextError) as error:
            raise InputError(str(error)) from error

    def _answer(self, question: ModelQuestion) -> JsonValue:
        conversation = [("system", prompt("ask_model")), ("user", question.prompt)]
        if not question.choices:
            return self.write(conversation).strip()
        choice = {"type": "string", "enum": list(question.choices)}
        schema = {"type": "object", "properties": {"choice": choice}, "required": ["choice"]}
        conversation[-1] = ("user", f"{question.prompt}\n\nChoose one of: {', '.join(question.choices)}")
        return str(self.gateway.ask(_messages(conversation), schema, **self.options())["choice"])


def _messages(conversation: Conversation) -> "list[BaseMessage]":
    from langchain_core.messages import convert_to_messages

    return convert_to_messages(conversation)
