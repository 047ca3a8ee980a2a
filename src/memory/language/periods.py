"""The days that a text refers to, such as "in May 2023" or "yesterday". English wording and ISO dates are read."""

import calendar
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
CALENDAR_WORDS = frozenset(_MONTHS + _WEEKDAYS)
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3}
_COUNTS |= {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_SHIFTS = {"last": -1, "past": -1, "this": 0, "next": 1}
_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"\b(?:(\d{{4}})-(\d\d)-(\d\d)|{_DAY}(?: of)? ({_MONTH})\.?,? ?(\d{{4}})|({_MONTH})\.? {_DAY},? ?(\d{{4}}))(?!\d)",
    re.I,
)
_YEAR = re.compile(r"\d{4}")  # far quicker to rule out than a date
_NAMED_MONTH = re.compile(
    rf"\b(?:({_MONTH})\.?,? (?:of )?(\d{{4}})|(?:in|during|of|since|last|this) ({'|'.join(_MONTHS)})(?!,? ?\d)"
    r"|(?:in|during|of) ((?:19|20)\d\d)(?!-))\b",
    re.I,
)
_RELATIVE = re.compile(
    rf"\b(?:({'|'.join(_DAYS)})|({'|'.join(_SHIFTS)}) (weekend|week|month|year|{'|'.join(_WEEKDAYS)})"
    rf"|(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago)\b",
    re.I,
)
_DAY_AND_MONTH = re.compile(rf"\b(?:{_DAY}(?: of)? ({_MONTH})|({_MONTH})\.? {_DAY})\b", re.I)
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
    return [*relative_periods(text, written), *dates(text)]


def date_terms(written: date, told: Iterable[Period]) -> set[str]:
    """The terms of the day on which a memory was written, and of those that it speaks of."""
    found = (Period("", _days(written, 1)), *told)
    return {term for period in found for term in period.covering_terms}


def periods(text: str, today: date) -> list[Period]:
    """Every period that a query names."""
    found = [*dates(text), *_spans(text, today), *relative_periods(_SPAN.sub(" ", text), today)]
    undated = DATE.sub(" ", text)
    found += _days_of_any_year(undated, today)
    for match in _NAMED_MONTH.finditer(_DAY_AND_MONTH.sub(" ", undated)):
        month, year, bare_month, bare_year = match.groups()
        label = bare_year or (f"{year}-{_month(month):02}" if month else f"--{_month(bare_month):02}")
        found.append(Period(match[0], (label,)))
    return found


def without_relative_periods(text: str) -> str:
    """Another day's "yesterday" is no match for this one's. The names of weekdays stay."""
    return _RELATIVE.sub(lambda m: m[3] if (m[3] or "").casefold() in _WEEKDAYS else " ", _SPAN.sub(" ", text))


def dates(text: str) -> Iterator[Period]:
    for match in DATE.finditer(text) if _YEAR.search(text) else ():
        year, month, number = match[1] or match[6] or match[9], match[5] or match[7], match[3] or match[4] or match[8]
        with suppress(ValueError):  # 31 February is just words
            yield Period(match[0], _days(date(int(year), _month(month) if month else int(match[2]), int(number)), 1))


def relative_periods(text: str, today: date) -> Iterator[Period]:
    for match in _RELATIVE.finditer(text):
        named, shift, unit, count, counted_unit = ((part or "").casefold() for part in match.groups())
        with suppress(OverflowError, ValueError, KeyError):  # before the year 1, or letters that only look English
            if named:
                yield Period(match[0], _shifted(today, "day", _DAYS[named]))
            elif shift:
                yield Period(match[0], _shifted(today, unit, _SHIFTS[shift]))
            else:
                yield Period(match[0], _shifted(today, counted_unit, -(_COUNTS.get(count) or int(count))))


def _spans(text: str, today: date) -> Iterator[Period]:
    """Such as "the past two weeks", which end today."""
    for match in _SPAN.finditer(text):
        count, unit = ((part or "").casefold() for part in match.groups())
        with suppress(OverflowError, ValueError, KeyError):
            days = (int(count) if count.isdecimal() else _SPAN_COUNTS[count]) * _UNIT_DAYS[unit]
            if days <= _LONGEST_SPAN:
                labels = _days(today - timedelta(days), days + 1)
                months = dict.fromkeys(label[:7] for label in labels)
                yield Period(match[0], labels if days <= _UNIT_DAYS["month"] else tuple(months))


def _days_of_any_year(text: str, today: date) -> Iterator[Period]:
    """ "On 15 March" is the last such day, or the next."""
    for match in _DAY_AND_MONTH.finditer(text):
        month, number = _month(match[2] or match[3]), int(match[1] or match[4])
        with suppress(ValueError):
            last = today.year - ((month, number) > (today.month, today.day))
            yield Period(match[0], tuple(date(year, month, number).isoformat() for year in (last, last + 1)))


def _shifted(today: date, unit: str, shift: int) -> tuple[str, ...]:
    monday = today - timedelta(today.weekday()) + timedelta(weeks=shift)
    if unit in _WEEKDAYS:
        ahead = _WEEKDAYS.index(unit) - today.weekday()
        return _days(today + timedelta({-1: ahead % 7 - 7, 0: ahead, 1: ahead % 7 or 7}[shift]), 1)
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
    return next((number for number, month in enumerate(_MONTHS, 1) if month[:3] == name[:3].casefold()), 0)
