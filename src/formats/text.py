"""Text as it is stored, named and shown."""

import hashlib
import json
import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def digest(*parts: object, length: int = 16) -> str:
    """A short name for some values, the same in every process and release."""
    return hashlib.sha256(ascii(tuple(map(str, parts))).encode()).hexdigest()[:length]


def compact(value: object) -> str:
    """As JSON with no spare character."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def shorten(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else f"{line[: length - 3]}..."


def cut(text: str, limit: int, hint: str = "") -> str:
    """`text` in about `limit` characters: its start and its end, around a mark that says what is missing."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    mark = f"[... {len(text) - limit:,} of {len(text):,} characters cut. {hint}".rstrip()
    return f"{text[: limit - tail]}\n{mark}]\n{text[len(text) - tail :]}"


def storable(text: str) -> str:
    """`text` without the characters that databases, tokenizers and encoders refuse."""
    return text if text.isascii() and "\x00" not in text else _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """`text` with terminal escapes and other control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))
