"""OpenAI's and Voyage's embeddings, which share one wire format."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Self

from ...errors import InputError, ProviderError
from ...formats.text import storable
from ...settings.models import ChatSettings
from ...settings.secrets import redact
from ..spec import OPENAI_URL, ModelSpec, require_server
from .embedder import CHUNK_CHARACTERS, Vector, Vectors, in_chunks, unit_rows

if TYPE_CHECKING:
    from openai import OpenAI

BATCH = 48  # 48 full chunks stay under the tokens that either service takes in one request
RETRIES = 3
TIMEOUT_SECONDS = 60


class HostedEmbedder:
    def __init__(self, provider: str, model: str, url: str, key: str | None) -> None:
        self.name = f"{provider}:{model}"
        self._model, self._url, self._key = model, url, key
        self._is_voyage = provider == "voyage"

    @classmethod
    def openai(cls, model: str, chat: ChatSettings) -> Self:
        if not chat.key and not chat.base_url:
            raise InputError("OpenAI's embeddings need OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
        spec = ModelSpec("server", model, chat.base_url or OPENAI_URL)
        require_server(spec, chat)
        return cls("openai", model, spec.base_url, chat.key)

    @classmethod
    def voyage(cls, model: str, key: str | None, base_url: str | None) -> Self:
        if not key:
            raise InputError("Voyage's embeddings need VOYAGE_API_KEY in the environment.")
        return cls("voyage", model, base_url or "https://api.voyageai.com/v1", key)

    def embed_query(self, text: str) -> Vector:
        vector: Vector = unit_rows(self._request([text[:CHUNK_CHARACTERS]], "query"), 1, self.name)[0]
        return vector

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        return in_chunks(texts, self._embed_chunks, self.name)

    def _embed_chunks(self, chunks: list[str]) -> list[list[float]]:
        batches = (chunks[start : start + BATCH] for start in range(0, len(chunks), BATCH))
        return [row for batch in batches for row in self._request(batch, "document")]

    def _request(self, texts: list[str], input_type: str) -> list[list[float]]:
        body = {"model": self._model, "input": [storable(text) or " " for text in texts]}
        reply = self._post(body | ({"input_type": input_type} if self._is_voyage else {}))
        try:
            items = sorted(json.loads(reply)["data"], key=lambda item: item.get("index") or 0)  # Gemini leaves out a 0
            return [item["embedding"] for item in items]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._failure(f"sent a reply with no embeddings: {reply[:200]}") from error

    def _post(self, body: object) -> str:
        import openai

        client = _client(self._url, self._key, self._is_voyage, os.getpid())
        try:
            return client.post("/embeddings", body=body, cast_to=str, options={"max_retries": RETRIES})
        except openai.APIStatusError as error:
            raise self._failure(f"answered {error.status_code}: {error.response.text[:300]}") from None
        except openai.APIConnectionError as error:
            raise self._failure(f"cannot be reached at {self._url}: {error.__cause__ or error}") from None

    def _failure(self, problem: str) -> ProviderError:
        return ProviderError(redact(f"The embedder {self.name} {problem}"))


@cache
def _client(url: str, key: str | None, is_voyage: bool, process: int) -> OpenAI:
    """One for each process, as a forked child must not use its parent's connections."""
    from ..clients.sdk import openai_client, unrelated_client

    return unrelated_client(url, key or "", TIMEOUT_SECONDS) if is_voyage else openai_client(url, key, TIMEOUT_SECONDS)
