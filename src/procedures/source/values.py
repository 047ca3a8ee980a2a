"""Numbers, dates and times as people write them.

Each reader gives every value that a text may mean: none if it is not of the type, several if it is in doubt.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

LONGEST_VALUE = 60
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_NUMBER = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+|(?=\.\d))(\.\d+)?")
_TIME = re.compile(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?|o['’]clock)?")
_NAMED_TIMES = {"noon": time(12), "midday": time(12), "12 noon": time(12), "midnight": time(0)}
_NAMED_DAYS = {"today": 0, "tomorrow": 1, "yesterday": -1, "day after tomorrow": 2, "day before yesterday": -2}
_DISTANCE = re.compile(r"(in )?(.+) (day|week)s?(?(1)| (ago|from now|from today))")
_FILLERS = re.compile(r"\b(?:the|of)\b|(?<=\d)(?:st|nd|rd|th)\b|(?<=\bsep)t\b|(?<=[a-z])\.|,")
_WITH_MONTH_NAME = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_IN_DIGITS = ("%Y %m %d", "%d %m %Y", "%m %d %Y")
_SURELY_THIS_YEAR = timedelta(days=150)
_SURELY_ANOTHER_YEAR = timedelta(days=92)


def numbers(text: str) -> set[int | float]:
    text = text.replace("−", "-")
    if found := _NUMBER.fullmatch(text):
        return {(float if found[1] else int)(text.replace(",", ""))}
    if len(text) > 2 and text[0].isalpha():  # the library reads the letter o as zero
        from text_to_num import text2num

        with suppress(ValueError):
            return {text2num(text, "en")}
    return set()


def times(text: str) -> set[time]:
    """An hour with no am or pm is read as it stands: only the program knows whether 3:30 is in the afternoon."""
    text = text.casefold()
    if not (found := _TIME.fullmatch(text)):
        return {_NAMED_TIMES[text]} if text in _NAMED_TIMES else set()
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if hour > (12 if found[4] else 23) or minute > 59 or second > 59:
        return set()
    return {time(hour % 12 + 12 * (found[4] == "p") if found[4] else hour, minute, second)}


def dates(text: str, today: date) -> set[date]:
    words = _FILLERS.sub(" ", text.casefold()).split()
    text = " ".join(words)
    if text in _NAMED_DAYS:
        return {today + timedelta(days=_NAMED_DAYS[text])}
    if found := _DISTANCE.fullmatch(text):
        counts = {1} if found[2] == "a" else numbers(found[2])
        step = timedelta(days=7 if found[3] == "week" else 1) * (-1 if found[4] == "ago" else 1)
        return {today + step * count for count in counts if isinstance(count, int) and 0 <= count < 10_000}
    if words and (weekday := _weekday(words[-1])) is not None:
        return _days_called(" ".join(words[:-1]), weekday, today)
    if words and (weekday := _weekday(words[0])) is not None:
        return {day for day in _calendar_dates(" ".join(words[1:]), today) if day.weekday() == weekday}
    return _calendar_dates(text, today)


def _weekday(word: str) -> int | None:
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
        "last": {past} | {day - timedelta(weeks=1) for day in this_week},
    }.get(which, set())


def _calendar_dates(text: str, today: date) -> set[date]:
    if not any(map(str.isdigit, text)) or re.fullmatch(r"\d+[-. ]\d+", text):  # that is a range or a number
        return set()
    formats = _WITH_MONTH_NAME if any(map(str.isalpha, text)) else _IN_DIGITS
    text = re.sub("[-/.]", " ", text)
    if len(text.split()) != 2:
        return _parsed(text, formats)
    found = {day for year in range(today.year - 1, today.year + 2) for day in _parsed(f"{text} {year}", formats)}
    if len({(day.month, day.day) for day in found}) != 1:
        return found
    nearest = min(found, key=lambda day: abs(day - today))
    if nearest.year == today.year:
        return {nearest} if today - nearest <= _SURELY_THIS_YEAR else found
    return {nearest} if abs(nearest - today) <= _SURELY_ANOTHER_YEAR else found


def _parsed(text: str, formats: tuple[str, ...]) -> set[date]:
    found = set()
    for form in formats:
        with suppress(ValueError):
            found.add(datetime.strptime(text, form).date())  # noqa: DTZ007 (a day has no zone)
    return found
