"""A client for Chat Completions.

`ChatOpenAI` drops the reasoning and signatures that DeepSeek, Kimi, Gemini and OpenRouter want back, and overlooks an
error inside a 200. It and OpenAI's own client also take a second to import, and milliseconds a request.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import httpx2
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from pydantic import BaseModel, SecretStr

from ..failures import NoReplyError, RefusedError
from ..replies import strictly_parsed
from .events import delta_of, joined
from .messages import on_wire, read_reply, text_of

CONNECT_SECONDS = 5.0
_QUIET_EVENTS = 20  # a caller can hang up only when it is given a chunk, so long reasoning gives some empty ones
_HEADER_OF_VARIABLE = {
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


class ChatCompletions(BaseModel):
    """Keyword arguments of a call go into the request as they are. Retrying is left to the gateway."""

    model_name: str
    base_url: str
    api_key: SecretStr
    timeout: float | None = None
    temperature: float | None = None

    def reply(self, messages: Sequence[BaseMessage], **parameters: Any) -> AIMessage:
        with self._response(messages, parameters) as response:
            fields, calls = read_reply(_body_of(response))
        return AIMessage(**fields, **strictly_parsed(calls))

    def chunks(self, messages: Sequence[BaseMessage], **parameters: Any) -> Iterator[AIMessageChunk]:
        with self._response(messages, parameters | {"stream": True}) as response:
            if "json" in response.headers.get("content-type", ""):  # a server that cannot stream
                fields, calls = read_reply(_body_of(response))
            else:
                received: list[Any] = []
                for event in _events(response):
                    received.append(event)
                    if (text := text_of(delta_of(event).get("content"))) or len(received) % _QUIET_EVENTS == 0:
                        yield AIMessageChunk(content=text)
                fields, calls = read_reply(joined(received))
        yield AIMessageChunk(**fields, tool_call_chunks=calls, chunk_position="last")

    @contextmanager
    def _response(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> Iterator[httpx2.Response]:
        sampling = {} if self.temperature is None else {"temperature": self.temperature}
        body = {"model": self.model_name, "messages": list(map(on_wire, messages)), **sampling, **parameters}
        with self._http.stream("POST", self._url, json=body) as response:
            if not response.is_success:
                response.read()
                raise RefusedError(response)
            yield response

    @cached_property
    def _url(self) -> httpx2.URL:
        base, mark, query = self.base_url.partition("?")
        return httpx2.URL(f"{base.rstrip('/')}/chat/completions{mark}{query}")

    @cached_property
    def _http(self) -> httpx2.Client:
        headers = httpx2.Headers({"Accept": "application/json", "User-Agent": "pengenuity"})
        headers["Authorization"] = f"Bearer {self.api_key.get_secret_value()}"
        headers.update(_headers_from_environment())
        return httpx2.Client(
            headers=headers,
            timeout=httpx2.Timeout(self.timeout, connect=min(CONNECT_SECONDS, self.timeout or CONNECT_SECONDS)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
            follow_redirects=True,
        )


def _headers_from_environment() -> dict[str, str]:
    """Those that OpenAI's own client sends."""
    account = {header: value for name, header in _HEADER_OF_VARIABLE.items() if (value := os.environ.get(name))}
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    return account | {name.strip(): value.strip() for name, colon, value in lines if colon}


def _body_of(response: httpx2.Response) -> Any:
    response.read()
    return json.loads(response.text)


def _events(response: httpx2.Response) -> Iterator[Any]:
    response.headers["content-type"] = "text/event-stream"  # whatever a careless server calls it
    for sent in httpx2.EventSource(response, max_event_size=None):
        if sent.data.startswith("[DONE]"):
            return
        event = sent.json() if sent.data else {}
        if isinstance(event, dict) and event.get("error"):
            raise NoReplyError(event)
        yield event
