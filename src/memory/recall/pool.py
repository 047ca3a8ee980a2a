"""The candidates of one recall, as columns, with how well each matches the query's words and meaning."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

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
_CROWD, _NEAR = 5, 0.4
_ECHO = 0.3  # what is left of the match of a question that the user asked before


class Pool:
    """`chance` gives the cosine that the embedder has for texts with nothing in common."""

    def __init__(
        self, candidates: Sequence[Candidate], query: Query, vector: Vector | None, chance: Callable[[], float]
    ) -> None:
        self.candidates, self.query, self._vector, self._ask_chance = candidates, query, vector, chance
        self._terms = [candidate.terms for candidate in candidates]
        self.lengths = np.array([terms.count(" ") - 1 for terms in self._terms])
        self.vectors, cosines = _compared(candidates, vector)
        self.is_embedded = self.vectors.any(1)
        # Finding out costs some embeddings, so it waits until everything seems near.
        is_crowded = self.is_embedded.sum() >= _CROWD and cosines[self.is_embedded].min() > _NEAR
        self._chance = chance() if is_crowded else 0
        padded = [f" {term} " for term in query.weights]
        times = np.array([terms.count(term) for terms in self._terms for term in padded])
        times = times.reshape(len(candidates), len(padded))
        self.holds = times > 0
        """A row for each candidate, and a column for each of `query.weights`."""
        self.echoes = np.array([_is_echo(candidate, query) for candidate in candidates], dtype=bool)
        self.strength = np.where(self.echoes, _ECHO, 1)
        self._weights = np.array(list(query.weights.values()))
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.lengths / query.mean_length)
        bm25 = (times * (1 + _SATURATION) / (times + damping[:, None])) @ self._weights * self.strength
        # Against the best match, unless even that holds little of the query.
        self.keywords = bm25 / bm25.max(initial=max(0.5 * query.total_weight, 1e-9))
        self.meaning = self._above_chance(cosines) * self.is_embedded * self.strength
        self.match = 0.4 * self.keywords + np.maximum(self.meaning, 0)
        """What other signals spread to a candidate's thread, and to what it names."""

    def __len__(self) -> int:
        return len(self.candidates)

    def with_all(self, candidates: Sequence[Candidate]) -> "Pool":
        return self if len(candidates) == len(self) else Pool(candidates, self.query, self._vector, self._ask_chance)

    def likeness(self, first: int | list[int], second: int) -> Column:
        """How near candidates are to each other in meaning."""
        return self._above_chance(self.vectors[first] @ self.vectors[second])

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

    @cached_property
    def titled(self) -> Column:
        """How surely the query names each candidate's title."""
        query, found = self.query, np.zeros(len(self))
        for title in query.titles:
            # A name that is also an everyday word says little.
            weight = sum(query.weights.get(term, 0) for term in content_terms(title[1:].replace("_", " ")))
            strength = min(1.0, weight / (1.5 * query.rarity(1))) / query.counts[title] ** 0.5
            found = np.maximum(found, strength * self.has(title))
        return found

    def best(self, count: int) -> list[int]:
        """The places of the best matches, best first."""
        return list(np.argsort(-self.match - 0.3 * self.titled, kind="stable")[:count].tolist())

    def _above_chance(self, cosines: Column) -> Column:
        return (cosines - self._chance) / (1 - self._chance)


def _compared(candidates: Iterable[Candidate], vector: Vector | None) -> tuple[Vectors, Column]:
    """Each one's first vector, and the cosine of its nearest chunk. Both are 0 where there is none."""
    vector = np.zeros(1, np.float32) if vector is None else vector
    size = vector.nbytes
    blank = bytes(size)
    data = [c.data if c.data and len(c.data) == size * (c.chunks or 0) else blank for c in candidates]
    chunks = np.array([len(blob) // size for blob in data], dtype=int)
    every, firsts = unpack(b"".join(data) + blank, chunks.sum() + 1)[:-1], chunks.cumsum() - chunks
    return every[firsts], np.maximum.reduceat(every @ vector, firsts).astype(float)


def _is_echo(candidate: Candidate, query: Query) -> bool:
    """Whether the user only asked much the same before. That matches best of all, and answers nothing."""
    if candidate.actor not in (None, USER) or candidate.kind != "episodic" or candidate.origin == "caller":
        return False
    asked = set(content_terms(candidate.text)) if is_bare_question(candidate.text) else set()
    return 2 * len(asked & query.words.keys()) >= len(asked) > 0
