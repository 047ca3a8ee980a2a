"""The requests that procedures make of a model. Nothing of LangChain is loaded before the first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, cast

from pydantic import BaseModel, JsonValue

from ...errors import InputError
from ...formats.text import compact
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

_ATTEMPTS = 2


@dataclass(frozen=True)
class Model:
    gateway: "Gateway"
    options: "Callable[[], Options]"
    """For each request. A run counts it, and holds it to its budgets."""

    reader_options: "Callable[[], Options] | None" = None
    """If those for `ask_model` differ."""

    @property
    def is_capable(self) -> bool:
        return not self.gateway.profile.small

    def write(self, conversation: Conversation) -> str:
        return self.gateway.turn(_messages(conversation), [], **self.options()).text

    def judge(self, conversation: Conversation, verdict: type[T]) -> T:
        return self.gateway.ask(_messages(conversation), verdict, **self.options())

    def answer(self, question: ModelQuestion) -> JsonValue:
        """A program's `ask_model`. Raises InputError if no reply fits, or the question does not fit the model whole."""
        try:
            return self._answer(question)
        except (ReplyError, ContextError) as error:
            raise InputError(f"ask_model failed. {error}") from error

    def _answer(self, question: ModelQuestion) -> JsonValue:
        reader, (schema, field) = self.gateway.reader, _as_object(question)
        options = (self.reader_options or self.options)()
        options["never_cut"], options["attempts"] = True, _ATTEMPTS
        parts = [question.prompt]
        if question.data is not None:
            parts.append(f"Data, as JSON: {compact(question.data)}")
        if schema and reader.profile.small:
            from ...models.questions.schemas import outline

            parts.append(f"Reply with JSON: {outline(schema)}")  # it is bound by the schema, but not shown it
        messages = _messages([("system", prompt("ask_model")), ("user", "\n\n".join(parts))])
        if schema is None:
            return reader.turn(messages, [], **options).text.strip()
        reply = reader.ask(messages, schema, **options)
        return cast(JsonValue, reply[field] if field else reply)


def _as_object(question: ModelQuestion) -> tuple[dict[str, JsonValue] | None, str | None]:
    """Providers take only schemas of objects, so any other value goes in a field, which is named too."""
    schema, field = question.schema, "value"
    if question.choices:
        schema, field = {"type": "string", "enum": [*question.choices]}, "choice"
    if schema is None:
        return None, None
    if schema.get("type", "object" if "properties" in schema else None) == "object":
        return schema | {"type": "object"}, None
    return {"type": "object", "properties": {field: schema}, "required": [field]}, field


def _messages(conversation: Conversation) -> "list[BaseMessage]":
    from langchain_core.messages import convert_to_messages

    return convert_to_messages(conversation)
