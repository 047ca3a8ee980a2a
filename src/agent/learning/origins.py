"""Tracing one value back to the goal or to an earlier result."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from typing import Any

from ...memory.language.periods import DATE
from ...memory.language.words import STOP_WORDS, content_terms, mentions
from .experience import Call
from .sources import Built, Constant, Known, Origin, Pick, Result, Slot, Source, UnresolvedError, Within, resolve
from .values import (
    Path,
    as_iso_date,
    as_text,
    is_number,
    key_of,
    leaves,
    nodes,
    occurs,
    same,
    shape_of,
    value_spans,
    whole,
)

_MOST_SOURCES = 16
_SHORT_TEXT = 400
_POSITIONS = {"first": 0, "1st": 0, "top": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "last": -1, "final": -1}


class Tracer:
    """Slots are numbered as they are first needed, so two wordings of one task number them alike."""

    def __init__(self, goal: str, calls: Sequence[Call]) -> None:
        self.goal, self.calls = goal, calls
        self.values: list[str] = []
        self.names: list[str] = []
        self.doubt: str | None = None
        self.obstacle: str | None = None
        self._spans = [span[0] for span in value_spans(goal)]

    def argument(self, step: int, name: str, value: Any) -> Origin:
        if value in (None, "", [], {}) or isinstance(value, bool):
            return self.in_results(value, step, name, only_by_name=True) or (Constant(value=value),)
        found = (*self._in_goal(value, name), *self.in_results(value, step, name))
        if found and is_number(value) and name in self.calls[step].optional and isinstance(found[0], Result):
            named = self.in_results(value, step, name, only_by_name=True)
            return named or (*found, Constant(value=value))  # `limit=3` may only happen to equal a result
        if found:
            return found
        if isinstance(value, list):
            return (Built(source="list", parts=tuple(self.argument(step, name, item) for item in value)),)
        if isinstance(value, dict):
            parts = tuple(self.argument(step, key, item) for key, item in value.items())
            return (Built(source="object", parts=parts, names=tuple(value)),)
        return self.inside_texts(value, step) or self._composed(step, name, value)

    def in_results(self, value: Any, before: int, name: str = "", *, only_by_name: bool = False) -> tuple[Source, ...]:
        places = [
            (step, path)
            for step, call in enumerate(self.calls[:before])
            if not any(same(value, given) for _, given in leaves(call.args))  # a result that echoes it is no source
            for path, part in nodes(call.result)
            if type(part) is type(value) or not isinstance(part, list | dict | bool | None)
            if same(part, value)
        ]
        named = [(step, path) for step, path in places if key_of(path) and mentions(name, key_of(path))]
        chosen = named if only_by_name else named or places
        return tuple(islice((source for place in chosen for source in self._ways_to(*place)), _MOST_SOURCES))

    def inside_texts(self, value: Any, before: int) -> tuple[Source, ...]:
        """Tools often answer in a sentence, with the value somewhere in it."""
        shape, found = shape_of(as_text(value)), []
        for step, call in enumerate(self.calls[:before] if shape != "words" else ()):
            for path, text in leaves(call.result):
                if isinstance(text, str) and len(text) <= _SHORT_TEXT and (match := occurs(value, text)):
                    lead = re.search(r"[^\W\d]+\W{1,4}$", text[: match.start()])
                    within = Within(after=lead[0] if lead else "", shape=shape)
                    found += [way.model_copy(update={"path": (*way.path, within)}) for way in self._ways_to(step, path)]
        return tuple(source for source in found if self._gives(source, value))[:_MOST_SOURCES]

    def _in_goal(self, value: Any, name: str) -> tuple[Slot, ...]:
        if isinstance(value, str) and value.lower() in STOP_WORDS and value not in self._spans:
            return ()
        if match := occurs(value, self.goal):
            text = match[0]
            if text not in self._spans and any(span in text for span in self._spans) and shape_of(text) == "words":
                return ()  # a phrase with values in it is composed from them
            forms = {text.upper(): "upper", text.lower(): "lower", text: "same"}
            return (self._slot(text, name, "number" if is_number(value) else forms.get(value, "same")),)
        written = next((match[0] for match in DATE.finditer(self.goal) if as_iso_date(match[0]) == value), None)
        return (self._slot(written, name, "date"),) if written else ()

    def _slot(self, text: str, name: str, form: Any) -> Slot:
        if text not in self.values:
            self.values.append(text)
            self.names.append(f"{name}_{len(self.values)}" if name in self.names else name)
        is_date = form == "same" and as_iso_date(text) == text
        return Slot(slot=self.values.index(text), form="date" if is_date else form)

    def _composed(self, step: int, name: str, value: Any) -> Origin:
        """A text with known values in it, or else a constant."""
        texts = [as_text(leaf) for call in self.calls[:step] for _, leaf in leaves(call.result)]
        inside = (span[0] for text in texts[:100] if len(text) <= _SHORT_TEXT for span in value_spans(text))
        earlier = [*texts, *inside]
        known = {text for text in (*self._spans, *self.values, *earlier) if len(text) > 1 or text.isdigit()}
        present = sorted((text for text in known if isinstance(value, str) and text in value), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(whole, present))})", value) if present else [value]
        parts: list[Origin] = []
        for place, piece in enumerate(pieces):
            found = (*self._in_goal(piece, name), *self.in_results(piece, step)) if place % 2 else ()
            if place % 2 and (found := found or self.inside_texts(piece, step)):
                parts.append(found)
            elif piece != "":
                self._suspect(piece, step, name)
                parts.append((Constant(value=piece),))
        return parts[0] if len(parts) == 1 else (Built(source="text", parts=tuple(parts)),)

    def _suspect(self, constant: Any, step: int, name: str) -> None:
        """Note a constant that was probably worked out for this one goal."""
        where = f"the argument {name} of {self.calls[step].tool}"
        if isinstance(constant, str) and DATE.search(constant):
            self.obstacle = f"{where} is a date that the goal does not give"
        elif isinstance(constant, str) and (re.search(r"[\d@]", constant) or self._abbreviates(constant)):
            self.doubt = f"{where} comes from neither the goal nor a result"
        elif is_number(constant) and any(same(constant, round(number, 6)) for number in self._worked_out(step)):
            self.doubt = f"{where} may have been worked out from other numbers"

    def _abbreviates(self, constant: str) -> bool:
        return constant.isupper() and len(constant) <= 4 and any(shape_of(span) == "name" for span in self._spans)

    def _worked_out(self, step: int) -> Iterator[float]:
        seen = [float(span.replace(",", "")) for span in self._spans if shape_of(span) == "number"]
        for call in self.calls[:step]:
            columns: dict[str, list[float]] = {}
            for path, leaf in leaves(call.result):
                if not isinstance(leaf, str):
                    columns.setdefault(key_of(path), []).append(leaf)
            yield from (sum(column) for column in columns.values() if len(column) > 1)
            yield from (len(part) for _, part in nodes(call.result) if isinstance(part, list))
            seen += [number for column in columns.values() for number in column]
        for a, b in combinations(seen[:40], 2):
            yield from (a + b, a - b, b - a, a * b, a / (b or 1), b / (a or 1))
        yield from (number * factor for number in seen for factor in (-1, 0.01, 100, 60, 1000))

    def _ways_to(self, step: int, path: Path) -> Iterator[Result]:
        choices: list[Sequence[str | Pick]] = []
        part: Any = self.calls[step].result
        for key in path:
            if isinstance(key, int):
                choices.append(self._picks(part, key))
            else:
                choices.append(
                    [Pick(by="key", value=Slot(slot=self.values.index(key)))] if key in self.values else [key]
                )
            part = part[key]
        return (Result(step=step, path=way) for way in product(*choices))

    def _picks(self, items: list[Any], index: int) -> list[Pick]:
        """Every simple rule that singles out this item. Unless the goal says which, later runs must tell."""
        item = items[index]
        fields = item if isinstance(item, dict) else {}
        for field, value in fields.items():
            pick = Pick(by="equal", field=field, value=Constant(value=value))
            if isinstance(value, str) and occurs(value, self.goal) and len(items) > 1 and _selects(pick, items, item):
                return [Pick(by="equal", field=field, value=next(iter(self._in_goal(value, field)), pick.value))]
        for word, position in _POSITIONS.items():
            if occurs(word, self.goal) and position in (index, index - len(items)):
                return [Pick(by="position", position=position)]
        if len(items) == 1:
            return [Pick(by="only")]
        ordered = [
            f for f, v in (fields or {"": item}).items() if is_number(v) or (isinstance(v, str) and DATE.match(v))
        ]
        rules = [Pick(by=by, field=field or None) for field in ordered for by in ("least", "greatest")]
        rules += [Pick(by="equal", field=f, value=Constant(value=v)) for f, v in fields.items() if isinstance(v, bool)]
        rules = [rule for rule in rules if _selects(rule, items, item)]
        if named := [rule for rule in rules if set(content_terms(rule.field or "")) & set(content_terms(self.goal))]:
            rules = named
        if not rules:
            self.doubt = "nothing shows why that item of a list was taken"
        if rules and 0 < index < len(items) - 1:  # a tool may put its best first or last, but not in the middle
            return rules
        return [*rules, Pick(by="position", position=-1 if index == len(items) - 1 else index)]

    def _gives(self, source: Source, value: Any) -> bool:
        try:
            return same(resolve((source,), Known(self.values, [call.result for call in self.calls])), value)
        except UnresolvedError:
            return False


def _selects(pick: Pick, items: list[Any], item: Any) -> bool:
    try:
        return pick.apply(items, Known(())) is item
    except (LookupError, TypeError, ValueError):
        return False
