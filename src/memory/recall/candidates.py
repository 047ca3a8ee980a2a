"""Finds candidates. The indexes only propose them: each is checked against SQL, and then scored exactly."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select

from ...models.embeddings import Vector
from ...storage.database import batched
from ..index.keywords import MOST_POSTINGS, KeywordIndex
from ..store.store import Store
from ..tables.records import records
from .nearest import nearest, scan
from .query import Query
from .scope import Candidate, Scope
from .search import Search

_BY_WORDS = 50
_BY_MEANING = 15
_WIDEST = 3000  # nearest vectors; a filter that needs more is served by a scan

_SPAN = [
    (records.c.namespace == bindparam("namespace"))
    & (records.c.thread == bindparam(f"thread{n}"))
    & records.c.position.between(bindparam(f"first{n}"), bindparam(f"last{n}"))
    for n in range(10)
]
_AROUND = select(records.c.key).where(or_(*_SPAN))


class Finder:
    """Collects the records that pass a search's filters. Where those leave only a few, it takes them all at once."""

    def __init__(self, store: Store, connection: Connection, index: KeywordIndex, search: Search, query: Query) -> None:
        self._store, self._index, self._search, self._query = store, index, search, query
        self._scope = Scope(store.namespace, search, query.words if search.all_words else ())
        self._found: dict[int, Candidate] = {}
        few = self._scope.few(connection)
        self._has_all = few is not None
        self.add(connection, few or ())

    @property
    def found(self) -> list[Candidate]:
        """In the order in which they were added."""
        return list(self._found.values())

    def add(self, connection: Connection, keys: Iterable[int]) -> None:
        self._found |= {new.key: new for new in self._scope.candidates(connection, set(keys) - self._found.keys())}

    def add_by_words(self, connection: Connection, count: int) -> None:
        """Well over `count` of those that hold the query's words, names and days."""
        query = self._query
        if not self._search.all_words:
            weights = {term: query.weight(term) / 2 for period in query.periods for term in period.adjacent_terms}
            weights |= {term: query.weight(term) for period in query.periods for term in period.terms}
            weights |= {title: 2 * query.weight(title) for title in query.titles}
            self.add_by_terms(connection, weights | query.weights, query.counts, _BY_WORDS + count)
        elif query.weights:
            holders = self._index.holders(connection, list(query.words), MOST_POSTINGS)
            self._add_first(connection, holders, 10 * _BY_WORDS + count)

    def add_by_terms(
        self, connection: Connection, weights: Mapping[str, float], counts: Mapping[str, int], count: int
    ) -> None:
        if not self._has_all:
            self._add_first(connection, self._index.best_holders(connection, weights, counts), count)

    def add_by_meaning(self, connection: Connection, vector: Vector | None, count: int) -> None:
        """Well over `count` of the nearest."""
        if vector is None or self._search.all_words:
            return
        if self._has_all:
            self._embed_found(connection)
            return
        count += _BY_MEANING
        asked = count * (8 if self._scope.is_filtered else 3 if self._search.where else 1)
        while near := nearest(self._store, connection, vector, self._search.kind, asked):
            self._read_again(connection, [key for key in near if key in self._found and not self._found[key].data])
            if self._add_first(connection, near, count) >= max(count // 3, self._search.k) or len(near) < asked / 2:
                return
            if (asked := asked * 4) > _WIDEST:
                break
        if near != []:
            where = [self._store.ours, *self._scope.conditions]
            self._add_first(
                connection, scan(connection, vector, where, count if self._search.keys is None else 10**9), count
            )

    def _embed_found(self, connection: Connection) -> None:
        """Those that were stored without a vector, as `nearest` does for the rest of the store."""
        if bare := {key for key, found in self._found.items() if found.data is None}:
            self._read_again(connection, self._store.vectors.current_vectors(bare)[1])

    def _read_again(self, connection: Connection, keys: Iterable[int]) -> None:
        """For the vectors that they have been given meanwhile."""
        for row in self._scope.candidates(connection, keys):
            self._found[row.key] = self._found[row.key]._replace(chunks=row.chunks, data=row.data)

    def add_within(self, connection: Connection, spans: Iterable[tuple[str | None, int, int]]) -> None:
        """The messages of each thread, from a first position to a last."""
        for batch in batched(spans, len(_SPAN)):
            values: dict[str, Any] = {"namespace": self._store.namespace}
            for n in range(len(_SPAN)):  # always as many, so that the statement is compiled once
                values |= zip((f"thread{n}", f"first{n}", f"last{n}"), batch[n % len(batch)], strict=True)
            self.add(connection, [row.key for row in connection.execute(_AROUND, values)])

    def _add_first(self, connection: Connection, keys: Iterable[int], count: int) -> int:
        """The first `count` that pass. Returns how many there were."""
        rest = iter(keys)
        likely = [] if self._scope.is_filtered else list(islice(rest, count))  # these are read with no check before
        self.add(connection, likely)
        passed = sum(key in self._found for key in likely)
        more = self._scope.first(connection, rest, count - passed) if passed < count else []
        self.add(connection, more)
        return passed + len(more)
