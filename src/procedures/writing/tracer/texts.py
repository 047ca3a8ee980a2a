"""A text that has known values in it, as an f-string."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time

from ...routing.spans import Span, overlap
from ...source import values
from ...source.python_text import constant, in_f_string
from . import english
from .goal_values import CODE, ISO_DATE, ISO_TIME, NAME, NUMBER, GoalValues
from .plan import Choice, Code
from .results import Results

_COMMON_NUMBER = re.compile(r"\d{1,3}|\d+00")  # such a one may be in a text by chance
_FILE_STEM = r"(?<![\w.-])[\w-]*\d(?=\.[a-z])"
_NUMBER_FORMS = (",", ".2f", ",.2f")
_DAY_BOUNDS = ("00:00", "00:00:00", "23:59", "23:59:59")
_SHORTEST_TEXT = 3


@dataclass(frozen=True)
class Template:
    code: Code
    rest: str
    """The words that nothing accounts for."""

    @property
    def holes(self) -> list[Choice]:
        return [piece for piece in self.code if isinstance(piece, tuple)]


@dataclass(frozen=True)
class _Hole:
    choice: Choice
    """Empty for words that are accounted for, and stay as they are."""
    form: str = ""


def template(text: str, name: str, goal: GoalValues, results: Results) -> Template:
    """`name` is the argument's. An answer has none, and makes no new parameters, since no call would heed them."""
    holes: dict[Span, _Hole] = {}
    for span in _candidates(text, goal, results):
        is_free = not any(overlap(span, other) for other in holes)
        if is_free and (hole := _hole(text[slice(*span)], name, goal, results)):
            holes[span] = hole
    code: list[str | Choice] = ['f"']
    rest, position = [], 0
    for start, end in sorted(holes):
        before, hole = text[position:start], holes[start, end]
        rest.append(before)
        code += (
            [in_f_string(before) + "{", hole.choice, hole.form + "}"]
            if hole.choice
            else [in_f_string(text[position:end])]
        )
        position = end
    code.append(in_f_string(text[position:]) + '"')
    has_values = any(hole.choice for hole in holes.values())
    return Template(tuple(code) if has_values else (constant(text),), " ".join([*rest, text[position:]]))


def echoes_a_parameter(words: str, goal: GoalValues) -> bool:
    """Whether `words` hold a piece of a value, as "Hi Bob" does of bob@example.com."""
    marked = english.terms(*(mark.text for mark in goal.example.marks))
    return bool(english.terms(words) & marked - english.terms(goal.fixed_words))


def _candidates(text: str, goal: GoalValues, results: Results) -> Iterator[Span]:
    known = [*goal.written_as_values(), *(value for value in goal.args.values() if isinstance(value, str))]
    known += [leaf for leaf in results.places if isinstance(leaf, str) and len(leaf) >= _SHORTEST_TEXT and leaf in text]
    spans = [span for each in set(known) for span in _whole(text, each)]
    spans += [found.span() for found in re.finditer(f"{ISO_DATE}|{ISO_TIME}", text)]
    yield from sorted(spans, key=lambda span: (span[0] - span[1], span))
    for pattern in (NUMBER, f"{CODE}|{NAME}", _FILE_STEM):
        yield from (found.span() for found in re.finditer(pattern, text))


def _whole(text: str, value: str) -> list[Span]:
    """A value may be part of a path or of a file's name."""
    pattern = rf"(?<![^\W_])(?<!\d[.,]){re.escape(value)}(?![^\W_]|[.,]\d)"
    return [found.span() for found in re.finditer(pattern, text, re.I)]


def _hole(text: str, name: str, goal: GoalValues, results: Results) -> _Hole | None:
    with suppress(ValueError):  # it only looks like a day or a time
        if name and re.fullmatch(ISO_DATE, text):
            choice = (*goal.day(date.fromisoformat(text)), *results.sources(text, name))
            return _Hole(tuple(f"str({each})" for each in choice)) if choice else None
        if name and re.fullmatch(ISO_TIME, text):
            at = time.fromisoformat(text)
            if choice := (*(f"str({each})[:{len(text)}]" for each in goal.hour(at)), *results.sources(text, name)):
                return _Hole(choice)
            return _Hole(()) if text in _DAY_BOUNDS or goal.means_afternoon(at) else None
    if name and _COMMON_NUMBER.fullmatch(text) and goal.is_repeated(text):
        return None
    value = int(text) if re.fullmatch("[1-9][0-9]{,2}", text) else text
    from_goal = goal.known(text) or (goal.sources(value, name) if name else ())
    if choice := (*from_goal, *results.sources(text, name)) or results.in_sentences(text, name):
        return _Hole(choice)
    for number in values.numbers(text) if re.fullmatch(NUMBER, text) else ():
        for _, leaf in results.places.get(number, [])[:1]:
            forms = [form for form in _NUMBER_FORMS if format(leaf, form) == text]
            if forms and (choice := results.sources(leaf, name)):
                return _Hole(choice, f":{forms[0]}")
    return None
