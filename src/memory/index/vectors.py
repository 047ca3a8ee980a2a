"""One namespace's vectors: written to SQL at once, and copied to the vector index in batches."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection, delete, func, insert, literal, select

from ...formats.text import digest
from ...models.embeddings import Vectors
from ...storage.database import Database
from ...storage.lists import among
from ...storage.schema import INDEXED, AnyRow
from ..records import embedded_text
from ..tables.records import records
from ..tables.vectors import embeddings, pending
from .background_task import BackgroundTask
from .embeddings import Embeddings
from .link import IndexLink, IndexStatus
from .vector_index import IndexLostError, IndexUnavailableError

logger = logging.getLogger(__name__)

FLUSH_AT = 256
_BATCH = 2000
_QUEUE = insert(pending)
_REMOVE = delete(embeddings).where(among(embeddings.c.key, "keys")).returning(embeddings.c.key, embeddings.c.chunks)
_EMBEDDED_COLUMNS = (records.c[name] for name in ("key", "origin", "title", "actor", "text", "details"))
_RECORDS = select(*_EMBEDDED_COLUMNS).where(among(records.c.key, "keys"))
_ACTIVE_KINDS = _RECORDS.with_only_columns(records.c.key, records.c.kind).where(records.c.status == "active")


class NamespaceVectors:
    def __init__(self, database: Database, namespace: str, stored: Embeddings, link: Callable[[], IndexLink]) -> None:
        self._database = database
        self._namespace = namespace
        self._embeddings = stored
        self.link = link
        self._is_pending = pending.c.namespace == namespace
        self._is_active = (records.c.namespace == namespace) & (records.c.status == "active")
        self._unflushed = 0
        self._unembedded: set[int] = set()
        self.background = BackgroundTask(self.embed_own_writes)
        """Embeds this process's writes while their writer goes on."""

    def add(self, connection: Connection, added: Mapping[int, Vectors | None]) -> None:
        self._embeddings.store(connection, self._namespace, added)
        self._queue(connection, [(key, None, 0) for key in added])
        self._unembedded.update([key for key, chunks in added.items() if chunks is None])

    def remove(self, connection: Connection, kinds: Mapping[int, str]) -> None:
        gone = connection.execute(_REMOVE, {"keys": kinds}).all()
        self._queue(connection, [(key, kinds[key], chunks) for key, chunks in gone])

    def flush_if_due(self) -> None:
        if self._unflushed >= FLUSH_AT:
            self.flush()

    def embed_own_writes(self) -> None:
        """Recall then finds them by meaning, in SQL, until there are enough for the index."""
        if self._unembedded and self._embeddings.was_used and self._embeddings.embedder:
            waiting, self._unembedded = self._unembedded, set()
            self.current_vectors(waiting.copy())  # another thread may still be adding to it

    def flush_own_writes(self) -> None:
        """Records that have yet to be embedded are no reason to load an embedder. They wait for a later flush."""
        self.background.finish()
        if self._unflushed > (0 if self._embeddings.was_used else len(self._unembedded)):
            self.flush()

    def flush(self) -> bool:
        """Bring the index up to date, if it can be reached. Returns whether it is."""
        self.background.finish()
        self._unflushed, self._unembedded = 0, set()
        link = self.link()
        if not self._embeddings.embedder or link.is_resting:
            return False
        for _ in range(2):
            try:
                while (more := self._flush_batch()) is True:
                    link.worked()
                return more is not None
            except IndexLostError as error:
                self.start_over(error)
            except IndexUnavailableError as error:
                link.failed(error)
                break
        return False

    def repair(self) -> bool:
        """Flush, then fill the index again if it does not hold as many vectors as SQL."""
        self.link().worked()
        if not self.flush():
            return False
        try:
            with self._database.exclusive("flush"):
                if not self._counts_agree():
                    raise IndexLostError("it does not hold what SQL does")
        except IndexLostError as error:
            self.start_over(error)
        except IndexUnavailableError as error:
            self.link().failed(error)
        return self.flush()

    def status(self) -> IndexStatus:
        waiting = self._count_missing() if self._embeddings.embedder else 0
        if self.link().is_remote and 0 < waiting <= _BATCH:
            self.flush()  # some faults, such as a wrong dimension, show only on writing
            waiting = self._count_missing()
        return self.link().status(waiting)

    def _count_missing(self) -> int:
        """An index that has just been chosen lacks everything, though nothing is queued for it yet."""
        with self._database.read() as connection:
            if self.indexed_kinds(connection) is None:
                return connection.scalar(select(func.count()).where(self._is_active)) or 0
        return self._count_pending()

    def _count_pending(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(self._is_pending)) or 0

    def _counts_agree(self) -> bool:
        totals = select(records.c.kind, func.sum(embeddings.c.chunks)).join(records, records.c.key == embeddings.c.key)
        with self._database.read() as connection:
            expected = dict(connection.execute(totals.where(self._is_active).group_by(records.c.kind)).all())
            if self._count_pending():
                return True  # others are writing, so the counts say nothing
            kinds = {*expected, *(self.indexed_kinds(connection) or ())}
        return all(self.link().index.count(self.collection(kind)) == expected.get(kind, 0) for kind in kinds)

    def _flush_batch(self) -> bool | None:
        """True if there may be more to do, False if not, and None if the index has yet to show what it was given."""
        with self._database.exclusive("flush"):
            with self._database.read() as connection:
                indexed = self.indexed_kinds(connection)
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
        index, visible = self.link().index, True
        kinds, current = self.current_vectors({change.key for change in changes})
        for kind in sorted({*kinds.values(), *(change.old_kind for change in changes if change.old_kind in indexed)}):
            added = {f"{key}:{n}": row for key in current if kinds[key] == kind for n, row in enumerate(current[key])}
            old = {f"{c.key}:{n}" for c in changes if c.old_kind == kind for n in range(c.old_chunks)}
            if added and kind not in indexed:
                index.reset(self.collection(kind), len(next(iter(added.values()))))
                indexed.append(kind)
                with self._database.write() as connection:
                    self._set_indexed(connection, indexed)
            if kind in indexed:
                visible &= index.apply(self.collection(kind), sorted(old - added.keys()), added)
        return visible

    def current_vectors(self, keys: set[int]) -> tuple[dict[int, str], dict[int, Vectors]]:
        """The kinds and vectors of the active records among `keys`. Those stored without an embedder get one here."""
        with self._database.read() as connection:
            kinds: dict[int, str] = dict(connection.execute(_ACTIVE_KINDS, {"keys": keys}).all())
            current = self._embeddings.load(connection, kinds)
            bare = connection.execute(_RECORDS, {"keys": kinds.keys() - current.keys()}).all()
        if texts := {row.key: text for row in bare if (text := embedded_text(row))}:
            made = dict(zip(texts, self._embeddings.embed(list(texts.values())), strict=True))
            with self._database.write(durable=False) as connection:
                self._database.take_turn(connection, self._namespace)
                done = self._embeddings.load(connection, made)
                rows = connection.execute(_RECORDS, {"keys": made.keys() - done.keys()}).all()
                unchanged = [row.key for row in rows if embedded_text(row) == texts[row.key]]
                self._embeddings.store(connection, self._namespace, {key: made[key] for key in unchanged})
                current |= self._embeddings.load(connection, made)
        return kinds, current

    def indexed_kinds(self, connection: Connection) -> list[str] | None:
        """The kinds that have a collection, or None if SQL does not know this index."""
        name, kinds = json.loads(self._database.get_property(connection, self._namespace, INDEXED) or '["", []]')
        return list(kinds) if name == self.link().index.name else None

    def _set_indexed(self, connection: Connection, kinds: list[str]) -> None:
        self._database.set_property(connection, self._namespace, INDEXED, json.dumps([self.link().index.name, kinds]))

    def meet_index(self) -> None:
        """An index that SQL does not know starts empty, with everything pending."""
        with self._database.exclusive("flush"), self._database.read() as connection:
            if self.indexed_kinds(connection) is None:
                self._queue_everything()
                self._unflushed += 1

    def start_over(self, error: IndexLostError) -> None:
        logger.warning("Rebuilding the vector index (%s) from SQL: %s.", self.link().index.name, error)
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

    def collection(self, kind: str) -> str:
        return f"{kind}-{digest(self._database.id, self._namespace, length=24)}"

    def _queue(self, connection: Connection, changes: Sequence[tuple[int, str | None, int]]) -> None:
        if changes:
            names = ("namespace", "key", "old_kind", "old_chunks")
            connection.execute(_QUEUE, [dict(zip(names, (self._namespace, *row), strict=True)) for row in changes])
            self._unflushed += len(changes)
