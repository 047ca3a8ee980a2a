"""What a candidate has for it, alone and in its thread. Each signal is about 0 to 1."""

import math
from functools import lru_cache
from heapq import nlargest

import numpy as np

from ..language.words import content_terms
from ..store.rows import DATED, QUESTION
from .pool import Candidate, Pool

_THREAD_SEEDS = 12
_CROWD = 30
_FULL_LENGTH = 45  # terms


def match(pool: Pool) -> None:
    """Keywords and meaning, which together are the base that other signals spread."""
    candidates = pool.candidates.values()
    # Against the best match, unless even that holds little of the query.
    scale = max(0.5 * pool.total_weight, *(sum(c.matches.values()) for c in candidates), 1e-9)
    for candidate in candidates:
        keywords = sum(candidate.matches.values()) / scale
        candidate.signals |= {"keywords": keywords, "meaning": candidate.cosine}
        candidate.base = 0.4 * keywords + max(candidate.cosine, 0)


def best(pool: Pool, count: int) -> list[Candidate]:
    return nlargest(count, pool.candidates.values(), key=lambda c: c.base + 0.3 * c.signals.get("title", 0))


def own_merits(pool: Pool) -> None:
    query = pool.query
    days = {term for period in query.periods for term in period.terms if term in query.counts}
    after = {term for period in query.periods for term in period.following_terms if term in query.counts}
    for candidate in pool.candidates.values():
        signals = candidate.signals
        if len(candidate.matches) > 1 and query.pairs:
            signals["phrase"] = sum(pair in candidate.terms for pair in query.pairs) / len(query.pairs)
        if candidate.actor and (actor := _actor_terms(candidate.actor)) and actor <= query.words.keys():
            signals["actor"] = 1
        if days or after:
            signals["time"] = 1 if any(map(candidate.has, days)) else 0.7 * any(map(candidate.has, after))
        if query.asks_when and candidate.has(DATED):
            signals["date"] = 1
        signals["importance"] = candidate.importance - 0.5
        signals["use"] = 1 - 1 / (1 + candidate.uses / 10)


def titles(pool: Pool) -> None:
    query = pool.query
    for name in query.names:
        # A name that is also an everyday word says little.
        words = [term for term in content_terms(name[1:].replace("_", " ")) if term in pool.weights]
        strength = min(1.0, sum(map(pool.weights.__getitem__, words)) / (1.5 * query.rarity(1)))
        for candidate in pool.candidates.values():
            if candidate.has(name):
                share = strength / math.sqrt(query.counts[name])
                candidate.signals["title"] = max(share, candidate.signals.get("title", 0))


def admit_neighbours(pool: Pool) -> None:
    pool.admit_around(best(pool, _THREAD_SEEDS), reach=2)


def context(pool: Pool) -> None:
    """A turn often makes sense only with those around it: an answer does not repeat its question."""
    placed = {(c.thread, c.position): c for c in pool.candidates.values() if c.position}
    floor = min((c.base for c in best(pool, 40)), default=0)
    tops: dict[str | None, float] = {}
    for turn in placed.values():
        tops[turn.thread] = max(tops.get(turn.thread, 0), turn.base - floor)
    for candidate in pool.candidates.values():
        signals, thread, position = candidate.signals, candidate.thread, candidate.position
        if not position:  # it is its own context; otherwise every turn of a chat would outrank it
            covered = pool.share(candidate.matches)
            signals |= {"coverage": covered, "context": covered / 2, "thread": max(candidate.base - floor, 0)}
            continue
        terms = set(candidate.matches)
        if previous := placed.get((thread, position - 1)):
            terms.update(previous.matches)
            signals["reply"] = max(previous.base - floor, 0) * previous.has(QUESTION)
        signals["coverage"] = pool.share(terms)
        for step in (-2, 1, 2):
            if near := placed.get((thread, position + step)):
                terms.update(near.matches)
        signals["context"], signals["thread"] = pool.share(terms), tops[thread]
        signals["brief"] = max(0, math.log(_FULL_LENGTH / max(candidate.length, 1)))
        signals["question"] = candidate.has(QUESTION)


def blandness(pool: Pool) -> None:
    """Small talk is close to all the other turns, and so to any query, and says least."""
    embedded = [c for c in pool.candidates.values() if c.position and c.vector is not None]
    if len(embedded) >= _CROWD:
        vectors = np.array([candidate.vector for candidate in embedded])
        closeness = vectors @ (centre := vectors.sum(0)) / (np.linalg.norm(centre) or 1)
        for candidate, value in zip(embedded, (closeness - closeness.mean()).tolist(), strict=True):
            candidate.signals["bland"] = value


@lru_cache(maxsize=1000)
def _actor_terms(actor: str) -> frozenset[str]:
    return frozenset(content_terms(actor)[:1])
