"""Any LangChain `Embeddings` as an embedder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...errors import InputError, PengenuityError, ProviderError
from ...formats.text import storable
from ...settings.secrets import redact
from .embedder import CHUNK_CHARACTERS, Vector, Vectors, in_chunks, unit_rows

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


class LangChainEmbedder:
    def __init__(self, embeddings: Embeddings) -> None:
        if not (hasattr(embeddings, "embed_documents") and hasattr(embeddings, "embed_query")):
            raise InputError(f"embeddings must be a name or a LangChain Embeddings, not {type(embeddings).__name__}.")
        self._embeddings = embeddings
        models = (getattr(embeddings, attribute, None) for attribute in ("model", "model_name", "model_id"))
        model = next((model for model in models if isinstance(model, str)), None)
        size = getattr(embeddings, "dimensions", None) or getattr(embeddings, "size", None)
        parts = (type(embeddings).__name__, model, size if isinstance(size, int) else None)
        self.name = ":".join(str(part) for part in parts if part)

    def embed_query(self, text: str) -> Vector:
        with self._reporting():
            row = self._embeddings.embed_query(storable(text[:CHUNK_CHARACTERS]))
        vector: Vector = unit_rows([row], 1, self.name)[0]
        return vector

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        with self._reporting():
            return in_chunks(texts, self._embeddings.embed_documents, self.name)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except PengenuityError:
            raise
        except Exception as error:
            raise ProviderError(redact(f"The embedder {self.name} failed: {error}")) from error
