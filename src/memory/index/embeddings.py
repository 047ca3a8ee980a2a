"""The embeddings in SQL, and the guard against mixing two embedders' vectors."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from operator import attrgetter

from cachetools import LRUCache, cachedmethod
from sqlalchemy import Connection, delete, insert, select

from ...errors import InputError
from ...models.embeddings import Embedder, OnnxEmbedder, Vector, Vectors, as_stored, chance_cosine
from ...storage.database import Database
from ...storage.lists import among
from ...storage.schema import INDEXED, properties
from ...system.background import in_thread
from ..lifecycle import all_lifecycles
from ..tables.vectors import embeddings

_QUERIES_KEPT = 128
_LOAD = select(embeddings).where(among(embeddings.c.key, "keys"))
_INSERT = insert(embeddings)


def pack(vectors: Vectors) -> bytes:
    return vectors.astype("<f4").tobytes()


def unpack(data: bytes, chunks: int = 1) -> Vectors:
    import numpy as np

    return np.frombuffer(data, "<f4").reshape(chunks, -1)


class Embeddings:
    def __init__(self, database: Database, embedder: Embedder | None) -> None:
        self.embedder = embedder
        self.was_used = False
        self._database = database
        self._recent: LRUCache[str, Vector | None] = LRUCache(_QUERIES_KEPT)  # a task asks the same of several stores
        self._lock = threading.Lock()
        self.chance = cache(lambda: chance_cosine(self.embedder) if self.embedder else 0.0)

    def embed(self, texts: Sequence[str]) -> Sequence[Vectors | None]:
        self.was_used |= bool(texts)
        return self.embedder.embed_texts(texts) if self.embedder and texts else [None] * len(texts)

    @cachedmethod(attrgetter("_recent"), key=lambda _, text: text, lock=attrgetter("_lock"))
    def embed_query(self, text: str) -> Vector | None:
        self.was_used = True
        return self.embedder.embed_query(text) if self.embedder and text.strip() else None

    def begin_query(self, text: str) -> Callable[[], Vector | None]:
        """Gives the query's vector. An embedder of this process makes it while the caller looks up the words."""
        if self.is_at_hand and text not in self._recent:
            return in_thread(partial(self.embed_query, text)).result
        vector = self.embed_query(text)
        return lambda: vector

    @property
    def is_at_hand(self) -> bool:
        """Whether the embedder runs in this process, and has worked for this store."""
        return self.was_used and isinstance(self.embedder, OnnxEmbedder) and self.embedder.is_loaded

    def check(self, connection: Connection, dimensions: int | None = None) -> bool:
        """Raise if the store's vectors are another embedder's. Returns whether it has any."""
        stored = self._database.get_property(connection, "", "embedder")
        if not stored or not self.embedder:
            return False
        name, size = json.loads(stored)
        self.embedder = as_stored(self.embedder, name)
        if name != self.embedder.name or dimensions not in (None, size):
            now = self.embedder.name + (f" ({dimensions} dimensions)" if dimensions else "")
            raise InputError(
                f"This store was embedded with {name} ({size} dimensions), and the embedder is now {now}. "
                "Go back to that one, or embed every memory again: `pengenuity reindex`, or Memory(..., reindex=True)."
            )
        return True

    def store(self, connection: Connection, namespace: str, added: Mapping[int, Vectors | None]) -> None:
        present = {key: chunks for key, chunks in added.items() if chunks is not None}
        if not present:
            return
        dimensions = next(iter(present.values())).shape[1]
        if not self.check(connection, dimensions):
            self._adopt(connection, dimensions)
        rows = [{"key": k, "namespace": namespace, "chunks": len(v), "data": pack(v)} for k, v in present.items()]
        connection.execute(_INSERT, rows)

    def load(self, connection: Connection, keys: Iterable[int]) -> dict[int, Vectors]:
        return {row.key: unpack(row.data, row.chunks) for row in connection.execute(_LOAD, {"keys": keys})}

    def discard_all(self) -> None:
        """Switch the store to this embedder. Each namespace is embedded again when it is next flushed."""
        probe = self.embed_query("probe")  # an embedder that does not work must not cost the old vectors
        if probe is None:
            raise InputError("There is no embedder to reindex with: the setting `embeddings` is none.")
        with self._database.exclusive("flush"), self._database.write() as connection:
            connection.execute(delete(embeddings))
            for lifecycle in all_lifecycles():
                lifecycle.discard_vectors(connection)
            connection.execute(delete(properties).where(properties.c.name == INDEXED))
            self._adopt(connection, len(probe))

    def _adopt(self, connection: Connection, dimensions: int) -> None:
        if self.embedder:
            self._database.set_property(connection, "", "embedder", json.dumps([self.embedder.name, dimensions]))
