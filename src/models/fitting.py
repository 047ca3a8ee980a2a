"""The last defence against a prompt that is too long: cutting the middle out of its longest messages."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from .errors import ContextError
from .usage import estimate_tokens

_SMALLEST_SHARE = 60  # tokens; a message that is cut below this no longer says anything
_MARK = "\n[… {:,} characters cut to fit the model's context …]\n"


def count_tokens(messages: Sequence[BaseMessage]) -> int:
    return sum(estimate_tokens(message.text) for message in messages) + _uncuttable(messages)


def fit(messages: Sequence[BaseMessage], tokens: int) -> Sequence[BaseMessage]:
    if count_tokens(messages) <= tokens:
        return messages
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
    return sum(estimate_tokens(str(call)) for message in messages for call in getattr(message, "tool_calls", ()))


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
    half = max(1, (int(len(text) * fraction) - len(_MARK) - 10) // 2)
    return message.model_copy(update={"content": text[:half] + _MARK.format(len(text) - 2 * half) + text[-half:]})
