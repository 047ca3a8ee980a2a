"""One namespace's embeddings: kept in SQL, and copied to a vector index in batches."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select

from ..store.database import Database
from ..store.tables.records import records
from ..store.tables.vectors import embeddings, pending
from .chroma import EmbeddedChroma

if TYPE_CHECKING:
    from ...models.embeddings import Embedder

Vector = NDArray[np.float32]
Chunks = NDArray[np.float32]  # one row for each chunk of a text

_FLUSH_AT = 256
_BATCH = 2000


class Vectors:
    def __init__(self, database: Database, namespace: str, embedder: "Embedder | None") -> None:
        self.embedder = embedder
        self._database = database
        self._namespace = namespace
        self._index = EmbeddedChroma(database.directory / "chroma")
        self._is_pending = (pending.c.index_name == self._index.name) & (pending.c.namespace == namespace)
        self._unflushed = 0

    def embed(self, texts: Sequence[str]) -> Sequence[Chunks | None]:
        return self.embedder.embed_texts(list(texts)) if self.embedder and texts else [None] * len(texts)

    def add(self, connection: Connection, added: Mapping[int, Chunks | None]) -> None:
        rows = [
            {"key": key, "namespace": self._namespace, "chunks": len(chunks), "data": chunks.astype("<f4").tobytes()}
            for key, chunks in added.items()
            if chunks is not None
        ]
        if rows:
            connection.execute(insert(embeddings), rows)
        self._queue(connection, [(key, None, 0) for key in added])

    def remove(self, connection: Connection, kinds: Mapping[int, str]) -> None:
        gone = delete(embeddings).where(embeddings.c.key.in_(kinds)).returning(embeddings.c.key, embeddings.c.chunks)
        self._queue(connection, [(key, kinds[key], chunks) for key, chunks in connection.execute(gone).all()])

    def load(self, connection: Connection, keys: Collection[int]) -> dict[int, Chunks]:
        rows = connection.execute(select(embeddings).where(embeddings.c.key.in_(keys)))
        return {row.key: np.frombuffer(row.data, "<f4").reshape(row.chunks, -1) for row in rows}

    def search(self, connection: Connection, vector: Vector, kinds: Sequence[str], k: int) -> dict[int, float]:
        """About `k` near records with their cosines. The caller checks each against SQL."""
        # Pending rows first: a flush between the two reads then shows a record twice rather than never.
        waiting = select(pending.c.key).join(records, records.c.key == pending.c.key)
        fresh = self.load(
            connection, connection.scalars(waiting.where(self._is_pending, records.c.kind.in_(kinds))).all()
        )
        found = self._index.search(self._namespace, kinds, vector, k)
        found |= {key: float((chunks @ vector).max()) for key, chunks in fresh.items()}
        return dict(sorted(found.items(), key=lambda item: -item[1])[:k])

    def flush_if_due(self) -> None:
        if self._unflushed >= _FLUSH_AT:
            self.flush()

    def flush(self) -> None:
        """Bring the index up to date."""
        self._unflushed = 0
        while self.embedder and self._flush_batch():
            pass

    def close(self) -> None:
        self._index.close()

    def _flush_batch(self) -> bool:
        with self._index.lock:
            with self._database.read() as connection:
                changes = connection.execute(select(pending).where(self._is_pending).limit(_BATCH)).all()
                if not changes:
                    return False
                active = records.c.key.in_({change.key for change in changes}) & (records.c.status == "active")
                kinds = {
                    key: kind for key, kind in connection.execute(select(records.c.key, records.c.kind).where(active))
                }
                current = self.load(connection, kinds)
            self._index.apply(
                self._namespace,
                removed=[(change.old_kind, change.key, change.old_chunks) for change in changes if change.old_chunks],
                added=[(kinds[key], key, chunks) for key, chunks in current.items()],
            )
            with self._database.write() as connection:
                connection.execute(delete(pending).where(pending.c.version.in_([change.version for change in changes])))
        return True

    def _queue(self, connection: Connection, changes: Sequence[tuple[int, str | None, int]]) -> None:
        if changes:
            place = {"index_name": self._index.name, "namespace": self._namespace}
            rows = [place | {"key": key, "old_kind": kind, "old_chunks": chunks} for key, kind, chunks in changes]
            connection.execute(insert(pending), rows)
            self._unflushed += len(changes)
