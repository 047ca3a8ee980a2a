"""Putting a streamed reply together."""

import json
from collections.abc import Iterable, Sequence
from typing import Any


def calls_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    return message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])


def _choice(event: Any) -> dict[str, Any]:
    return (event.get("choices") or [{}])[0] if isinstance(event, dict) else {}


def delta_of(event: Any) -> dict[str, Any]:
    return _choice(event).get("delta") or {}


def joined(events: Sequence[Any]) -> dict[str, Any]:
    """The body that a stream's events add up to."""
    events = [event for event in events if isinstance(event, dict)]
    choices, deltas = [_choice(event) for event in events], [delta_of(event) for event in events]
    if not any(choices):
        return {}
    message: dict[str, Any] = {}
    for name in ("reasoning_content", "reasoning", "refusal"):
        if pieces := [delta[name] for delta in deltas if isinstance(delta.get(name), str)]:
            message[name] = "".join(pieces)
    message["extra_content"] = _last(delta.get("extra_content") for delta in deltas)
    message["reasoning_details"] = _joined_details(d for delta in deltas for d in delta.get("reasoning_details") or ())
    message["tool_calls"] = _joined_calls(part for delta in deltas for part in calls_of(delta))
    whole = {name: _last(event.get(name) for event in events) for name in ("usage", "model")}
    # A stream that ends with neither a reason nor its counts has lost its connection.
    ending = _last(choice.get("finish_reason") for choice in choices) or ("stop" if whole["usage"] else "disconnected")
    choice = {"message": message, "finish_reason": ending, "error": _last(choice.get("error") for choice in choices)}
    return {"choices": [choice]} | whole


def _joined_calls(parts: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = []
    by_index: dict[Any, dict[str, Any]] = {}
    for part in parts:
        function, call = part.get("function") or part, by_index.get(part.get("index"))
        # Gemini gives every call the same index, or none, so a new id or a second name starts a new call.
        if call is None or (function.get("name") and (not part.get("id") or part["id"] != call["id"])):
            call = by_index[part.get("index")] = {"id": part.get("id"), "name": "", "arguments": ""}
            calls.append(call)
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["name"] = call["name"] or function.get("name")
        call["extra_content"] = call.get("extra_content") or part.get("extra_content")
    return calls


def _joined_details(parts: Iterable[dict[str, Any]]) -> list[dict[str, Any]] | None:
    """OpenRouter streams each block of reasoning in pieces, and takes only whole ones back."""
    blocks: list[dict[str, Any]] = []
    for part in parts:
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type", ""))
        if field and blocks and all(blocks[-1].get(key) == part.get(key) for key in ("type", "index")):
            text = (blocks[-1].get(field) or "") + (part.get(field) or "")
            blocks[-1] |= {name: value for name, value in part.items() if value} | {field: text}
        else:
            blocks.append(dict(part))
    return blocks or None


def _last(values: Iterable[Any]) -> Any:
    return next(reversed([value for value in values if value]), None)
