"""The candidates of one recall, as columns, with how well each matches the query's words and meaning."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...models.embeddings import Vector, Vectors
from ..index.embeddings import unpack
from ..language.sentences import is_bare_question
from ..language.words import content_terms
from .query import Query
from .scope import Candidate

Column: TypeAlias = NDArray[Any]  # one value for each candidate

USER = "user"
_SATURATION, _LENGTH_EFFECT = 1.2, 0.5  # BM25's k1 and b
_CROWD, _NEAR = 5, 0.4  # this many candidates, all above this cosine, cast doubt on the embedder's scale
_ECHO = 0.2  # what is left of the match of a question that the user asked before


class _Readings(NamedTuple):
    keys: Column
    lengths: Column
    times: Column  # how often each of the query's terms occurs
    echoes: Column
    is_embedded: Column
    vectors: Vectors  # of the first chunk, or zeros
    cosines: Column  # of the nearest chunk


class Pool:
    """`chance` gives the cosine that the embedder has for texts with nothing in common."""

    def __init__(
        self, query: Query, vector: Vector | None, chance: Callable[[], float], candidates: Sequence[Candidate]
    ) -> None:
        self.query, self.vector = query, vector
        self._weights = np.array(list(query.weights.values()))
        self._readings = _read(candidates, query, vector)
        cosines = self._readings.cosines[self._readings.is_embedded]
        # Finding out costs some embeddings, so it waits until everything seems near.
        self._chance = chance() if len(cosines) >= _CROWD and cosines.min() > _NEAR else 0
        self._score(candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def extend(self, candidates: Sequence[Candidate]) -> None:
        """`candidates` begins with those that the pool has."""
        if new := candidates[len(self) :]:
            columns = zip(self._readings, _read(new, self.query, self.vector), strict=True)
            self._readings = _Readings(*map(np.concatenate, columns))
            self._score(candidates)

    def likeness(self, first: int | list[int], second: int | list[int]) -> Column:
        """How near candidates are to each other in meaning."""
        return self._above_chance(self.vectors[first] @ self.vectors[second].T)

    def content(self, place: int) -> set[str]:
        return set(content_terms(self.candidates[place].text))

    def has(self, *terms: str) -> Column:
        """Whether each candidate holds any of `terms`."""
        found = np.zeros(len(self), dtype=bool)
        for padded in (f" {term} " for term in terms):
            found |= [padded in held for held in self._terms]
        return found

    def share(self, held: NDArray[Any]) -> Column:
        """How much of the query is in each row of a table like `holds`."""
        shares: Column = held @ self._weights / self.query.total_weight
        return shares

    def matched(self, place: int) -> list[str]:
        """The query's terms that one candidate holds."""
        return [term for term, held in zip(self.query.weights, self.holds[place].tolist(), strict=True) if held]

    def best(self, count: int) -> list[int]:
        """The places of the best matches, best first."""
        return list(np.argsort(-self.match - 0.3 * self.titled, kind="stable")[:count].tolist())

    def _score(self, candidates: Sequence[Candidate]) -> None:
        self.candidates, query = candidates, self.query
        self._terms = [candidate.terms for candidate in candidates]
        self.keys, self.lengths, times, self.echoes, self.is_embedded, self.vectors, cosines = self._readings
        self.holds = times > 0
        """A row for each candidate, and a column for each of `query.weights`."""
        self.strength = np.where(self.echoes, _ECHO, 1)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.lengths / query.mean_length)
        bm25 = (times * (1 + _SATURATION) / (times + damping[:, None])) @ self._weights * self.strength
        # Against the best match, unless even that holds little of the query.
        self.keywords = bm25 / max(bm25.max(), 0.5 * query.total_weight)
        self.meaning = self._above_chance(cosines) * self.is_embedded * self.strength
        self.match = 0.4 * self.keywords + np.maximum(self.meaning, 0)
        """What other signals spread to a candidate's thread, and to what it names."""
        self.titled = np.zeros(len(self))
        """How surely the query names each candidate's title."""
        for title in query.titles:
            self.titled = np.maximum(self.titled, query.sureness(title) * self.has(title))

    def _above_chance(self, cosines: Column) -> Column:
        return (cosines - self._chance) / (1 - self._chance)


def _read(candidates: Sequence[Candidate], query: Query, vector: Vector | None) -> _Readings:
    padded = [f" {term} " for term in query.weights]
    times = np.array([c.terms.count(term) for c in candidates for term in padded]).reshape(len(candidates), len(padded))
    vector = np.zeros(1, np.float32) if vector is None else vector
    size = vector.nbytes
    data = [c.data if c.data and len(c.data) == size * (c.chunks or 0) else b"" for c in candidates]
    chunks = np.array([len(blob) // size or 1 for blob in data])
    every, firsts = unpack(b"".join(blob or bytes(size) for blob in data), chunks.sum()), chunks.cumsum() - chunks
    return _Readings(
        keys=np.array([c.key for c in candidates]),
        lengths=np.array([c.terms.count(" ") - 1 for c in candidates]),
        times=times,
        echoes=np.array([_is_echo(c, query) for c in candidates]),
        is_embedded=np.array(list(map(bool, data))),
        vectors=every[firsts],
        cosines=np.maximum.reduceat(every @ vector, firsts).astype(float),
    )


def _is_echo(candidate: Candidate, query: Query) -> bool:
    """Whether the user only asked much the same before. That matches best of all, and answers nothing."""
    if candidate.actor not in (None, USER) or candidate.kind != "episodic" or candidate.origin == "caller":
        return False
    asked = set(content_terms(candidate.text)) if is_bare_question(candidate.text) else set()
    return 2 * len(asked & query.words.keys()) >= len(asked) > 0
