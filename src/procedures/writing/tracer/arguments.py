"""One call's arguments as expressions, and what is suspect about those that would be constants."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from ....settings.validation import is_number
from ...source import values
from ...source.python_text import constant
from ...store.recording import RecordedCall
from . import english
from .goal_values import CODE, ISO_DATE, ISO_TIME, GoalValues
from .plan import Choice, Code
from .results import Results, nodes
from .texts import echoes_a_parameter, template

_LONGEST_TEXT = 2000
_MOST_PARTS = 60
_EPOCH_SECONDS = 10**9


class Arguments:
    def __init__(self, call: RecordedCall, goal: GoalValues, results: Results, *, after_a_read: bool) -> None:
        self._call, self._goal, self._results, self._after_a_read = call, goal, results, after_a_read
        self._constants: list[tuple[str, Any]] = []
        self.doubt: str | None = None
        self.obstacle: str | None = None
        self.inside_texts: list[Choice] = []
        self.codes = {name: self._code(name, value) for name, value in sorted(call.args.items())}

    def weigh_constants(self, *, is_approved: bool) -> None:
        """A constant is sound if it rests only on the goal's fixed words, or if a person will read and approve it.

        Call this once all parameters are known.
        """
        for name, value in self._constants:
            where = f"the argument {name} of {self._call.tool}"
            if self._is_a_day(value):
                self.obstacle = f"{where} is a date that has to be worked out"
            elif self._is_copied(value) or (self._after_a_read and re.search(ISO_TIME, str(value))):
                self.obstacle = f"{where} has to be chosen or worked out"
            elif not is_approved and self._may_be_derived(name, value):
                self.doubt = f"{where} comes from neither the goal nor a result"

    @property
    def has_free_constants(self) -> bool:
        return any(isinstance(value, str) and self._unknown_terms(value) for _, value in self._constants)

    def _code(self, name: str, value: Any) -> Code:
        if isinstance(value, bool) or not (value or is_number(value)):
            return (self._results.sources(value, name, only_by_name=True) or constant(value),)
        if choice := self._sources(name, value):
            return (choice,)
        if len(str(value)) > _LONGEST_TEXT or len(list(nodes(value))) > _MOST_PARTS:
            self.obstacle = f"the argument {name} of {self._call.tool} is too large to be traced"
            return ("...",)
        if isinstance(value, list):
            return _joined("[]", [self._code(name, item) for item in value])
        if isinstance(value, dict):
            self._constants += [(name, key) for key in value if re.fullmatch(CODE, key)]
            return _joined("{}", [(f"{constant(key)}: ", *self._code(key, item)) for key, item in value.items()])
        if not isinstance(value, str):
            self._constants.append((name, value))
            return (constant(value),)
        text = template(value, name, self._goal, self._results)
        self._constants.append((name, text.rest))
        self.inside_texts += text.holes
        return text.code

    def _sources(self, name: str, value: Any) -> Choice:
        from_goal: Choice = ()
        if isinstance(value, str) and re.fullmatch(ISO_DATE, value):
            with suppress(ValueError):
                days = self._goal.day(date.fromisoformat(value), name)
                from_goal = tuple(f"({day}).isoformat()" if " " in day else f"{day}.isoformat()" for day in days)
        elif is_number(value) or (isinstance(value, str) and not re.fullmatch(ISO_TIME, value)):
            from_goal = self._goal.sources(value, name)
        from_results = self._results.sources(value, name)
        is_paging = is_number(value) and english.PAGING.search(name)
        if is_paging and not self._results.sources(value, name, only_by_name=True):
            return from_goal or (from_results and (*from_results, constant(value)))  # limit=3 may only happen to fit
        if not (from_goal or from_results) and (is_number(value) or isinstance(value, str)):
            found = self._results.in_sentences(str(value), name)
            return found if isinstance(value, str) else tuple(f"{type(value).__name__}({each})" for each in found)
        return (*from_goal, *from_results)

    def _is_a_day(self, value: Any) -> bool:
        today, fixed = self._goal.today, self._goal.fixed_words
        if is_number(value):
            return str(value) not in fixed and (value == today.year or value > _EPOCH_SECONDS)
        words = [word for word in [value.strip(), *value.split()] if len(word) <= values.LONGEST_VALUE]
        days = [word for word in words if re.search(r"\d", word) and values.dates(word, today)]
        return any(day not in fixed for day in [*days, *re.findall(rf"{ISO_DATE}|\b{today.year}", value)])

    def _is_copied(self, value: Any) -> bool:
        """Whether it stands in a result or in a parameter, though no rule leads to it."""
        if is_number(value):
            return abs(value) > 1 and value in self._results.places
        if echoes_a_parameter(value, self._goal):
            return True
        pieces = [value.strip(), *re.findall(CODE, value)] if self._unknown_terms(value) else []
        return any(len(piece) > 3 and self._results.mention(piece) for piece in pieces)

    def _may_be_derived(self, name: str, value: Any) -> bool:
        args = self._goal.args.values()
        if is_number(value):
            if english.PAGING.search(name):
                return False
            return self._after_a_read or any(not isinstance(each, str) or re.fullmatch(CODE, each) for each in args)
        numbers = {str(each) for each in args} | set(re.findall(r"\d+", self._goal.goal))
        if numbers & set(re.findall(r"\d+", value)) - set(re.findall(r"\d+", self._goal.fixed_words)):
            return True
        if not self._unknown_terms(value):
            return False
        if self._after_a_read and len(value.split()) > 2:
            return True
        is_id_or_name = re.search(CODE, value) or (value.strip()[0].isupper() and args)
        return len(value.split()) == 1 and bool(is_id_or_name)

    def _unknown_terms(self, text: str) -> set[str]:
        known = english.terms(self._goal.fixed_words, self._call.tool, *self._call.args, *self._results.fields)
        small_words = set(re.findall(r"[^\W_]+", text.lower())) - set(self._goal.fixed_words.lower().split())
        return (english.terms(text) or small_words) - known - {"t", "z"}  # those two are part of an ISO time


def _joined(brackets: str, items: list[Code]) -> Code:
    return (brackets[0], *[piece for item in items for piece in (", ", *item)][1:], brackets[1])
