"""Every way in which a goal reads as one of some programs' examples."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

from ..source.examples import Example
from ..source.parameters import Value
from ..source.program import Program
from .folding import FINAL_PUNCTUATION, LINE_BREAK, Folded, fold, splits_a_word
from .slots import Slot

LONGEST_GOAL = 50_000
_LONGEST_UNQUOTED = 500
# Of the values that are tried for one example. Past these a goal is in doubt, so no goal can take long.
_MOST_TRIES = 5000
_MOST_CHARACTERS = 4 * LONGEST_GOAL
_QUESTION_MARKS = frozenset("?？")


@dataclass(frozen=True)
class Route:
    program: Program
    args: dict[str, Value]


class _TooManyReadingsError(Exception):
    pass


def route(
    goal: str, programs: Iterable[Program], now: datetime, *, written: date | None = None, acts: bool = True
) -> Route | None:
    """The one reading of `goal`, if there is exactly one. `now` is in the user's time zone.

    `written` is the day of the programs' examples, if that is not today. `acts` is False if they only look things up.
    """
    if len(goal) > LONGEST_GOAL:
        return None
    found = None
    try:
        for program, example, args in _readings(goal, programs, now.date(), written or now.date()):
            if _ending_is_in_doubt(goal, program, example, acts=acts):
                continue
            if found and (found.program is not program or _filled(program, found.args) != _filled(program, args)):
                return None
            found = Route(program, args)
    except _TooManyReadingsError:
        return None
    return found


def fitting(goal: str, program: Program, now: datetime) -> set[Example]:
    """The examples that `goal` reads as."""
    try:
        return {example for _, example, _ in _readings(goal, [program], now.date(), now.date())}
    except _TooManyReadingsError:
        return set()


def _ending_is_in_doubt(goal: str, program: Program, example: Example, *, acts: bool) -> bool:
    """Punctuation that the example lacks may turn a statement into a question, or be part of the last value."""
    ending, known = _ending(goal), _ending(example.words[-1])
    if acts and _QUESTION_MARKS.intersection(ending) and not _QUESTION_MARKS.intersection(known):
        return True
    if ending == known or not ending[:1].strip() or (not acts and ending in (".", "?")):
        return False
    last = example.marks[-1] if example.marks and example.words[-1].rstrip() == known else None
    return last is not None and program.parameters[last.parameter].kind == "str"


def _ending(text: str) -> str:
    text = text.rstrip()
    return text[len(text.rstrip(FINAL_PUNCTUATION)) :]


def _filled(program: Program, args: dict[str, Value]) -> dict[str, Value]:
    return {name: args.get(name, parameter.default) for name, parameter in program.parameters.items()}


def _readings(
    goal: str, programs: Iterable[Program], today: date, written: date
) -> Iterator[tuple[Program, Example, dict[str, Value]]]:
    plain = Folded(goal)
    with_breaks = Folded(goal, escapes=True) if LINE_BREAK in goal else plain
    for program in programs:
        for example in program.examples:
            folded = with_breaks if any(LINE_BREAK in words for words in example.words) else plain
            match = _Match(folded, program, example, today, written)
            yield from ((program, example, args) for args in match.readings())


class _Match:
    """One goal against one example. Places count in the goal's folded text."""

    def __init__(self, goal: Folded, program: Program, example: Example, today: date, written: date) -> None:
        self._goal, self._text, self._words = goal, goal.text.rstrip(FINAL_PUNCTUATION), _folded_words(example)
        self._fits = self._text.startswith(self._words[0]) and self._text.endswith(self._words[-1])
        self._slots = [
            Slot(program, example, number, today, written) for number in range(len(example.marks)) if self._fits
        ]
        self._tries = self._characters = 0

    def readings(self) -> Iterator[dict[str, Value]]:
        if self._slots or (self._fits and self._text == self._words[0]):
            yield from self._from(0, len(self._words[0]), {})

    def _from(self, number: int, start: int, args: dict[str, Value]) -> Iterator[dict[str, Value]]:
        """The readings in which slot `number` starts at `start`."""
        if number == len(self._slots):
            yield args
            return
        slot, name = self._slots[number], self._slots[number].parameter.name
        if splits_a_word(self._text, start) and not slot.may_start_in_a_word:
            return
        for end in self._ends(number, start):
            self._tries += 1
            self._characters += end - start
            if self._tries > _MOST_TRIES or self._characters > _MOST_CHARACTERS:
                raise _TooManyReadingsError
            if splits_a_word(self._text, end) and not slot.may_end_in_a_word:
                continue
            if len(found := slot.readings(self._goal, start, end, ends_goal=end == len(self._text))) == 1:
                [value] = found
                if _same(args.get(name, value), value):
                    yield from self._from(number + 1, end + len(self._words[number + 1]), {name: value} | args)

    def _ends(self, number: int, start: int) -> Iterator[int]:
        following, last = self._words[number + 1], len(self._text) - len(self._words[-1])
        if number == len(self._slots) - 1:
            if last > start:
                yield last
            return
        limit = last if self._slots[number].is_quoted else min(last, start + _LONGEST_UNQUOTED + len(following))
        end = start
        while (end := self._text.find(following, end + 1, limit)) != -1:
            yield end


@lru_cache(maxsize=1024)
def _folded_words(example: Example) -> list[str]:
    *words, last = (Folded(each, escapes=True).text for each in example.words)
    return [*words, last.rstrip(FINAL_PUNCTUATION)]


def _same(first: Value, second: Value) -> bool:
    return fold(first) == fold(second) if isinstance(first, str) and isinstance(second, str) else first == second
