"""`ChatOpenAI` for servers that are only roughly compatible."""

import json
from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from .failures import NoReplyError

CONNECT_SECONDS = 5.0


class ServerChat(ChatOpenAI):
    """Sends plain Chat Completions, and leaves retrying and judging replies to the gateway."""

    max_retries: int | None = 0
    use_responses_api: bool | None = False
    disable_streaming: bool = True

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        body = super()._get_request_payload(input_, stop=stop, **kwargs)
        seconds = body.pop("timeout", self.request_timeout)
        body |= body.pop("extra_body", None) or {}
        # In `extra_body` the request is sent as it is. Otherwise the client spends milliseconds on checking each
        # message against its types, and raises on a cut reply before the tokens can be counted.
        return {
            "model": body["model"],
            "messages": [],
            "extra_body": body,
            "timeout": openai.Timeout(seconds, connect=min(CONNECT_SECONDS, seconds or CONNECT_SECONDS)),
        }

    def _create_chat_result(
        self, response: dict[str, Any] | openai.BaseModel, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        body = response.model_dump(warnings=False) if isinstance(response, openai.BaseModel) else response
        try:
            return super()._create_chat_result(_mend(body), generation_info)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise NoReplyError(body) from error


def _mend(body: dict[str, Any]) -> dict[str, Any]:
    """The reply in the standard's own shape."""
    choice = body["choices"][0]
    message = choice["message"]
    calls = [call.get("function") or call for call in message.get("tool_calls") or ()]
    if not calls and message.get("function_call"):
        calls = [message["function_call"]]
    content = message.get("content")
    counts = body.get("usage") if isinstance(body.get("usage"), dict) else {}
    mended = {
        "role": "assistant",
        "content": json.dumps(content) if isinstance(content, dict) else content,
        "refusal": message.get("refusal"),
        "tool_calls": [_mend_call(number, call) for number, call in enumerate(calls)],
    }
    return body | {"choices": [choice | {"message": mended}], "usage": counts}


def _mend_call(number: int, call: dict[str, Any]) -> dict[str, Any]:
    arguments = call.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    # LangChain keeps arguments that are not JSON for the caller to read, but raises on JSON that is not an object.
    if not text.lstrip().startswith("{"):
        text = f"arguments: {text}"
    return {"id": f"call_{number}", "type": "function", "function": {"name": call.get("name"), "arguments": text}}
