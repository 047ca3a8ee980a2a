"""Upstash Vector as the vector index."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from upstash_vector import Index

from ...background import in_thread
from ...models.embeddings import Vector
from ...settings.vectors import VectorSettings
from ...text import redact
from ..store.database import batches
from .vector_index import IndexLostError, IndexUnavailableError

T = TypeVar("T")

_LARGEST_BATCH = 1000
_POLL_SECONDS = 0.1


class Upstash:
    def __init__(self, settings: VectorSettings) -> None:
        url, token = str(settings.upstash_url).rstrip("/"), settings.upstash_token
        self._index: Any = Index(url, token.get_secret_value() if token else "", retries=0, allow_telemetry=False)
        self._prefix = f"{settings.upstash_namespace}-" if settings.upstash_namespace else ""
        self._timeout = settings.timeout
        self.name = f"Upstash Vector at {url}" + (f" ({settings.upstash_namespace})" if self._prefix else "")

    def reset(self, collection: str, dimensions: int) -> None:
        info = self._call(self._index.info)
        if info.dimension != dimensions:
            raise IndexUnavailableError(
                f"dimension mismatch: it has {info.dimension} dimensions and the embedder gives {dimensions}. "
                f"Create an index with {dimensions} dimensions, or change the embedder and run `pengenuity reindex`"
            )
        if self._prefix + collection in info.namespaces:
            self._call(lambda: self._index.reset(namespace=self._prefix + collection), writes=True)

    def apply(self, collection: str, removed: Sequence[str], added: Mapping[str, Vector]) -> bool:
        namespace = self._prefix + collection

        def write() -> None:
            for ids in batches(removed, _LARGEST_BATCH):
                self._index.delete(ids, namespace=namespace)
            for ids in batches(added, _LARGEST_BATCH):
                self._index.upsert([(id, added[id].tolist()) for id in ids], namespace=namespace)

        self._call(write, writes=True)
        give_up = time.monotonic() + self._timeout
        while (about := self._about(collection)) and about.pending_vector_count:  # writes are indexed a little later
            if time.monotonic() > give_up:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def search(self, collection: str, vector: Vector, k: int) -> dict[str, float]:
        namespace, top = self._prefix + collection, min(k, _LARGEST_BATCH)
        found = self._call(lambda: self._index.query(vector.tolist(), top_k=top, namespace=namespace))
        if not found and self._about(collection) is None:
            raise IndexLostError("a namespace is missing")
        return {str(match.id): 2 * match.score - 1 for match in found}

    def count(self, collection: str) -> int:
        about = self._about(collection)
        return int(about.vector_count + about.pending_vector_count) if about else 0

    def ping(self) -> None:
        self._call(self._index.info)

    def close(self) -> None:
        """The client has nothing to close."""

    def _about(self, collection: str) -> Any:
        return self._call(self._index.info).namespaces.get(self._prefix + collection)

    def _call(self, request: Callable[[], T], *, writes: bool = False) -> T:
        seconds = self._timeout * (10 if writes else 1)
        try:  # in a thread, because the client's own time-out is ten minutes
            return in_thread(request).result(seconds)
        except TimeoutError:
            raise IndexUnavailableError(f"no reply within {seconds:g} seconds") from None
        except Exception as error:  # the client raises its own errors, its HTTP library's and JSON's
            raise IndexUnavailableError(redact(str(error))) from error
