"""Embedded Chroma, made safe for several processes."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

_LARGEST_BATCH = 5000
_CONFIGURATION = {"hnsw": {"space": "cosine", "sync_threshold": 50}}


class _Folder:
    """Chroma shares one client for each folder in a process, so reopening must be shared too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file_lock = FileLock(path.with_suffix(".lock"))
        self.guard = threading.RLock()
        self.users = 0
        self._client: Any = None
        self._seen = ""

    def client(self) -> Any:
        """A client that has seen every process's writes. A stale one misses vectors, and loses them if it writes."""
        import chromadb

        stamp = self.path / "written"
        current = stamp.read_text() if stamp.exists() else ""
        if self._client is None or current != self._seen:
            self.close()
            self._client = chromadb.PersistentClient(self.path, chromadb.Settings(anonymized_telemetry=False))
            self._seen = current
        return self._client

    def mark_written(self) -> None:
        self._seen = uuid4().hex
        (self.path / "written").write_text(self._seen)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None


_folders: dict[Path, _Folder] = {}


class EmbeddedChroma:
    name = "chroma"

    def __init__(self, path: Path) -> None:
        self._folder = _folders.setdefault(path.resolve(), _Folder(path.resolve()))
        self._folder.users += 1
        self.lock = self._folder.file_lock

    def search(self, namespace: str, kinds: Sequence[str], vector: NDArray[np.float32], k: int) -> dict[int, float]:
        from chromadb.errors import NotFoundError

        found: dict[int, float] = {}
        if not self._folder.path.exists():
            return found
        with self.lock, self._folder.guard:
            for kind in kinds:
                try:
                    collection = self._folder.client().get_collection(_name(namespace, kind), embedding_function=None)
                except NotFoundError:
                    continue  # nothing of this kind has been flushed yet
                reply = collection.query(query_embeddings=[vector], n_results=k, include=["distances"])
                for chunk, distance in zip(reply["ids"][0], reply["distances"][0], strict=True):
                    found.setdefault(int(chunk.partition(":")[0]), 1 - distance)
        return found

    def apply(
        self,
        namespace: str,
        removed: Sequence[tuple[str, int, int]],
        added: Sequence[tuple[str, int, NDArray[np.float32]]],
    ) -> None:
        with self.lock, self._folder.guard:
            client = self._folder.client()
            self._folder.mark_written()
            for kind in {change[0] for change in (*removed, *added)}:
                collection = client.get_or_create_collection(
                    _name(namespace, kind),
                    configuration=_CONFIGURATION,
                    metadata={"kind": kind},
                    embedding_function=None,
                )
                stale = sorted({f"{key}:{n}" for of, key, count in removed if of == kind for n in range(count)})
                for start in range(0, len(stale), _LARGEST_BATCH):
                    collection.delete(stale[start : start + _LARGEST_BATCH])
                fresh = [(f"{key}:{n}", row) for of, key, rows in added if of == kind for n, row in enumerate(rows)]
                for start in range(0, len(fresh), _LARGEST_BATCH):
                    ids, rows = zip(*fresh[start : start + _LARGEST_BATCH], strict=True)
                    collection.upsert(list(ids), np.stack(rows))

    def close(self) -> None:
        with self._folder.guard:
            self._folder.users -= 1
            if not self._folder.users:
                self._folder.close()


def _name(namespace: str, kind: str) -> str:
    return f"{kind}-{hashlib.sha256(namespace.encode()).hexdigest()[:24]}"
