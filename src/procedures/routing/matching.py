"""Every way in which a goal reads as one of some programs' examples."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from datetime import date, datetime

from ..examples import Example
from ..parameters import Value
from ..source import Program
from .folding import FINAL_PUNCTUATION, LINE_BREAK, Folded, fold, splits_a_word
from .free_text import is_like, stays_quoted

LONGEST_GOAL = 50_000
_LONGEST_UNQUOTED = 500
_MOST_TRIES = 2000
"""Of values for one example. They bound the time, which is then linear in the goal's length."""
_MOST_PASSES = 20


@dataclass(frozen=True)
class Route:
    program: Program
    args: dict[str, Value]


class _TooManyReadingsError(Exception):
    pass


def route(goal: str, programs: Iterable[Program], now: datetime) -> Route | None:
    """The one reading of `goal`, if there is exactly one. `now` is in the user's time zone."""
    if len(goal) > LONGEST_GOAL:
        return None
    found = None
    try:
        for program, _, args in _readings(goal, programs, now.date()):
            if found and (found.program is not program or _filled(program, found.args) != _filled(program, args)):
                return None
            found = Route(program, args)
    except _TooManyReadingsError:
        return None
    return found


def fitting(goal: str, program: Program, now: datetime) -> set[Example]:
    """The examples that `goal` reads as."""
    try:
        return {example for _, example, _ in _readings(goal, [program], now.date())}
    except _TooManyReadingsError:
        return set()


def _filled(program: Program, args: dict[str, Value]) -> dict[str, Value]:
    return {name: args.get(name, parameter.default) for name, parameter in program.parameters.items()}


def _readings(
    goal: str, programs: Iterable[Program], today: date
) -> Iterator[tuple[Program, Example, dict[str, Value]]]:
    plain = Folded(goal)
    with_breaks = Folded(goal, escapes=True) if LINE_BREAK in goal else plain
    for program in programs:
        for example in program.examples:
            folded = with_breaks if any(LINE_BREAK in words for words in example.words) else plain
            yield from ((program, example, args) for args in _Match(folded, program, example, today).readings())


class _Match:
    """One goal against one example. Places count in the goal's folded text."""

    def __init__(self, goal: Folded, program: Program, example: Example, today: date) -> None:
        self.goal, self.program, self.example, self.today = goal, program, example, today
        self.text = goal.text.rstrip(FINAL_PUNCTUATION)
        self.words = [Folded(words, escapes=True).text for words in example.words]
        self.words[-1] = self.words[-1].rstrip(FINAL_PUNCTUATION)
        self.tries = self.characters = 0

    def readings(self) -> Iterator[dict[str, Value]]:
        if not (self.text.startswith(self.words[0]) and self.text.endswith(self.words[-1])):
            return
        if self.example.marks:
            yield from self._from(0, len(self.words[0]), {})
        elif self.text == self.words[0]:
            yield {}

    def _from(self, number: int, start: int, args: dict[str, Value]) -> Iterator[dict[str, Value]]:
        """The readings in which mark `number` starts at `start`."""
        if number == len(self.example.marks):
            yield args
            return
        name = self.example.marks[number].parameter
        for end in self._ends(number, start):
            self.tries += 1
            self.characters += end - start
            if self.tries > _MOST_TRIES or self.characters > _MOST_PASSES * LONGEST_GOAL:
                raise _TooManyReadingsError
            if len(found := self._values(number, start, end)) == 1:
                [value] = found
                if name not in args or _same(args[name], value):
                    yield from self._from(number + 1, end + len(self.words[number + 1]), {name: value} | args)

    def _ends(self, number: int, start: int) -> Iterator[int]:
        following, last = self.words[number + 1], len(self.text) - len(self.words[-1])
        if number == len(self.example.marks) - 1:
            yield from [last] * (last > start)
            return
        limit = last if self._is_quoted(number) else min(last, start + _LONGEST_UNQUOTED + len(following))
        end = start
        while (end := self.text.find(following, end + 1, limit)) != -1:
            if following or self._is_glued(number, 1) or not splits_a_word(self.text, end):
                yield end

    def _values(self, number: int, start: int, end: int) -> Set[Value]:
        if any(
            splits_a_word(self.text, at) and not self._is_glued(number, side) for side, at in enumerate((start, end))
        ):
            return set()
        mark, places, written = self.example.marks[number], self.goal.places, self.goal.written
        parameter = self.program.parameters[mark.parameter]
        text = " ".join(written[places[start] : places[end - 1] + 1].split())
        marks = [
            each for example in self.program.examples for each in example.marks if each.parameter == mark.parameter
        ]
        # [2](minutes=120) hours says nothing of 3 hours, nor of a 2 elsewhere.
        own = [each for each in marks if each.meaning is not None and self._overrides(each.text, each.meaning, number)]
        if mark in own and fold(text) == fold(mark.text):
            return {mark.meaning}
        aliases = [each for each in marks if each.meaning is not None and (each not in own or parameter.kind == "str")]
        if meant := {each.meaning for each in aliases if Folded(each.text).text == Folded(text).text}:
            return meant
        plain = [each.text for each in marks if each.meaning is None]
        if not text or (mark in own and text not in plain):
            return set()
        if parameter.kind != "str":
            return parameter.readings(text, self.today)
        if self._is_quoted(number):
            is_closed = self.words[number + 1].startswith("'")
            first, last = places[start - 1], places[end] if is_closed else places[end - 1] + 1
            inside = written[first + 1 : last]
            return {inside} if stays_quoted(inside, written[first], written[last] if is_closed else "") else set()
        return {text} if is_like(text, plain, ends_goal=end == len(self.text)) else set()

    def _overrides(self, text: str, meaning: Value, number: int) -> bool:
        """Whether `text` would read as something else, had the example not said what it stands for."""
        readings = self.program.parameters[self.example.marks[number].parameter].readings(text, self.today)
        return bool(readings) and readings != {meaning}

    def _is_quoted(self, number: int) -> bool:
        before = fold(self.example.words[number])
        return before.endswith("'") and (not before[-2:-1].isalnum() or self.words[number + 1].startswith("'"))

    def _is_glued(self, number: int, side: int) -> bool:
        """Whether the example's value is part of a longer word, at its start (side 0) or at its end."""
        marks = self.example.marks[: number + side]
        place = sum(map(len, self.example.words[: number + 1])) + sum(len(mark.text) for mark in marks)
        return splits_a_word(self.example.goal.replace(LINE_BREAK, "  "), place)


def _same(first: Value, second: Value) -> bool:
    return fold(first) == fold(second) if isinstance(first, str) and isinstance(second, str) else first == second
