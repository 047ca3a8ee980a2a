"""OpenAI's and Voyage's embeddings, which share one wire format."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Self

from ...errors import InputError, ProviderError
from ...formats.text import storable
from ...settings.secrets import redact
from .embedder import CHUNK_CHARACTERS, Vector, Vectors, regroup, split_text, unit_rows

if TYPE_CHECKING:
    import httpx
    from tenacity import RetryCallState

BATCH = 48  # 48 full chunks stay under the tokens that either service takes in one request
ATTEMPTS = 4
TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 30


class HostedEmbedder:
    def __init__(self, provider: str, model: str, url: str, key: str | None, *, input_types: bool) -> None:
        self.name = f"{provider}:{model}"
        self._model, self._key, self._input_types = model, key, input_types
        self._url = url.rstrip("/") + "/embeddings"

    @classmethod
    def openai(cls, model: str, key: str | None, base_url: str | None) -> Self:
        if not key and not base_url:
            raise InputError("OpenAI's embeddings need OPENAI_API_KEY, or OPENAI_BASE_URL for another server.")
        return cls("openai", model, base_url or "https://api.openai.com/v1", key, input_types=False)

    @classmethod
    def voyage(cls, model: str, key: str | None, base_url: str | None) -> Self:
        if not key:
            raise InputError("Voyage's embeddings need VOYAGE_API_KEY in the environment.")
        return cls("voyage", model, base_url or "https://api.voyageai.com/v1", key, input_types=True)

    def embed_query(self, text: str) -> Vector:
        vector: Vector = unit_rows(self._request([text[:CHUNK_CHARACTERS]], "query"), 1, self.name)[0]
        return vector

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        if not texts:
            return []
        split = [split_text(text) for text in texts]
        chunks = [chunk for pieces in split for chunk in pieces]
        batches = (chunks[start : start + BATCH] for start in range(0, len(chunks), BATCH))
        rows = [row for batch in batches for row in self._request(batch, "document")]
        return regroup(unit_rows(rows, len(chunks), self.name), [len(pieces) for pieces in split])

    def _request(self, texts: list[str], input_type: str) -> list[list[float]]:
        body = {"model": self._model, "input": [storable(text) or " " for text in texts]}
        response = self._post(body | ({"input_type": input_type} if self._input_types else {}))
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index") or 0)  # Gemini leaves out a 0
            return [item["embedding"] for item in items]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._failure(f"sent a reply with no embeddings: {response.text[:200]}") from error

    def _post(self, body: object) -> httpx.Response:
        import httpx
        from tenacity import Retrying, retry_if_exception, stop_after_attempt

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), stop=stop_after_attempt(ATTEMPTS), wait=_pause, reraise=True
        )
        try:
            return retrying(lambda: _client(os.getpid()).post(self._url, json=body, headers=headers).raise_for_status())
        except httpx.HTTPStatusError as error:
            raise self._failure(f"answered {error.response.status_code}: {error.response.text[:300]}") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(f"cannot be reached at {self._url}: {error}") from None

    def _failure(self, problem: str) -> ProviderError:
        return ProviderError(redact(f"The embedder {self.name} {problem}"))


@cache
def _client(process: int) -> httpx.Client:
    """One for each process, as a forked child must not use its parent's connections."""
    import httpx

    return httpx.Client(timeout=TIMEOUT_SECONDS)


def _may_pass(error: BaseException) -> bool:
    import httpx

    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.TransportError)
    response = error.response
    return response.is_server_error or (response.status_code == 429 and "insufficient_quota" not in response.text)


def _pause(state: RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response else ""
    return float(min(int(asked), LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0.25 * 2**state.attempt_number)
