"""The values that an argument may have: what the user said, or a tool returned. The model only chooses among them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from ...formats.dates import days, lacks_year
from ...formats.numbers import numbers
from ...memory.language.words import STOP_WORDS, content_terms, mentions
from ...models.request import Action, JsonSchema
from .moves import Choice
from .offer import name_terms, name_words
from .results import Finding

T = TypeVar("T")

_WORD = re.compile(r"(?<!\w)-?\w+(?:(?:[-:./@+]|(?<=\d),(?=\d)|['’](?!s\b))\w+)*")
_QUOTED = re.compile(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)""", re.S)
_CODE = re.compile(r"[^:]*[\d@][^:]*")
_ISO = re.compile(r"\bISO\b|YYYY|\d{4}-\d\d-\d\d")
_LONGEST_PHRASE = 4  # words
_MOST_WORDS = 60


def spans(text: str, longest: int = _LONGEST_PHRASE) -> Iterator[tuple[int, int]]:
    """The places of every run of at most `longest` words, in order and the longer first."""
    words = [word.span() for word in _WORD.finditer(text)][:_MOST_WORDS]
    for place, (start, _) in enumerate(words):
        yield from ((start, end) for _, end in reversed(words[place : place + longest]))


def phrases(text: str, ignored: set[str]) -> list[str]:
    """The runs of words that could name a thing. Neither end is a stop word, and not all are `ignored` terms."""
    found = [(text[slice(*span)], text[slice(*span)].lower().split()) for span in spans(text)]
    return [p for p, words in found if STOP_WORDS.isdisjoint([words[0], words[-1]]) and set(content_terms(p)) - ignored]


def read_all(text: str, reader: Callable[[str], set[T]]) -> dict[str, set[T]]:
    """The longest runs of words that `reader` can read, with their readings."""
    found, reached = {}, 0
    for start, end in spans(text):
        if start >= reached and (readings := reader(text[start:end])):
            found[text[start:end]], reached = readings, end
    return found


def numbers_in(text: str) -> list[float]:
    return [number for readings in read_all(text, numbers).values() for number in readings]


def kind_of(schema: JsonSchema) -> Any:
    kinds = [option.get("type") for option in schema.get("anyOf", ())] or schema.get("type")
    return next((kind for kind in kinds if kind != "null"), None) if isinstance(kinds, list) else kinds


def is_identifier(name: str) -> bool:
    return name_words(name)[-1:] in (["id"], ["email"])


@dataclass(frozen=True)
class Known:
    request: str
    """The question or command in hand."""
    context: Sequence[str]
    """What else may hold its values: the rest of the goal, the input, earlier turns, the profile."""
    findings: Sequence[Finding]
    today: date

    def choices(self, tool: Action, name: str) -> list[Any]:
        schema = tool.parameters["properties"][name]
        is_required = name in tool.parameters.get("required", ())
        if options := next((each["enum"] for each in (schema, *schema.get("anyOf", ())) if "enum" in each), None):
            named = [option for option in options if mentions(self.request, str(option))]
            return named or (options if is_required and tool.read_only else [])
        if _takes_day(tool, name, schema):
            today = [str(self.today)] if is_required and tool.read_only else []
            return self._days(tool) or self.returned(tool, name) or today
        if not is_required and (tool.read_only or kind_of(schema) not in ("integer", "number")):
            return []  # it would fill in every one
        return list(dict.fromkeys(self._of_kind(tool, name, kind_of(schema))))

    def grounded(self, tool: Action, args: dict[str, Any]) -> Choice:
        """Without the texts that the model has made up."""
        values = {name: self._text(tool, name, v) if is_written(tool, name) else v for name, v in args.items()}
        return Choice(tool, {name: value for name, value in values.items() if value is not None})

    def _text(self, tool: Action, name: str, written: str) -> str | None:
        """A sentence may be in its own words, but with no name or number of its own. Else the user's words stand."""
        choices = self.choices(tool, name)
        said = " ".join([self.request, *self.context, *(str(finding.value) for finding in self.findings)])
        is_faithful = all(mentions(said, each) for each in names_in(written))
        is_sentence = len(written.split()) > 2 and set(content_terms(written)) & set(content_terms(self.request))
        if tool.read_only or (is_faithful and is_sentence and not _QUOTED.search(self.request)):
            return written
        return max((choice for choice in choices if mentions(written, choice)), key=len, default=None)

    def returned(self, tool: Action, name: str) -> list[Any]:
        """The field of that name in the findings, or the id of the thing that it names."""
        found = []
        for finding in self.findings:
            record = finding.record(self.request)
            is_its_id = is_identifier(name) and name_terms(name) & name_terms(finding.source)
            value = record.get(name, record.get("id", record.get(finding.source)) if is_its_id else None)
            if isinstance(value, str | int | float) and not (name not in record and " " in str(value)):
                found.append(value)
        return found

    def _of_kind(self, tool: Action, name: str, kind: Any) -> list[Any]:
        returned = self.returned(tool, name)
        if kind == "boolean":
            return [True, False]
        if kind in ("integer", "number"):
            return [n for n in numbers_in(self.request) if kind == "number" or n == int(n)] + returned
        if is_identifier(name):
            return returned or next(filter(None, map(_codes, [self.request, *self.context])), [])
        texts = [*returned, *self._texts(tool)]
        return texts if kind == "string" or kind is None else []

    def _texts(self, tool: Action) -> list[str]:
        if quoted := [found[1] or found[2] for found in _QUOTED.finditer(self.request)]:
            return [*quoted, *phrases(_QUOTED.sub(",", self.request), _own_terms(tool))]
        found = phrases(self.request, _own_terms(tool))
        if not names_in(self.request):
            found += [name for text in self.context for name in names_in(text)]
        if not tool.read_only:  # a message is the rest of the sentence
            ends = (self.request[start:].rstrip(".?! ") for start, _ in spans(self.request, 1) if start)
            found += [end for end in ends if set(content_terms(end)) - _own_terms(tool)]
        return found

    def _days(self, tool: Action) -> list[str]:
        """A weekday is the coming one. So is a day with no year, except in a look-up. "3/4" stays a doubt."""
        found = []
        for readings in read_all(self.request, lambda text: days(text, self.today)).values():
            if lacks_year(readings) and tool.read_only:
                found.append(min(readings, key=lambda day: abs(day - self.today)))
            elif lacks_year(readings) or len({day.weekday() for day in readings}) == 1:
                found.append(min((day for day in readings if day >= self.today), default=max(readings)))
        return list(map(str, found))


def is_written(tool: Action, name: str) -> bool:
    """A sum, or a text after a change's first argument. Held to the user's words, a message would stop at its name."""
    schema = tool.parameters["properties"][name]
    is_text = schema.get("type") == "string" and "enum" not in schema
    is_text = is_text and not (is_identifier(name) or _takes_day(tool, name, schema))
    is_first = name == next(iter(tool.parameters["properties"]))
    return tool.name == "calculator" or (is_text and not tool.read_only and not is_first)


def _takes_day(tool: Action, name: str, schema: JsonSchema) -> bool:
    is_iso = _ISO.search(schema.get("description", "")) or (_ISO.search(tool.description) and "day" in name)
    return bool(schema.get("format") == "date" or "date" in name_words(name) or is_iso)


def _own_terms(tool: Action) -> set[str]:
    return name_terms(tool.name).union(*map(name_terms, tool.parameters.get("properties", ())))


def _codes(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if _CODE.fullmatch(word)]


def names_in(text: str) -> list[str]:
    """Codes, and words with a capital that do not begin a sentence."""
    return [*_codes(text), *re.findall(r"(?<=[^.?!:\n-] )[A-Z]\w+(?: [A-Z]\w+)*", text)]
