"""Text as it is stored, named and shown."""

import hashlib
import json
import re
from typing import Any

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CUT_MARK = re.compile(r"\[\.\.\. [\d,]+ of [\d,]+ (?:characters|items) cut\.|\[page \d+ of (?!1\])\d+\]")
_DETAIL = ((10_000, 100_000), (40, 2000), (20, 300), (10, 120), (5, 80), (3, 60), (1, 40))  # items, and characters
_RECORD_FIELDS = 20


def digest(*parts: object, length: int = 16) -> str:
    """A short name for some values, the same in every process and release."""
    return hashlib.sha256(ascii(tuple(map(str, parts))).encode()).hexdigest()[:length]


def compact(value: object) -> str:
    """As JSON with no spare character."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def json_or_text(text: str) -> Any:
    """What `text` holds as JSON, or else `text` itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def shorten(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else f"{line[: length - 3]}..."


def cut(text: str, limit: int, hint: str = "") -> str:
    """`limit` characters of `text`, from its start and its end, around a short mark that says what is missing."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    mark = _mark(len(text), limit, "characters", hint)
    return f"{text[: limit - tail]}\n{mark}\n{text[len(text) - tail :]}"


def cut_json(value: Any, limit: int) -> str:
    """Plain data as JSON of about `limit` characters. It keeps its shape, with fewer items and its texts cut."""
    if isinstance(value, str):
        return compact(cut(value, limit))
    for items, characters in _DETAIL:
        if len(text := compact(_thinned(value, items, characters))) <= limit:
            return text
    return cut(text, limit)


def cut_marks(text: str) -> list[str]:
    """The marks in `text` that stand for something that was cut."""
    return _CUT_MARK.findall(text)


def _mark(whole: int, kept: int, unit: str, hint: str = "") -> str:
    return f"[... {whole - kept:,} of {whole:,} {unit} cut. {hint}".rstrip() + "]"


def _thinned(value: Any, items: int, characters: int) -> Any:
    if isinstance(value, list):
        kept = [_thinned(item, items, characters) for item in value[:items]]
        return [*kept, _mark(len(value), items, "items")] if len(value) > items else kept
    if isinstance(value, dict):
        most = max(items, _RECORD_FIELDS)  # a record's fields all matter, but a mapping may be as long as a list
        fields = {name: _thinned(item, items, characters) for name, item in list(value.items())[:most]}
        return fields | {"...": _mark(len(value), most, "items")} if len(value) > most else fields
    return min(value, cut(value, characters), key=len) if isinstance(value, str) else value


def storable(text: str) -> str:
    """`text` without the characters that databases, tokenizers and encoders refuse."""
    return text if text.isascii() and "\x00" not in text else _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """`text` with terminal escapes and other control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))
