"""What a program passes out, as JSON data of a bounded size."""

import json
import math
from collections.abc import Iterator
from typing import Any

import pydantic_monty as monty
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from ...errors import InputError
from ...formats.text import storable
from ...settings.validation import MAX_DEPTH

NOT_RUN = "(not run yet)"
"""What a host returns for a change that it only notes. The program can treat it as a text or as a record."""
_NO_DATA = {  # the preludes' classes
    **dict.fromkeys(("_Generator", "_Chained", "_Zip", "_Enumerate", "_Map", "_Filter"), "an iterator, unlike a list,"),
    **dict.fromkeys(("_Match", "_Pattern"), "a match or a pattern, unlike its text,"),
}
_MOST_PARTS = 200_000
_MOST_CHARS = 5_000_000


def plain(value: Any, parts: Iterator[int], depth: int = 0) -> Any:
    """Counts as it goes: a list that holds itself twice at each level is small in the sandbox, and vast as JSON."""
    weight = len(value) * _MOST_PARTS // _MOST_CHARS if isinstance(value, str | bytes) else 0
    if depth > MAX_DEPTH or any(next(parts) > _MOST_PARTS for _ in range(weight + 1)):
        raise InputError("the program made a value that is too large or too deeply nested")
    match value:
        case str():
            return storable(value)
        case dict():
            return {as_answer(plain(k, parts, depth + 1)): plain(v, parts, depth + 1) for k, v in value.items()}
        case list() | tuple():
            return [plain(item, parts, depth + 1) for item in value]
        case set() | frozenset():
            return sorted((plain(item, parts, depth + 1) for item in value), key=str)
        case monty.MontyClassProxy():
            return plain(_fields(value), parts, depth + 1)
        case int() if value.bit_length() > 1000:
            raise InputError("the program made a number that is too large")
        case float() if not math.isfinite(value):
            return str(value)
    return to_jsonable_python(value, bytes_mode="base64", fallback=lambda other: type(other).__name__)


def _fields(instance: monty.MontyClassProxy) -> Any:
    if instance.name in _NO_DATA:
        raise InputError(f"{_NO_DATA[instance.name]} cannot leave the program")
    return NOT_RUN if instance.name == "_NotRun" else instance.attributes


def as_answer(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
