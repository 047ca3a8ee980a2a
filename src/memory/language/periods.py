"""The periods that a text refers to, such as "in May 2023" or "yesterday". `formats.dates` reads the single days."""

import calendar
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from ...formats.dates import CALENDAR_DAY, MONTH, MONTHS, NAMED_DAYS, WEEKDAYS, days

CALENDAR_WORDS = frozenset(MONTHS + WEEKDAYS)
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3}
_COUNTS |= {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_SHIFTS = {"last": -1, "past": -1, "this": 0, "next": 1}

_YEAR = re.compile(r"\d{4}")  # far quicker to rule out than a date
_NAMED_MONTH = re.compile(
    rf"\b(?:({MONTH})\.?,? (?:of )?(\d{{4}})|(?:in|during|of|since|last|this) ({'|'.join(MONTHS)})(?!,? ?\d)"
    r"|(?:in|during|of) ((?:19|20)\d\d)(?!-))\b",
    re.I,
)
_RELATIVE = re.compile(
    rf"\b(?:({'|'.join(NAMED_DAYS)})|({'|'.join(_SHIFTS)}) (weekend|week|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago)\b",
    re.I,
)
_UNIT_DAYS = {"day": 1, "week": 7, "fortnight": 14, "month": 31, "year": 365}
_LONGEST_SPAN = 2 * 365
_SPAN_COUNTS = _COUNTS | {"": 1, "couple of": 2, "few": 3, "several": 4}
_SPAN = re.compile(
    rf"\b(?:past|the last) (?:(\d{{1,3}}|{'|'.join(filter(None, _SPAN_COUNTS))}) )?"
    rf"({'|'.join(_UNIT_DAYS)})s?\b(?! of| before)",
    re.I,
)


@dataclass(frozen=True)
class Period:
    phrase: str
    labels: tuple[str, ...]
    """Days (`2023-05-08`), or one month (`2023-05`), one year (`2023`) or a month of any year (`--05`)."""

    def __str__(self) -> str:
        return self.labels[0] if len(self.labels) == 1 else f"{self.labels[0]} to {self.labels[-1]}"

    @property
    def terms(self) -> set[str]:
        return {f"@{label}" for label in self.labels}

    @property
    def covering_terms(self) -> set[str]:
        """Its own terms, and those of the months and years around it."""
        wider = {part for label in self.labels for part in (label, label[:7], label[:4], f"--{label[5:7]}")}
        return {f"@{label}" for label in wider - {"--"}}

    @property
    def following_terms(self) -> set[str]:
        """The days just after it, when people tell what happened."""
        return _days_from(self.labels[-1], range(1, 8))

    @property
    def adjacent_terms(self) -> set[str]:
        """The day before and the day after, which overlap it in another time zone."""
        return _days_from(self.labels[0], [-1]) | _days_from(self.labels[-1], [1])


def told_periods(text: str, written: date) -> list[Period]:
    """The periods that a memory speaks of."""
    return [*relative_periods(text, written), *(_dated(text, written) if _YEAR.search(text) else ())]


def date_terms(written: date, told: Iterable[Period]) -> set[str]:
    """The terms of the day on which a memory was written, and of those that it speaks of."""
    found = (Period("", _days(written, 1)), *told)
    return {term for period in found for term in period.covering_terms}


def periods(text: str, today: date) -> list[Period]:
    """Every period that a query names."""
    found = [*_dated(text, today), *_spans(text, today), *relative_periods(_SPAN.sub(" ", text), today)]
    found += _days_of_any_year(text, today)
    for match in _NAMED_MONTH.finditer(CALENDAR_DAY.sub(" ", text)):
        month, year, bare_month, bare_year = match.groups()
        label = bare_year or (f"{year}-{_month(month):02}" if month else f"--{_month(bare_month):02}")
        found.append(Period(match[0], (label,)))
    return found


def without_relative_periods(text: str) -> str:
    """Another day's "yesterday" is no match for this one's. The names of weekdays stay."""
    return _RELATIVE.sub(lambda m: m[3] if (m[3] or "").casefold() in WEEKDAYS else " ", _SPAN.sub(" ", text))


def relative_periods(text: str, today: date) -> Iterator[Period]:
    for match in _RELATIVE.finditer(text):
        named, shift, unit, count, counted_unit = ((part or "").casefold() for part in match.groups())
        with suppress(OverflowError, ValueError, KeyError):  # before the year 1, or letters that only look English
            if named or unit in WEEKDAYS:
                nearest = min(days(match[0], today), key=lambda day: abs(day - today))
                yield Period(match[0], _days(nearest, 1))
            elif shift:
                yield Period(match[0], _shifted(today, unit, _SHIFTS[shift]))
            else:
                yield Period(match[0], _shifted(today, counted_unit, -(_COUNTS.get(count) or int(count))))


def _spans(text: str, today: date) -> Iterator[Period]:
    """Such as "the past two weeks", which end today."""
    for match in _SPAN.finditer(text):
        count, unit = ((part or "").casefold() for part in match.groups())
        with suppress(OverflowError, ValueError, KeyError):
            length = (int(count) if count.isdecimal() else _SPAN_COUNTS[count]) * _UNIT_DAYS[unit]
            if length <= _LONGEST_SPAN:
                labels = _days(today - timedelta(length), length + 1)
                months = dict.fromkeys(label[:7] for label in labels)
                yield Period(match[0], labels if length <= _UNIT_DAYS["month"] else tuple(months))


def _dated(text: str, today: date) -> Iterator[Period]:
    for match in CALENDAR_DAY.finditer(text):
        if _YEAR.search(match[0]) and len(found := days(match[0], today)) == 1:
            yield Period(match[0], _days(found.pop(), 1))


def _days_of_any_year(text: str, today: date) -> Iterator[Period]:
    """ "On 15 March" is the last such day, or the next. "1/2" is as often a fraction."""
    for match in CALENDAR_DAY.finditer(text):
        if not _YEAR.search(match[0]) and "/" not in match[0] and (found := days(match[0], today)):
            yield Period(match[0], tuple(map(date.isoformat, sorted(found))))


def _shifted(today: date, unit: str, shift: int) -> tuple[str, ...]:
    monday = today - timedelta(today.weekday()) + timedelta(weeks=shift)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + shift, 12)
        return (f"{year:04}-{month + 1:02}",)
    if unit == "year":
        return (f"{today.year + shift:04}",)
    if unit == "weekend":
        return _days(monday + timedelta(calendar.SATURDAY), 2)
    return _days(monday, 7) if unit == "week" else _days(today + timedelta(shift), 1)


def _days_from(label: str, offsets: Iterable[int]) -> set[str]:
    if len(label) < len("2023-05-08") or not "0002" < label < "9998":
        return set()
    return {f"@{date.fromisoformat(label) + timedelta(offset)}" for offset in offsets}


def _days(first: date, count: int) -> tuple[str, ...]:
    return tuple((first + timedelta(offset)).isoformat() for offset in range(count))


def _month(name: str) -> int:
    return next((number for number, month in enumerate(MONTHS, 1) if month[:3] == name[:3].casefold()), 0)
