"""Pengenuity's memory inside other LangChain and LangGraph programs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .middleware import MemoryMiddleware
    from .retriever import MemoryRetriever
    from .store import MemoryStore
    from .tools import memory_tools
    from .vector_store import MemoryVectorStore

__all__ = ["MemoryMiddleware", "MemoryRetriever", "MemoryStore", "MemoryVectorStore", "memory_tools"]

# Loaded on first use, so that a retriever does not wait for LangGraph.
_HOMES = {
    "MemoryMiddleware": ".middleware",
    "MemoryRetriever": ".retriever",
    "MemoryStore": ".store",
    "MemoryVectorStore": ".vector_store",
    "memory_tools": ".tools",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
