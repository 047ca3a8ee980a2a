"""Recall as a LangChain retriever."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor

from ..memory.memory import Memory
from ..memory.records import Kind
from .hits import as_document


class MemoryRetriever(BaseRetriever):
    """A retriever over every kind of memory, or one. `invoke` also takes the arguments of `Memory.recall`.

    Args:
        memory: Where it recalls from.
        k: How many documents it gives.
        kind: Only this kind.
        tags: Only memories with all of these tags.
        min_relevance: Only memories that are at least this relevant, from 0 to 1.
    """

    memory: Memory
    k: int = 5
    kind: Kind | None = None
    tags: list[str] | None = None
    min_relevance: float = 0

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return self._recall(query, kwargs)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return await run_in_executor(None, self._recall, query, kwargs)

    def _recall(self, query: str, given: dict[str, Any]) -> list[Document]:
        options: dict[str, Any] = {"k": self.k, "kind": self.kind, "tags": self.tags}
        options |= {"min_relevance": self.min_relevance} | given
        options.pop("verbose", None)  # LangChain's own
        return [as_document(hit) for hit in self.memory.recall(query, **options)]
