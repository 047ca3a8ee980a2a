"""What a look-up's results looked like, as conditions on which a later run hands over."""

import re
from typing import Any

from ....memory.language.words import in_words
from ...routing.folding import fold
from ...source.python_text import constant
from . import english
from .goal_values import CODE, NUMBER, GoalValues
from .plan import Guards
from .results import Results, is_field

_LONGEST_STATUS = 3  # in words: a tool's prose never enters a program
_MOST_GUARDS = 80
_MARKS_OF_CODE = "'\"`;|&$<>\\"


class Guarding:
    """`used` are the expressions whose values the program passes on, and so expects to vary."""

    def __init__(self, goal: GoalValues, results: Results, used: set[str]) -> None:
        self.guards, self._goal, self._results, self._used = Guards(), goal, results, used

    def add(self, variable: str) -> None:
        self._visit(variable, self._results.whole[variable], "", in_item=False)

    def _visit(self, expression: str, value: Any, field: str, *, in_item: bool) -> None:
        if len(self.guards.seen) + len(self.guards.differences) > _MOST_GUARDS:
            return
        if isinstance(value, dict):
            asked_for = {key: named[0] for key in value if (named := self._goal.known(key))}
            for key, code in (asked_for or {key: repr(key) for key in value if is_field(key)}).items():
                self._visit(f"{expression}[{code}]", value[key], key, in_item=in_item)
        elif isinstance(value, list):
            for (of, index), name in self._results.items.items():
                if of == expression:
                    self._visit(name, value[index], field, in_item=True)
        else:
            self._leaf(expression, value, in_words(field), in_item)
            if isinstance(value, str) and in_item:
                self._match(expression, value)

    def _leaf(self, expression: str, value: Any, field: str, in_item: bool) -> None:
        if self._is_used(expression):
            if value is not None:
                self._differs(f"{expression} is None", expression, "is missing")
        elif isinstance(value, str) and self._goal.known(value):
            return
        elif value is None or isinstance(value, bool) or self._may_decide(str(value), field, in_item):
            self.guards.seen[expression] = (value,)

    def _may_decide(self, text: str, field: str, in_item: bool) -> bool:
        """A status, or what the goal itself speaks of. A field that holds a name or an id only says what is meant."""
        is_label = in_item or text.istitle() or (re.fullmatch(CODE, text) and not re.fullmatch(NUMBER, text))
        said = english.terms(self._goal.fixed_words)
        is_named = any(terms and terms <= said for terms in map(english.terms, [text] if is_label else [text, field]))
        return _is_short(text) and (is_named or bool(english.STATUS.search(field)))

    def _match(self, expression: str, text: str) -> None:
        """A search may also find what is only like the goal's words. The item must fit them as well as it did."""
        pieces = re.split(r"[\W_]+", text.lower())
        for name, value in self._goal.args.items():
            if isinstance(value, str) and value.lower() == text.lower():
                self._differs(f"{expression}.lower() != {name}.lower()", expression, f"is not the {name} asked for")
            elif isinstance(value, str) and " " not in text and value.lower() in pieces:
                test = rf'{name}.lower() not in re.split(r"[\W_]+", {expression}.lower())'
                self._differs(test, expression, f"does not hold the {name} asked for")

    def _is_used(self, expression: str) -> bool:
        return any(each == expression or f"({expression})" in each or f" {expression})" in each for each in self._used)

    def _differs(self, test: str, expression: str, what: str) -> None:
        self.guards.differences[test] = f"{expression} {what}"


def parameter_guards(goal: GoalValues, in_texts: set[str]) -> dict[str, str]:
    """`in_texts` are the parameters that are put into a longer text, which may be a query or a command."""
    example, guards = goal.example, {}
    before_marks = zip(example.words, example.marks, strict=False)
    quoted = {mark.parameter for words, mark in before_marks if fold(words).endswith("'")}
    for name, value in goal.args.items():
        if name in in_texts & quoted:
            marks = constant("".join(mark for mark in _MARKS_OF_CODE if mark not in str(value)))
            guards[f"any([each in str({name}) for each in {marks}])"] = f"{name} may need escaping"
    return guards


def _is_short(text: str) -> bool:
    return len(text.split()) <= _LONGEST_STATUS and len(text) <= 40
