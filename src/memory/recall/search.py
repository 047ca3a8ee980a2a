"""What a recall asks for, and which records may answer it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, exists, select

from ...errors import InputError
from ..records import MEMORY_KINDS, Kind, Layer, Time, validated
from ..store.database import batches
from ..store.rows import in_namespace, is_live
from ..store.tables.records import records, tags

MAX_HITS = 10_000
_OWN_TAGS = tags.alias("own_tags")
_FEW = 300  # up to this many matching records are all scored, with no index


class Search(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    query: Any = ""
    k: int = Field(10, ge=0)
    kind: tuple[Kind, ...] = MEMORY_KINDS
    type: str | None = None
    tags: tuple[str, ...] = ()
    any_tags: tuple[str, ...] = ()
    layer: Layer | None = None
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = None
    all_words: bool = False
    keys: frozenset[int] | None = None
    """Only these rows."""
    where: tuple[Any, ...] = ()
    """More conditions on the `records` table."""
    vector: Any = None
    """The query's embedding, if the caller has it."""
    related_only: bool = False
    """Leave out what is only the least far from the query."""

    @field_validator("kind", "tags", "any_tags", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @classmethod
    def of(cls, query: str, **options: Any) -> Self:
        if not isinstance(query, str):
            raise InputError(f"The query must be text, not {type(query).__name__}.")
        given = {name: value for name, value in options.items() if value is not None}
        return validated(
            cls, {"query": query.encode(errors="replace").decode().replace("\x00", " "), **given}, "A recall"
        )


class Scope:
    """The filters of a search, as SQL."""

    def __init__(self, connection: Connection, namespace: str, search: Search, words: Iterable[str] = ()) -> None:
        self._connection = connection
        self._namespace = namespace
        self._search = search
        narrowing = [*filters(namespace, search), *holding(words)]
        self.is_filtered = bool(narrowing) or search.keys is not None
        self.conditions = [records.c.kind.in_(search.kind), is_live(search.as_of), *narrowing, *search.where]
        among = records.c.key.in_(bindparam("keys", expanding=True))
        self.by_key = [among, in_namespace(namespace), *self.conditions]
        """For a query that is given `keys`."""
        self._allowed = select(records.c.key).where(*self.by_key)

    def holds(self, key: int) -> bool:
        return self._search.keys is None or key in self._search.keys

    def first(self, keys: Sequence[int], count: int) -> list[int]:
        """The first `count` of `keys` that pass the filters."""
        passed: list[int] = []
        for batch in batches(filter(self.holds, keys), max(count * 2, 500 if self.is_filtered else 0)):
            allowed = set(self._connection.scalars(self._allowed, {"keys": batch}))
            passed += [key for key in batch if key in allowed]
            if len(passed) >= count:
                break
        return passed[:count]

    def few(self) -> Collection[int] | None:
        """Every record that passes, if the filters leave only a few."""
        search = self._search
        if search.keys is not None:
            return search.keys if len(search.keys) <= _FEW else None
        if not self.is_filtered or search.all_words:
            return None
        query = select(records.c.key).where(records.c.namespace == self._namespace)
        if wanted := search.tags[:1] or search.any_tags:
            tagged = tags.join(records, records.c.key == tags.c.key)
            query = select(tags.c.key).select_from(tagged).where(_tagged(self._namespace, wanted, tags))
        found = self._connection.scalars(query.where(*self.conditions).limit(_FEW + 1)).all()
        return found if len(found) <= _FEW else None


def filters(namespace: str, search: Search) -> Iterator[ColumnElement[bool]]:
    for wanted in (*([tag] for tag in search.tags), *filter(None, [search.any_tags])):
        yield exists().where(_tagged(namespace, wanted, _OWN_TAGS), _OWN_TAGS.c.key == records.c.key)
    if search.type:
        yield records.c.type == search.type
    if search.layer:
        yield records.c.layer == search.layer
    if search.since:
        yield records.c.at >= search.since
    for end in filter(None, (search.until, search.as_of)):
        yield records.c.at <= end


def holding(terms: Iterable[str]) -> Iterator[ColumnElement[bool]]:
    return (records.c.terms.contains(f" {term} ", autoescape=True) for term in terms)


def _tagged(namespace: str, wanted: Sequence[str], table: FromClause) -> ColumnElement[bool]:
    return (table.c.namespace == namespace) & table.c.tag.in_(wanted)
