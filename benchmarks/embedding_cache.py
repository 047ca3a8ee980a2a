"""The default embedder, with its vectors kept on disk, so that large stores are quick to build again."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from pengenuity.models.embeddings import load_embedder
from pengenuity.settings import load_settings

EMBEDDER: Any = load_embedder("local", load_settings())


class SameEmbeddings(Embeddings):
    """For `langchain-chroma`. As sentence embedders do by default, it reads the first chunk of a long text."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [chunks[0].tolist() for chunks in EMBEDDER.embed_texts(texts)]

    def embed_query(self, text: str) -> list[float]:
        return EMBEDDER.embed_query(text).tolist()


@contextmanager
def cached_embeddings(file: Path) -> Iterator[None]:
    """For building stores. Nothing is timed inside this block."""
    known = pickle.loads(file.read_bytes()) if file.exists() else {}
    embed, size = EMBEDDER.embed_texts, len(known)

    def embed_texts(texts: Sequence[str]) -> list[Any]:
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, embed(new), strict=True))
        return [known[text] for text in texts]

    EMBEDDER.embed_texts = embed_texts
    try:
        yield
    finally:
        del EMBEDDER.embed_texts
        if len(known) > size:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pickle.dumps(known))
