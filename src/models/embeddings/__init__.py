"""Embedders, which turn text into unit vectors. Nothing heavy loads until the first text."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from ...errors import InputError
from .embedder import Embedder, Vector, Vectors

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from ...settings.schema import Settings

__all__ = ["Embedder", "Vector", "Vectors", "load_embedder"]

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
    key = settings.chat.api_key
    return HostedEmbedder.openai(model, key.get_secret_value() if key else None, settings.chat.base_url)


@cache
def _local(model: str) -> Embedder:
    """One copy of a model serves every `Memory` in the process."""
    from .onnx import OnnxEmbedder

    return OnnxEmbedder(model)
