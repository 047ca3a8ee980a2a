"""A LangChain chat model for Chat Completions, as OpenAI and the servers that roughly follow it speak them.

`ChatOpenAI` drops the reasoning and signatures that DeepSeek, Kimi, Gemini and OpenRouter want back, overlooks an error
inside a 200, and spends milliseconds a request on checking our own messages against its types.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import openai
from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_openai_messages
from langchain_core.messages.tool import invalid_tool_call
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import SecretStr

from .failures import NoReplyError

CONNECT_SECONDS = 5.0
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
CALL_EXTRAS = "tool_call_extras"
"""In a message's `additional_kwargs`: each call's `extra_content`, which holds Gemini's signature, in order."""


class ServerChat(BaseChatModel):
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

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **parameters: Any,
    ) -> ChatResult:
        text = self.client.post("/chat/completions", cast_to=str, body=self._body(messages, parameters))
        return ChatResult(generations=[ChatGeneration(message=AIMessage(**_reply(json.loads(text))))])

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
                reply = _reply(json.loads(events.response.read()))
            else:
                received: list[Any] = []
                for event in events:
                    received.append(event)
                    if text := _text(_delta(event).get("content")):
                        yield ChatGenerationChunk(message=AIMessageChunk(text))
                reply = _reply(_joined(received)) | {"content": ""}
        # As chunks, LangChain would complete arguments that were cut off, so the calls travel beside them.
        calls = {name: reply.pop(name) for name in ("tool_calls", "invalid_tool_calls")}
        reply["response_metadata"]["whole_calls"] = calls
        yield ChatGenerationChunk(message=AIMessageChunk(**reply, chunk_position="last"))

    def _body(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> dict[str, Any]:
        sampling = {} if self.temperature is None else {"temperature": self.temperature}
        return {"model": self.model_name, "messages": list(map(_on_wire, messages)), **sampling, **parameters}


def _on_wire(message: BaseMessage) -> dict[str, Any]:
    if not isinstance(message, AIMessage):
        sent: dict[str, Any] = convert_to_openai_messages(message)
        if message.type == "tool":
            sent.pop("name", None)
        return sent
    kept = message.additional_kwargs
    sent = {"role": "assistant", "content": str(message.text)} | {k: kept[k] for k in _REASONING_FIELDS if k in kept}
    extras = iter(kept.get(CALL_EXTRAS, ()))
    for call in message.tool_calls:
        function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False)}
        extra = {"extra_content": content} if (content := next(extras, None)) else {}
        sent.setdefault("tool_calls", []).append({"id": call["id"], "type": "function", "function": function} | extra)
        sent["content"] = sent["content"] or None
    return sent


def _reply(body: Any) -> dict[str, Any]:
    """The fields of an `AIMessage`. Arguments are left as text, for the gateway to read and judge."""
    try:
        choice = body["choices"][0]
        if error := choice.get("error") or body.get("error"):
            raise NoReplyError({"error": error})
        message = choice["message"]
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        kept = {name: message[name] for name in (*_REASONING_FIELDS, "refusal") if message.get(name) is not None}
        if any(extras := [call.get("extra_content") for call in calls]):
            kept[CALL_EXTRAS] = extras
        read = [_call(call) for call in calls]
        whole = all(isinstance(call["args"], dict) for call in read)
        return {
            "content": _text(message.get("content")),
            "additional_kwargs": kept,
            "tool_calls": read if whole else [],
            "invalid_tool_calls": [] if whole else [_unread(call) for call in read],
            "response_metadata": {"finish_reason": choice.get("finish_reason"), "model_name": body.get("model")},
            "usage_metadata": _counts(body.get("usage")),
        }
    except (AttributeError, LookupError, TypeError) as error:
        raise NoReplyError(body) from error


def _call(call: dict[str, Any]) -> dict[str, Any]:
    function = call.get("function") or call
    args = function.get("arguments") or {}
    try:
        parsed = json.loads(args) if isinstance(args, str) else args
    except (ValueError, RecursionError):
        parsed = None
    identifier = str(call["id"]) if call.get("id") else None
    return {"id": identifier, "name": function.get("name") or "", "args": parsed if isinstance(parsed, dict) else args}


def _unread(call: dict[str, Any]) -> Any:
    args = call["args"]
    return invalid_tool_call(id=call["id"], name=call["name"], args=args if isinstance(args, str) else json.dumps(args))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return str(AIMessage(content).text)
    return json.dumps(content) if isinstance(content, dict) else str(content or "")


def _counts(usage: Any) -> dict[str, Any] | None:
    if not isinstance(usage, dict):
        return None
    read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    counts = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return counts | {"input_token_details": {"cache_read": cached or 0}}


def _choice(event: Any) -> dict[str, Any]:
    return (event.get("choices") or [{}])[0] if isinstance(event, dict) else {}


def _delta(event: Any) -> dict[str, Any]:
    return _choice(event).get("delta") or {}


def _joined(events: Sequence[Any]) -> dict[str, Any]:
    """The body that a stream's events add up to."""
    choices, deltas = [_choice(event) for event in events], [_delta(event) for event in events]
    if not any(choices):
        return {}
    message: dict[str, Any] = {}
    for name in ("reasoning_content", "reasoning", "refusal"):
        if pieces := [delta[name] for delta in deltas if isinstance(delta.get(name), str)]:
            message[name] = "".join(pieces)
    message["extra_content"] = _last(delta.get("extra_content") for delta in deltas)
    message["reasoning_details"] = _joined_details(d for delta in deltas for d in delta.get("reasoning_details") or ())
    message["tool_calls"] = _joined_calls(part for delta in deltas for part in delta.get("tool_calls") or ())
    ending = _last(choice.get("finish_reason") for choice in choices) or "error"  # none: the connection was lost
    choice = {"message": message, "finish_reason": ending, "error": _last(choice.get("error") for choice in choices)}
    return {"choices": [choice]} | {name: _last(event.get(name) for event in events) for name in ("usage", "model")}


def _joined_calls(parts: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = []
    by_index: dict[Any, dict[str, Any]] = {}
    for part in parts:
        function, call = part.get("function") or {}, by_index.get(part.get("index"))
        # Gemini gives every call the same index, or none, so a new id or a second name starts a new call.
        if call is None or (function.get("name") and (not part.get("id") or part["id"] != call["id"])):
            call = by_index[part.get("index")] = {"id": part.get("id"), "name": "", "arguments": ""}
            calls.append(call)
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["name"] = call["name"] or function.get("name")
        call["extra_content"] = call.get("extra_content") or part.get("extra_content")
    return calls


def _joined_details(parts: Iterable[dict[str, Any]]) -> list[dict[str, Any]] | None:
    """OpenRouter streams each block of reasoning in pieces, and takes only whole ones back."""
    blocks: list[dict[str, Any]] = []
    for part in parts:
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type", ""))
        if field and blocks and all(blocks[-1].get(key) == part.get(key) for key in ("type", "index")):
            text = (blocks[-1].get(field) or "") + (part.get(field) or "")
            blocks[-1] |= {name: value for name, value in part.items() if value} | {field: text}
        else:
            blocks.append(dict(part))
    return blocks or None


def _last(values: Iterable[Any]) -> Any:
    return next(reversed([value for value in values if value]), None)
