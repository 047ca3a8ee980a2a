"""Where a procedure gets a value from: the goal, an earlier result or a constant.

An `Origin` lists every source that the evidence so far allows. A replay goes on only while they all give one value.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from .values import SHAPES, Shape, as_iso_date, as_number, as_text, same


class UnresolvedError(Exception):
    """This goal's values and results do not settle a value."""


@dataclass(frozen=True)
class Known:
    """The goal's values and the results so far, or, for `describe`, their names."""

    values: Sequence[str]
    results: Sequence[Any] = ()


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Slot(Part):
    source: Literal["goal"] = "goal"
    slot: int = Field(ge=0)
    form: Literal["same", "number", "date", "lower", "upper"] = "same"

    def resolve(self, known: Known) -> Any:
        text = known.values[self.slot]
        match self.form:
            case "number":
                return as_number(text)
            case "date":
                return as_iso_date(text)
        return {"same": text, "lower": text.lower(), "upper": text.upper()}[self.form]

    def describe(self, names: Known) -> str:
        return f"<{names.values[self.slot]}>"


class Constant(Part):
    source: Literal["constant"] = "constant"
    value: JsonValue

    def resolve(self, known: Known) -> Any:
        return self.value

    def describe(self, names: Known) -> str:
        return repr(self.value)


class Pick(Part):
    """One item of a list, or the entry of a dict that the goal names."""

    by: Literal["only", "position", "least", "greatest", "equal", "key"]
    position: int = 0
    field: str | None = None
    value: Slot | Constant | None = None

    def apply(self, items: Any, known: Known) -> Any:
        wanted = self.value.resolve(known) if self.value else None
        if self.by == "key":
            return items[as_text(wanted)]
        if not isinstance(items, list):
            raise TypeError("not a list")
        if self.by == "position":
            return items[self.position]
        keys = [item[self.field] if self.field else item for item in items]
        if self.by in ("least", "greatest"):
            wanted = (min if self.by == "least" else max)(keys)
        folded = as_text(wanted).casefold()
        [item] = [
            item
            for item, key in zip(items, keys, strict=True)
            if self.by == "only" or as_text(key).casefold() == folded
        ]
        return item

    def describe(self, names: Known) -> str:
        value = self.value.describe(names) if self.value else ""
        words = {"only": "only item", "position": str(self.position), "equal": f"{self.field} = {value}", "key": value}
        return f"[{words.get(self.by, f'{self.by} {self.field or str()}').strip()}]"


class Within(Part):
    """A value inside a text: the one of its shape that follows some words."""

    after: str
    shape: Shape

    def apply(self, text: str) -> str:
        starts = [found.end() for found in re.finditer(rf"(?<!\w){re.escape(self.after)}", text)] if self.after else [0]
        [value] = {found[0] for start in starts if (found := SHAPES[self.shape].match(text, start))}
        return value


class Result(Part):
    source: Literal["result"] = "result"
    step: int = Field(ge=0)
    path: tuple[str | Pick | Within, ...] = ()

    def resolve(self, known: Known) -> Any:
        value = known.results[self.step]
        for way in self.path:
            value = (
                value[way]
                if isinstance(way, str)
                else way.apply(value, known)
                if isinstance(way, Pick)
                else way.apply(value)
            )
        return value

    def describe(self, names: Known) -> str:
        ways = (
            f".{way}"
            if isinstance(way, str)
            else way.describe(names)
            if isinstance(way, Pick)
            else f"[the {way.shape}]"
            for way in self.path
        )
        return f"{names.results[self.step]}{''.join(ways)}"


class Built(Part):
    """A text, list or object that is put together from other values."""

    source: Literal["text", "list", "object"]
    parts: "tuple[Origin, ...]"
    names: tuple[str, ...] = ()

    def resolve(self, known: Known) -> Any:
        values = [resolve(part, known) for part in self.parts]
        if self.source == "text":
            return "".join(map(as_text, values))
        return values if self.source == "list" else dict(zip(self.names, values, strict=True))

    def describe(self, names: Known) -> str:
        parts = [describe(part, names) for part in self.parts]
        if self.source == "object":
            return f"{{{', '.join(map(': '.join, zip(self.names, parts, strict=True)))}}}"
        return " + ".join(parts) if self.source == "text" else f"[{', '.join(parts)}]"


Source = Annotated[Slot | Constant | Result | Built, Field(discriminator="source")]
Origin = Annotated[tuple[Source, ...], Field(min_length=1)]
Built.model_rebuild()


def resolve(origin: Origin, known: Known) -> Any:
    try:
        first, *others = (source.resolve(known) for source in origin)
    except (LookupError, TypeError, ValueError) as error:
        raise UnresolvedError("a result does not have the shape that it had before") from error
    if first is None and not isinstance(origin[0], Constant):
        raise UnresolvedError("a result is empty where it had a value before")
    if not all(same(first, other) for other in others):
        raise UnresolvedError("it could come from several places, and they differ this time")
    return first


def describe(origin: Origin, names: Known) -> str:
    return " or ".join(source.describe(names) for source in origin)


def walk(origin: Origin) -> Iterator[Slot | Constant | Result]:
    """The simple sources inside an origin."""
    for source in origin:
        if isinstance(source, Built):
            yield from (inner for part in source.parts for inner in walk(part))
            continue
        yield source
        if isinstance(source, Result):
            yield from (way.value for way in source.path if isinstance(way, Pick) and isinstance(way.value, Slot))


def common(first: Origin, second: Origin) -> Origin | None:
    """The sources that two runs both allow."""
    match first, second:
        case (Built() as a,), (Built() as b,) if (a.source, a.names, len(a.parts)) == (b.source, b.names, len(b.parts)):
            parts = tuple(map(common, a.parts, b.parts))
            return (a.model_copy(update={"parts": parts}),) if all(parts) else None
    return tuple(source for source in first if source in second) or None
