"""What the words of a goal may mean as a number, a date or a time. Several values are a doubt."""

from datetime import date, timedelta

from ...formats.dates import days, lacks_year, times
from ...formats.numbers import numbers

__all__ = ["LONGEST_VALUE", "dates", "numbers", "times"]

LONGEST_VALUE = 60
_SURELY_THIS_YEAR = timedelta(days=150)
_SURELY_ANOTHER_YEAR = timedelta(days=92)


def dates(text: str, today: date) -> set[date]:
    """A day with no year is the nearest such day, if that is near enough. Routing also asks on which side it lies."""
    if not lacks_year(found := days(text, today)):
        return found
    nearest = min(found, key=lambda day: abs(day - today))
    if nearest.year == today.year:
        return {nearest} if today - nearest <= _SURELY_THIS_YEAR else found
    return {nearest} if abs(nearest - today) <= _SURELY_ANOTHER_YEAR else found
