"""The candidates of one recall. Indexes only propose them; each is checked against SQL and scored exactly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, or_, select

from ...models.embeddings import Vector
from ...storage.database import AnyRow, batched
from ..index.embeddings import unpack
from ..index.keywords import KeywordIndex
from ..store.store import Store
from ..tables.records import records
from .nearest import nearest, scan
from .query import Query
from .search import Scope, Search

_POSTINGS = 12_000  # read for one query; the commonest terms are left out first, as they tell least
_BY_WORDS = 50
_BY_MEANING = 30
_WIDEST = 3000  # nearest vectors; a filter that needs more is served by a scan
_UNKNOWN_WORD = 0.5  # of the weight of the rarest word
_SATURATION, _LENGTH_EFFECT = 1.2, 0.5  # BM25's k1 and b

_SPAN = [
    (records.c.namespace == bindparam("namespace"))
    & (records.c.thread == bindparam(f"thread{n}"))
    & records.c.position.between(bindparam(f"first{n}"), bindparam(f"last{n}"))
    for n in range(12)
]
_AROUND = select(records.c.key).where(or_(*_SPAN))


@dataclass(slots=True)
class Candidate:
    key: int
    id: str
    terms: str
    actor: str | None
    thread: str | None
    position: int | None
    importance: float
    uses: int
    length: int
    vector: Vector | None
    cosine: float
    matches: dict[str, float]
    """What each of the query's terms adds to its BM25."""
    base: float = 0
    signals: dict[str, float] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def has(self, term: str) -> bool:
        return f" {term} " in self.terms


class Pool:
    def __init__(self, store: Store, connection: Connection, search: Search, query: Query, index: KeywordIndex) -> None:
        self.store, self.connection, self.query, self.index = store, connection, query, index
        self.candidates: dict[int, Candidate] = {}
        self.weights = {term: query.weight(term) for term in query.words if term in query.counts}
        # Words that no memory holds count too, or one chance word in common would look like a full match.
        unknown = len(query.words) - len(self.weights)
        self.total_weight = sum(self.weights.values()) + _UNKNOWN_WORD * unknown * query.rarity(1) or 1
        self.vector: Vector | None = search.vector
        self._search = search
        self._scope = Scope(connection, store.namespace, search, query.words if search.all_words else ())
        self._postings: dict[str, list[int]] = {}
        self._holds_all = False

    def share(self, terms: Iterable[str]) -> float:
        """How much of the query these terms are."""
        return sum(map(self.weights.__getitem__, terms)) / self.total_weight

    def gather(self) -> None:
        """Admit the best by keywords and by meaning, or everything when the filters leave little."""
        few, more = self._scope.few(), self._search.k
        if few is not None:
            self.admit(few)
            self._holds_all = True
        elif self._search.all_words:
            found = self.index.holders(self.connection, list(self.query.words), _POSTINGS) if self.weights else []
            self.admit(self._scope.first(found, 10 * _BY_WORDS + more))
        else:
            dates = {term: self.query.weight(term) for period in self.query.periods for term in period.terms}
            named = {name: 2 * self.query.weight(name) for name in self.query.names}
            by_words = self.holders_of(self.weights | dates | named, self.query.counts, _BY_WORDS + more)
            self.admit([*by_words, *self._by_meaning(_BY_MEANING + more)])

    def holders_of(self, weights: Mapping[str, float], counts: Mapping[str, int], count: int) -> list[int]:
        """The records with the greatest weight of these terms."""
        if self._holds_all:
            return []
        known = sorted((term for term in weights if term in counts), key=counts.__getitem__)
        keys: list[int] = []
        gains: list[float] = []
        for term in known:
            if keys and len(keys) + counts[term] > _POSTINGS:
                break
            if term not in self._postings:
                self._postings[term] = self.index.holders(self.connection, [term], _POSTINGS)
            keys += self._postings[term]
            gains.append(weights[term])
        if not keys:
            return []
        each = np.repeat(gains, [len(self._postings[term]) for term in known[: len(gains)]])
        distinct, places = np.unique(np.array(keys), return_inverse=True)
        order = np.argsort(np.bincount(places, each), kind="stable")[::-1]  # among equals, the newest first
        return self._scope.first(distinct[order].tolist(), count)

    def admit(self, keys: Iterable[int]) -> None:
        for row in self._scope.rows(set(keys) - self.candidates.keys()):
            self.candidates[row[0]] = self._candidate(row)

    def admit_around(self, seeds: Iterable[Candidate], reach: int) -> None:
        """Admit the neighbours of `seeds` in their threads."""
        spans = [(seed.thread, seed.position - reach, seed.position + reach) for seed in seeds if seed.position]
        for batch in batched(spans, len(_SPAN)):
            values: dict[str, Any] = {"namespace": self.store.namespace}
            for n in range(len(_SPAN)):  # always as many, so that the statement is compiled once
                values |= zip((f"thread{n}", f"first{n}", f"last{n}"), batch[n % len(batch)], strict=True)
            self.admit(self.connection.scalars(_AROUND, values).all())

    def _by_meaning(self, count: int) -> list[int]:
        if self.vector is None:
            return []
        asked = count * (8 if self._scope.is_filtered else 3 if self._search.where else 1)
        while near := nearest(self.store, self.connection, self.vector, self._search.kind, asked):
            passed = self._scope.first(near, count)
            if len(passed) >= max(count // 3, self._search.k) or len(near) < asked / 2:
                return passed
            if (asked := asked * 4) > _WIDEST:
                break
        everything = self._search.keys is not None
        where = [self.store.ours, *self._scope.conditions]
        found = [] if near == [] else scan(self.connection, self.vector, where, 10**9 if everything else count)
        return self._scope.first(found, count)

    def _candidate(self, row: AnyRow) -> Candidate:
        key, id, terms, actor, thread, position, importance, uses, chunks, data = row
        vector, cosine = None, 0.0
        if data is not None and self.vector is not None and len(data) == 4 * chunks * len(self.vector):
            vectors = unpack(data, chunks)
            vector, cosine = vectors[0], max((vectors @ self.vector).tolist())
        length = terms.count(" ") - 1
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / self.query.mean_length)
        matches = {
            term: weight * times * (1 + _SATURATION) / (times + damping)
            for term, weight in self.weights.items()
            if (times := terms.count(f" {term} "))
        }
        return Candidate(key, id, terms, actor, thread, position, importance, uses, length, vector, cosine, matches)
