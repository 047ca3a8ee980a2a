"""LangChain's messages to and from the wire, with the reasoning and signatures that providers want back."""

import json
import weakref
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages
from langchain_core.messages.tool import ToolCallChunk, tool_call_chunk

from ..failures import NoReplyError
from ..reasoning import CALL_EXTRAS, REASONING_FIELDS
from .events import calls_of

_converted: dict[int, dict[str, Any]] = {}


def on_wire(message: BaseMessage) -> dict[str, Any]:
    """Each request sends the whole conversation again, so a message is converted once for as long as it lives."""
    if id(message) not in _converted:
        _converted[id(message)] = _convert(message)
        weakref.finalize(message, _converted.pop, id(message), None)
    return _converted[id(message)]


def _convert(message: BaseMessage) -> dict[str, Any]:
    if message.type in ("human", "system") and isinstance(message.content, str):
        return {"role": "user" if message.type == "human" else "system", "content": message.content}
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": str(message.text)}
    if not isinstance(message, AIMessage):
        return convert_to_openai_messages(message)
    kept = message.additional_kwargs
    sent: dict[str, Any] = {"role": "assistant", "content": str(message.text)}
    sent |= {name: kept[name] for name in REASONING_FIELDS if name in kept}
    extras = iter(kept.get(CALL_EXTRAS, ()))
    for call in message.tool_calls:
        function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False)}
        extra = {"extra_content": signed} if (signed := next(extras, None)) else {}
        sent.setdefault("tool_calls", []).append({"id": call["id"], "type": "function", "function": function} | extra)
        sent["content"] = sent["content"] or None
    return sent


def read_reply(body: Any) -> tuple[dict[str, Any], list[ToolCallChunk]]:
    """The fields of an `AIMessage`, and its calls with their arguments as text."""
    try:
        choice = body["choices"][0]
        if error := choice.get("error") or body.get("error"):
            raise NoReplyError({"error": error})
        message = choice["message"]
        kept = {name: message[name] for name in (*REASONING_FIELDS, "refusal") if message.get(name) is not None}
        if any(extras := [call.get("extra_content") for call in calls_of(message)]):
            kept[CALL_EXTRAS] = extras
        fields = {
            "content": text_of(message.get("content")),
            "additional_kwargs": kept,
            "response_metadata": {"finish_reason": choice.get("finish_reason"), "model_name": body.get("model")},
            "usage_metadata": _counts(body.get("usage")),
        }
        return fields, [_call(call, index) for index, call in enumerate(calls_of(message))]
    except (AttributeError, LookupError, TypeError) as error:
        raise NoReplyError(body) from error


def _call(call: dict[str, Any], index: int) -> ToolCallChunk:
    function = call.get("function") or call
    args = function.get("arguments") or {}
    text = args if isinstance(args, str) else json.dumps(args)
    return tool_call_chunk(id=str(call.get("id") or ""), name=str(function.get("name") or ""), args=text, index=index)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return str(AIMessage(content).text)
    return json.dumps(content) if isinstance(content, dict) else str(content or "")


def _counts(usage: Any) -> dict[str, Any] | None:
    if not isinstance(usage, dict):
        return None
    read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    counts = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return counts | {"input_token_details": {"cache_read": cached or 0}}
