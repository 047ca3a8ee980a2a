"""Holding a prompt to the context. The last defence is to cut the middle out of its longest messages."""

import json
import math
import time
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ...formats.text import cut
from ..errors import ContextError
from ..profiles.profile import ModelProfile
from ..usage import estimate_tokens
from .workarounds import KEPT_SECONDS

_REPLY_TOKENS = 512
_SHRINK = 0.6
_SMALLEST_SHARE = 60  # tokens; a message that is cut below this no longer says anything
_HINT = "It did not fit the context."
_MARK_CHARACTERS = 80


class PromptLimit:
    """The longest prompt to send. An overflow lowers it for a while, since its cause may pass."""

    def __init__(self, profile: ModelProfile) -> None:
        room = profile.context_tokens
        reply = min(profile.max_output_tokens or _REPLY_TOKENS, room // 2)
        self._stated = room - reply if profile.context_is_exact else None
        self._lowered = (0, 0.0)

    @property
    def tokens(self) -> int | None:
        tokens, until = self._lowered
        return tokens if time.monotonic() < until else self._stated

    def lower(self, messages: Sequence[BaseMessage], tools: Sequence[Any], named_by_server: int | None) -> None:
        tokens = min(prompt_tokens(messages, tools) * _SHRINK, (named_by_server or math.inf) * 0.8)
        self._lowered = (int(tokens), time.monotonic() + KEPT_SECONDS)

    def fitted(self, messages: Sequence[BaseMessage], tools: Sequence[Any], *, may_cut: bool) -> Sequence[BaseMessage]:
        if (limit := self.tokens) is None or prompt_tokens(messages, tools) <= limit:
            return messages
        if not may_cut:
            raise ContextError("The prompt does not fit the model's context.")
        try:
            return _fit(messages, limit - prompt_tokens([], tools))
        except ContextError:
            self._lowered = (0, 0.0)  # it has helped nobody, and must not keep the next prompt from being tried
            raise


def prompt_tokens(messages: Sequence[BaseMessage], tools: Sequence[Any]) -> int:
    return count_tokens(messages) + (estimate_tokens(json.dumps(tools)) if tools else 0)


def count_tokens(messages: Sequence[BaseMessage]) -> int:
    return sum(estimate_tokens(message.text) for message in messages) + _uncuttable(messages)


def _fit(messages: Sequence[BaseMessage], tokens: int) -> Sequence[BaseMessage]:
    sizes = [estimate_tokens(message.text) for message in messages]
    share = _fair_share(sizes, tokens - _uncuttable(messages))
    if share < _SMALLEST_SHARE:
        raise ContextError(
            "The prompt does not fit the model's context, even with its long messages cut. "
            "Use a model with a larger context, or set chat.context_tokens to this one's real size."
        )
    return [
        _cut(message, share / size) if size > share else message for message, size in zip(messages, sizes, strict=True)
    ]


def _uncuttable(messages: Sequence[BaseMessage]) -> int:
    turns = (message for message in messages if isinstance(message, AIMessage))
    return sum(estimate_tokens(str(call)) for turn in turns for call in turn.tool_calls)


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest size to which the messages above it can be cut, so that all fit in `room`."""
    for passed, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - passed)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def _cut(message: BaseMessage, fraction: float) -> BaseMessage:
    text = message.text
    kept = max(1, int(len(text) * fraction) - _MARK_CHARACTERS)
    return message.model_copy(update={"content": cut(text, kept, _HINT)})
