"""One call of a LangChain chat model. Parameters have Chat Completions' names, and are translated here."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from langchain_core.globals import get_llm_cache
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks

from ..system.watching import is_watched
from .endings import stated_ending
from .profile import ModelProfile
from .providers import OTHER, is_a, provider_of
from .reasoning import CALL_EXTRAS
from .replies import strictly_parsed
from .request import Request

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
    return {name: value for name, value in wanted.items() if value is not None and name not in workarounds}


class Caller:
    def __init__(self, model: Any, profile: ModelProfile) -> None:
        if not is_a(model, "ChatCompletions"):
            # OpenAI's client looks into this module even while another thread is still importing it for Chroma.
            import httpx  # noqa: F401
        if is_a(model, "ChatOllama") and model.num_ctx is None:
            model = model.model_copy(update={"num_ctx": profile.context_tokens})
        self._model = model
        self._states_endings = provider_of(None, model) is not OTHER
        self._last_binding: tuple[object, Any] = (None, None)

    def call(
        self, messages: Sequence[BaseMessage], parameters: dict[str, Any], config: "RunnableConfig | None"
    ) -> Generator[Any, None, None]:
        """The chunks of a stream, or the whole reply as the only item."""
        if is_a(self._model, "ChatCompletions"):
            arguments = {name: value for name, value in parameters.items() if name != "stream"}
            if get_llm_cache() is None and not is_watched(config):
                ours, streams = self._model, parameters.get("stream")
                yield from ours.chunks(messages, **arguments) if streams else [ours.reply(messages, **arguments)]
                return
            model = self._watched
        else:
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

    @cached_property
    def _watched(self) -> Any:
        from .completions.watched import WatchedCompletions

        return WatchedCompletions(client=self._model, model_name=self._model.model_name)

    def _to_the_end(self, chunks: Iterable[Any]) -> Iterator[Any]:
        """LangChain takes a stream whose connection was lost for a whole one."""
        has_ended = not self._states_endings
        for chunk in chunks:
            has_ended = has_ended or stated_ending(chunk) != "none"
            yield chunk
        if not has_ended:
            yield AIMessageChunk(content="", response_metadata={"finish_reason": "disconnected"})

    def _bound(self, parameters: dict[str, Any]) -> Any:
        """The model with its tools. Converting them takes milliseconds, and a run's requests all have the same."""
        sampling = {n: parameters[n] for n in ("temperature", "seed") if n in parameters and hasattr(self._model, n)}
        wanted = (sampling, tools := parameters.get("tools"), must_call := "tool_choice" in parameters)
        made_for, model = self._last_binding
        if made_for != wanted:
            model = self._model.model_copy(update=sampling) if sampling else self._model
            try:
                model = model.bind_tools(tools, **({"tool_choice": "any"} if must_call else {})) if tools else model
            except (NotImplementedError, AttributeError) as error:
                raise NotImplementedError("this class of model does not support tools") from error
            self._last_binding = (wanted, model)
        return model

    def _arguments(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> dict[str, Any]:
        is_openai = is_a(self._model, "BaseChatOpenAI")
        passed = ("response_format", "cache_control", *(("max_tokens", "max_completion_tokens") if is_openai else ()))
        arguments = {name: value for name, value in parameters.items() if name in passed}
        if not is_openai:
            return arguments
        body = {"cache_control": arguments.pop("cache_control")} if "cache_control" in arguments else {}
        # These classes never send reasoning back, not even ChatDeepSeek, which reads it.
        if any(message.additional_kwargs.keys() & {"reasoning_content", CALL_EXTRAS} for message in messages):
            from .completions.messages import on_wire

            body |= {} if self._model.use_responses_api else {"messages": list(map(on_wire, messages))}
        has_responses = self._model.use_responses_api  # if not set, LangChain takes a GPT-6 with tools there
        has_responses = (self._model.model_name or "").startswith("gpt-6") if has_responses is None else has_responses
        if "reasoning_effort" in parameters and not has_responses:
            arguments["reasoning_effort"] = parameters["reasoning_effort"]
        return arguments | ({"extra_body": {**(self._model.extra_body or {}), **body}} if body else {})


def whole_reply(parts: Iterable[Any]) -> AIMessage:
    first, *rest = list(parts) or [""]
    if isinstance(first, AIMessageChunk):
        joined = add_ai_message_chunks(first, *rest) if rest else first
        return joined.model_copy(update=strictly_parsed(joined.tool_call_chunks))
    if isinstance(first, AIMessage):
        return first
    return AIMessage(first.content if isinstance(first, BaseMessage) else "".join([first, *rest]))
