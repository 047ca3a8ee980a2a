"""Which records may answer a search: its filters, as SQL."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Select, false, func, or_, select

from ...storage.database import batched
from ...storage.lists import among, joined, split
from ..store.rows import in_namespace, is_live
from ..tables.records import records, tags
from ..tables.vectors import embeddings
from .search import Search

_OWN_TAGS = tags.alias("own_tags")
_CHECKED_AT_ONCE = 400
_FEW = 300  # up to this many matching records are all scored, with no index


class Candidate(NamedTuple):
    """What scoring needs of a record."""

    key: int
    id: str
    kind: str
    origin: str
    actor: str | None
    thread: str | None
    position: int | None
    at: datetime
    importance: float
    uses: int
    terms: str
    title: str | None
    text: str
    chunks: int | None
    data: bytes | None


_COLUMNS = [records.c[name] if name in records.c else embeddings.c[name] for name in Candidate._fields]


class Scope:
    """The filters of a search, as SQL."""

    def __init__(self, namespace: str, search: Search, words: Iterable[str] = ()) -> None:
        self._search = search
        shape = search.model_copy(update={"query": "", "k": 0, "keys": None, "vector": None, "min_relevance": 0})
        self._sql = _statements(namespace, shape, tuple(words))
        self.conditions = self._sql.conditions
        self.is_filtered = self._sql.is_filtered or search.keys is not None

    def candidates(self, connection: Connection, keys: Iterable[int]) -> Iterator[Candidate]:
        """Those of `keys` that pass the filters."""
        wanted = list(filter(self._holds, keys))
        return map(Candidate._make, connection.execute(self._sql.rows, {"keys": wanted}).all() if wanted else ())

    def _holds(self, key: int) -> bool:
        return self._search.keys is None or key in self._search.keys

    def first(self, connection: Connection, keys: Iterable[int], count: int) -> list[int]:
        """The first `count` of `keys` that pass the filters."""
        passed: list[int] = []
        for batch in batched(filter(self._holds, keys), max(count, _CHECKED_AT_ONCE)):
            allowed = set(split(connection.scalar(self._sql.allowed, {"keys": batch})))
            passed += [key for key in batch if key in allowed]
            if len(passed) >= count:
                break
        return passed[:count]

    def few(self, connection: Connection) -> Collection[int] | None:
        """Every record that passes, if the filters leave only a few."""
        search = self._search
        if search.keys is not None:
            return search.keys if len(search.keys) <= _FEW else None
        if not self.is_filtered or search.all_words:
            return None
        found = split(connection.scalar(self._sql.first_few))
        return found if len(found) <= _FEW else None


@dataclass(frozen=True)
class _Statements:
    conditions: list[ColumnElement[bool]]
    is_filtered: bool
    allowed: Select[Any]
    rows: Select[*tuple[Any, ...]]
    first_few: Select[Any]


@lru_cache(maxsize=64)  # building a statement takes longer than running it
def _statements(namespace: str, search: Search, words: tuple[str, ...]) -> _Statements:
    narrowing = [*filters(namespace, search), *holding(words)]
    conditions = [
        or_(false(), *(records.c.kind == kind for kind in search.kind)),  # an IN would be compiled at each call
        is_live(search.as_of),
        *narrowing,
        *search.where,
    ]
    by_key = [among(records.c.key, "keys"), in_namespace(namespace), *conditions]
    rows = select(*_COLUMNS).select_from(records)
    every = select(records.c.key).where(records.c.namespace == namespace)
    if wanted := search.tags[:1] or search.any_tags:
        tagged = tags.join(records, records.c.key == tags.c.key)
        every = select(tags.c.key).select_from(tagged).where(_tagged(namespace, wanted, tags))
    return _Statements(
        conditions,
        bool(narrowing),
        allowed=select(joined(records.c.key)).where(*by_key),
        rows=rows.outerjoin(embeddings, embeddings.c.key == records.c.key).where(*by_key),
        first_few=select(joined(every.where(*conditions).limit(_FEW + 1).subquery().c.key)),
    )


def filters(namespace: str, search: Search) -> Iterator[ColumnElement[bool]]:
    for wanted, least in ((search.tags, len(set(search.tags))), (search.any_tags, 1)):
        if wanted:
            held = select(func.count()).where(_tagged(namespace, wanted, _OWN_TAGS), _OWN_TAGS.c.key == records.c.key)
            yield held.scalar_subquery() >= least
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
