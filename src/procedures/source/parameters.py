"""A procedure's parameters: their types, and values of them as Python, as JSON and as people write them."""

import math
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Any, Literal

from ...errors import InputError
from ...formats.numbers import TRUTHS
from ...formats.text import json_or_text, shorten
from ...settings.validation import MAX_DEPTH, is_too_deep
from . import values

Kind = Literal["str", "int", "float", "date", "time", "Literal", "bool", "list", "dict", "Any"]
Value = str | int | float | date | time | None
"""What a goal's words can give."""

_SCHEMAS: dict[Kind, dict[str, str]] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "date": {"type": "string", "format": "date"},
    "time": {"type": "string", "description": "HH:MM"},
    "bool": {"type": "boolean"},
    "list": {"type": "array"},
    "dict": {"type": "object"},
    "Any": {},
}
_EXPECTED = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "date": "a date",
    "time": "a time",
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
    "Any": "text or JSON data",
}
_LARGEST_NUMBER = 1e300


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    choices: tuple[str | int, ...] = ()
    required: bool = True
    default: Value = None
    """None also where the default is an expression, which only the sandbox works out, or is not a Value."""
    items: "Parameter | None" = None
    """The type of a list's items or of a dict's values."""
    may_be_none: bool = False

    @property
    def is_data(self) -> bool:
        """No wording of a goal gives it."""
        return self.kind in ("list", "dict", "Any")

    @property
    def expected(self) -> str:
        return f"one of {', '.join(map(repr, self.choices))}" if self.choices else _EXPECTED[self.kind]

    @property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"enum": list(self.choices)} if self.choices else dict(_SCHEMAS[self.kind])
        if self.choices and all(isinstance(choice, str) for choice in self.choices):
            schema["type"] = "string"
        if self.items:
            schema["items" if self.kind == "list" else "additionalProperties"] = self.items.schema or True
        elif self.kind == "list":
            schema["items"] = {}  # some providers refuse an array without it
        return schema if self.default is None else schema | {"default": as_json(self.default)}

    def check(self, given: object) -> Any:
        """The typed value for one from Python or JSON. A date is written as in ISO 8601, since no clock is at hand."""
        if given is None and self.may_be_none:
            return None
        if self.is_data:
            return self._data(given)
        if self.kind == "bool" and isinstance(given, int):
            given = str(given)
        if len(found := self._typed(given)) != 1:
            raise self._refusal(given)
        return next(iter(found))

    def _data(self, given: object) -> Any:
        value = given
        if isinstance(given, str) and self.kind != "Any":
            value = json_or_text(given)  # a table's cell or a form's field holds it as JSON
        if is_too_deep(value):
            raise InputError(f"{self.name} is nested more than {MAX_DEPTH} deep.")
        item = self.items or Parameter("", "Any")
        match value:
            case list() | tuple() if self.kind != "dict":
                return [replace(item, name=f"{self.name}[{place}]").check(each) for place, each in enumerate(value)]
            case Mapping() if self.kind != "list" and all(isinstance(key, str) for key in value):
                return {key: replace(item, name=f"{self.name}[{key!r}]").check(each) for key, each in value.items()}
            case str() | int() | float() | date() | time() | None if self.kind == "Any" and not _is_huge(value):
                return as_json(value)
        raise self._refusal(given)

    def _refusal(self, given: object) -> InputError:
        shown = "a number this large" if _is_huge(given) else shorten(repr(given), 80)
        form = " (YYYY-MM-DD)" if self.kind == "date" else ""
        return InputError(f"{self.name} must be {self.expected}{form}, not {shown}.")

    def readings(self, text: str, today: date) -> Set[Value]:
        """Every value that `text` may mean."""
        if self.kind == "str":
            return {text}
        text = " ".join(text.split())
        if self.kind == "Literal":
            return self._choices_called(text)
        if self.kind == "bool":
            return {TRUTHS[text.casefold()]} if text.casefold() in TRUTHS else set()
        if self.is_data or len(text) > values.LONGEST_VALUE:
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


def as_json(value: Any) -> Any:
    match value:
        case list():
            return [as_json(item) for item in value]
        case dict():
            return {key: as_json(item) for key, item in value.items()}
    return value.isoformat() if isinstance(value, date | time) else value


def _is_huge(given: object) -> bool:
    return isinstance(given, int | float) and (abs(given) > _LARGEST_NUMBER or math.isnan(given))


def _plain(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])[-_ ](?=\w)", " ", text.casefold())
