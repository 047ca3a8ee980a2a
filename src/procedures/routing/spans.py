"""Where a goal's words give a value."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from ..source.parameters import Parameter, Value
from .folding import fold, splits_a_word

Span = tuple[int, int]

_MOST_WORDS = 8


def spans_of_text(goal: str, value: str) -> list[Span]:
    """Where `value` stands whole, in any case."""
    found = re.finditer(re.escape(fold(value)), fold(goal)) if value.strip() and len(value) <= len(goal) else ()
    return [each.span() for each in found if not any(_inside_a_code(goal, place) for place in each.span())]


def spans_of(goal: str, parameter: Parameter, value: Value, today: date) -> list[Span]:
    """Where `goal` says `value`, and nothing else that `parameter` could be. No two overlap."""
    if parameter.kind == "str":
        return spans_of_text(goal, str(value))
    found = _values_in(goal, parameter, today).get(value, [])
    return [span for span in found if not any(other != span and _covers(other, span) for other in found)]


@lru_cache(maxsize=8)
def _values_in(goal: str, parameter: Parameter, today: date) -> dict[Value, list[Span]]:
    found: dict[Value, list[Span]] = {}
    for span in _phrases(goal):
        if len(readings := parameter.readings(goal[slice(*span)], today)) == 1:
            found.setdefault(next(iter(readings)), []).append(span)
    return found


def _phrases(goal: str) -> Iterator[Span]:
    """The runs of a few words that could be a number, a date, a time or a choice."""
    words = [each.span() for each in re.finditer(r"(?:(?<![\w-])[-+](?=\d))?\w+", goal)]
    for number, (start, _) in enumerate(words):
        if not splits_a_word(goal, start) and goal[start : words[number][1]].lower() not in ("the", "of"):
            for last, end in words[number : number + _MOST_WORDS]:
                if not splits_a_word(goal, end) and goal[last:end].lower() not in ("the", "of"):
                    yield start, end


def _covers(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _inside_a_code(goal: str, place: int) -> bool:
    before, after = goal[max(0, place - 2) : place], goal[place : place + 2]
    around = (before + after[:1], before[-1:] + after)
    return splits_a_word(goal, place) or any(re.fullmatch(r"\w[-_.@/]\w", each) for each in around)
