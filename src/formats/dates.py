"""Times as people give them: ISO, "15 Mar 2026", "yesterday 3pm"."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from ..system import clock

_ADVICE = "it must be a date or time, such as 2026-03-15, 15 Mar 2026 or 2026-03-15T09:30:00+01:00"
_LONGEST = 100
_ISO = TypeAdapter(datetime)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SMALL_NUMBER = re.compile(r"-?\d{1,8}(\.\d*)?")  # a year or a spreadsheet's day, and not seconds since 1970
_YEAR_FIRST = re.compile(r"\d{4}[-/.](\d\d?)[-/.]")
_IN_NUMBERS = re.compile(r"\d[-/. ]\d\d?\b(?!:)")


def read_time(value: Any, *, day_at: time = time.min) -> datetime:
    """In UTC. A date with no time of day gets `day_at`. What cannot be read, or reads two ways, is a `ValueError`."""
    exact = value if isinstance(value, date) else _iso(value.strip() if isinstance(value, str) else value)
    found, zone = (exact, clock.iso_zone()) if exact else (_typed(str(value).strip()), clock.zone())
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
    year_first = _YEAR_FIRST.match(text)
    orders = ["YMD"] if year_first else ["DMY", "MDY"] if _IN_NUMBERS.search(text) else ["DMY"]
    readings = {order: found for order in orders if (found := _parsed(text, order))}
    if not readings or (year_first and int(year_first[1]) > 12):  # the library would swap month and day
        raise ValueError(_ADVICE)
    order, first = next(iter(readings.items()))
    others = [*readings.values()]
    if first.toordinal() > clock.local_now().toordinal():  # with no year, it may be the last one or the next
        others.append(_parsed(text, order, prefer="past") or first)
    if other := next((found for found in others if found != first), None):
        raise ValueError(f"it could be {first:%d %B %Y} or {other:%d %B %Y}. Write it as one of those")
    return first


def _parsed(text: str, order: str, prefer: str = "current_period") -> date | None:
    from dateparser.date import DateDataParser

    settings = {
        "DATE_ORDER": order,
        "PREFER_DATES_FROM": prefer,
        "PARSERS": ["relative-time", "absolute-time"],
        "REQUIRE_PARTS": ["day", "month"],
        "RETURN_TIME_AS_PERIOD": True,
        "TIMEZONE": str(clock.zone()),
        "RELATIVE_BASE": clock.local_now().replace(tzinfo=None, microsecond=0),
    }
    found = DateDataParser(languages=["en"], settings=settings).get_date_data(text)
    moment: datetime | None = found.date_obj
    return moment.date() if moment and found.period != "time" else moment
