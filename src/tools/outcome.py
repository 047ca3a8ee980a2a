"""What a tool call gave, as plain data that is safe to store."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ToolMessage
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..decoding import decode
from ..errors import InputError
from ..redaction import conceal, redact
from ..text import storable
from ..validation import MAX_DEPTH

MAX_RESULT_CHARS = 5_000_000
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
    images: list[dict[str, str]] = dataclasses.field(default_factory=list)
    """LangChain's standard image blocks. `text` and `value` only name them."""

    @classmethod
    def of(cls, result: Any) -> Self:
        """Raises InputError for a result that is too large or too deep."""
        if isinstance(result, ToolMessage) and result.status == "error":
            return cls.failure(result.text)
        value = _Flattener().plain(result)
        whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                value = _Flattener().plain(json.loads(value))
        if (text := conceal(whole)) != whole:
            value = conceal(value)
        return cls(ok=True, value=value, text=text)

    @classmethod
    def failure(cls, reason: str, *, unknown: bool = False) -> Self:
        return cls(ok=False, value=None, text=storable(redact(reason)[:_MAX_ERROR_CHARS]), unknown=unknown)


class _Flattener:
    """Counts as it goes, so that an endless generator or a cycle is refused quickly."""

    def __init__(self) -> None:
        self._chars = 0

    def plain(self, value: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise InputError(f"its result is nested more than {MAX_DEPTH} deep")
        value = _unwrapped(value)
        self._chars += len(value) + 2 if isinstance(value, str) else 4
        if self._chars > MAX_RESULT_CHARS:
            raise InputError(f"its result is over the limit of {MAX_RESULT_CHARS:,} characters")
        if isinstance(value, Mapping):
            return {str(self.plain(key, depth + 1)): self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple | range | Iterator):
            return [self.plain(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if value is None or type(value) in (bool, int, float):
            return value
        if type(value) is str:
            return storable(value)
        return self.plain(to_jsonable_python(value, fallback=str), depth + 1)


def _unwrapped(value: Any) -> Any:
    """The data inside the wrappers that tools commonly return."""
    match value:
        case str() | int() | list() | dict() | None:
            return value
        case BaseMessage():
            return value.text
        case Document():
            return {"text": value.page_content, **value.metadata}
        case BaseModel():
            return value.model_dump()
        case bytes() | bytearray():
            return _bytes_as_text(bytes(value))
        case Set():
            return sorted(value, key=str)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays and numbers


def _bytes_as_text(data: bytes) -> str:
    with suppress(InputError):
        return decode(data, "The result")
    return f"({len(data):,} bytes of binary data)"
