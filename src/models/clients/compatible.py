"""LangChain's class for Chat Completions, with what it overlooks in the replies of servers other than OpenAI's."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import ToolCallChunk, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import BaseModel

from ..errors import NoReplyError
from ..questions.replies import strictly_parsed
from ..request import new_call_id
from .reasoning import CALL_EXTRAS, REASONING_FIELDS


class CompatibleChat(BaseChatOpenAI):
    """Keeps the reasoning and signatures that providers want back, and notices an error inside a 200."""

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if schema := payload.pop("response_format", None):  # the SDK would parse the reply, and raise on a cut one
            payload["extra_body"] = payload.get("extra_body", {}) | {"response_format": schema}
        return payload

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        body = response.model_dump(warnings=False) if isinstance(response, BaseModel) else response
        message = _choice(body).get("message")
        if not isinstance(message, dict):
            raise NoReplyError(body)
        body["choices"][0]["message"] = _bare(message)
        result = super()._create_chat_result(body, generation_info)
        reply = result.generations[0]
        fields = strictly_parsed(_calls(message)) | {"additional_kwargs": _kept(message)}
        reply.message = reply.message.model_copy(update=fields)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        choice = _choice(chunk)
        delta = choice.get("delta") or {}
        bare = chunk | {"choices": [choice | {"delta": _bare(delta)}] if choice else []}
        part = super()._convert_chunk_to_generation_chunk(bare, default_chunk_class, base_generation_info)
        assert part
        part.message = part.message.model_copy(
            update={"additional_kwargs": _kept(delta), "tool_call_chunks": _calls(delta)}
        )
        if not choice and chunk.get("usage"):  # counts that come with the text prove no ending, but these do
            part.message.response_metadata["has_ended"] = True
        return part

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        details, part = [], None
        for part in super()._stream(*args, **kwargs):
            details += part.message.additional_kwargs.pop("reasoning_details", ())
            yield part
        if part is None:
            raise ValueError("the server does not support streaming")
        if details:
            whole = {"reasoning_details": _joined(details)}
            yield ChatGenerationChunk(message=AIMessageChunk(content="", additional_kwargs=whole))


def _choice(body: Any) -> dict[str, Any]:
    if not isinstance(body, dict) or body.get("error"):
        raise NoReplyError(body)
    choice: dict[str, Any] = (body.get("choices") or [{}])[0]
    if choice.get("error"):
        raise NoReplyError(choice)
    return choice


def _bare(message: dict[str, Any]) -> dict[str, Any]:
    """The part of a message that LangChain reads well."""
    content = message.get("content") or ""
    return {"role": "assistant", "content": json.dumps(content) if isinstance(content, dict) else _text(content)}


def _text(content: Any) -> str:
    return str(AIMessage(content).text if isinstance(content, list) else content)


def _kept(message: dict[str, Any]) -> dict[str, Any]:
    kept = {name: message[name] for name in (*REASONING_FIELDS, "refusal") if message.get(name) is not None}
    extras = [call.get("extra_content") for call in message.get("tool_calls") or ()]
    return kept | ({CALL_EXTRAS: extras} if any(extras) else {})


def _calls(message: dict[str, Any]) -> list[ToolCallChunk]:
    chunks = []
    for call in message.get("tool_calls") or filter(None, [message.get("function_call")]):
        function = call.get("function") or call
        name, args = function.get("name"), function.get("arguments") or ""
        # Gemini gives every call the same index, or none, so only their ids keep them apart.
        id = call.get("id") or (new_call_id() if name else None)
        text = args if isinstance(args, str) else json.dumps(args)
        chunks.append(tool_call_chunk(id=id and str(id), name=name, args=text, index=call.get("index") or 0))
    return chunks


def _joined(pieces: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams each block of reasoning in pieces, and takes only whole ones back."""
    blocks: list[dict[str, Any]] = []
    for piece in pieces:
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        if field and blocks and all(blocks[-1].get(key) == piece.get(key) for key in ("type", "index")):
            text = (blocks[-1].get(field) or "") + (piece.get(field) or "")
            blocks[-1] |= {name: value for name, value in piece.items() if value} | {field: text}
        else:
            blocks.append(dict(piece))
    return blocks
