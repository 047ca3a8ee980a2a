"""How a search becomes hits, from top to bottom: query, candidates, signals, ranking."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from ...models.embeddings import Vector
from ...storage.lists import among
from ..records import Hit
from ..store.rows import OUTDATED, fields_of
from ..store.store import Store
from ..tables.records import records
from .candidates import Finder
from .hits import as_hit
from .hops import MOST_REACHED, Hops
from .pool import Column, Pool
from .query import read_query
from .reasons import reasons_for
from .relevance import relevance_of
from .repeats import put_repeats_last
from .rivals import put_later_first
from .search import Search
from .signals import own_signals
from .threads import spans_to_read, thread_signals

WEIGHTS = {
    # signals.py
    "meaning": 1.0,
    "keywords": 0.15,
    "phrase": 0.15,
    "title": 1.2,
    "actor": 0.35,
    "time": 0.57,
    "date": 0.31,
    "importance": 0.15,
    "use": 0.02,
    # threads.py
    "coverage": 0.21,
    "context": 0.46,
    "lead": 0.39,
    "topic": 0.14,
    "thread": 0.89,
    "reply": 0.36,
    "prompt": 0.31,
    "opening": 0.1,
    "specific": 0.15,
    "dated": 0.12,
    "brief": -0.16,
    "question": -0.2,
    "bland": -0.63,
    # hops.py
    "named": 0.92,
    "bridge": 0.79,
    "link": 0.6,
}
_WITHOUT_MEANING = ("coverage", "title", "time", "reply", "named", "bridge", "link")  # with no embedder, a hit has one
_OUTDATED = 0.4  # what is left of the score of a message whose fact no longer holds
_NOTABLE = 0.03  # what a signal must add to be given as a reason
_ECHOING = 10  # times as many candidates are read when most only ask the same
_FULL_ROWS = select(records).where(among(records.c.key, "keys"))


@dataclass(frozen=True)
class Evidence:
    pool: Pool
    signals: dict[str, Column]
    hop_reasons: dict[int, dict[str, str]]


def ranked_hits(store: Store, search: Search) -> list[Hit]:
    vector = store.embeddings.embed_query(search.query) if search.vector is None else search.vector
    with store.database.read() as connection:
        evidence = gather(store, connection, search, vector)
        return _best_hits(connection, store.namespace, search, evidence, vector is not None) if evidence else []


def gather(store: Store, connection: Connection, search: Search, vector: Vector | None) -> Evidence | None:
    """The candidates with their signals, or None if there are none."""
    index = store.keywords(search.kind[0] if search.kind else "semantic")
    query = read_query(connection, index, search.query)

    finder = Finder(store, connection, index, search, query)
    pool = Pool(finder.load(finder.best(vector, search.k)), query, vector, store.embeddings.chance)
    if not len(pool):
        return None
    if pool.echoes.mean() > 0.5:
        pool = pool.with_all(finder.load(finder.best(vector, _ECHOING * len(pool))))

    # The best matches lead to more: what they name or link to, and the messages around them.
    hops = Hops(connection, index, store.namespace, pool)
    further = [*hops.linked, *finder.within(spans_to_read(pool))]
    if hops.weights:
        further += finder.by_words(hops.weights | query.weights, hops.counts | query.counts, MOST_REACHED)
    pool = pool.with_all(finder.load(further))

    return Evidence(pool, own_signals(pool) | thread_signals(pool) | hops.signals(pool), hops.reasons)


def _best_hits(
    connection: Connection, namespace: str, search: Search, evidence: Evidence, has_vector: bool
) -> list[Hit]:
    pool, signals = evidence.pool, evidence.signals
    gains = np.array([weight * signals[name] for name, weight in WEIGHTS.items()])
    scores, relevance = gains.sum(0), relevance_of(pool, signals)
    keys = np.array([candidate.key for candidate in pool.candidates])
    is_hit = relevance >= search.min_relevance
    if not has_vector:
        is_hit &= np.any([signals[name] for name in _WITHOUT_MEANING], axis=0)

    def order() -> list[int]:
        places = np.lexsort((keys, scores))[::-1]  # among equals, the newest first
        return list(places[is_hit[places]].tolist())

    outdated = pool.has(OUTDATED) & (search.as_of is None)
    scores -= (1 - _OUTDATED) * abs(scores) * outdated
    remarks = put_later_first(pool, scores, signals["time"], [place for place in order() if not outdated[place]])
    repeats, copies = put_repeats_last(pool, scores, order(), search.k)
    remarks |= repeats | dict.fromkeys(np.flatnonzero(outdated).tolist(), "outdated")
    if search.min_relevance:
        is_hit[copies] = False

    best = order()[: search.k]
    rows = {row.key: row for row in connection.execute(_FULL_ROWS, {"keys": keys[best].tolist()})}
    hits = []
    for place in best:
        if row := rows.get(pool.candidates[place].key):
            notable = [name for name, gain in zip(WEIGHTS, gains[:, place].tolist(), strict=True) if gain >= _NOTABLE]
            reasons = [*reasons_for(pool, place, notable, evidence.hop_reasons[place])]
            reasons += [remarks[place]] if place in remarks else []
            hits.append(as_hit(fields_of(row), namespace, float(scores[place]), float(relevance[place]), reasons))
    return hits
