"""What a recall asks for."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...errors import InputError
from ...formats.dates import EndTime, Time
from ...formats.text import storable
from ...settings.validation import validated
from ..language.tags import tag_keys
from ..records import MEMORY_KINDS, Kind, Layer

RELEVANT = 0.3
"""The least relevance of a memory that is worth a place in a prompt."""

MAX_HITS = 10_000
_MOST_TAGS = 10_000
_INLINE_FILTER = re.compile(r"(?<!\S)(type|tag):(\S+)")


class Search(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    query: Any = ""
    k: int = Field(10, ge=0)
    kind: tuple[Kind, ...] = MEMORY_KINDS
    type: str | None = None
    tags: tuple[str, ...] = Field((), max_length=_MOST_TAGS)
    any_tags: tuple[str, ...] = Field((), max_length=_MOST_TAGS)
    layer: Layer | None = None
    since: Time | None = None
    until: EndTime | None = None
    as_of: EndTime | None = None
    all_words: bool = False
    keys: frozenset[int] | None = None
    """Only these rows."""
    where: tuple[Any, ...] = ()
    """More conditions on the `records` table."""
    vector: Any = None
    """The query's embedding, if the caller has it."""
    min_relevance: float = Field(0, ge=0, le=1)
    distinct: bool = False
    """Leave out what only repeats a better hit, where it would otherwise come last."""

    @field_validator("kind", "tags", "any_tags", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @field_validator("tags", "any_tags")
    @classmethod
    def _as_keys(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(tag_keys(tags))

    @classmethod
    def of(cls, query: str, **options: Any) -> Self:
        if not isinstance(query, str):
            raise InputError(f"The query must be text, not {type(query).__name__}.")
        given = {name: value for name, value in options.items() if value is not None}
        return validated(cls, {"query": storable(query), **given}, "A recall")

    def with_inline_filters(self) -> Self:
        """`type:error github` is the query `github` among memories of the type `error`."""
        found = _INLINE_FILTER.findall(self.query)
        if not found:
            return self
        changes = {
            "query": _INLINE_FILTER.sub("", self.query).strip(),
            "type": self.type or next((value for name, value in found if name == "type"), None),
            "tags": (*self.tags, *(value for name, value in found if name == "tag")),
        }
        return validated(type(self), vars(self) | changes, "A recall")
