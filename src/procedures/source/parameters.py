"""A procedure's parameters: their types, and values of them as Python, as JSON and as people write them."""

import math
import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, Literal

from ...errors import InputError
from ...formats.text import shorten
from . import values

Kind = Literal["str", "int", "float", "date", "time", "Literal"]
Value = str | int | float | date | time | None

_SCHEMAS: dict[Kind, dict[str, str]] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "date": {"type": "string", "format": "date"},
    "time": {"type": "string", "description": "HH:MM"},
}
_EXPECTED = {"str": "text", "int": "a whole number", "float": "a number", "date": "a date", "time": "a time"}
_LARGEST_NUMBER = 1e300


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    choices: tuple[str | int, ...] = ()
    required: bool = True
    default: Value = None
    """None also where the default is an expression, which only the sandbox works out."""

    @property
    def expected(self) -> str:
        return f"one of {', '.join(map(repr, self.choices))}" if self.choices else _EXPECTED[self.kind]

    @property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"enum": list(self.choices)} if self.choices else dict(_SCHEMAS[self.kind])
        if self.choices and all(isinstance(choice, str) for choice in self.choices):
            schema["type"] = "string"
        return schema if self.default is None else schema | {"default": as_json(self.default)}

    def check(self, given: object) -> Value:
        """The typed value for one from Python or JSON. A date is written as in ISO 8601, since no clock is at hand."""
        if len(found := self._typed(given)) != 1:
            shown = "a number this large" if _is_huge(given) else shorten(repr(given), 80)
            form = " (YYYY-MM-DD)" if self.kind == "date" else ""
            raise InputError(f"{self.name} must be {self.expected}{form}, not {shown}.")
        return next(iter(found))

    def readings(self, text: str, today: date) -> Set[Value]:
        """Every value that `text` may mean."""
        if self.kind == "str":
            return {text}
        text = " ".join(text.split())
        if self.kind == "Literal":
            return self._choices_called(text)
        if len(text) > values.LONGEST_VALUE:
            return set()
        if self.kind == "date":
            return values.dates(text, today)
        if self.kind == "time":
            return values.times(text)
        return {typed for number in values.numbers(text) for typed in self._typed(number)}

    def _typed(self, given: object) -> Set[Value]:
        match self.kind, given:
            case "Literal", str() | int() if given in self.choices:
                return {self.choices[self.choices.index(given)]}
            case _ if isinstance(given, bool) or _is_huge(given):
                return set()
            case "date", str():
                with suppress(ValueError):
                    return {date.fromisoformat(given.strip())}
            case "date", date():
                return {given.date() if isinstance(given, datetime) else given}
            case "time", time():
                return {given}
            case _, str():
                return self.readings(given, date.min)
            case "str", int():
                return {str(given)}
            case "int", int() | float() if given == int(given):
                return {int(given)}
            case "float", int() | float():
                return {float(given)}
        return set()

    def _choices_called(self, text: str) -> Set[Value]:
        """The choices that are written this way: exactly, or else but for case and the marks between words."""
        if text in self.choices:
            return {text}
        numbers = values.numbers(text) if len(text) <= values.LONGEST_VALUE else set()
        return {choice for choice in self.choices if choice in numbers or _plain(str(choice)) == _plain(text)}


def as_json(value: Value) -> str | int | float | None:
    return value.isoformat() if isinstance(value, date | time) else value


def _is_huge(given: object) -> bool:
    return isinstance(given, int | float) and (abs(given) > _LARGEST_NUMBER or math.isnan(given))


def _plain(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])[-_ ](?=\w)", " ", text.casefold())
