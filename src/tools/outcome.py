"""What a tool call gave, as plain data that is safe to store."""

from dataclasses import dataclass, field
from typing import Any, Self

from ..formats.text import compact, storable
from ..settings.secrets import conceal
from .plain_data import Flattener

_MAX_ERROR_CHARS = 2000


@dataclass(frozen=True)
class Outcome:
    ok: bool
    value: Any
    """Plain JSON; `None` after a failure. A text stays a text, even if it holds JSON."""
    text: str
    """The whole result, or what went wrong, for the model to read."""
    unknown: bool = False
    """A call with side effects was cut off or lost its result: it may have done its work."""
    images: list[dict[str, str]] = field(default_factory=list)
    """LangChain's standard image blocks. `text` and `value` only name them."""

    @classmethod
    def of(cls, result: Any) -> Self:
        """Raises InputError for a result that is too large or too deep."""
        if type(result).__name__ == "ToolMessage" and result.status == "error":
            return cls.failure(result.text)
        flattener = Flattener()
        value = conceal(flattener.plain(result))
        text = value if isinstance(value, str) else compact(value)
        return cls(ok=True, value=value, text=text, images=flattener.media.images)

    @classmethod
    def failure(cls, reason: str, *, unknown: bool = False) -> Self:
        return cls(ok=False, value=None, text=storable(conceal(reason)[:_MAX_ERROR_CHARS]), unknown=unknown)
