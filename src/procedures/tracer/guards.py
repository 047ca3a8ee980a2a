"""What a result looked like, as conditions on which a later run hands over."""

import re
from typing import Any

from ..python_text import constant
from . import english
from .goal_values import CODE, ISO_DATE, GoalValues
from .plan import Guards, Seen
from .results import Results, is_field, is_number

_LONGEST_STATUS = 3  # words. A tool's prose never enters a program.
_SHORT_LIST = 3
_MOST_GUARDS = 80


class Guarding:
    def __init__(self, goal: GoalValues, results: Results, used: set[str], guards: Guards | None = None) -> None:
        """`used` are the expressions whose values the program passes on, and so expects to vary."""
        self._goal, self._results, self._used = goal, results, " ".join(f"<{each}>" for each in used)
        self._fixed = {word for word in re.findall(r"[^\W\d_]{3,}", goal.fixed_words.lower()) if english.terms(word)}
        self.guards = guards or Guards()
        self.unaccounted: list[str] = []
        """Results that could have decided something in a way that no guard would see."""

    def add(self, variable: str, *, strict: bool) -> None:
        """`strict` is for a read before a side effect, where any part of it could have been the reason to go on."""
        self._variable, self._strict = variable, strict
        self._visit(variable, self._results.whole[variable], "")
        if strict and len(self.guards.seen) + len(self.guards.differences) > _MOST_GUARDS:
            self.unaccounted.append(variable)

    def add_report(self, variable: str) -> None:
        """What a side effect says of itself, which the next step or the answer takes for granted."""
        report = self._results.whole[variable]
        if not isinstance(report, str):
            return self.add(variable, strict=False) if report is not None else None
        known = [re.escape(str(value)) for value in self._goal.args.values()]
        own_words = re.search(r"[a-zA-Z]+(?: [a-zA-Z]+){,1}", re.sub("|".join([*known, CODE]), "|", report))
        if own_words and own_words[0] == report:
            self.guards.seen[variable] = Seen((report,))
        elif own_words:
            self._differs(f"{constant(own_words[0])} not in {variable}", variable, "reads differently")
        return None

    def _visit(self, expression: str, value: Any, field: str, *, in_item: bool = False) -> None:
        is_used = re.search(rf"[<(]{re.escape(expression)}[>)]", self._used)
        if isinstance(value, dict):
            self._dict(expression, value, in_item)
        elif isinstance(value, list):
            self._list(expression, value, field)
        elif is_used and not (self._strict and is_number(value)):
            if value is not None and f"None in {expression.rpartition('[')[0]}.values()" not in self.guards.differences:
                self._differs(f"{expression} is None", expression, "is missing")
        elif value is None or isinstance(value, bool) or (value == "" and self._strict):
            self.guards.seen[expression] = Seen((value,))
        elif is_number(value) and self._strict:
            test, what = (
                ("<= 0", "not positive")
                if value > 0
                else ("!= 0", "not zero")
                if value == 0
                else (">= 0", "not negative")
            )
            self._differs(f"{expression} {test}", expression, f"is {what}")
        elif isinstance(value, str):
            self._text(expression, value, english.in_words(field), in_item)
        if isinstance(value, str) and in_item:
            self._match(expression, value)

    def _dict(self, expression: str, value: dict[str, Any], in_item: bool) -> None:
        fields = [key for key in value if is_field(key)]
        if self._strict and len(fields) == len(value):
            self._differs(f"sorted({expression}) != {constant(sorted(fields))}", expression, "has other fields")
            if value and None not in value.values():
                self._differs(f"None in {expression}.values()", expression, "lacks a value")
        for key in fields:
            self._visit(f"{expression}[{key!r}]", value[key], key, in_item=in_item)

    def _list(self, expression: str, items: list[Any], field: str) -> None:
        taken = {index: name for (of, index), name in self._results.items.items() if of == expression}
        for index, name in taken.items():
            self._visit(name, items[index], field, in_item=True)
        if self._strict and not taken:
            self._differs(f"len({expression}) != {len(items)}", expression, "has another length")
            for index, item in enumerate(items if len(items) <= _SHORT_LIST else ()):
                self._visit(f"{expression}[{index}]", item, field)

    def _text(self, expression: str, text: str, field: str, in_item: bool) -> None:
        is_short = len(text.split()) <= _LONGEST_STATUS and len(text) <= 40
        if self._goal.known(text):
            return
        is_status = english.STATUS.search(field) or (english.CATEGORY.search(field) and (self._strict or not in_item))
        if is_status and is_short and not english.LABEL.search(field):
            self.guards.seen[expression] = Seen((text,))
        elif not self._strict:
            return
        elif is_short and re.match(ISO_DATE, text):
            test, what = (">=", "is not past") if text[:10] < str(self._goal.today) else ("<", "is past")
            self._differs(f"{expression}[:10] {test} date.today().isoformat()", expression, what)
        elif english.LABEL.search(field) or re.fullmatch(rf"{CODE}|[\W\d]+", text):
            return
        elif not is_short:
            self.unaccounted.append(self._variable)
        elif not (text.istitle() and " " in text):  # that is someone's name
            self.guards.seen[expression] = Seen((text,), is_status=False)

    def _match(self, expression: str, text: str) -> None:
        """A search may also find what is only like the goal's words. The item must fit them as well as it did."""
        for name, value in self._goal.args.items():
            if isinstance(value, str) and value.lower() == text.lower():
                self._differs(f"{expression}.lower() != {name}.lower()", expression, f"is not the {name} asked for")
            elif isinstance(value, str) and " " not in text and value.lower() in re.split(r"[\W_]+", text.lower()):
                test = rf'{name}.lower() not in re.split(r"[\W_]+", {expression}.lower())'
                self._differs(test, expression, f"does not hold the {name} asked for")
        if self._strict and len(text.split()) <= _LONGEST_STATUS and expression not in self.guards.seen:
            for word in sorted(self._fixed.intersection(re.split(r"[\W_]+", text.lower()))):
                self._differs(f"{constant(word)} not in {expression}.lower()", expression, f"does not say {word}")

    def _differs(self, test: str, expression: str, what: str) -> None:
        self.guards.differences[test] = f"{expression} {what}"
