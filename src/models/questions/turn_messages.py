"""The message that stands for a turn in the conversation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ..request import RequestedCall, Turn, new_call_id

_COPIES_OF_CALLS = ("tool_calls", "function_call", "refusal", "parsed")
_READ_ON_RETURN = ("model_provider", "output_version")


def new_turn(
    earlier: Sequence[BaseMessage], calls: Sequence[RequestedCall], text: str, reply: AIMessage | None = None
) -> Turn:
    """A turn whose calls have ids that are new to the conversation. It keeps what `reply`'s provider wants back."""
    taken = {call["id"] for message in earlier if isinstance(message, AIMessage) for call in message.tool_calls}
    unique = []
    for call in calls:
        is_usable = call.id and call.id not in taken
        unique.append(call if is_usable else replace(call, id=new_call_id()))
        taken.add(unique[-1].id)
    tool_calls = [{"id": call.id, "name": call.name, "args": call.args} for call in unique]
    if reply is None:
        return Turn(AIMessage(text, tool_calls=tool_calls), unique, text)
    new_ids = {old.id: new.id for old, new in zip(calls, unique, strict=True)}
    message = AIMessage(
        [_with_new_id(block, new_ids) for block in reply.content] if isinstance(reply.content, list) else text,
        tool_calls=tool_calls,
        additional_kwargs={k: v for k, v in reply.additional_kwargs.items() if k not in _COPIES_OF_CALLS},
        response_metadata={k: v for k, v in reply.response_metadata.items() if k in _READ_ON_RETURN},
    )
    return Turn(message, unique, text)


def _with_new_id(block: Any, new_ids: dict[str, str]) -> Any:
    if not isinstance(block, dict):
        return block
    return block | {key: new_ids[block[key]] for key in ("id", "call_id") if block.get(key) and block[key] in new_ids}
