"""How tools, schemas and earlier calls are put into a prompt."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ..text import digest
from .request import Action

_LONGEST_NAME = 64


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def wire_name(name: str) -> str:
    """`name` in the few characters that providers allow. A changed name gets a suffix that keeps it unique."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{safe[: _LONGEST_NAME - 7]}_{digest(name, length=6)}"


def as_tool(action: Action) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}, **action.parameters}
    function = {"name": wire_name(action.name), "description": action.description, "parameters": parameters}
    return {"type": "function", "function": function}


def describe(action: Action, *, brief: bool) -> str:
    """One line for an action. The brief form does not change when the caller narrows the allowed values."""
    description = " ".join(action.description.split())
    if brief:
        return f"- {action.name}({', '.join(action.parameters.get('properties', ()))}): {description}"
    return f"- {action.name}: {description} Arguments: {compact(action.parameters)}"


def with_instruction(messages: Sequence[BaseMessage], instruction: str) -> list[BaseMessage]:
    """Add to the system message, where a server's prefix cache keeps it from step to step."""
    if messages and isinstance(messages[0], SystemMessage):
        return [SystemMessage(f"{messages[0].text}\n\n{instruction}"), *messages[1:]]
    return [SystemMessage(instruction), *messages]


def without_system_role(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    if len(messages) < 2 or not isinstance(messages[0], SystemMessage):
        return messages
    return [HumanMessage(f"{messages[0].text}\n\n{messages[1].text}"), *messages[2:]]


def with_wire_names(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    def rename(message: AIMessage) -> AIMessage:
        calls = [{**call, "name": wire_name(call["name"])} for call in message.tool_calls]
        return message.model_copy(update={"tool_calls": calls})

    return [rename(message) if isinstance(message, AIMessage) else message for message in messages]


def as_plain_turns(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Native calls and results as ordinary turns that alternate, which every chat template accepts."""
    turns: list[BaseMessage] = []
    for message in map(_as_plain, messages):
        if turns and turns[-1].type == message.type:
            turns[-1] = type(message)(f"{turns[-1].text}\n\n{message.text}")
        else:
            turns.append(message)
    return turns


def _as_plain(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return HumanMessage(f"Result: {message.text}")
    if isinstance(message, AIMessage) and message.tool_calls:
        thought = {"thought": message.text} if message.text else {}
        calls = (compact({**thought, "tool": call["name"], "args": call["args"]}) for call in message.tool_calls)
        return AIMessage("\n".join(calls))
    return message
