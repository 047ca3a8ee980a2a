"""One namespace's vectors: written to SQL at once, and copied to the vector index in batches."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, literal, select

from ...models.embeddings import Vector, Vectors
from ...text import digest
from ..records import searchable_text
from ..store.database import AnyRow, Database, batches
from ..store.lists import among
from ..store.rows import to_record
from ..store.tables.records import records
from ..store.tables.vectors import embeddings, pending
from .embeddings import INDEXED, Embeddings, unpack
from .link import IndexLink, IndexStatus
from .vector_index import IndexLostError, IndexUnavailableError

logger = logging.getLogger(__name__)

_FLUSH_AT = 256
_BATCH = 2000
_QUEUE = insert(pending)
_WAITING = (
    select(records.c.key, embeddings.c.chunks, embeddings.c.data)
    .select_from(pending.join(records, records.c.key == pending.c.key))
    .outerjoin(embeddings, embeddings.c.key == pending.c.key)
    .where(pending.c.namespace == bindparam("namespace"), records.c.status == "active")
    .where(among(records.c.kind, "kinds"))
    # The episodes of runs under way are embedded together when those end. Keywords find them until then.
    .where(embeddings.c.key.is_not(None) | (records.c.origin != "agent") | (records.c.kind != "episodic"))
)


class NamespaceVectors:
    def __init__(self, database: Database, namespace: str, stored: Embeddings, link: Callable[[], IndexLink]) -> None:
        self._database = database
        self._namespace = namespace
        self._embeddings = stored
        self._link = link
        self._is_pending = pending.c.namespace == namespace
        self._is_active = (records.c.namespace == namespace) & (records.c.status == "active")
        self._unflushed = 0

    def add(self, connection: Connection, added: Mapping[int, Vectors | None]) -> None:
        self._embeddings.store(connection, self._namespace, added)
        self._queue(connection, [(key, None, 0) for key in added])

    def remove(self, connection: Connection, kinds: Mapping[int, str]) -> None:
        gone = delete(embeddings).where(embeddings.c.key.in_(kinds)).returning(embeddings.c.key, embeddings.c.chunks)
        self._queue(connection, [(key, kinds[key], chunks) for key, chunks in connection.execute(gone).all()])

    def search(self, connection: Connection, vector: Vector, kinds: Sequence[str], k: int) -> list[int] | None:
        """About `k` near records, nearest first, for the caller to check against SQL. None if the index cannot say."""
        self._embeddings.check(connection, len(vector))
        link = self._link()
        if self._indexed_kinds(connection) is None and not link.is_resting:
            self._meet_index()
        for last_try in (False, True):
            # Pending rows first: a flush between the two reads then shows a record twice rather than never.
            waiting = connection.execute(_WAITING, {"namespace": self._namespace, "kinds": kinds}).all()
            indexed = self._indexed_kinds(connection)
            if len(waiting) > 4 * _FLUSH_AT and not last_try and self.flush():
                continue
            fresh = _cosines(waiting, vector)
            for keys in batches({row.key for row in waiting} - fresh.keys()):
                made = self._current_vectors(set(keys))[1]
                fresh |= {key: float((chunks @ vector).max()) for key, chunks in made.items()}
            if indexed is None or link.is_resting:
                return None
            try:
                found = self._ask_index(vector, [kind for kind in kinds if kind in indexed], k)
            except IndexLostError as error:
                self._start_over(error)
                self.flush()
            except IndexUnavailableError as error:
                link.failed(error)
                return None
            else:
                found |= fresh
                return nlargest(k, found, key=found.__getitem__)
        return None

    def scan(self, connection: Connection, vector: Vector, where: Sequence[ColumnElement[bool]], k: int) -> list[int]:
        """The `k` nearest records that meet `where`, found exactly and without the index."""
        query = select(embeddings).join(records, records.c.key == embeddings.c.key).where(*where)
        found: dict[int, float] = {}
        for rows in batches(connection.execute(query), _BATCH):
            found |= _cosines(rows, vector)
        return nlargest(k, found, key=found.__getitem__)

    def flush_if_due(self) -> None:
        if self._unflushed >= _FLUSH_AT:
            self.flush()

    def flush_own_writes(self) -> None:
        if self._unflushed:
            self.flush()

    def flush(self) -> bool:
        """Bring the index up to date, if it can be reached. Returns whether it is."""
        self._unflushed, link = 0, self._link()
        if not self._embeddings.embedder or link.is_resting:
            return False
        for _ in range(2):
            try:
                while (more := self._flush_batch()) is True:
                    link.worked()
                return more is not None
            except IndexLostError as error:
                self._start_over(error)
            except IndexUnavailableError as error:
                link.failed(error)
                break
        return False

    def repair(self) -> bool:
        """Flush, then fill the index again if it does not hold as many vectors as SQL."""
        self._link().worked()
        if not self.flush():
            return False
        try:
            with self._database.exclusive("flush"):
                if not self._counts_agree():
                    raise IndexLostError("it does not hold what SQL does")
        except IndexLostError as error:
            self._start_over(error)
        except IndexUnavailableError as error:
            self._link().failed(error)
        return self.flush()

    def status(self) -> IndexStatus:
        if self._link().is_remote and 0 < self._count_pending() <= _BATCH:
            self.flush()  # some faults, such as a wrong dimension, show only on writing
        return self._link().status(self._count_pending() if self._embeddings.embedder else 0)

    def _count_pending(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(self._is_pending)) or 0

    def _counts_agree(self) -> bool:
        totals = select(records.c.kind, func.sum(embeddings.c.chunks)).join(records, records.c.key == embeddings.c.key)
        with self._database.read() as connection:
            expected = dict(connection.execute(totals.where(self._is_active).group_by(records.c.kind)).all())
            if self._count_pending():
                return True  # others are writing, so the counts say nothing
            kinds = {*expected, *(self._indexed_kinds(connection) or ())}
        return all(self._link().index.count(self._collection(kind)) == expected.get(kind, 0) for kind in kinds)

    def _ask_index(self, vector: Vector, kinds: Sequence[str], k: int) -> dict[int, float]:
        found: dict[int, float] = {}
        if kinds:
            for chunk, cosine in self._link().index.search([*map(self._collection, kinds)], vector, k).items():
                found.setdefault(int(chunk.partition(":")[0]), cosine)
            self._link().worked()
        return found

    def _flush_batch(self) -> bool | None:
        """True if there may be more to do, False if not, and None if the index has yet to show what it was given."""
        with self._database.exclusive("flush"):
            with self._database.read() as connection:
                indexed = self._indexed_kinds(connection)
            if indexed is None:
                indexed = self._queue_everything()
            with self._database.read() as connection:
                self._embeddings.check(connection)
                oldest = select(pending).where(self._is_pending).order_by(pending.c.version)
                changes = connection.execute(oldest.limit(_BATCH)).all()
            if not changes:
                return False
            if not self._send(changes, indexed):
                return None
            with self._database.write() as connection:
                connection.execute(delete(pending).where(pending.c.version.in_([row.version for row in changes])))
            return len(changes) == _BATCH

    def _send(self, changes: Sequence[AnyRow], indexed: list[str]) -> bool:
        index, visible = self._link().index, True
        kinds, current = self._current_vectors({change.key for change in changes})
        for kind in sorted({*kinds.values(), *(change.old_kind for change in changes if change.old_kind in indexed)}):
            added = {f"{key}:{n}": row for key in current if kinds[key] == kind for n, row in enumerate(current[key])}
            old = {f"{c.key}:{n}" for c in changes if c.old_kind == kind for n in range(c.old_chunks)}
            if added and kind not in indexed:
                index.reset(self._collection(kind), len(next(iter(added.values()))))
                indexed.append(kind)
                with self._database.write() as connection:
                    self._set_indexed(connection, indexed)
            if kind in indexed:
                visible &= index.apply(self._collection(kind), sorted(old - added.keys()), added)
        return visible

    def _current_vectors(self, keys: set[int]) -> tuple[dict[int, str], dict[int, Vectors]]:
        """The kinds and vectors of the active records among `keys`. Those stored without an embedder get one here."""
        active = (records.c.key.in_(keys), records.c.status == "active")
        with self._database.read() as connection:
            kinds = dict(connection.execute(select(records.c.key, records.c.kind).where(*active)).all())
            current = self._embeddings.load(connection, kinds)
            bare = connection.execute(select(records).where(records.c.key.in_(kinds.keys() - current.keys()))).all()
        if bare:
            texts = {row.key: searchable_text(to_record(row)) for row in bare}
            made = dict(zip(texts, self._embeddings.embed(list(texts.values())), strict=True))
            with self._database.write() as connection:
                self._database.take_turn(connection, self._namespace)
                done = self._embeddings.load(connection, made)
                rows = connection.execute(select(records).where(records.c.key.in_(made.keys() - done.keys())))
                unchanged = [row.key for row in rows if searchable_text(to_record(row)) == texts[row.key]]
                self._embeddings.store(connection, self._namespace, {key: made[key] for key in unchanged})
                current |= self._embeddings.load(connection, made)
        return kinds, current

    def _indexed_kinds(self, connection: Connection) -> list[str] | None:
        """The kinds that have a collection, or None if SQL does not know this index."""
        name, kinds = json.loads(self._database.get_property(connection, self._namespace, INDEXED) or '["", []]')
        return list(kinds) if name == self._link().index.name else None

    def _set_indexed(self, connection: Connection, kinds: list[str]) -> None:
        self._database.set_property(connection, self._namespace, INDEXED, json.dumps([self._link().index.name, kinds]))

    def _meet_index(self) -> None:
        """An index that SQL does not know starts empty, with everything pending."""
        with self._database.exclusive("flush"), self._database.read() as connection:
            if self._indexed_kinds(connection) is None:
                self._queue_everything()
                self._unflushed += 1

    def _start_over(self, error: IndexLostError) -> None:
        logger.warning("Rebuilding the vector index (%s) from SQL: %s.", self._link().index.name, error)
        with self._database.exclusive("flush"):
            self._queue_everything()

    def _queue_everything(self) -> list[str]:
        everything = (
            select(records.c.namespace, records.c.key, literal(0)).where(self._is_active).order_by(records.c.key)
        )
        with self._database.write() as connection:
            self._database.take_turn(connection, self._namespace)
            connection.execute(delete(pending).where(self._is_pending))
            connection.execute(insert(pending).from_select(["namespace", "key", "old_chunks"], everything))
            self._set_indexed(connection, [])
        return []

    def _collection(self, kind: str) -> str:
        return f"{kind}-{digest(self._database.id, self._namespace, length=24)}"

    def _queue(self, connection: Connection, changes: Sequence[tuple[int, str | None, int]]) -> None:
        if changes:
            names = ("namespace", "key", "old_kind", "old_chunks")
            connection.execute(_QUEUE, [dict(zip(names, (self._namespace, *row), strict=True)) for row in changes])
            self._unflushed += len(changes)


def _cosines(rows: Sequence[AnyRow], vector: Vector) -> dict[int, float]:
    return {row.key: float((unpack(row.data, row.chunks) @ vector).max()) for row in rows if row.data is not None}
