"""A time with no am or pm and a day with no year read two ways, unless the procedure shows which is meant."""

import re
from collections.abc import Sequence
from datetime import date

from ...formats.dates import days, lacks_year
from ..source import values

_BARE_HOUR = re.compile(r"(0?\d|1[01])(?:[:.]\d\d){0,2}(?: ?o['’]clock)?", re.I)
_MOVES_TO_AFTERNOON = re.compile(r"\.hour \+ 12\b")


def is_hour_in_doubt(text: str, examples: Sequence[str], source: str) -> bool:
    """If an example's 9 is in the morning, so is 10, but 4:30 may not be. 04:30 is on the 24-hour clock."""
    found = _BARE_HOUR.fullmatch(text)
    if not found or text.startswith("0") or _MOVES_TO_AFTERNOON.search(source):
        return False
    mornings = [int(shown[1]) for shown in map(_BARE_HOUR.fullmatch, examples) if shown]
    return not any(hour <= int(found[1]) for hour in mornings)


def is_year_in_doubt(text: str, examples: Sequence[str], today: date, written: date) -> bool:
    """The nearest such day must lie on the same side of today as the examples did when they were written."""
    if len(text) > values.LONGEST_VALUE or not lacks_year(days(text, today)):
        return False
    shown = [day for example in examples for day in values.dates(example, written)]
    sides = {day < written for day in shown if day != written}
    looks_back = sides == {True}
    return any((day < today) != looks_back for day in values.dates(text, today))
