"""One call of a LangChain chat model. Parameters have Chat Completions' names, and are translated here."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks

from ...formats.text import compact
from ..profiles.profile import ModelProfile
from ..profiles.providers import OTHER, is_a, provider_of
from ..questions.replies import strictly_parsed
from ..request import Request
from .endings import stated_ending
from .reasoning import CALL_EXTRAS, REASONING_FIELDS, with_reasoning_on_wire

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

_RAISED_ENDINGS = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


def parameters_of(
    request: Request, profile: ModelProfile, workarounds: Collection[str], stream: bool
) -> dict[str, Any]:
    stream = (stream or profile.always_streams) and "stream" not in workarounds
    wanted: dict[str, Any] = {
        "temperature": None if profile.reasons else request.temperature,
        "seed": None if profile.reasons else request.seed,
        "max_completion_tokens" if "max_tokens" in workarounds else "max_tokens": request.max_tokens,
        "cache_control": {"type": "ephemeral"} if profile.cache_control and request.continues else None,
    }
    if stream:
        wanted |= {"stream": True, "stream_options": {"include_usage": True}}
    if request.tools:
        wanted |= {"tools": list(request.tools), "tool_choice": "required" if request.must_call else None}
        wanted["reasoning_effort"] = "none" if "reasoning_off" in workarounds else None
    if request.schema:
        schema = dict(request.schema)
        named = {"name": schema.pop("title", "reply"), "schema": schema}
        wanted["response_format"] = {"type": "json_schema", "json_schema": named}
    sent = {name: value for name, value in wanted.items() if value is not None and name not in workarounds}
    return _with_text_enums(sent) if "text_enums" in workarounds else sent


def _with_text_enums(value: Any) -> Any:
    """Gemini takes only texts in `enum`. Other choices keep their type, and are listed in the description."""
    if isinstance(value, list):
        return [_with_text_enums(item) for item in value]
    if not isinstance(value, dict):
        return value
    schema = {key: _with_text_enums(item) for key, item in value.items()}
    choices = schema.get("enum")
    if isinstance(choices, list) and not all(isinstance(choice, str) for choice in choices):
        del schema["enum"]
        schema["description"] = f"{schema.get('description', '')} One of {compact(choices)}.".lstrip()
    return schema


class ChatClient:
    def __init__(self, model: Any, profile: ModelProfile) -> None:
        # OpenAI's client looks into this module even while another thread is still importing it for Chroma.
        import httpx  # noqa: F401

        if is_a(model, "ChatOllama") and model.num_ctx is None:
            model = model.model_copy(update={"num_ctx": profile.context_tokens})
        self._model = model
        self._states_endings = provider_of(None, model) is not OTHER
        self._is_openai = is_a(model, "BaseChatOpenAI")

    def call(
        self, messages: Sequence[BaseMessage], parameters: dict[str, Any], config: "RunnableConfig | None"
    ) -> Generator[Any, None, None]:
        """The chunks of a stream, or the whole reply as the only item."""
        model, arguments = self._bound(parameters), self._arguments(messages, parameters)
        try:
            if parameters.get("stream") and hasattr(model, "stream"):
                yield from self._to_the_end(model.stream(list(messages), config, **arguments))
            else:
                yield model.invoke(list(messages), config, **arguments)
        except Exception as error:
            if (ending := _RAISED_ENDINGS.get(type(error).__name__)) is None:  # OpenAI's client, under a schema
                raise
            yield AIMessageChunk(content="", response_metadata={"finish_reason": ending})

    def _to_the_end(self, chunks: Iterable[Any]) -> Iterator[Any]:
        """LangChain takes a stream whose connection was lost for a whole one, and adds up counts that are totals."""
        has_ended, counts = not self._states_endings, None
        for chunk in chunks:
            has_ended = has_ended or stated_ending(chunk) != "none" or "has_ended" in chunk.response_metadata
            if self._is_openai and chunk.usage_metadata:
                counts, chunk = chunk.usage_metadata, chunk.model_copy(update={"usage_metadata": None})
            yield chunk
        if counts:
            yield AIMessageChunk(content="", usage_metadata=counts)
        if not has_ended:
            yield AIMessageChunk(content="", response_metadata={"finish_reason": "disconnected"})

    def _bound(self, parameters: dict[str, Any]) -> Any:
        sampling = {n: parameters[n] for n in ("temperature", "seed") if n in parameters and hasattr(self._model, n)}
        model = self._model.model_copy(update=sampling) if sampling else self._model
        if "tools" not in parameters:
            return model
        try:
            return model.bind_tools(
                parameters["tools"], **({"tool_choice": "any"} if "tool_choice" in parameters else {})
            )
        except (NotImplementedError, AttributeError) as error:
            raise NotImplementedError("this class of model does not support tools") from error

    def _arguments(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> dict[str, Any]:
        if not self._is_openai:
            return _only(parameters, "response_format", "cache_control")
        arguments = _only(parameters, "response_format", "max_tokens", "max_completion_tokens")
        body = _only(parameters, "cache_control")
        has_responses = self._model.use_responses_api
        if has_responses is None:  # LangChain then takes a GPT-6 with tools there
            has_responses = (self._model.model_name or "").startswith("gpt-6")
        if not has_responses:
            arguments |= _only(parameters, "reasoning_effort", "stream_options")
            if any(message.additional_kwargs.keys() & {*REASONING_FIELDS, CALL_EXTRAS} for message in messages):
                body["messages"] = list(map(with_reasoning_on_wire, messages))
        return arguments | ({"extra_body": {**(self._model.extra_body or {}), **body}} if body else {})


def _only(parameters: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: parameters[name] for name in names if name in parameters}


def whole_reply(parts: Iterable[Any]) -> AIMessage:
    first, *rest = list(parts) or [""]
    if isinstance(first, AIMessageChunk):
        joined = add_ai_message_chunks(first, *rest) if rest else first
        return joined.model_copy(update=strictly_parsed(joined.tool_call_chunks))
    if isinstance(first, AIMessage):
        return first
    return AIMessage(first.content if isinstance(first, BaseMessage) else "".join([first, *rest]))
