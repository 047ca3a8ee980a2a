"""OpenAI's client, set up once for chat, embeddings and the doctor, so that all reach a server in the same way."""

import os
from urllib.parse import parse_qsl

import openai

CONNECT_SECONDS = 5.0


def openai_client(url: str, key: str | None, timeout: float | None) -> openai.OpenAI:
    """For OpenAI, or the server that stands in its place. It has the proxy, account and headers of `OPENAI_*`."""
    return _client(url, key, timeout, os.environ.get("OPENAI_PROXY") or None)


def unrelated_client(url: str, key: str, timeout: float | None) -> openai.OpenAI:
    """For another service with the same format, which must see nothing that is meant for OpenAI."""
    client = _client(url, key, timeout, None)
    withheld = dict.fromkeys(client.default_headers, openai.omit)
    own = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", "User-Agent": client.user_agent}
    return client.with_options(set_default_headers=withheld | own)  # type: ignore[arg-type]


def _client(url: str, key: str | None, timeout: float | None, proxy: str | None) -> openai.OpenAI:
    base, _, query = url.partition("?")
    return openai.OpenAI(
        base_url=base,
        default_query=dict(parse_qsl(query)),
        api_key=key or "none",  # keyless servers ignore it
        organization=os.environ.get("OPENAI_ORG_ID") or os.environ.get("OPENAI_ORGANIZATION") or None,
        timeout=openai.Timeout(timeout, connect=min(CONNECT_SECONDS, timeout or CONNECT_SECONDS)),
        max_retries=0,
        http_client=openai.DefaultHttpxClient(proxy=proxy),
    )
