"""What both kinds of question need to read a reply."""

from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.utils.json_schema import dereference_refs

from ..replies import find_json, is_only_json
from ..request import JsonSchema
from ..wording import compact

ARGUMENT_KEYS = ("args", "arguments", "parameters", "action_input", "input", "tool_input")


class MalformedError(Exception):
    """What is wrong with a reply, in words for the model."""

    def __init__(self, problem: str, *, unstructured: bool = False) -> None:
        super().__init__(problem)
        self.unstructured = unstructured
        """The reply had no structure at all, so the server may be ignoring the protocol."""


def native_calls(reply: AIMessage) -> list[tuple[str, Any]]:
    """Names and arguments; the arguments are None where they cannot be read."""
    written = [(call["name"], compact(call["args"])) for call in reply.tool_calls]
    written += [
        (call["name"] or "", (call["args"] or "{}").removeprefix("arguments: ")) for call in reply.invalid_tool_calls
    ]
    return [
        (name, {} if text.strip() in ("null", '""') else next(iter(find_json(text)), None)) for name, text in written
    ]


def decoded(value: Any) -> Any:
    """`value`, or what it encodes if it is JSON in a string."""
    return next(iter(find_json(value)), value) if isinstance(value, str) and is_only_json(value) else value


def inlined(schema: JsonSchema) -> dict[str, Any]:
    """`schema` without references, which would dangle once it is nested in another."""
    if "$defs" not in schema and "definitions" not in schema:
        return dict(schema)
    return {key: value for key, value in dereference_refs(dict(schema)).items() if key not in ("$defs", "definitions")}
