"""What is left of a row however a spreadsheet spells its numbers, dates and times."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, time
from functools import lru_cache
from typing import NamedTuple, Self

from ...formats.dates import days, times
from ...formats.text import digest

_OPEN = "?"
_LONGEST = 60
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥]?) ?"
    r"(?P<whole>\d+|\d{1,3}(?P<mark>[.,' ])\d{3}(?:(?P=mark)\d{3})*)(?:[.,](?P<part>\d+))?(?P<power>[eE][-+]?\d\d?)?"
    r" ?(?P<after>[$€£¥]?)"
)
_THOUSANDS_OR_NOT = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_SHOWN_IN_SHORT = 1e11  # from here on, a spreadsheet saves 1.23457E+11
_MOMENT = re.compile(r"(?P<day>.*?)[ T]?(?P<time>(?<!\d)\d\d?:\d\d(?P<seconds>:\d\d)?(?: ?[AaPp][Mm])?)?")
_ANY_DAY = date(2000, 1, 1)

_Reading = tuple[object, tuple[str, ...]]


class Likeness(NamedTuple):
    gist: str
    """A digest of all that every spelling keeps."""
    details: tuple[str, ...]
    """What one may leave open, such as which number of 2/4/2026 is the month. Those begin with a question mark."""

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        readings = [_reading(cell) for cell in cells]
        return cls(digest(*(gist for gist, _ in readings)), tuple(each for _, details in readings for each in details))

    @classmethod
    def parse(cls, text: str) -> Self:
        gist, *details = text.split(" ")
        return cls(gist, tuple(details))

    def __str__(self) -> str:
        return " ".join([self.gist, *self.details])

    @property
    def left_open(self) -> tuple[bool, ...]:
        return tuple(detail.startswith(_OPEN) for detail in self.details)

    def fits(self, other: "Likeness") -> bool:
        """Of the same gist: whether each detail is equal, or is left open by just one of them."""
        pairs = zip(self.details, other.details, strict=True)
        return all(ours == theirs or ours.startswith(_OPEN) != theirs.startswith(_OPEN) for ours, theirs in pairs)


def _reading(cell: str) -> _Reading:
    text = " ".join(unicodedata.normalize("NFKC", cell).split()).removeprefix("'")
    if text.lower() in ("true", "false"):
        return text.lower(), ()
    found = _number(text) or _moment(text) if len(text) <= _LONGEST else None
    return found or (text, ())


def _number(text: str) -> _Reading | None:
    if not (found := _NUMBER.fullmatch(text)):
        return None
    whole, currency = re.sub(r"\D", "", found["whole"]), found["before"] + found["after"] or _OPEN
    value = float(f"{found['sign']}{whole}.{found['part'] or 0}{found['power'] or ''}")
    if abs(value) >= _SHOWN_IN_SHORT:
        exact = digest(int(whole), (found["part"] or "").rstrip("0"), length=8)
        return ("long", f"{value:.5e}"), (_OPEN if found["power"] else exact, currency)
    digits, _, power = f"{value:.14e}".partition("e")
    thousands, rest = divmod(int(power), 3)
    return ("number", digits, rest), (_OPEN if _THOUSANDS_OR_NOT.fullmatch(text) else str(thousands), currency)


def _moment(text: str) -> _Reading | None:
    found = _MOMENT.fullmatch(text)
    assert found
    day = _day(found["day"]) if found["day"] else ("", ())
    at = next(iter(times(found["time"])), None) if found["time"] else time.min
    if not (text and day and at):
        return None
    return (day[0], at.hour, at.minute), (*day[1], str(at.second) if found["seconds"] else _OPEN)


@lru_cache(maxsize=10_000)
def _day(text: str) -> _Reading | None:
    first = re.search(r"\d+", text)
    readings = days(text, _ANY_DAY) if first else set()
    if not first or len({day.year for day in readings}) != 1:
        return None
    day = min(readings)
    month = str(day.month) if len(readings) == 1 else f"{_OPEN}{int(first[0])}"
    return (day.year, *sorted((day.month, day.day))), (month,)
