"""The values that a run took from its goal, which become parameters. All other words must stay as they are."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any

from ....memory.language.words import STOP_WORDS
from ...routing.spans import Span, overlap, spans_of, spans_of_text
from ...routing.wordings import example_of
from ...source.examples import Example, Mark
from ...source.parameters import Kind, Parameter, Value
from ...source.python_text import Names
from . import english
from .plan import Choice

ISO_DATE = r"(?<![\d-])\d{4}-\d\d-\d\d(?!\d)"
ISO_TIME = r"(?<![\d:+-])\d\d:\d\d(?::\d\d)?(?![\d:])"
NUMBER = r"(?<![\w.:-])(?<!\d,)\d+(?:,\d{3})*(?:\.\d+)?(?![\w:-]|[.,]\d)"
CODE = r"(?<![\w@.+-])(?=[\w.+-]{0,80}[\d@])\w+(?:[-.+@]\w+)*"
"""A word with a digit or an @ in it: an id, a number, an address."""
NAME = r"(?<=[^.?!\n] )[A-Z][\w-]+(?: [A-Z][\w-]+)*"
_QUOTED = r"(?<=[\"“`])[^\"“”`\n]+(?=[\"”`](?!\w))|(?<=\s')[^'\n]+(?='(?!\w))"
_MOST_MINUTES = 100_000
_CASES = ("", "lower", "upper", "capitalize", "title")


@dataclass
class _Claim:
    """The places where the goal gives one value. It becomes a parameter when a call first needs it."""

    kind: Kind
    value: Value
    spans: list[Span]
    name: str = ""


class GoalValues:
    def __init__(self, goal: str, today: date, names: Names, given: Sequence[Any]) -> None:
        """`given` are the values of the run's arguments."""
        self.goal, self.today, self._names = goal, today, names
        self._claims: list[_Claim] = []
        self._numbers = Counter(
            re.findall(NUMBER, " ".join(str(each) for each in given if isinstance(each, str | int)))
        )
        self._parameters: list[_Claim] = []
        # The longest first, since a name may also stand inside a title, and a number inside a date.
        texts = sorted(dict.fromkeys(each for each in given if isinstance(each, str)), key=len, reverse=True)
        for text in texts:
            if not re.fullmatch(f"{ISO_DATE}|{ISO_TIME}|.{{,2}}", text):
                self._claim("str", text)
        for text in re.findall(ISO_DATE, " ".join(texts)):
            with suppress(ValueError):
                self._claim("date", date.fromisoformat(text))

    @property
    def kinds(self) -> dict[str, Kind]:
        return {claim.name: claim.kind for claim in sorted(self._parameters, key=lambda claim: claim.spans)}

    @property
    def args(self) -> dict[str, Value]:
        return {claim.name: claim.value for claim in self._parameters}

    @property
    def example(self) -> Example:
        marks = {span: Mark(self.goal[slice(*span)], each.name) for each in self._parameters for span in each.spans}
        return example_of(self.goal, marks)

    @property
    def fixed_words(self) -> str:
        return " … ".join(self.example.words)

    def written_as_values(self) -> list[str]:
        return [found[0] for found in re.finditer(f"{_QUOTED}|{CODE}|{NAME}", self.goal)]

    def unused_values(self, arguments: str) -> list[str]:
        """The numbers and names among the fixed words that the text of the calls' arguments lacks."""
        fixed = re.findall(f"{NUMBER}|{NAME}", self.fixed_words.replace("…", "x"))
        return [value for value in fixed if value.lower() not in arguments.lower()]

    def sources(self, value: Any, name: str) -> Choice:
        """The expression that gives `value`, a text or a number, from a parameter. It may be a new one."""
        if isinstance(value, str):
            if claim := self._find("str", value) or self._find("int", value) or self._claim("str", value):
                return self._as_text(claim, value, name)
            is_count = re.fullmatch("[1-9][0-9]{,11}", value)
            return tuple(f"str({each})" for each in self.sources(int(value), name)) if is_count else ()
        kind: Kind = "int" if isinstance(value, int) else "float"
        if claim := self._find("int", value) or self._find("float", value) or self._claim(kind, value):
            return (self._named(claim, name),)
        if claim := self._find("str", value):
            return (f"{kind}({self._named(claim, name)})",)
        claim = self._count_of("hour", value / 60) if 0 < value < _MOST_MINUTES else None
        return (f"round({self._named(claim, 'hours')} * 60)",) if claim else ()

    def known(self, text: str) -> Choice:
        """The same, but only from the parameters that there are."""
        claim = next((each for each in self._parameters if str(each.value).lower() == text.lower()), None)
        return self._as_text(claim, text, claim.name) if claim and claim.kind in ("str", "int") else ()

    def day(self, day: date, name: str = "day") -> Choice:
        """A day that the goal names, or else every simple way to work it out."""
        if claim := self._claim("date", day):
            return (self._named(claim, "day" if name == "date" else name),)
        distance, found = (day - self.today).days, []
        for unit, days in (("day", 1), ("week", 7)):
            if distance and not distance % days and (claim := self._count_of(unit, abs(distance) // days)):
                found.append(f"{'-+'[distance > 0]} timedelta({unit}s={self._named(claim, f'{unit}s')})")
        found = found or {0: [""], -1: ["- timedelta(days=1)"]}.get(distance, [])
        ends = (each for each in self._claims if each.kind == "date" and each.value == day - timedelta(days=1))
        return (
            *(f"date.today() {shift}".strip() for shift in found),
            *(f"{self._named(claim, 'day')} + timedelta(days=1)" for claim in ends),
        )

    def hour(self, at: time) -> Choice:
        return (self._named(claim, "at"),) if (claim := self._claim("time", at)) else ()

    def means_afternoon(self, at: time) -> bool:
        """Whether the goal says 3:30 for 15:30. That stays fixed, since a parameter could not tell it from 3:30am."""
        return at.hour > 12 and bool(self._free_spans("time", at.replace(hour=at.hour - 12)))

    def is_repeated(self, number: str) -> bool:
        """Whether the arguments hold it twice. Of the two in ORDER BY 2 LIMIT 2, nothing shows which is the goal's."""
        return self._numbers[number] > 1

    def _count_of(self, unit: str, count: float) -> _Claim | None:
        """The number in "3 weeks"."""
        spans = spans_of(self.goal, Parameter("", "float"), count, self.today)
        if not any((follows := english.UNIT.match(self.goal, end)) and follows[1].lower() == unit for _, end in spans):
            return None
        return self._claim("float", float(count)) if unit == "hour" else self._claim("int", int(count))

    def _as_text(self, claim: _Claim, text: str, name: str) -> Choice:
        written = str(claim.value)
        for case in _CASES:
            if text == (getattr(written, case)() if case else written):
                name = self._named(claim, name)
                return (f"str({name})" if claim.kind == "int" else f"{name}.{case}()" if case else name,)
        return ()

    def _find(self, kind: Kind, value: object) -> _Claim | None:
        wanted = str(value).lower()
        return next((each for each in self._claims if each.kind == kind and str(each.value).lower() == wanted), None)

    def _claim(self, kind: Kind, value: Value) -> _Claim | None:
        if claim := self._find(kind, value):
            return claim
        if not (spans := self._free_spans(kind, value)):
            return None
        self._claims.append(_Claim(kind, self.goal[slice(*spans[0])] if kind == "str" else value, spans))
        return self._claims[-1]

    def _free_spans(self, kind: Kind, value: Value) -> list[Span]:
        if kind == "str":
            spans = [span for span in spans_of_text(self.goal, str(value)) if self._could_vary(span)]
        else:
            spans = spans_of(self.goal, Parameter("", kind), value, self.today)
        taken = [span for claim in self._claims for span in claim.spans]
        return [span for span in spans if not any(overlap(span, other) for other in taken)]

    def _could_vary(self, span: Span) -> bool:
        """Not the words that say what is to be done."""
        before, text, after = self.goal[: span[0]], self.goal[slice(*span)], self.goal[span[1] :]
        if re.fullmatch(CODE, text) or before.endswith(tuple("'\"‘“`")):
            return True
        opens_sentence = re.search(r"(?:^|[.?!] |\bplease |\byou )$", before[-10:], re.I)
        is_small_word = text.lower() in STOP_WORDS and not text.isupper()
        return not is_small_word and (not opens_sentence or bool(english.FOLLOWS_A_SUBJECT.match(after)))

    def _named(self, claim: _Claim, name: str) -> str:
        if not claim.name:
            claim.name = self._names.new(name)
            self._parameters.append(claim)
        return claim.name
