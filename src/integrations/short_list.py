"""A short list of tools that stays the same all through a conversation, since caches begin with it.

A tool that a later turn needs is described in that turn's note, and called through the one tool that is ours. The host
sees only the real call, so its approvals apply.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from ..formats.text import compact, json_or_text
from ..models.questions.prompting import as_tool, describe
from ..models.request import Action
from ..tools.tool import Tool
from .notes import Line

M = TypeVar("M", bound=BaseMessage)

_TEXT = {"type": "string"}  # not every provider takes an object whose fields are open
_FIELDS = {"name": _TEXT, "arguments": _TEXT | {"description": "a JSON object"}}
_OTHER = Action(
    "call_other_tool",
    "Call a tool that is described in the conversation.",
    {"properties": _FIELDS, "required": list(_FIELDS)},
)
HEADING = f"More tools, for {_OTHER.name}:"


def listed_of(best: Sequence[str]) -> list[str]:
    """The last place goes to our own tool, unless it is the only one."""
    return list(best[:-1] or best)


def description(tool: Tool) -> Line:
    text = describe(Action(tool.name, tool.description, tool.lean_parameters), brief=False).removeprefix("- ")
    return Line(heading=HEADING, id=tool.name, text=text, remark="")


def unlisted(request: ModelRequest[Any], listed: Collection[str] | None) -> set[str]:
    return set() if listed is None else {t.name for t in request.tools if isinstance(t, BaseTool)}.difference(listed)


def without(request: ModelRequest[Any], hidden: Collection[str]) -> ModelRequest[Any]:
    """Earlier calls of the hidden tools look as the model wrote them."""
    if not hidden:
        return request
    tools = [tool for tool in request.tools if not isinstance(tool, BaseTool) or tool.name not in hidden]
    return request.override(tools=[*tools, as_tool(_OTHER)], messages=[_wrapped(m, hidden) for m in request.messages])


def with_real_calls(response: ModelResponse[Any], request: ModelRequest[Any]) -> ModelResponse[Any]:
    """A call that names no tool of `request`, or is broken, stays as it is. The host then lists the valid names."""
    names = unlisted(request, ())

    def real(call: ToolCall) -> ToolCall:
        name, args = str(call["args"].get("name")), call["args"].get("arguments") or {}
        if call["name"] != _OTHER.name or name not in names:
            return call
        args = json_or_text(args) if isinstance(args, str) else args
        return {**call, "name": name, "args": args} if isinstance(args, dict) else call

    result = [_with_calls(m, list(map(real, m.tool_calls))) if isinstance(m, AIMessage) else m for m in response.result]
    return replace(response, result=result)


def _wrapped(message: AnyMessage, hidden: Collection[str]) -> AnyMessage:
    def wrapped(call: ToolCall) -> ToolCall:
        args = {"name": call["name"], "arguments": compact(call["args"])}
        return {**call, "name": _OTHER.name, "args": args} if call["name"] in hidden else call

    if isinstance(message, ToolMessage) and message.name in hidden:
        return message.model_copy(update={"name": _OTHER.name})
    return _with_calls(message, list(map(wrapped, message.tool_calls))) if isinstance(message, AIMessage) else message


def _with_calls(message: M, calls: list[ToolCall]) -> M:
    return message.model_copy(update={"tool_calls": calls})
