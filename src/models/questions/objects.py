"""Asking for an object that fits a schema: how it is worded, and how the reply is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel, ValidationError

from ...formats.json_schemas import without
from ...formats.text import compact
from ..request import Action, JsonSchema, Protocol, Request
from .prompting import as_plain_turns, as_tool, wire_name, with_instruction
from .reading import ARGUMENT_KEYS, MalformedError, decoded, native_calls
from .replies import find_json, without_reasoning
from .schemas import inlined, outline


@dataclass(frozen=True)
class ObjectQuestion:
    messages: Sequence[BaseMessage]
    shape: type[BaseModel] | JsonSchema
    brief: bool

    @property
    def schema(self) -> dict[str, Any]:
        return _schema_of_model(self.shape) if isinstance(self.shape, type) else _titled(self.shape)

    def word(self, protocol: Protocol) -> Request:
        schema, messages = self.schema, as_plain_turns(self.messages)
        if protocol == "tools" and schema.get("type") == "object":
            action = Action(schema["title"], schema.get("description", "Give your reply."), without(schema, "title"))
            return Request(messages, tools=[as_tool(action)], must_call=True)
        if protocol != "schema":
            instruction = f"Reply with only JSON that fits this schema: {compact(without(schema, 'title'))}"
            return Request(with_instruction(messages, instruction))
        # Many servers enforce a schema without showing it to the model, so the prompt says what the fields mean.
        if not self.brief:
            messages = with_instruction(messages, f"Reply with only JSON: {outline(schema)}")
        return Request(messages, schema=without(schema, "title", "description", "default") | {"title": schema["title"]})

    def read(self, reply: AIMessage) -> Any:
        found = [call.args for call in native_calls(reply) if call.args is not None]
        found += reversed(find_json(without_reasoning(reply.text)))  # a draft or an example comes before the reply
        if not found:
            raise MalformedError("it holds no complete JSON object", unstructured=True)
        problems = []
        for value in sorted(found, key=lambda value: not isinstance(value, dict)):
            for reading in self._readings(value):
                try:
                    return self._validate(reading)
                except MalformedError as problem:
                    problems.append(problem)
        raise problems[0]

    def _readings(self, value: Any) -> Iterator[Any]:
        """`value`, then what it would be without a usual slip: a wrapper too many, or one too few."""
        yield value
        fields = self.schema.get("properties", {})
        if isinstance(value, dict):
            yield {name: decoded(item) for name, item in value.items()}
            if len(value) == 1 or any(key in value for key in ARGUMENT_KEYS):
                yield from (inner for inner in map(decoded, value.values()) if inner and isinstance(inner, dict))
        elif len(value) == 1 and isinstance(value[0], dict) and value[0].keys() & fields.keys():
            yield value[0]
        elif len(lists := [name for name, field in fields.items() if field.get("type") == "array"]) == 1:
            yield {lists[0]: value}

    def _validate(self, value: Any) -> Any:
        fields = self.schema.get("properties")
        # Where every field has a default, any object would pass, and a wrong reply would look like an empty one.
        if fields and value and isinstance(value, dict) and not value.keys() & fields.keys():
            raise MalformedError(f"it has the keys {compact(list(value))}, and needs {compact(list(fields))}")
        if isinstance(self.shape, type):
            try:
                return self.shape.model_validate_json(compact(value))
            except ValidationError as error:
                raise MalformedError("; ".join(_at(e["loc"], e["msg"]) for e in error.errors()[:3])) from error
        from jsonschema import Draft202012Validator, exceptions

        if mismatch := exceptions.best_match(Draft202012Validator(self.shape).iter_errors(value)):
            raise MalformedError(_at(mismatch.absolute_path, mismatch.message))
        return value


@lru_cache(maxsize=32)
def _schema_of_model(shape: type[BaseModel]) -> dict[str, Any]:
    return _titled(shape.model_json_schema())


def _titled(schema: JsonSchema) -> dict[str, Any]:
    return inlined(schema) | {"title": wire_name(schema.get("title", "reply"))}


def _at(path: Sequence[Any], problem: str) -> str:
    return f"{'.'.join(map(str, path))}: {problem[:200]}" if path else problem[:200]
