"""Turns a query into ranked hits."""

from collections.abc import Sequence

from sqlalchemy import select

from ...errors import InputError
from ..records import KINDS, MEMORY_KINDS, Hit
from ..store.rows import is_live, to_record
from ..store.store import Store
from ..store.tables.records import records


def recall(
    store: Store, query: str, k: int = 10, kind: str | Sequence[str] | None = None, tags: Sequence[str] | None = None
) -> list[Hit]:
    kinds = [kind] if isinstance(kind, str) else list(kind or MEMORY_KINDS)
    if unknown := set(kinds) - set(KINDS):
        raise InputError(f"There is no kind {unknown.pop()!r}. The kinds are {', '.join(MEMORY_KINDS)}.")
    embedder = store.vectors.embedder
    with store.database.read() as connection:
        by_words = store.keywords.search(connection, query, 20 * k)
        by_meaning = store.vectors.search(connection, embedder.embed_query(query), kinds, 20 * k) if embedder else {}
        wanted = (records.c.key.in_(by_words | by_meaning), records.c.kind.in_(kinds), is_live())
        rows = connection.execute(select(records).where(*wanted)).all()
    best = max(by_words.values(), default=1)
    hits = [
        Hit(
            **dict(to_record(row)),
            score=by_words.get(row.key, 0) / best + by_meaning.get(row.key, 0),
            reasons=[name for name, found in (("keywords", by_words), ("meaning", by_meaning)) if row.key in found],
        )
        for row in rows
        if set(tags or ()) <= set(row.tags)
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:k]
