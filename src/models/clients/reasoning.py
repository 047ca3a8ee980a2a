"""The reasoning that comes with a model's message, and that its provider wants back with it."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
"""Of a message in Chat Completions. They are kept in its `additional_kwargs`."""
CALL_EXTRAS = "tool_call_extras"
"""Kept there too: each call's `extra_content`, which holds Gemini's signature."""

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's value for this purpose


def with_reasoning_on_wire(message: BaseMessage) -> dict[str, Any]:
    """`message` for Chat Completions. LangChain never sends reasoning back, not even ChatDeepSeek, which reads it."""
    sent: dict[str, Any] = convert_to_openai_messages(_stripped(message) if isinstance(message, AIMessage) else message)
    kept = message.additional_kwargs
    for call, extra in zip(sent.get("tool_calls", ()), kept.get(CALL_EXTRAS, ()), strict=False):
        call.update({"extra_content": extra} if extra else {})
    return sent | {name: kept[name] for name in REASONING_FIELDS if name in kept}


def with_blank_reasoning(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """DeepSeek and Kimi refuse a message that has no such field, as one has that a procedure or another model made."""
    return [_with_default(m, "reasoning_content", "") if isinstance(m, AIMessage) else m for m in messages]


def with_blank_signatures(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The same for Gemini, which wants a signature on a message's first call."""
    return [_with_default(m, CALL_EXTRAS, [_UNSIGNED]) if getattr(m, "tool_calls", None) else m for m in messages]


def without_earlier_reasoning(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Claude signs its thinking together with all that came before it, so compacting or cutting makes it invalid."""
    return [_stripped(message) if isinstance(message, AIMessage) else message for message in messages]


def _with_default(message: BaseMessage, field: str, value: object) -> BaseMessage:
    return message.model_copy(update={"additional_kwargs": {field: value} | message.additional_kwargs})


def _stripped(message: AIMessage) -> AIMessage:
    return AIMessage(str(message.text), tool_calls=message.tool_calls)
