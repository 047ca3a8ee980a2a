"""Upstash Vector as the vector index."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from upstash_vector import Index

from ...models.embeddings import Vector
from ...settings.secrets import without_credentials
from ...settings.vectors import VectorSettings
from ...storage.database import batched
from .vector_index import IndexLostError, IndexUnavailableError, ask_remote

T = TypeVar("T")

_LARGEST_BATCH = 1000
_POLL_SECONDS = 0.1


class Upstash:
    def __init__(self, settings: VectorSettings) -> None:
        url, token = str(settings.upstash_url).rstrip("/"), settings.upstash_token
        self._index: Any = Index(url, token.get_secret_value() if token else "", retries=0, allow_telemetry=False)
        self._prefix = f"{settings.upstash_namespace}-" if settings.upstash_namespace else ""
        self._timeout = settings.timeout
        self.name = f"Upstash Vector at {without_credentials(url)}" + (
            f" ({settings.upstash_namespace})" if self._prefix else ""
        )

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
            for ids in batched(removed, _LARGEST_BATCH):
                self._index.delete(ids, namespace=namespace)
            for ids in batched(added, _LARGEST_BATCH):
                self._index.upsert([(id, added[id].tolist()) for id in ids], namespace=namespace)

        self._call(write, writes=True)
        give_up = time.monotonic() + self._timeout
        while (about := self._about(collection)) and about.pending_vector_count:  # writes are indexed a little later
            if time.monotonic() > give_up:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def search(self, collections: Sequence[str], vector: Vector, k: int) -> dict[str, float]:
        return {str(hit.id): self._cosine(hit.score) for name in collections for hit in self._nearest(name, vector, k)}

    def count(self, collection: str) -> int:
        about = self._about(collection)
        return int(about.vector_count + about.pending_vector_count) if about else 0

    def ping(self) -> None:
        self._call(self._index.info)

    def close(self) -> None:
        """The client has nothing to close."""

    def _cosine(self, score: float) -> float:
        """The vectors have unit length, so each of Upstash's scores gives the cosine."""
        if self._similarity == "EUCLIDEAN":
            return 1 - (1 / score - 1) / 2  # the score is 1 / (1 + the squared distance)
        return 2 * score - 1

    @cached_property
    def _similarity(self) -> str:
        return str(self._call(self._index.info).similarity_function)

    def _nearest(self, collection: str, vector: Vector, k: int) -> Any:
        namespace, top = self._prefix + collection, min(k, _LARGEST_BATCH)
        found = self._call(lambda: self._index.query(vector.tolist(), top_k=top, namespace=namespace))
        if not found and self._about(collection) is None:
            raise IndexLostError("a namespace is missing")
        return found

    def _about(self, collection: str) -> Any:
        return self._call(self._index.info).namespaces.get(self._prefix + collection)

    def _call(self, request: Callable[[], T], *, writes: bool = False) -> T:
        return ask_remote(request, self._timeout, writes=writes)
