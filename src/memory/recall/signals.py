"""What a candidate has for it, alone and in its thread. Each signal is about 0 to 1."""

import math
from functools import lru_cache
from heapq import nlargest

from ..language.words import content_terms
from ..store.rows import DATED, QUESTION
from .pool import Candidate, Pool

_THREAD_SEEDS = 12
_ALONE = 0.7  # a memory in no thread is its own context; otherwise every turn of a chat would outrank it
_FULL_LENGTH = 45  # terms


def match(pool: Pool) -> None:
    """Keywords and meaning, which together are the base that other signals spread."""
    candidates = pool.candidates.values()
    # Against the best match, unless even that holds little of the query.
    scale = max(0.5 * sum(pool.weights.values()), *(sum(c.matches.values()) for c in candidates), 1e-9)
    for candidate in candidates:
        keywords = sum(candidate.matches.values()) / scale
        candidate.signals |= {"keywords": keywords, "meaning": candidate.cosine}
        candidate.base = 0.4 * keywords + max(candidate.cosine, 0)


def best(pool: Pool, count: int) -> list[Candidate]:
    return nlargest(count, pool.candidates.values(), key=lambda c: c.base + 0.3 * c.signals.get("title", 0))


def own_merits(pool: Pool) -> None:
    query, weights = pool.query, pool.weights
    total = sum(weights.values()) or 1
    days = {term for period in query.periods for term in period.terms if term in query.counts}
    after = {term for period in query.periods for term in period.following_terms if term in query.counts}
    for candidate in pool.candidates.values():
        signals = candidate.signals
        signals["coverage"] = sum(map(weights.__getitem__, candidate.matches)) / total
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
    total = sum(pool.weights.values()) or 1
    for candidate in pool.candidates.values():
        signals, own = candidate.signals, max(candidate.base - floor, 0)
        if not candidate.position:
            signals |= {"after": _ALONE * own, "before": _ALONE * own, "near": _ALONE * own, "thread": own}
            signals["context"] = signals["coverage"]
            continue
        around = [placed.get((candidate.thread, candidate.position + step)) for step in (-2, -1, 1, 2)]
        far_before, before, after, far_after = (max(c.base - floor, 0) if c else 0 for c in around)
        asked = bool(around[1] and around[1].has(QUESTION))
        signals |= {"after": before, "before": after, "near": max(far_before, far_after), "reply": before * asked}
        covered = set(candidate.matches).union(*(c.matches for c in around if c))
        signals["context"] = sum(map(pool.weights.__getitem__, covered)) / total
        signals["thread"] = tops[candidate.thread]
        signals["brief"] = max(0, math.log(_FULL_LENGTH / max(candidate.length, 1)))
        signals["question"] = candidate.has(QUESTION)


@lru_cache(maxsize=1000)
def _actor_terms(actor: str) -> frozenset[str]:
    return frozenset(content_terms(actor)[:1])
