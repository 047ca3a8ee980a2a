"""A LangChain chat model for Chat Completions.

`ChatOpenAI` drops the reasoning and signatures that DeepSeek, Kimi, Gemini and OpenRouter want back, overlooks an error
inside a 200, and spends milliseconds a request on checking our own messages against its types.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import openai
from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import SecretStr

from ..replies import strictly_parsed
from .events import delta_of, joined
from .messages import on_wire, read_reply, text_of

CONNECT_SECONDS = 5.0
_QUIET_EVENTS = 20  # a caller can hang up only when it is given a chunk, so long reasoning gives some empty ones


class ChatCompletions(BaseChatModel):
    """Keyword arguments of a call go into the request as they are. Retrying is left to the gateway."""

    model_name: str
    base_url: str
    api_key: SecretStr
    timeout: float | None = None
    temperature: float | None = None

    @property
    def _llm_type(self) -> str:
        return "chat-completions"

    @cached_property
    def client(self) -> openai.OpenAI:
        timeout = openai.Timeout(self.timeout, connect=min(CONNECT_SECONDS, self.timeout or CONNECT_SECONDS))
        key = self.api_key.get_secret_value()
        return openai.OpenAI(base_url=self.base_url, api_key=key, timeout=timeout, max_retries=0)

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "base_url": self.base_url}

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **parameters: Any,
    ) -> ChatResult:
        text = self.client.post("/chat/completions", cast_to=str, body=self._body(messages, parameters))
        fields, calls = read_reply(json.loads(text))
        return ChatResult(generations=[ChatGeneration(message=AIMessage(**fields, **strictly_parsed(calls)))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **parameters: Any,
    ) -> Iterator[ChatGenerationChunk]:
        body = self._body(messages, parameters) | {"stream": True}
        events = self.client.post(
            "/chat/completions", cast_to=object, body=body, stream=True, stream_cls=openai.Stream[object]
        )
        with events:
            if "json" in events.response.headers.get("content-type", ""):  # a server that cannot stream
                fields, calls = read_reply(json.loads(events.response.read()))
            else:
                received: list[Any] = []
                for event in events:
                    received.append(event)
                    if (text := text_of(delta_of(event).get("content"))) or len(received) % _QUIET_EVENTS == 0:
                        yield ChatGenerationChunk(message=AIMessageChunk(content=text))
                fields, calls = read_reply(joined(received))
        yield ChatGenerationChunk(message=AIMessageChunk(**fields, tool_call_chunks=calls, chunk_position="last"))

    def _body(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> dict[str, Any]:
        sampling = {} if self.temperature is None else {"temperature": self.temperature}
        return {"model": self.model_name, "messages": list(map(on_wire, messages)), **sampling, **parameters}
