"""One kind of memory as a LangChain vector store."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from ..errors import InputError
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..memory.recall import Search, recall
from ..memory.records import Hit, Kind, make_record, new_id
from ..memory.tables.records import records
from ..models.embeddings.embedder import unit_rows
from .filters import Filter, matching_keys
from .hits import as_document


class MemoryVectorStore(VectorStore):
    """A `VectorStore` over one kind of memory. Searches use the ranking of `recall`; a higher score is better.

    What is added here belongs to the caller: upkeep never merges, supersedes or removes it.
    """

    def __init__(self, memory: Memory, kind: Kind = "semantic") -> None:
        Search.of("", kind=kind)  # refuses an unknown kind now, and not at the first search
        self._store = store_of(memory)
        self._kind = kind

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Takes `memory` and `kind`. Without `memory`, it opens the default data folder with `embedding`."""
        store = cls(kwargs.get("memory") or Memory(embeddings=embedding), kwargs.get("kind", "semantic"))
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Add texts. One whose id exists replaces it."""
        listed = list(texts)
        if any(given is not None and len(given) != len(listed) for given in (metadatas, ids)):
            raise InputError(f"There are {len(listed)} texts, so `metadatas` and `ids` need {len(listed)} items each.")
        own = {"kind": self._kind, "origin": "caller", "layer": "long"}
        drafts = [
            make_record(own | {"id": id or new_id(), "text": text, "metadata": metadata or {}})
            for text, metadata, id in zip(
                listed, metadatas or [{}] * len(listed), ids or [None] * len(listed), strict=True
            )
        ]
        if taken := [r for r in self._store.get_many([draft.id for draft in drafts]).values() if r.kind != self._kind]:
            raise InputError(f"The id {taken[0].id!r} belongs to a {taken[0].kind} memory of this namespace.")
        return [record.id for record in self._store.add(drafts)]

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Delete by id. With no ids, delete all that was added through a vector store of this kind."""
        added = (records.c.kind == self._kind, records.c.origin == "caller", records.c.type.is_(None))
        found = self._store.find(*added) if ids is None else self._store.get_many(ids).values()
        with self._store.write() as transaction:
            transaction.delete(record.id for record in found if record.kind == self._kind)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """The documents that exist, in the order of `ids`."""
        found = {id: r for id, r in self._store.get_many(ids).items() if r.kind == self._kind and r.status == "active"}
        return [as_document(found[id]) for id in dict.fromkeys(ids) if id in found]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """Takes `filter` on metadata, and the filters of `Memory.recall`."""
        return [as_document(hit) for hit in self._search(query, k, **kwargs)]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        """As `similarity_search`, with scores."""
        return [(as_document(hit), hit.score) for hit in self._search(query, k, **kwargs)]

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        """By meaning alone."""
        return self.similarity_search("", k, vector=unit_rows([embedding], 1, "of the query")[0], **kwargs)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """The best hits that also differ from each other."""
        hits, embeddings = self._search(query, max(k, fetch_k), **kwargs), self._store.embeddings
        vector = embeddings.embed_query(query)
        if vector is not None and hits:
            found = [
                chunks[0].tolist() for chunks in embeddings.embed([hit.text for hit in hits]) if chunks is not None
            ]
            hits = [hits[place] for place in maximal_marginal_relevance(np.array(vector), found, lambda_mult, k)]
        return [as_document(hit) for hit in hits[:k]]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda score: math.tanh(max(score, 0) / 2)

    def _search(self, query: str, k: int, filter: Filter | None = None, **options: Any) -> list[Hit]:
        keys = matching_keys(self._store, filter, records.c.kind == self._kind) if filter else None
        return recall(self._store, Search.of(query, k=k, kind=self._kind, keys=keys, **options))
