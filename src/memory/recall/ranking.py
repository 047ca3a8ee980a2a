"""Turns a search into ranked hits: a weighted sum of general signals, each of which can be named as a reason."""

from collections.abc import Iterator
from heapq import nlargest

from sqlalchemy import Connection, select

from ...storage.lists import among
from ..language.periods import relative_periods
from ..language.words import terms
from ..records import Hit, Status
from ..store.rows import fields_of, is_live
from ..store.store import Store
from ..tables.records import records
from . import signals
from .hops import Hops
from .pool import Candidate, Pool
from .query import read_query, with_inline_filters
from .search import MAX_HITS, Search, filters, holding

WEIGHTS = {
    "meaning": 1.0,
    "keywords": 0.15,
    "coverage": 0.25,
    "phrase": 0.1,
    "title": 1.3,
    "actor": 0.4,
    "time": 0.75,
    "date": 0.25,
    "bland": -0.4,
    "reply": 0.8,
    "context": 0.5,
    "thread": 0.6,
    "brief": -0.2,
    "question": -0.1,
    "named": 0.8,
    "bridge": 0.6,
    "link": 0.6,
    "importance": 0.15,
    "use": 0.02,
}
RELEVANT = 0.3
"""The least relevance of a memory that is worth a place in a prompt."""
_NOTABLE = 0.03  # what a signal must add to be given as a reason
_PLAIN_REASONS = {
    "phrase": "the same phrase",
    "title": "the query names it",
    "actor": "the query names its actor",
    "date": "it says when",
    "importance": "important",
}
_FULL_ROWS = select(records).where(among(records.c.key, "keys"))


def rank(store: Store, search: Search) -> list[Hit]:
    """The best hits of one namespace. It changes nothing."""
    search = with_inline_filters(search).model_copy(update={"k": min(search.k, MAX_HITS)})
    if not search.query.strip() and search.vector is None:
        # Filters alone list what passes them. No query and no filter finds nothing.
        return browse(store, search) if search.keys is not None or list(filters(store.namespace, search)) else []
    if search.vector is None:
        search = search.model_copy(update={"vector": store.embeddings.embed_query(search.query)})
    with store.database.read() as connection:
        pool = scored_pool(store, connection, search)
        candidates = [c for c in pool.candidates.values() if _is_hit(c, pool, search)]
        scores = {c.key: sum(WEIGHTS[name] * value for name, value in c.signals.items()) for c in candidates}
        keys = nlargest(search.k, scores, key=lambda key: (scores[key], key))
        rows = {row.key: row for row in connection.execute(_FULL_ROWS, {"keys": keys}).all()}
    hits = []
    for key in filter(rows.__contains__, keys):
        reasons = list(_reasons(pool.candidates[key], pool))
        hits.append(
            _hit(
                store,
                fields_of(rows[key]) | {"relevance": _relevance(pool.candidates[key], pool)},
                scores[key],
                reasons,
            )
        )
    return hits


def browse(store: Store, search: Search, status: Status | None = None, offset: int = 0) -> list[Hit]:
    """The newest that pass the filters and hold the query's words, up to the `k`th. Any status can be listed."""
    where = [store.ours, records.c.kind.in_(search.kind), *filters(store.namespace, search), *search.where]
    where += [records.c.status == status if status else is_live(search.as_of), *holding(terms(search.query)[:20])]
    query = select(records.c.key).where(*where).order_by(records.c.at.desc(), records.c.key.desc())
    with store.database.read() as connection:
        keys = connection.scalars(query if search.keys is not None else query.limit(search.k))
        wanted = [key for key in keys if search.keys is None or key in search.keys][offset : search.k]
    return [_hit(store, dict(record), 0, []) for record in store.at_keys(wanted)]


def scored_pool(store: Store, connection: Connection, search: Search) -> Pool:
    index = store.keywords(search.kind[0] if search.kind else "semantic")
    pool = Pool(store, connection, search, read_query(connection, index, search.query), index)
    pool.gather()
    signals.match(pool)
    signals.titles(pool)
    hops = Hops(pool)
    hops.admit()
    signals.admit_neighbours(pool)
    for step in (signals.match, signals.titles, signals.own_merits, signals.context, signals.blandness):
        step(pool)
    hops.score()
    return pool


def _relevance(candidate: Candidate, pool: Pool) -> float:
    covered = max(pool.share(candidate.matches), len(candidate.matches) / (len(pool.query.words) + 1))
    return round(min(1.0, max(candidate.cosine - 0.05, covered, candidate.signals.get("title", 0))), 4)


def _is_hit(candidate: Candidate, pool: Pool, search: Search) -> bool:
    found = candidate.signals
    if _relevance(candidate, pool) < search.min_relevance:
        return False
    indirect = ("title", "time", "reply", "coverage", "named", "bridge", "link")
    return pool.vector is not None or bool(candidate.matches) or any(map(found.get, indirect))


def _hit(store: Store, fields: dict[str, object], score: float, reasons: list[str]) -> Hit:
    hit = Hit.model_validate(fields | {"score": round(score, 4), "reasons": reasons, "namespace": store.namespace})
    hit.reasons += [f'"{period.phrase}" is {period}' for period in relative_periods(hit.text[:2000], hit.at.date())]
    if others := hit.details.get("contradictions"):
        hit.reasons.append(f"conflicts with {', '.join(map(str, others if isinstance(others, list) else [others]))}")
    return hit


def _reasons(candidate: Candidate, pool: Pool) -> Iterator[str]:
    found, query = candidate.signals, pool.query
    notable = [name for name, value in found.items() if WEIGHTS[name] * value >= _NOTABLE]
    if candidate.matches:
        yield f"keywords: {', '.join(query.words[term] for term in candidate.matches)}"
    if candidate.cosine or not (candidate.matches or notable):
        yield f"meaning: {candidate.cosine:.2f}"
    if "time" in notable:
        yield f"time: {', '.join(period.phrase for period in query.periods)}"
    if candidate.position and ("reply" in notable or found["context"] > pool.share(candidate.matches)):
        yield "beside a match in its thread"
    yield from filter(None, (candidate.notes.get(name) or _PLAIN_REASONS.get(name) for name in notable))
