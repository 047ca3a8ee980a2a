"""The two things to ask a model for, an object or a choice: how each is worded, and how its reply is read."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel, ValidationError

from .replies import find_json, is_only_json, prose_before_json, without_reasoning
from .request import Action, Choice, JsonSchema, Protocol, Request
from .wording import as_plain_turns, as_tool, compact, describe, wire_name, with_instruction, with_wire_names
from .written_calls import is_meant_as_call, written_call

_NAME_KEYS = ("tool", "name", "action", "function", "tool_name")
_ARGUMENT_KEYS = ("args", "arguments", "parameters", "action_input", "input", "tool_input")
_ANSWER_KEYS = ("answer", "final_answer")
_LONGEST_THOUGHT = 200  # characters; a small model otherwise thinks until its output limit
_IMAGINED_RESULT = re.compile(r"^\s*Action\s*:.*?^\s*Observation\s*:", re.I | re.M | re.S)
_FINAL_ANSWER = re.compile(r"^(?:Thought\s*:.*?^)?Final Answer\s*:(.*)", re.I | re.M | re.S)


class MalformedError(Exception):
    """What is wrong with a reply, in words for the model."""

    def __init__(self, problem: str, *, unstructured: bool = False) -> None:
        super().__init__(problem)
        self.unstructured = unstructured
        """The reply had no structure at all, so the server may be ignoring the protocol."""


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
            action = Action(schema["title"], schema.get("description", "Give your reply."), schema)
            return Request(messages, tools=[as_tool(action)], must_call=True)
        if not (self.brief and protocol == "schema"):
            messages = with_instruction(messages, f"Reply with only JSON that fits this schema: {compact(schema)}")
        return Request(messages, schema=schema if protocol == "schema" else None)

    def read(self, reply: AIMessage) -> Any:
        found = [args for _, args in _native_calls(reply) if args is not None]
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
            yield {name: _decoded(item) for name, item in value.items()}
            if len(value) == 1 or any(key in value for key in _ARGUMENT_KEYS):
                yield from (inner for inner in map(_decoded, value.values()) if inner and isinstance(inner, dict))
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


@dataclass(frozen=True)
class ChoiceQuestion:
    messages: Sequence[BaseMessage]
    actions: Sequence[Action]
    answer: JsonSchema | None
    unlisted: Collection[str]
    think: bool
    brief: bool

    def word(self, protocol: Protocol) -> Request:
        listed = {action.name: action for action in self.actions}.values()
        if not listed:
            return Request(as_plain_turns(self.messages))
        if protocol == "tools":
            tools = [as_tool(action) for action in listed]
            return Request(with_wire_names(self.messages), tools=tools, must_call=self.answer is None)
        thought = '"thought":"...",' if self.think else ""
        lines = [
            "Tools:",
            *(describe(action, brief=self.brief) for action in listed),
            f'To call a tool, reply with only this JSON: {{{thought}"tool":"NAME","args":{{...}}}}',
        ]
        # The line stays when no answer is allowed yet, so that a small model's cached prefix does too.
        answering = (
            [f'To answer, reply with this JSON: {{{thought}"answer":"..."}}'] if self.answer or self.brief else []
        )
        messages = with_instruction(as_plain_turns(self.messages), "\n".join(lines + answering))
        return Request(messages, schema=self._schema() if protocol == "schema" else None)

    def _schema(self) -> dict[str, Any]:
        thought = {"thought": {"type": "string", "maxLength": _LONGEST_THOUGHT}} if self.think else {}
        forms: list[dict[str, Any]] = [{"answer": self.answer}] if self.answer else []
        forms += [
            {"tool": {"const": action.name}, "args": _inlined(action.parameters)}
            for action in self.actions
            if action.is_open
        ]
        objects = [
            {
                "type": "object",
                "properties": thought | form,
                "required": [*thought, *form],
                "additionalProperties": False,
            }
            for form in forms
        ]
        return {"title": "next_step", "type": "object", "anyOf": objects}

    def read(self, reply: AIMessage) -> Choice:
        text = without_reasoning(reply.text)
        for name, args in _native_calls(reply):
            return self._call(name, args, text)
        if written := written_call(text):
            return self._call(written.name, written.args, written.thought)
        if _IMAGINED_RESULT.search(text):
            raise MalformedError("it describes the result of a tool that did not run. Call the tool itself")
        values = find_json(text)
        for value in values:
            if choice := self._from_json(value[0] if isinstance(value, list) and value else value, text):
                return choice
        if text in ("", "{}"):
            raise MalformedError("it is empty")
        if self.actions and is_meant_as_call(text, self._known):
            raise MalformedError("it is a tool call in a form that cannot be read", unstructured=True)
        if not values and text.lstrip("`json \n").startswith("{") and is_only_json(text):
            raise MalformedError("its JSON is not complete and valid")
        return self._answer(final[1] if (final := _FINAL_ANSWER.match(text)) else text, "")

    def _from_json(self, value: Any, text: str) -> Choice | None:
        if not isinstance(value, dict):
            return None
        thought = str(value.get("thought") or prose_before_json(text))
        value = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), dict)), value)
        name_key = next((key for key in _NAME_KEYS if value.get(key) and isinstance(value[key], str)), None)
        args_key = next((key for key in _ARGUMENT_KEYS if key in value), None)
        # An answer may itself be JSON with a "name", so a call needs more than that.
        if name_key and (name_key == "tool" or (args_key and (is_only_json(text) or self._known(value[name_key])))):
            flat = {key: item for key, item in value.items() if key not in (name_key, "thought")}
            return self._call(value[name_key], _decoded(value[args_key] or {}) if args_key else flat, thought)
        answer_key = next((key for key in _ANSWER_KEYS if key in value), None)
        if answer_key and not any(value[key] for key in value.keys() - {answer_key, "thought"}):
            answer = value[answer_key]
            return self._answer(answer if isinstance(answer, str | None) else compact(answer), thought)
        return None

    def _answer(self, text: str | None, thought: str) -> Choice:
        if self.answer is None:
            raise MalformedError(f"it calls no tool. {self._valid_names()}", unstructured=True)
        if not text or not text.strip():
            raise MalformedError("its answer is empty")
        return Choice(None, thought=thought, text=text.strip())

    def _call(self, name: str, args: Any, thought: str) -> Choice:
        known = self._known(name)
        if known is None:
            raise MalformedError(f"there is no tool {name!r}. {self._valid_names()}")
        if not isinstance(args, dict):
            raise MalformedError(f"the arguments of {known} are not a complete JSON object")
        return Choice(known, args, thought)

    def _known(self, name: str) -> str | None:
        names = [*(action.name for action in self.actions), *self.unlisted]
        if name in names:
            return name
        bare = name.strip().removeprefix("functions.").casefold()
        return next((known for known in names if bare in (known.casefold(), wire_name(known).casefold())), None)

    def _valid_names(self) -> str:
        names = dict.fromkeys(action.name for action in self.actions)
        return f"The tools are: {', '.join(names)}" if names else "There are no tools"


def _native_calls(reply: AIMessage) -> list[tuple[str, Any]]:
    """Names and arguments; the arguments are None where they cannot be read."""
    written = [(call["name"], compact(call["args"])) for call in reply.tool_calls]
    written += [
        (call["name"] or "", (call["args"] or "{}").removeprefix("arguments: ")) for call in reply.invalid_tool_calls
    ]
    return [
        (name, {} if text.strip() in ("null", '""') else next(iter(find_json(text)), None)) for name, text in written
    ]


def _decoded(value: Any) -> Any:
    """`value`, or what it encodes if it is JSON in a string."""
    return next(iter(find_json(value)), value) if isinstance(value, str) and is_only_json(value) else value


@lru_cache(maxsize=32)
def _schema_of_model(shape: type[BaseModel]) -> dict[str, Any]:
    return _titled(shape.model_json_schema())


def _titled(schema: JsonSchema) -> dict[str, Any]:
    return _inlined(schema) | {"title": wire_name(schema.get("title", "reply"))}


def _inlined(schema: JsonSchema) -> dict[str, Any]:
    """`schema` without references, which would dangle once it is nested in another."""
    if "$defs" not in schema and "definitions" not in schema:
        return dict(schema)
    return {key: value for key, value in dereference_refs(dict(schema)).items() if key not in ("$defs", "definitions")}


def _at(path: Sequence[Any], problem: str) -> str:
    return f"{'.'.join(map(str, path))}: {problem[:200]}" if path else problem[:200]
