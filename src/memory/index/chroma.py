"""Chroma as the vector index: embedded, or as a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np

from ...background import in_thread
from ...errors import InputError
from ...models.embeddings import Vector
from ..store.database import batches
from .chroma_folder import ChromaFolder, Session
from .vector_index import IndexLostError, IndexUnavailableError

T = TypeVar("T")

_LARGEST_BATCH = 5000
_CONFIGURATION = {"hnsw": {"space": "cosine", "sync_threshold": 500}}


class _Chroma(ABC):
    @abstractmethod
    def _use(self, work: Callable[[Session], T], *, writes: bool = False) -> T: ...

    def reset(self, collection: str, dimensions: int) -> None:
        self._use(lambda session: session.create(collection, _CONFIGURATION), writes=True)

    def apply(self, collection: str, removed: Sequence[str], added: Mapping[str, Vector]) -> bool:
        def write(session: Session) -> None:
            for ids in batches(removed, _LARGEST_BATCH):
                session.collection(collection).delete(ids)
            for ids in batches(added, _LARGEST_BATCH):
                session.collection(collection).upsert(ids, np.stack([added[id] for id in ids]))

        self._use(write, writes=True)
        return True

    def search(self, collection: str, vector: Vector, k: int) -> dict[str, float]:
        def query(session: Session) -> dict[str, float]:
            opened = session.collection(collection)
            reply = opened.query(query_embeddings=[vector], n_results=k, include=["distances"])
            ids = reply["ids"][0]
            if collection not in session.checked and len(ids) < k / 2 and len(ids) < opened.count() / 2:
                raise IndexLostError("it finds fewer vectors than it counts")
            session.checked.add(collection)
            return {id: 1 - distance for id, distance in zip(ids, reply["distances"][0], strict=True)}

        return self._use(query)

    def count(self, collection: str) -> int:
        return int(self._use(lambda session: session.collection(collection).count()))

    def ping(self) -> None:
        self._use(lambda session: session.client.heartbeat())


class EmbeddedChroma(_Chroma):
    name = "embedded Chroma"

    def __init__(self, path: Path, timeout: float) -> None:
        self._folder = ChromaFolder.shared(path)
        self._timeout = timeout

    def _use(self, work: Callable[[Session], T], *, writes: bool = False) -> T:
        return self._folder.use(work, writes=writes, timeout=-1 if writes else self._timeout)

    def close(self) -> None:
        self._folder.release()


class ChromaServer(_Chroma):
    def __init__(self, url: str, timeout: float) -> None:
        self._address = urlsplit(url)
        with suppress(ValueError):
            self._port = self._address.port or {"http": 80, "https": 443}.get(self._address.scheme)
        if not self._address.hostname or not getattr(self, "_port", None):
            raise InputError(f"The Chroma server's address must be such as http://localhost:8000, not {url!r}.")
        self.name = f"Chroma server at {self._address.hostname}:{self._port}"
        self._timeout = timeout
        self._session: Session | None = None

    def _use(self, work: Callable[[Session], T], *, writes: bool = False) -> T:
        from chromadb.errors import NotFoundError

        seconds = self._timeout * (10 if writes else 1)
        try:  # in a thread, because Chroma's client has no time-out of its own
            return in_thread(lambda: work(self._connect())).result(seconds)
        except IndexLostError:
            raise
        except NotFoundError as error:
            self._session = None
            raise IndexLostError("a collection is missing") from error
        except TimeoutError:
            raise IndexUnavailableError(f"no reply within {seconds:g} seconds") from None
        except Exception as error:  # the client raises its own errors, its HTTP library's and ValueError
            raise IndexUnavailableError(str(error)) from error

    def _connect(self) -> Session:
        import chromadb

        if self._session is None:
            settings: Any = chromadb.config.Settings(anonymized_telemetry=False)
            host, secure = str(self._address.hostname), self._address.scheme == "https"
            self._session = Session(chromadb.HttpClient(host, self._port or 0, ssl=secure, settings=settings))
        return self._session

    def close(self) -> None:
        self._session = None
