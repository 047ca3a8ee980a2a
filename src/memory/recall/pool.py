"""The candidates of one recall, as columns, with how well each matches the query's words and meaning."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.embeddings import Vector
from ..language.words import content_terms
from .features import Column, Texts, extended, read_meanings, read_texts
from .query import Query
from .scope import Candidate

_SATURATION, _LENGTH_EFFECT = 1.2, 0.5  # BM25's k1 and b
_CROWD, _NEAR = 5, 0.4  # this many candidates, all above this cosine, cast doubt on the embedder's scale
_ECHO = 0.2  # what is left of the match of a question that the user asked before


class Pool:
    """`texts` are those of the first candidates. `chance` gives the cosine of texts that have nothing in common."""

    def __init__(
        self,
        query: Query,
        vector: Vector | None,
        chance: Callable[[], float],
        candidates: Sequence[Candidate],
        texts: Texts,
    ) -> None:
        self.query, self.vector = query, vector
        self._weights = np.array(list(query.weights.values()))
        unread = candidates[len(texts.keys) :]
        self.texts = extended(texts, read_texts(unread, query)) if unread else texts
        self._meanings = read_meanings(candidates, vector)
        cosines = self._meanings.cosines[self._meanings.is_embedded]
        # Finding out costs some embeddings, so it waits until everything seems near.
        self._chance = chance() if len(cosines) >= _CROWD and cosines.min() > _NEAR else 0
        self._score(candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def extend(self, candidates: Sequence[Candidate]) -> None:
        """`candidates` begins with those that the pool has."""
        if new := candidates[len(self) :]:
            self.texts = extended(self.texts, read_texts(new, self.query))
            self._meanings = extended(self._meanings, read_meanings(new, self.vector))
            self._score(candidates)

    def likeness(self, first: int | list[int], second: int | list[int]) -> Column:
        """How near candidates are to each other in meaning."""
        return self._above_chance(self.vectors[first] @ self.vectors[second].T)

    def content(self, place: int) -> set[str]:
        return set(content_terms(self.candidates[place].text))

    def has(self, term: str) -> Column:
        padded = f" {term} "
        return np.array([padded in candidate.terms for candidate in self.candidates])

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
        times, self.lengths, self.echoes = self.texts.times, self.texts.lengths, self.texts.echoes
        self.is_embedded, self.vectors, cosines = self._meanings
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
