"""Embedders, which turn text into unit vectors. Nothing heavy loads until the first text."""

from __future__ import annotations

import logging
import os
from functools import cache
from typing import TYPE_CHECKING

from ...errors import InputError
from .embedder import Embedder, Vector, Vectors, chance_cosine
from .onnx import OnnxEmbedder

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from ...settings.schema import Settings

__all__ = ["Embedder", "OnnxEmbedder", "Vector", "Vectors", "as_stored", "chance_cosine", "load_embedder"]

logger = logging.getLogger(__name__)

DEFAULT_MODELS = {
    "local": "Xenova/all-MiniLM-L6-v2",
    "openai": "text-embedding-3-small",
    "voyage": "voyage-3.5-lite",
}


def load_embedder(spec: str | Embeddings, settings: Settings) -> Embedder | None:
    """The embedder for `none`, `local[:REPO or FOLDER]`, `openai[:MODEL]`, `voyage[:MODEL]` or a LangChain object."""
    from .hosted import HostedEmbedder
    from .langchain import LangChainEmbedder

    if not isinstance(spec, str):
        return LangChainEmbedder(spec)
    provider, _, model = spec.strip().partition(":")
    provider = provider.lower()
    if provider == "none" and not model:
        return None
    if provider not in DEFAULT_MODELS:
        raise InputError(
            f"There is no embedder {spec!r}. Use local, local:OWNER/REPO, local:FOLDER, openai[:MODEL], "
            "voyage[:MODEL] or none."
        )
    model = model or DEFAULT_MODELS[provider]
    if provider == "local":
        return _local(model)
    if provider == "voyage":
        return HostedEmbedder.voyage(model, os.environ.get("VOYAGE_API_KEY"), os.environ.get("VOYAGE_BASE_URL"))
    return HostedEmbedder.openai(model, settings.chat)


def as_stored(embedder: Embedder, stored_name: str) -> Embedder:
    """The form of `embedder` that made a store's vectors. Those made without their model's prefixes stay usable."""
    if isinstance(embedder, OnnxEmbedder) and embedder.name != stored_name == embedder.plain_name:
        logger.warning("This store was embedded without the prefixes that its model expects. `reindex` adds them.")
        return embedder.without_prefixes()
    return embedder


@cache
def _local(model: str) -> Embedder:
    """One copy of a model serves every `Memory` in the process."""
    return OnnxEmbedder(model)
