"""The one reader of days and times as people write them: ISO, "15 Mar 2026", "next Friday", "yesterday 3pm".

`days` and `times` give every value that a text may mean: none if it is no such thing, several if it is in doubt.
`read_time` gives one moment, or refuses.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from ..system import clock
from .numbers import numbers

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
NAMED_DAYS = {
    "the day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
    "the day after tomorrow": 2,
}
MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"

_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:,? ?\d{4}|[-/.]\d\d(?:\d\d)?)"
_YEAR_FIRST = rf"\d{{4}}[-/. ](?:1[0-2]|0?[1-9])[-/. ]{_DAY}"
_IN_NUMBERS = rf"{_DAY}(?:/{_DAY}|[-/. ]{_DAY}[-/. ]\d\d(?:\d\d)?)"  # 3-4 and 3.4 are a range and a number
_WITH_MONTH = rf"(?:{_DAY}(?: of |[-/. ]|\. )(?:{MONTH})\.?|(?:{MONTH})(?:\.? |[-/.])(?:the )?{_DAY}){_YEAR}?"
CALENDAR_DAY = re.compile(rf"\b(?:{_YEAR_FIRST}|{_WITH_MONTH}|{_IN_NUMBERS}(?![-/.]\d))(?!\d|(?!T\d)[^\W\d])", re.I)
_DISTANCE = re.compile(r"(in )?(.+) (second|minute|hour|day|week|month|year)s?(?(1)| (ago|from now|from today))")
_UNITS_OF_CLOCK = ("second", "minute", "hour")
_TIME = re.compile(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?|o['’]clock)?")
_NAMED_TIMES = {"noon": time(12), "midday": time(12), "12 noon": time(12), "midnight": time(0)}
_TIME_OF_DAY = re.compile(
    r"(?:\bat )?\b(\d\d?(?::\d\d){1,2}(?: ?[ap]\.?m\b\.?)?|\d\d?(?:\.\d\d)? ?[ap]\.?m\b\.?|noon|midday|midnight)"
    r" ?(z|utc|gmt)? ?([-+][01]\d:?[0-5]\d)? ?(?:on\b)?"
)
_LEAP_YEARS = (2000, 2004)

_ADVICE = "it must be a date or time, such as 2026-03-15, 15 Mar 2026 or 2026-03-15T09:30:00+01:00"
_LONGEST = 100
_ISO = TypeAdapter(datetime)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SMALL_NUMBER = re.compile(r"-?\d{1,8}(\.\d*)?")  # a year or a spreadsheet's day, and not seconds since 1970


def days(text: str, today: date) -> set[date]:
    """A day with no year is both the last such day and the next."""
    text = " ".join(text.casefold().replace(",", " ").split()).removeprefix("the ")
    if (shift := NAMED_DAYS.get(text, NAMED_DAYS.get(f"the {text}"))) is not None:
        return {today + timedelta(days=shift)}
    if (distance := _DISTANCE.fullmatch(text)) and distance[3] not in _UNITS_OF_CLOCK:
        return {moment.date() for moment in _moved(datetime.combine(today, time.min), distance)}
    first, _, rest = text.partition(" ")
    which, _, last = text.rpartition(" ")
    if (weekday := _weekday(last)) is not None and not any(map(str.isdigit, which)):
        return _days_called(which, weekday, today)
    for name, others in ((first, rest), (last, which)):
        if (weekday := _weekday(name)) is not None:
            found = _calendar_days(others.removeprefix("the "), today)
            return found if found and min(found, key=lambda day: abs(day - today)).weekday() == weekday else set()
    return _calendar_days(text, today)


def lacks_year(readings: set[date]) -> bool:
    """Whether what `days` gave is one day of the calendar in two years."""
    return len(readings) > 1 and len({(day.month, day.day) for day in readings}) == 1


def times(text: str) -> set[time]:
    """An hour with no am or pm is read on the 24-hour clock."""
    text = text.casefold()
    if not (found := _TIME.fullmatch(text)):
        return {_NAMED_TIMES[text]} if text in _NAMED_TIMES else set()
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if hour > (12 if found[4] else 23) or minute > 59 or second > 59:
        return set()
    if found[4]:
        hour = hour % 12 + (12 if found[4] == "p" else 0)
    return {time(hour, minute, second)}


def read_time(value: Any, *, day_at: time = time.min) -> datetime:
    """In UTC. A date with no time of day gets `day_at`. What cannot be read, or reads two ways, is a `ValueError`."""
    exact = value if isinstance(value, date) else _iso(value.strip() if isinstance(value, str) else value)
    found, zone = (exact, clock.iso_zone()) if exact else (_typed(str(value)), clock.zone())
    moment = found if isinstance(found, datetime) else datetime.combine(found, day_at)
    try:
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        raise ValueError("the year is out of range") from None


Time = Annotated[datetime, BeforeValidator(lambda value: read_time(value))]
EndTime = Annotated[datetime, BeforeValidator(lambda value: read_time(value, day_at=time.max))]
"""The end of a span: a bare date takes in all of its day."""


def _iso(value: Any) -> date | None:
    if not isinstance(value, str | int | float) or len(str(value)) > _LONGEST or _SMALL_NUMBER.fullmatch(str(value)):
        raise ValueError(_ADVICE)
    with suppress(ValidationError):  # then it is not ISO
        moment = _ISO.validate_python(value)
        return moment.date() if _ISO_DAY.fullmatch(str(value)) else moment
    return None


def _typed(text: str) -> date:
    text = " ".join(text.casefold().split())
    if text == "now":
        return clock.now()
    text = re.sub(r"^last (week|month|year)$", r"1 \1 ago", text)
    if (distance := _DISTANCE.fullmatch(text)) and distance[3] in _UNITS_OF_CLOCK:
        for moment in _moved(clock.now(), distance):
            return moment
    if not (written := _TIME_OF_DAY.search(text)):
        return _one_day(text)
    if not (at := next(iter(times(written[1])), None)):
        raise ValueError(_ADVICE)
    zone = datetime.strptime(written[3], "%z").tzinfo if written[3] else UTC if written[2] else None
    return datetime.combine(_one_day(text.replace(written[0], " ", 1)), at, zone)


def _one_day(text: str) -> date:
    today = clock.local_now().date()
    found = days(text, today)
    if lacks_year(found) and min(found).year == today.year:  # what is dated has mostly happened
        return min(found)
    if not found:
        raise ValueError(_ADVICE)
    if len(found) > 1:
        raise ValueError(f"it could be {max(found):%d %B %Y} or {min(found):%d %B %Y}. Write it as one of those")
    return found.pop()


def _moved(start: datetime, distance: re.Match[str]) -> set[datetime]:
    from dateutil.relativedelta import relativedelta

    for count in {1} if distance[2] in ("a", "an") else numbers(distance[2]):
        if isinstance(count, int) and count >= 0:
            with suppress(ValueError, OverflowError):  # out of the calendar's range
                return {start + relativedelta(**{f"{distance[3]}s": -count if distance[4] == "ago" else count})}
    return set()


def _weekday(word: str) -> int | None:
    word = word.strip("().")
    return next((number for number, name in enumerate(WEEKDAYS) if len(word) > 2 and name.startswith(word)), None)


def _days_called(which: str, weekday: int, today: date) -> set[date]:
    """For some, next Friday is the coming one, and for others that of next week, which starts on Sunday or Monday."""
    coming = today + timedelta(days=(weekday - today.weekday() - 1) % 7 + 1)
    past = today - timedelta(days=(today.weekday() - weekday - 1) % 7 + 1)
    this_week = {today + timedelta(days=(weekday + start) % 7 - (today.weekday() + start) % 7) for start in (0, 1)}
    return {
        "": {past, coming} | this_week,
        "this": this_week | ({coming} if weekday != today.weekday() else set()),
        "coming": {coming},
        "this coming": {coming},
        "next": {coming} | {day + timedelta(weeks=1) for day in this_week},
        "past": {past},
        "last": {past} | {day - timedelta(weeks=1) for day in this_week},
    }.get(which, set())


def _calendar_days(text: str, today: date) -> set[date]:
    """The library guesses an order and fills in a year, so it is asked with each order and with two years."""
    if not CALENDAR_DAY.fullmatch(text):
        return set()
    from dateutil.parser import parse

    found: set[date] = set()
    for day_first in (False, True) if re.fullmatch(_IN_NUMBERS, text) else (False,):
        with suppress(ValueError):  # 31 February is just words
            day, again = (
                parse(text.replace("the ", ""), default=datetime(year, 1, 1), dayfirst=day_first).date()  # noqa: DTZ001
                for year in _LEAP_YEARS
            )
            found |= {day} if day == again else _last_and_next(day, today)
    return found


def _last_and_next(day: date, today: date) -> set[date]:
    around = []
    for year in range(today.year - 8, today.year + 9):  # 29 February may be that far away
        with suppress(ValueError):
            around.append(day.replace(year=year))
    return {max(each for each in around if each <= today), min(each for each in around if each >= today)}
