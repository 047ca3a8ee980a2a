"""Finds candidates. The indexes only propose them: each is checked against SQL, and then scored exactly."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, or_, select

from ...models.embeddings import Vector
from ...storage.database import batched
from ..index.keywords import KeywordIndex
from ..store.store import Store
from ..tables.records import records
from .nearest import nearest, scan
from .query import Query
from .scope import Candidate, Scope
from .search import Search

_POSTINGS = 12_000  # read for one query; the commonest terms are left out first, as they tell least
_BY_WORDS = 50
_BY_MEANING = 30
_WIDEST = 3000  # nearest vectors; a filter that needs more is served by a scan

_SPAN = [
    (records.c.namespace == bindparam("namespace"))
    & (records.c.thread == bindparam(f"thread{n}"))
    & records.c.position.between(bindparam(f"first{n}"), bindparam(f"last{n}"))
    for n in range(12)
]
_AROUND = select(records.c.key).where(or_(*_SPAN))


class Finder:
    """Each method but `load` gives keys of records."""

    def __init__(self, store: Store, connection: Connection, index: KeywordIndex, search: Search, query: Query) -> None:
        self._store, self._connection, self._index, self._search, self._query = store, connection, index, search, query
        self._scope = Scope(connection, store.namespace, search, query.words if search.all_words else ())
        self._few = self._scope.few()
        self._postings: dict[str, list[int]] = {}
        self._loaded: dict[int, Candidate] = {}

    def load(self, keys: Iterable[int]) -> list[Candidate]:
        """Those of `keys` that pass the filters, after all that were loaded before."""
        rows = self._scope.rows(set(keys) - self._loaded.keys())
        self._loaded |= {row[0]: Candidate._make(row) for row in rows}
        return list(self._loaded.values())

    def best(self, vector: Vector | None, count: int) -> list[int]:
        """Well over `count` of the best by words and by meaning, or everything when the filters leave little."""
        query = self._query
        if self._few is not None:
            return list(self._few)
        if self._search.all_words:
            found = self._index.holders(self._connection, list(query.words), _POSTINGS) if query.weights else []
            return self._scope.first(found, 10 * _BY_WORDS + count)
        weights = {term: query.weight(term) / 2 for period in query.periods for term in period.adjacent_terms}
        weights |= {term: query.weight(term) for period in query.periods for term in period.terms}
        weights |= {title: 2 * query.weight(title) for title in query.titles}
        by_words = self.by_words(weights | query.weights, query.counts, _BY_WORDS + count)
        return by_words if vector is None else by_words + self._by_meaning(vector, _BY_MEANING + count)

    def by_words(self, weights: Mapping[str, float], counts: Mapping[str, int], count: int) -> list[int]:
        """The records with the greatest weight of these terms."""
        known = sorted((term for term in weights if term in counts), key=counts.__getitem__)
        if self._few is not None or not known:
            return []
        keys: list[int] = []
        gains: list[float] = []
        for term in known:
            if keys and len(keys) + counts[term] > _POSTINGS:
                break
            if term not in self._postings:
                self._postings[term] = self._index.holders(self._connection, [term], _POSTINGS)
            keys += self._postings[term]
            gains.append(weights[term])
        each = np.repeat(gains, [len(self._postings[term]) for term in known[: len(gains)]])
        distinct, places = np.unique(np.array(keys), return_inverse=True)
        order = np.argsort(np.bincount(places, each), kind="stable")[::-1]  # among equals, the newest first
        return self._scope.first(distinct[order].tolist(), count)

    def within(self, spans: Iterable[tuple[str | None, int, int]]) -> list[int]:
        """The messages of each thread, from a first position to a last."""
        found: list[int] = []
        for batch in batched(spans, len(_SPAN)):
            values: dict[str, Any] = {"namespace": self._store.namespace}
            for n in range(len(_SPAN)):  # always as many, so that the statement is compiled once
                values |= zip((f"thread{n}", f"first{n}", f"last{n}"), batch[n % len(batch)], strict=True)
            found += self._connection.scalars(_AROUND, values)
        return found

    def _by_meaning(self, vector: Vector, count: int) -> list[int]:
        asked = count * (8 if self._scope.is_filtered else 3 if self._search.where else 1)
        while near := nearest(self._store, self._connection, vector, self._search.kind, asked):
            passed = self._scope.first(near, count)
            if len(passed) >= max(count // 3, self._search.k) or len(near) < asked / 2:
                return passed
            if (asked := asked * 4) > _WIDEST:
                break
        everything = self._search.keys is not None
        where = [self._store.ours, *self._scope.conditions]
        found = [] if near == [] else scan(self._connection, vector, where, 10**9 if everything else count)
        return self._scope.first(found, count)
