"""What both kinds of question need to read a reply."""

from typing import Any

from langchain_core.messages import AIMessage

from ...formats.text import compact
from ..request import RequestedCall
from .replies import find_json, is_only_json

ARGUMENT_KEYS = ("args", "arguments", "parameters", "action_input", "input", "tool_input")


class MalformedError(Exception):
    """What is wrong with a reply, in words for the model."""

    def __init__(self, problem: str, *, unstructured: bool = False) -> None:
        super().__init__(problem)
        self.unstructured = unstructured
        """The reply had no structure at all, so the server may be ignoring the protocol."""


def native_calls(reply: AIMessage) -> list[RequestedCall]:
    """The calls as they came: an id may be empty, and arguments that cannot be read are not a dict."""
    written = [(call, compact(call["args"])) for call in reply.tool_calls]
    unread = [(call, call["args"] or "{}") for call in reply.invalid_tool_calls]
    return [RequestedCall(call["id"] or "", call["name"] or "", _arguments(text)) for call, text in [*written, *unread]]


def _arguments(text: str) -> Any:
    return {} if text.strip() in ("null", '""') else next(iter(find_json(text)), None)


def decoded(value: Any) -> Any:
    """`value`, or what it encodes if it is JSON in a string."""
    return next(iter(find_json(value)), value) if isinstance(value, str) and is_only_json(value) else value
