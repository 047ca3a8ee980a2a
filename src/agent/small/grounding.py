"""An argument must be a value that the user gave or a tool returned."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, TypeVar

from ...formats.text import shorten
from ...memory.language.words import content_terms, is_negated, mentions, terms, words
from ...models.request import Action
from ...procedures.source import values
from ...runs.run import Step
from ...settings.validation import is_number
from .commands import QUOTED
from .parameters import ADDRESSES, COMPOSED, MESSAGES, WORKS, is_identifier, kind_of, takes_date
from .results import rows, value_of
from .subjects import CODE, numbers_in, phrases, read_all
from .verbs import name_terms, name_words, topic

T = TypeVar("T")

_SAYING = re.compile(r"\b(?:that|saying|to say)\s+(?:that\s+)?(\S+\s.+)", re.I | re.S)
_GIST = re.compile(r"\b(?:to (?!the |my |our |his |her )(?=[a-z]+ )|(?=about |a reminder))(.+)", re.S)
_LONGEST_SUBJECT = 60
_MOST_CHOICES = 20


@dataclass(frozen=True)
class Known:
    request: str
    """The question or command in hand."""
    context: Sequence[str]
    """What else the user has said, the nearest first."""
    steps: Sequence[Step]
    today: date

    def choices(self, tool: Action, name: str) -> list[Any] | None:
        """The values that an argument may have, or None where the model writes one, for `allows` to judge."""
        schema = tool.parameters["properties"][name]
        kind = kind_of(schema)
        options: list[Any] = next((s["enum"] for s in (schema, *schema.get("anyOf", ())) if "enum" in s), [])
        if options:
            named = self._nearest(lambda text: [option for option in options if mentions(text, str(option))])
            return named or (None if tool.read_only and name in tool.parameters.get("required", ()) else [])
        if kind == "boolean":
            return self._switch(tool, name)
        if is_identifier(name):
            return self._identifiers(tool, name, is_numeric=kind == "integer")
        if kind in ("integer", "number"):
            return [number for number in self._numbers(tool, name) if kind == "number" or number == int(number)]
        if name == "email" or (name in ADDRESSES and "address" in f"{tool.description} {schema}".lower()):
            found = (code for text in (self.request, *self._results_for(tool)) for code in CODE.findall(text))
            return list(dict.fromkeys(code for code in found if "@" in code))
        if takes_date(tool, name, schema):
            return self._dates(tool, name)
        if name in (*MESSAGES, "subject") and (said := QUOTED.search(self.request) or _SAYING.search(self.request)):
            text = next(filter(None, said.groups()))
            return [shorten(text, _LONGEST_SUBJECT) if name == "subject" else text]
        return None

    def mended(self, tool: Action, name: str, value: Any) -> Any:
        """Of "butter and eggs" the first, and of a value or a text with additions the user's own words."""
        if not isinstance(value, str) or name == "expression":
            return value
        if name in COMPOSED:
            gist = _GIST.search(self.request)
            return gist[1] if gist and not self.allows(tool, name, value) else value
        if self.choices(tool, name) is not None or any(value in quote[0] for quote in QUOTED.finditer(self.request)):
            return value
        value = value if name in WORKS else re.split(r",? (?:and|or) |, (?=[a-z])", value)[0]
        value = _trimmed(value, set() if name in ("name", "device") else name_terms(tool.name) - name_terms(name))
        said = [phrase for phrase in phrases(self.request, topic(tool)) if mentions(value, phrase)]
        return said[0] if len(said) == 1 and not self.allows(tool, name, value) and "@" not in value else value

    def allows(self, tool: Action, name: str, value: Any) -> bool:
        if (choices := self.choices(tool, name)) is not None:
            return value in choices
        if isinstance(value, list | dict):
            items = list(value.values() if isinstance(value, dict) else value)
            return bool(items) and all(self._has_seen(tool, str(item)) for item in items)
        if value in tool.parameters["properties"][name].get("enum", ()):
            return True
        if name == "expression":
            return set(numbers_in(re.sub(r"[^\d.]", " ", str(value)))) <= {*self._all_numbers, 1, 2, 100}
        return self._may_say(value) if name in COMPOSED and isinstance(value, str) else self._has_seen(tool, str(value))

    @cached_property
    def _texts(self) -> list[str]:
        return [self.request, *self.context, *(step.text for step in self.steps if step.ok)]

    @cached_property
    def _terms(self) -> set[str]:
        return {term for text in self._texts for term in terms(text)}

    @cached_property
    def _all_numbers(self) -> set[float]:
        return {n for text in self._texts for n in (*numbers_in(text), *numbers_in(re.sub(r"[^\d.]", " ", text)))}

    def _nearest(self, find: Callable[[str], list[T]]) -> list[T]:
        return list(dict.fromkeys(next(filter(None, map(find, [self.request, *self.context])), [])))[:_MOST_CHOICES]

    def _has_seen(self, tool: Action, text: str) -> bool:
        if moment := re.fullmatch(r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?:\d\d(?::00)?(?: ?[ap]m)?)", text, re.I):
            said = self._nearest(lambda text: [time for _, found in read_all(text, values.times) for time in found])
            return bool(values.times(moment[2]) & set(said)) and moment[1] in (None, *self._dates(tool, ""))
        own = name_terms(tool.name).union(*map(name_terms, tool.parameters["properties"]))
        sources = [self.request, *self.context, *self._results_for(tool, text)]
        is_whole = any(mentions(source, text) for source in sources) or text in self._dates(tool, "")
        return is_whole and bool(set(content_terms(text)) - own)

    def _results_for(self, tool: Action, value: str = "") -> list[str]:
        """A change takes a value only from a result that is tied to the user's words."""
        said = set(content_terms(" ".join([self.request, *self.context[:1]])))
        is_free = tool.read_only or said.intersection(content_terms(value))
        return [
            s.text
            for s in self.steps
            if s.ok and (is_free or said.intersection(content_terms(str([*s.args.values()]))))
        ]

    def _may_say(self, text: str) -> bool:
        """A message is put in the model's own words, but with no name or number of its own."""
        names = [] if text.istitle() else re.findall(r"(?<=[a-z,] )\[?[A-Z][a-z]+", text)
        facts = terms(" ".join([*names, *CODE.findall(text)]))
        return self._terms.issuperset(facts) and not self._terms.isdisjoint(content_terms(text))

    def _switch(self, tool: Action, name: str) -> list[bool] | None:
        said = set(words(self.request))
        if name_terms(name) & set(terms(self.request)):
            return [not (is_negated(self.request) or "off" in said)]
        if name not in tool.parameters.get("required", ()):
            return []
        return [False] if said & {"off", "disable"} else [True] if said & {"on", "enable"} else []

    def _numbers(self, tool: Action, name: str) -> list[float]:
        """The 2 in "by 2" is no value to set. A look-up's optional number, such as a limit, is left out."""
        is_step = bool({"by", "delta", "change", "adjust"}.intersection([name, *name_words(tool.name)]))

        def stated(text: str) -> list[float]:
            return [n for before, found in read_all(text, values.numbers) if is_step or before != "by" for n in found]

        required = tool.parameters.get("required", ())
        if name not in required:
            is_spoken_for = any(kind_of(tool.parameters["properties"][n]) in ("integer", "number") for n in required)
            return [] if tool.read_only or is_spoken_for else stated(self.request)
        if tool.read_only:
            returned = [value for row in self._rows() for value in row.values() if is_number(value)]
            return list(dict.fromkeys([*self._nearest(stated), *returned]))[:_MOST_CHOICES]
        return stated(self.request) or [row[name] for row in self._rows() if is_number(row.get(name))]

    def _dates(self, tool: Action, name: str) -> list[str]:
        def stated(text: str) -> list[str]:
            readings = (found for _, found in read_all(text, lambda span: values.dates(span, self.today)))
            return [str(day) for found in readings for day in self._likeliest(found, text)]

        is_needed = name in tool.parameters.get("required", ())
        if not is_needed and name:
            return stated(self.request)
        returned = [str(row[name]) for row in self._rows() if name in row and tool.read_only]
        return stated(self.request) or returned or self._nearest(stated) or [str(self.today)] * tool.read_only

    def _likeliest(self, readings: set[date], text: str) -> list[date]:
        """A bare weekday is the coming one, unless the sentence is about the past. "3/4" stays a doubt."""
        if len({day.weekday() for day in readings}) > 1:
            return []
        is_past = bool({"did", "was", "were", "last"}.intersection(words(text)))
        fitting = [day for day in readings if (day < self.today) == is_past] or list(readings)
        return [min(fitting, key=lambda day: abs(day - self.today))]

    def _identifiers(self, tool: Action, name: str, *, is_numeric: bool) -> list[Any] | None:
        written = self._nearest(lambda text: [code for code in CODE.findall(text) if not self._is_taken(code, name)])
        written = [int(code) for code in written if code.isdecimal()] if is_numeric else written
        returned = self._returned_identifiers(tool, name)
        in_request = [code for code in written if str(code) in self.request]
        return (returned or written) if tool.read_only else (in_request or returned or written * (not self.steps))

    def _is_taken(self, code: str, name: str) -> bool:
        """An identifier has one role, and a time or a date is none."""
        roles = {key for step in self.steps if step.ok for key, value in step.args.items() if str(value) == code}
        is_other = not code.isdecimal() and (values.times(code) or values.dates(code, self.today))
        return bool(is_other or roles - {name})

    def _returned_identifiers(self, tool: Action, name: str) -> list[Any]:
        """Of the records that fit the request best. A change needs just one, which is plainly the one meant."""
        asked, scored = set(content_terms(self.request)) - topic(tool), dict[Any, int]()
        for step in (step for step in self.steps if step.ok):
            value = value_of(step)
            is_found_by_name = any(not values.dates(str(given), self.today) for given in step.args.values())
            is_bare_code = isinstance(value, str) and CODE.fullmatch(value)
            key = "id" if tool.read_only or name_terms(name) & name_terms(step.tool) else name  # not another thing's id
            for row in [{name: value}] if is_bare_code else rows(value):
                if (id := row.get(name, row.get(key))) is not None:
                    fit = len(asked.intersection(content_terms(" ".join(map(str, row.values())))))
                    scored[id] = 2 * fit + is_found_by_name
        top = max(scored.values(), default=0)
        best = [id for id, score in scored.items() if score == top]
        return best[:_MOST_CHOICES] if tool.read_only else best * (top > 0 and len(best) == 1)

    def _rows(self) -> list[Mapping[str, Any]]:
        return [row for step in self.steps if step.ok for row in rows(value_of(step))]


def _trimmed(value: str, own: set[str]) -> str:
    """Without the tool's own words at its end: the room in "hall light off" is the hall."""
    tokens = value.split(" ")
    while len(tokens) > 1 and (tokens[-1] in ("on", "off", "to", "the", "from") or own.intersection(terms(tokens[-1]))):
        tokens.pop()
    return " ".join(tokens)
