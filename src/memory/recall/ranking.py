"""How a search becomes hits, from top to bottom: query, candidates, signals, ranking."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..records import Hit
from ..store.store import Store
from .candidates import Finder
from .corrections import put_later_first
from .features import Column, read_texts
from .hits import Choice, load_hits
from .pool import Pool
from .query import read_query
from .reasons import reasons_for
from .relevance import relevance_of
from .repeats import put_repeats_last
from .search import Search
from .signals.hops import MOST_REACHED, Hops
from .signals.own import own_signals
from .signals.threads import spans_to_read, thread_signals

WEIGHTS = {
    # signals/own.py
    "meaning": 1.0,
    "keywords": 0.05,
    "title": 1.2,
    "actor": 0.3,
    "time": 0.55,
    "date": 0.25,
    "importance": 0.15,
    "use": 0.02,
    # signals/threads.py
    "coverage": 0.2,
    "context": 0.35,
    "lead": 0.4,
    "thread": 0.85,
    "prompt": 0.3,
    "opening": 0.1,
    "specific": 0.15,
    "brief": -0.15,
    "question": -0.15,
    "bland": -0.65,
    # signals/hops.py
    "named": 0.9,
    "bridge": 0.9,
    "link": 0.8,
}
_WITHOUT_MEANING = ("lead", "title", "time", "named", "bridge", "link")  # with no embedder, a hit has one
_OUTDATED = 0.4  # what is left of the score of a message whose fact no longer holds
_NOTABLE = 0.03  # what a signal must add to be given as a reason
_PAST_ECHOES = 1000  # candidates


@dataclass(frozen=True)
class Evidence:
    """The candidates, and what each has for it."""

    pool: Pool
    signals: dict[str, Column]
    hop_reasons: dict[int, dict[str, str]]


def ranked_hits(store: Store, search: Search) -> list[Hit]:
    evidence = gather(store, search)
    return load_hits(store, list(_best(evidence, search))) if evidence else []


def gather(store: Store, search: Search) -> Evidence | None:
    """None if there are no candidates."""
    index = store.keywords(search.kind[0] if search.kind else "semantic")
    embedded = store.embeddings.begin_query(search.query) if search.vector is None else lambda: search.vector
    store.vectors.background.finish()

    with store.database.read() as connection:
        query = read_query(connection, index, search.query)
        finder = Finder(store, connection, index, search, query)
        finder.add_by_words(connection, search.k)
        texts, vector = read_texts(finder.found, query), embedded()
        finder.add_by_meaning(connection, vector, search.k)
        if not finder.found:
            return None
        pool = Pool(query, vector, store.embeddings.chance, finder.found, texts)
        if pool.echoes.mean() > 0.5:  # earlier askings of this question may have kept its answer out
            finder.add_by_words(connection, _PAST_ECHOES)
            finder.add_by_meaning(connection, vector, _PAST_ECHOES)
            pool.extend(finder.found)

        # The best matches lead to more: what they name or link to, and the messages around them.
        hops = Hops(connection, index, store.namespace, pool)
        if hops.weights:
            finder.add_by_terms(connection, hops.weights | query.weights, hops.counts | query.counts, MOST_REACHED)
        finder.add(connection, hops.linked)
        finder.add_within(connection, spans_to_read(pool))
        pool.extend(finder.found)

    return Evidence(pool, own_signals(pool) | thread_signals(pool) | hops.signals(pool), hops.reasons)


def _best(evidence: Evidence, search: Search) -> Iterator[Choice]:
    pool, signals = evidence.pool, evidence.signals
    gains = np.array([signals[name] for name in WEIGHTS], dtype=float).T * list(WEIGHTS.values())
    scores, relevance = gains.sum(1), relevance_of(pool, signals)
    is_hit = relevance >= search.min_relevance
    if pool.vector is None:
        is_hit &= np.any([signals[name] for name in _WITHOUT_MEANING], axis=0)

    def order() -> list[int]:
        places = np.lexsort((pool.texts.keys, scores))[::-1]  # among equals, the newest first
        return list(places[is_hit[places]].tolist())

    outdated = np.flatnonzero(pool.texts.is_outdated).tolist() if search.as_of is None else []
    scores[outdated] -= (1 - _OUTDATED) * abs(scores[outdated])
    remarks = put_later_first(pool, scores, signals["time"], order())
    repeats, redundant = put_repeats_last(pool, scores, order(), search.k)
    remarks |= repeats | dict.fromkeys(outdated, "outdated")
    if search.distinct or search.min_relevance:
        is_hit[redundant] = False

    for place in order()[: search.k]:
        notable = {name: signals[name][place] for name in compress(WEIGHTS, (gains[place] >= _NOTABLE).tolist())}
        reasons = [*reasons_for(pool, place, notable, evidence.hop_reasons[place]), *filter(None, [remarks.get(place)])]
        yield Choice(pool.candidates[place].key, float(scores[place]), float(relevance[place]), reasons)
