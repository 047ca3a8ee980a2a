"""Values in goals, results and answers: finding them, comparing them, and telling their shapes apart."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from ...memory.language.periods import DATE, dates
from ...memory.language.words import STOP_WORDS

Shape = Literal["number", "date", "email", "code", "name", "words"]
Path = tuple[str | int, ...]

_MOST_LEAVES = 5000
_NUMBER = r"(?<![\w.,:/-])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w:/-]|[.,]\d)"
_EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_CODE = r"(?<![\w./:-])(?=[\w./:-]*(?:\d|\w[_./]\w))\w+(?:[-./:]+\w+)*"
_CAPITAL = r"[^\W_a-z\dà-ÿа-я][\w-]*(?:['’][^\W_a-z]\w+)?"
_NAME = rf"(?<![\w-]){_CAPITAL}(?: (?:(?:of|de|da|del|la|van|von|der|den|al|bin) ){{0,2}}{_CAPITAL})*"
_QUOTED = r"(?<=[\"“`])[^\"“”`\n]+(?=[\"”`](?!\w))|(?<=\s')[^'\n]+(?='(?!\w))"
SHAPES: dict[Shape, re.Pattern[str]] = {
    "date": DATE,
    "email": re.compile(_EMAIL),
    "number": re.compile(_NUMBER),
    "code": re.compile(_CODE),
    "name": re.compile(_NAME),
}


def shape_of(text: str) -> Shape:
    return next((shape for shape, pattern in SHAPES.items() if pattern.fullmatch(text)), "words")


def value_spans(text: str) -> list[re.Match[str]]:
    """What is written as a value is: quoted text, dates, addresses, numbers, codes and names, in order."""
    found: list[re.Match[str]] = []
    for pattern in (re.compile(_QUOTED), *SHAPES.values()):
        position = 0
        while match := pattern.search(text, position):
            position = match.end()
            if pattern is SHAPES["name"] and (first := _plain_first_word(text, match)):
                position = match.start() + len(first)
            elif not any(match.start() < other.end() and other.start() < match.end() for other in found):
                found.append(match)
    return sorted(found, key=re.Match.start)


def _plain_first_word(text: str, match: re.Match[str]) -> str | None:
    """A sentence's first word has a capital whatever it is, and so has "I"."""
    first = match[0].split()[0]
    opens_sentence = text[: match.start()].rstrip()[-1:] in ("", ".", "?", "!")
    return first if opens_sentence or (first.lower() in STOP_WORDS and len(first) == 1) else None


def whole(value: str) -> str:
    """A pattern for `value` where it is not part of a longer word, number or code."""
    return rf"(?<![A-Za-z0-9_])(?<!\w[-.@])(?<!\d,){re.escape(value)}(?![A-Za-z0-9_]|[-.@]\w|,\d)"


def occurs(value: Any, text: str) -> re.Match[str] | None:
    if is_number(value):
        return next((m for m in SHAPES["number"].finditer(text) if as_number(m[0]) == value), None)
    return re.search(whole(value), text, re.I) if isinstance(value, str) and value.strip() else None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_number(text: str) -> int | float:
    bare = text.replace(",", "")
    return float(bare) if "." in bare else int(bare)


def as_iso_date(text: str) -> str | None:
    return next((period.labels[0] for period in dates(text)), None)


def as_text(value: Any) -> str:
    if is_number(value) and float(value).is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def same(first: Any, second: Any) -> bool:
    return as_text(first) == as_text(second)


def nodes(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every part of a result with the way to it, the whole first."""
    waiting = [(path, value)]
    for count, (here, part) in enumerate(waiting):  # grows as it is walked
        if count == _MOST_LEAVES:
            return
        yield here, part
        inside = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
        waiting += [((*here, key), item) for key, item in inside]


def leaves(value: Any) -> Iterator[tuple[Path, str | int | float]]:
    return ((path, part) for path, part in nodes(value) if is_number(part) or (isinstance(part, str) and part.strip()))


def key_of(path: Path) -> str:
    return next((key for key in reversed(path) if isinstance(key, str)), "")
