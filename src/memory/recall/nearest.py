"""The records nearest to a vector: from the index and the rows that it has yet to receive, or by an exact scan."""

from collections.abc import Sequence
from heapq import nlargest

from sqlalchemy import ColumnElement, Connection, bindparam, select

from ...models.embeddings import Vector
from ...storage.database import batched
from ...storage.lists import among
from ...storage.schema import AnyRow
from ..index.embeddings import unpack
from ..index.vector_index import IndexLostError, IndexUnavailableError
from ..index.vectors import FLUSH_AT, NamespaceVectors
from ..store.store import Store
from ..tables.records import records
from ..tables.vectors import embeddings, pending

_SCANNED_AT_ONCE = 2000
_WAITING = (
    select(records.c.key, embeddings.c.chunks, embeddings.c.data)
    .select_from(pending.join(records, records.c.key == pending.c.key))
    .outerjoin(embeddings, embeddings.c.key == pending.c.key)
    .where(pending.c.namespace == bindparam("namespace"), records.c.status == "active")
    .where(among(records.c.kind, "kinds"))
    # The episodes of runs under way are embedded together when those end. Keywords find them until then.
    .where(embeddings.c.key.is_not(None) | (records.c.origin != "agent") | (records.c.kind != "episodic"))
)


def nearest(store: Store, connection: Connection, vector: Vector, kinds: Sequence[str], k: int) -> list[int] | None:
    """About `k` near records, nearest first, for the caller to check against SQL. None if the index cannot say."""
    store.embeddings.check(connection, len(vector))
    vectors, link = store.vectors, store.backend.link()
    for last_try in (False, True):
        waiting, indexed = _whereabouts(store, connection, kinds)
        if indexed is None and not link.is_resting:
            vectors.meet_index()
            waiting, indexed = _whereabouts(store, connection, kinds)
        if len(waiting) > 4 * FLUSH_AT and not last_try and vectors.flush():
            continue
        fresh = _cosines(waiting, vector)
        for keys in batched({row.key for row in waiting} - fresh.keys()):
            made = vectors.current_vectors(set(keys))[1]
            fresh |= {key: float((chunks @ vector).max()) for key, chunks in made.items()}
        if indexed is None or link.is_resting:
            return None
        try:
            found = _from_index(vectors, vector, [kind for kind in kinds if kind in indexed], k) | fresh
            return nlargest(k, found, key=found.__getitem__)
        except IndexLostError as error:
            vectors.start_over(error)
            vectors.flush()
        except IndexUnavailableError as error:
            link.failed(error)
            return None
    return None


def scan(connection: Connection, vector: Vector, where: Sequence[ColumnElement[bool]], k: int) -> list[int]:
    """The `k` nearest records that meet `where`, found exactly and without the index."""
    query = select(embeddings).join(records, records.c.key == embeddings.c.key).where(*where)
    found: dict[int, float] = {}
    for rows in batched(connection.execute(query), _SCANNED_AT_ONCE):
        found |= _cosines(rows, vector)
    return nlargest(k, found, key=found.__getitem__)


def _whereabouts(
    store: Store, connection: Connection, kinds: Sequence[str]
) -> tuple[Sequence[AnyRow], list[str] | None]:
    """Pending rows first, then the indexed kinds: a flush in between then shows a record twice rather than never."""
    waiting = connection.execute(_WAITING, {"namespace": store.namespace, "kinds": kinds}).all()
    return waiting, store.vectors.indexed_kinds(connection)


def _from_index(vectors: NamespaceVectors, vector: Vector, kinds: Sequence[str], k: int) -> dict[int, float]:
    found: dict[int, float] = {}
    if kinds:
        link = vectors.link()
        for chunk, cosine in link.index.search([*map(vectors.collection, kinds)], vector, k).items():
            found.setdefault(int(chunk.partition(":")[0]), cosine)
        link.worked()
    return found


def _cosines(rows: Sequence[AnyRow], vector: Vector) -> dict[int, float]:
    return {row.key: float((unpack(row.data, row.chunks) @ vector).max()) for row in rows if row.data is not None}
