"""Chroma as the vector index: embedded, or as a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ...errors import InputError
from ...models.embeddings import Vector
from ...storage.database import batched
from .chroma_folder import ChromaFolder, ChromaSession
from .vector_index import IndexLostError, ask_remote

T = TypeVar("T")

_LARGEST_BATCH = 5000
_PORTS = {"http": 80, "https": 443}
_CONFIGURATION = {"hnsw": {"space": "cosine", "sync_threshold": 500}}


class _Chroma(ABC):
    @abstractmethod
    def _use(self, work: Callable[[ChromaSession], T], *, writes: bool = False) -> T: ...

    def reset(self, collection: str, dimensions: int) -> None:
        self._use(lambda session: session.create(collection, _CONFIGURATION), writes=True)

    def apply(self, collection: str, removed: Sequence[str], added: Mapping[str, Vector]) -> bool:
        def write(session: ChromaSession) -> None:
            for ids in batched(removed, _LARGEST_BATCH):
                session.collection(collection).delete(ids)
            for ids in batched(added, _LARGEST_BATCH):
                session.collection(collection).upsert(ids, [added[id] for id in ids])

        self._use(write, writes=True)
        return True

    def search(self, collections: Sequence[str], vector: Vector, k: int) -> dict[str, float]:
        return self._use(
            lambda session: dict(hit for name in collections for hit in _nearest(session, name, vector, k))
        )

    def count(self, collection: str) -> int:
        return int(self._use(lambda session: session.collection(collection).count()))

    def ping(self) -> None:
        self._use(lambda session: session.client.heartbeat())


class EmbeddedChroma(_Chroma):
    name = "embedded Chroma"

    def __init__(self, path: Path, timeout: float) -> None:
        self._folder = ChromaFolder.shared(path)
        self._folder.acquire()
        self._timeout = timeout

    def _use(self, work: Callable[[ChromaSession], T], *, writes: bool = False) -> T:
        return self._folder.use(work, writes=writes, timeout=-1 if writes else self._timeout)

    def close(self) -> None:
        self._folder.release()


class ChromaServer(_Chroma):
    def __init__(self, url: str, timeout: float) -> None:
        self._url = url.strip().rstrip("/")
        self.name = f"Chroma server at {_place(self._url)}"
        self._timeout = timeout
        self._session: ChromaSession | None = None

    def _use(self, work: Callable[[ChromaSession], T], *, writes: bool = False) -> T:
        from chromadb.errors import NotFoundError

        def request() -> T:
            try:
                return work(self._connect())
            except NotFoundError as error:
                self._session = None
                raise IndexLostError("a collection is missing") from error

        return ask_remote(request, self._timeout, writes=writes)

    def _connect(self) -> ChromaSession:
        import chromadb

        if self._session is None:
            settings: Any = chromadb.config.Settings(anonymized_telemetry=False)
            self._session = ChromaSession(chromadb.HttpClient(self._url, settings=settings))
        return self._session

    def close(self) -> None:
        self._session = None


def _nearest(session: ChromaSession, collection: str, vector: Vector, k: int) -> list[tuple[str, float]]:
    opened = session.collection(collection)
    reply = opened.query(query_embeddings=[vector], n_results=k, include=["distances"])
    ids = reply["ids"][0]
    if collection not in session.checked and len(ids) < k / 2 and len(ids) < opened.count() / 2:
        raise IndexLostError("it finds fewer vectors than it counts")
    session.checked.add(collection)
    return [(id, 1 - distance) for id, distance in zip(ids, reply["distances"][0], strict=True)]


def _place(url: str) -> str:
    """The host, port and path, without any password."""
    with suppress(ValueError):  # reported below
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _PORTS:
            return f"{parts.hostname}:{parts.port or _PORTS[parts.scheme]}{parts.path}"
    shown = url.rpartition("@")[2]
    raise InputError(f"The Chroma server's address must be such as http://localhost:8000, not {shown!r}.")
