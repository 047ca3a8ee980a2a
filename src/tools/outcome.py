"""What a tool call gave, as plain data that is safe to store."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from ..errors import InputError
from ..formats.text import storable
from ..settings.secrets import conceal, redact
from .plain_data import Flattener

_MAX_ERROR_CHARS = 2000


@dataclass(frozen=True)
class Outcome:
    ok: bool
    value: Any
    """Plain JSON; `None` after a failure. A text that holds a JSON object or list is parsed."""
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
        value = conceal(flattener.plain(result))  # before it is JSON, whose escapes would disguise a secret
        text = value if isinstance(value, str) else None
        if text is not None and text.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError, InputError):  # then it stays a text
                flattener = Flattener()
                parsed = flattener.plain(json.loads(text))
                value = conceal(parsed)
                text = text if value == parsed and not flattener.media.count else None
        if text is None:
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return cls(ok=True, value=value, text=text, images=flattener.media.images)

    @classmethod
    def failure(cls, reason: str, *, unknown: bool = False) -> Self:
        return cls(ok=False, value=None, text=storable(redact(reason)[:_MAX_ERROR_CHARS]), unknown=unknown)
