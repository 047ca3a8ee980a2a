"""What a result looked like, as conditions on which a later run hands over."""

import re
from datetime import time
from typing import Any

from ....settings.validation import is_number
from ...routing.folding import fold
from ...source.python_text import constant
from . import english
from .goal_values import CODE, ISO_DATE, GoalValues
from .plan import Guards, Seen
from .results import Results, is_field

# In words. A tool's prose never enters a program.
_LONGEST_STATUS = 3
_LONGEST_REPORT = 6
_MOST_GUARDS = 80
_LATEST_UNCLEAR_HOUR = 7
_MARKS_OF_CODE = "'\"`;|&$<>\\"
_OTHER_SIGNS = {1: ("<= 0", "is not positive"), 0: ("!= 0", "is not zero"), -1: (">= 0", "is not negative")}


class Guarding:
    """Adds the guards of one result."""

    def __init__(self, guards: Guards, goal: GoalValues, results: Results, used: set[str], *, strict: bool) -> None:
        """`used` are the expressions whose values the program passes on, and so expects to vary.

        `strict` is for a result that came before a side effect, where any part of it may have been the reason to go on.
        """
        self._guards, self._goal, self._results, self._used, self._strict = guards, goal, results, used, strict
        self.is_complete = True
        """False if it could have decided something in a way that no guard would see."""

    def add(self, variable: str, *, is_report: bool) -> None:
        """A report is what a side effect says of itself."""
        result = self._results.whole[variable]
        if is_report and isinstance(result, str) and not self._is_used(variable):
            self._report(variable, result)
        elif result is not None or not is_report:  # a demonstration need not give a report
            self._visit(variable, result, "")

    def _report(self, variable: str, report: str) -> None:
        known = [re.escape(str(value)) for value in self._goal.args.values()]
        phrases = re.findall(r"[^\W\d]+(?: [^\W\d]+)*", re.sub("|".join([*known, CODE]), "|", report[:1000]))
        if sum(len(phrase.split()) for phrase in phrases) > _LONGEST_REPORT:
            self.is_complete, phrases = False, phrases[0].split()[:1]
        if phrases == [report]:
            self._guards.seen[variable] = Seen((report,))
        elif phrases:
            test = " or ".join(f"{constant(phrase)} not in {variable}" for phrase in phrases)
            self._differs(test, variable, "reads differently")

    def _visit(self, expression: str, value: Any, field: str, *, in_item: bool = False) -> None:
        if len(self._guards.seen) + len(self._guards.differences) > _MOST_GUARDS:
            self.is_complete = False
        elif isinstance(value, dict):
            self._dict(expression, value, in_item)
        elif isinstance(value, list):
            self._list(expression, value, field)
        else:
            self._leaf(expression, value, english.in_words(field), in_item)
            if isinstance(value, str) and in_item:
                self._match(expression, value)

    def _dict(self, expression: str, value: dict[str, Any], in_item: bool) -> None:
        fields = {key: repr(key) for key in value if is_field(key)}
        asked_for = {key: named[0] for key in value if (named := self._goal.known(key))}
        if self._strict and len(fields) == len(value) and not asked_for:
            self._differs(f"sorted({expression}) != {constant(sorted(fields))}", expression, "has other fields")
            if value and None not in value.values():
                self._differs(f"None in {expression}.values()", expression, "lacks a value")
        elif not asked_for and not all(key in fields or is_number(item) for key, item in value.items()):
            self.is_complete = False
        for key, code in (asked_for or fields).items():
            self._visit(f"{expression}[{code}]", value[key], key, in_item=in_item)

    def _list(self, expression: str, items: list[Any], field: str) -> None:
        taken = {index: name for (of, index), name in self._results.items.items() if of == expression}
        for index, name in taken.items():
            self._visit(name, items[index], field, in_item=True)
        if self._strict and not taken:
            self._differs(f"len({expression}) != {len(items)}", expression, "has another length")
            for index, item in enumerate(items):
                if not is_number(item) and not self._is_used(expression):
                    self._visit(f"{expression}[{index}]", item, field)

    def _leaf(self, expression: str, value: Any, field: str, in_item: bool) -> None:
        is_used = self._is_used(expression)
        is_status = english.STATUS.search(field) or (english.CATEGORY.search(field) and (self._strict or not in_item))
        if is_number(value) and self._strict and (is_used or not is_status):
            test, what = _OTHER_SIGNS[(value > 0) - (value < 0)]
            self._differs(f"{expression} {test}", expression, what)
        elif is_used:
            is_covered = f"None in {expression.rpartition('[')[0]}.values()" in self._guards.differences
            if value is not None and not is_covered:
                self._differs(f"{expression} is None", expression, "is missing")
        elif isinstance(value, str) and self._goal.known(value):
            return
        elif value is None or isinstance(value, bool) or (is_status and _is_short(str(value))):
            self._guards.seen[expression] = Seen((value,))
        elif self._strict:
            self._text(expression, value, field)

    def _text(self, expression: str, text: str, field: str) -> None:
        if _is_short(text) and re.match(ISO_DATE, text):
            test, what = (">=", "is not past") if text[:10] < str(self._goal.today) else ("<", "is past")
            self._differs(f"{expression}[:10] {test} date.today().isoformat()", expression, what)
        elif text and (english.LABEL.search(field) or re.fullmatch(rf"{CODE}|[\W\d]+", text)):
            return
        elif not _is_short(text):
            self.is_complete = False
        elif not (text.istitle() and " " in text):  # that is someone's name
            self._guards.seen[expression] = Seen((text,), is_status=not text)

    def _match(self, expression: str, text: str) -> None:
        """A search may also find what is only like the goal's words. The item must fit them as well as it did."""
        pieces = re.split(r"[\W_]+", text.lower())
        for name, value in self._goal.args.items():
            if isinstance(value, str) and value.lower() == text.lower():
                self._differs(f"{expression}.lower() != {name}.lower()", expression, f"is not the {name} asked for")
            elif isinstance(value, str) and " " not in text and value.lower() in pieces:
                test = rf'{name}.lower() not in re.split(r"[\W_]+", {expression}.lower())'
                self._differs(test, expression, f"does not hold the {name} asked for")
        if self._strict and _is_short(text) and expression not in self._guards.seen:
            fixed = re.findall(r"[^\W\d_]{3,}", self._goal.fixed_words.lower())
            for word in (word for word in fixed if word in pieces and english.terms(word)):
                self._differs(f"{constant(word)} not in {expression}.lower()", expression, f"does not say {word}")

    def _is_used(self, expression: str) -> bool:
        return any(each == expression or f"({expression})" in each or f" {expression})" in each for each in self._used)

    def _differs(self, test: str, expression: str, what: str) -> None:
        self._guards.differences[test] = f"{expression} {what}"


def parameter_guards(goal: GoalValues, in_texts: set[str]) -> dict[str, str]:
    """`in_texts` are the parameters that are put into a longer text, which may be a query or a command."""
    example, guards = goal.example, {}
    before_marks = zip(example.words, example.marks, strict=False)
    quoted = {mark.parameter for words, mark in before_marks if fold(words).endswith("'")}
    for name, value in goal.args.items():
        if isinstance(value, time) and value.hour > _LATEST_UNCLEAR_HOUR:
            guards[f"1 <= {name}.hour <= {_LATEST_UNCLEAR_HOUR}"] = f"{name} may be in the afternoon"
        if name in in_texts & quoted:
            marks = constant("".join(mark for mark in _MARKS_OF_CODE if mark not in str(value)))
            guards[f"any([each in str({name}) for each in {marks}])"] = f"{name} may need escaping"
    return guards


def _is_short(text: str) -> bool:
    return len(text.split()) <= _LONGEST_STATUS and len(text) <= 40
