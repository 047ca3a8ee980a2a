"""An example made ready for matching: its folded words, and the slots between them."""

from collections.abc import Set
from datetime import date

from ..source.examples import Example
from ..source.parameters import Value
from ..source.program import Program
from .doubts import is_hour_in_doubt, is_year_in_doubt
from .folding import LINE_BREAK, Folded, fold, splits_a_word
from .free_text import is_like, stays_quoted


class Slot:
    """One mark of an example, and what may stand in its place."""

    def __init__(self, program: Program, example: Example, number: int, today: date, written: date) -> None:
        self._mark, self._today, self._written = example.marks[number], today, written
        self._source = program.source
        self.parameter = program.parameters[self._mark.parameter]
        self._marks = [
            mark for each in program.examples for mark in each.marks if mark.parameter == self.parameter.name
        ]
        before = fold(example.words[number])
        self._is_closed = fold(example.words[number + 1]).lstrip().startswith("'")
        self.is_quoted = before.endswith("'") and (self._is_closed or not before[-2:-1].isalnum())
        start = sum(map(len, example.words[: number + 1])) + sum(len(mark.text) for mark in example.marks[:number])
        goal = example.goal.replace(LINE_BREAK, "  ")
        self.may_start_in_a_word = splits_a_word(goal, start)
        self.may_end_in_a_word = splits_a_word(goal, start + len(self._mark.text))

    def readings(self, goal: Folded, start: int, end: int, *, ends_goal: bool) -> Set[Value]:
        """What the goal may mean between two places of its folded text."""
        text = goal.between(start, end)
        if meant := self._meanings(text):
            return meant
        plain = [mark.text for mark in self._marks if mark.meaning is None]
        if not text or (self._overrides(self._mark.text, self._mark.meaning) and text not in plain):
            return set()
        if self.parameter.kind == "time" and is_hour_in_doubt(text, plain, self._source):
            return set()
        if self.parameter.kind == "date" and is_year_in_doubt(text, plain, self._today, self._written):
            return set()
        if self.parameter.kind != "str":
            return self.parameter.readings(text, self._today)
        if not self.is_quoted:
            return {text} if is_like(text, plain, ends_goal=ends_goal) else set()
        opening, closing = goal.places[start - 1], goal.places[end] if self._is_closed else goal.places[end - 1] + 1
        inside = goal.written[opening + 1 : closing]
        is_whole = stays_quoted(inside, goal.written[opening], goal.written[closing] if self._is_closed else "")
        return {inside} if is_whole else set()

    def _meanings(self, text: str) -> set[Value]:
        """What the examples say that `text` stands for."""
        explained = [mark for mark in self._marks if mark.meaning is not None and len(text) <= 2 * len(mark.text)]
        same = [mark for mark in explained if Folded(mark.text).text == Folded(text).text]
        if self._mark in same:
            return {self._mark.meaning}
        is_text = self.parameter.kind == "str"
        return {mark.meaning for mark in same if is_text or not self._overrides(mark.text, mark.meaning)}

    def _overrides(self, text: str, meaning: Value) -> bool:
        """Whether a mark changes what its text reads as: `[2](minutes=120) hours` says nothing of 3 hours."""
        return meaning is not None and self.parameter.readings(text, self._today) not in (set(), {meaning})
