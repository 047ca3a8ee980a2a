"""Getting one reply out of a chat model: waiting, retrying, and leaving out what its server refuses."""

import json
import logging
import random
import sys
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.rate_limiters import InMemoryRateLimiter

from ..errors import PengenuityError, ProviderError
from .errors import AccountError, ContextError
from .failures import Cause, Failure, diagnose
from .fitting import count_tokens, fit
from .prompting import without_system_role
from .request import Options, Request
from .streaming import TextStream
from .usage import Usage, estimate_tokens
from .waiting import Patience

logger = logging.getLogger(__name__)

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
_RETRIES = {Cause.RATE_LIMIT: 6, Cause.SERVER: 3, Cause.OVERFLOW: 4, Cause.UNREACHABLE: 1, Cause.TIMEOUT: 1}
_SHRINK = 0.6
_OPTIONAL = {
    "temperature": ["temperature"],
    "seed": ["seed", "random_seed"],
    "reasoning_effort": ["reasoning_effort", "reasoning"],
    "max_tokens": ["max_tokens"],
    "max_completion_tokens": ["max_completion_tokens"],
    "tool_choice": ["tool_choice", "tool choice"],
    "response_format": ["response_format", "response format", "json_schema", "json_object", "grammar"],
    "tools": ["tools?", "functions?", "tool_choice", "tool-call-parser"],
}
"""What a request can do without, in the order of giving up, and the words in which servers refuse each."""
_SYSTEM = "system"
_PROTOCOL_PARAMETERS = ("tools", "response_format")
_ADVICE = {
    Cause.KEY: "refused the key: {}. Check the provider's key (OPENAI_API_KEY for OpenAI and compatible servers).",
    Cause.QUOTA: "has no quota left: {}. Check the account's plan and billing.",
    Cause.RATE_LIMIT: "keeps limiting the rate of requests: {}. Try later, or set chat.requests_per_minute.",
    Cause.NOT_FOUND: "was not found: {}. Check the model's name, and that OPENAI_BASE_URL ends as it should (/v1).",
    Cause.REJECTED: "rejected the request: {}. The setting chat.protocol: prompt sends the plainest requests.",
    Cause.UNREACHABLE: "cannot be reached: {}. Check the address, and that the server is running.",
    Cause.TIMEOUT: "did not reply in time: {}. The setting chat.timeout allows it longer.",
}


class ProtocolRefusedError(ProviderError):
    """The server does not take `tools`, or `response_format`."""


class Endpoint:
    """A chat model, and what has been learned about its limits. Threads may share one."""

    def __init__(self, model: BaseChatModel, label: str, per_minute: float | None) -> None:
        self.model = model
        self.label = label
        self.prompt_tokens: int | None = None
        """The longest prompt to send, once that is known."""
        self.refused: set[str] = set()
        self._limiter = InMemoryRateLimiter(requests_per_second=per_minute / 60) if per_minute else None

    @property
    def speaks_openai(self) -> bool:
        if self._is_ours:
            return True
        module = sys.modules.get("langchain_openai.chat_models.base")  # if it is not loaded, the model is not one
        return module is not None and isinstance(self.model, module.BaseChatOpenAI)

    @property
    def _is_ours(self) -> bool:
        return type(self.model).__name__ == "ServerChat"

    def send(self, request: Request, options: Options, patience: Patience, stream: TextStream | None) -> AIMessage:
        report = options.get("on_usage") or (lambda usage: None)
        failures: Counter[Cause] = Counter()
        while True:
            if before_request := options.get("before_request"):
                before_request()
            while self._limiter and not self._limiter.acquire(blocking=False):
                patience.sleep(0.02)
            patience.check()
            fitted = self._fit(request, cut=not options.get("fold"))
            parameters = self._parameters(fitted)
            try:
                reply = _gathered(self._invoke(fitted, parameters, options, bool(stream)), patience, stream)
            except PengenuityError:
                raise
            except Exception as error:  # noqa: BLE001  (any provider's client; what is not retried is raised below)
                failure = diagnose(error)
                if failure.cause is not Cause.UNREACHABLE:
                    report(Usage(model_calls=1))
                patience.check()
                if not self._leave_out_refused(failure, parameters):
                    failures[failure.cause] += 1
                    self._recover(failure, failures[failure.cause], fitted, patience, error)
            else:
                report(_usage(fitted, reply))
                return reply

    def _fit(self, request: Request, cut: bool) -> Request:
        if _SYSTEM in self.refused:
            request = replace(request, messages=without_system_role(request.messages))
        if self.prompt_tokens is None:
            return request
        if not cut and count_tokens(request.messages) + _tool_tokens(request) > self.prompt_tokens:
            raise ContextError(f"The prompt does not fit the model {self.label}.")
        return replace(request, messages=fit(request.messages, self.prompt_tokens - _tool_tokens(request)))

    def _parameters(self, request: Request) -> dict[str, Any]:
        wanted: dict[str, Any] = {
            "temperature": request.temperature,
            "seed": request.seed,
            "tools": list(request.tools) or None,
            "tool_choice": "required" if request.tools and request.must_call else None,
        }
        if self.speaks_openai:
            wanted["max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"] = request.max_tokens
            if request.schema:
                schema = {"name": request.schema.get("title", "reply"), "schema": request.schema}
                wanted["response_format"] = {"type": "json_schema", "json_schema": schema}
            if request.tools and (getattr(self.model, "model_name", "") or "").startswith("gpt-6"):
                wanted["reasoning_effort"] = "none"  # its tool calling needs this on Chat Completions
        return {name: value for name, value in wanted.items() if value is not None and name not in self.refused}

    def _invoke(
        self, request: Request, parameters: dict[str, Any], options: Options, streams: bool
    ) -> Generator[Any, None, None]:
        rest = dict(parameters)
        tools, must_call = rest.pop("tools", None), rest.pop("tool_choice", None)
        model: Any = self.model
        extra: dict[str, Any] = {}
        if self._is_ours:
            extra, tools = parameters | ({"stream_options": {"include_usage": True}} if streams else {}), None
        elif self.speaks_openai and not model.use_responses_api:
            extra["extra_body"] = {**(model.extra_body or {}), **rest}
        elif sampling := {
            name: rest[name] for name in ("temperature", "seed") if name in rest and hasattr(model, name)
        }:
            model = model.model_copy(update=sampling)
        if tools:
            try:
                model = model.bind_tools(tools, **({"tool_choice": "any"} if must_call else {}))
            except (NotImplementedError, AttributeError) as error:
                raise ProtocolRefusedError(f"The model {self.label} cannot call tools.") from error
        if streams and hasattr(model, "stream"):
            yield from model.stream(list(request.messages), options.get("config"), **extra)
        else:
            yield model.invoke(list(request.messages), options.get("config"), **extra)

    def _leave_out_refused(self, failure: Failure, parameters: dict[str, Any]) -> bool:
        """If the server objects to an optional parameter, stop sending it. Returns whether it did."""
        if failure.cause not in (Cause.REJECTED, Cause.NOT_FOUND, Cause.SERVER, Cause.UNKNOWN):
            return False
        sent = [name for name in _OPTIONAL if name in parameters]
        if _SYSTEM not in self.refused and failure.blames(["system (role|messages?|instructions?|prompts?)"]):
            self.refused.add(_SYSTEM)
            logger.info("The model %s takes no system message. Going on with it in the first turn.", self.label)
            return True
        blamed = next((name for name in sent if failure.blames(_OPTIONAL[name])), None)
        # A bare "bad request" names nothing, so everything optional is tried in turn.
        suspect = blamed or (sent[0] if sent and failure.cause is Cause.REJECTED else None)
        if suspect in _PROTOCOL_PARAMETERS:
            raise ProtocolRefusedError(f"The model {self.label} rejected `{suspect}`: {failure.message}.")
        if suspect and suspect not in self.refused:
            self.refused.add(suspect)
            logger.info("The model %s rejected a request with `%s`. Going on without it.", self.label, suspect)
        return suspect is not None

    def _recover(self, failure: Failure, count: int, request: Request, patience: Patience, error: Exception) -> None:
        """Prepare for another try after the `count`th failure of its kind, or raise."""
        if count > _RETRIES.get(failure.cause, 0) or (failure.delay or 0) > LONGEST_WAIT:
            raise self.explain(failure) from error
        if failure.cause is Cause.OVERFLOW:
            self.prompt_tokens = int((count_tokens(request.messages) + _tool_tokens(request)) * _SHRINK)
            logger.warning("The prompt was too long for the model %s. Shortening it.", self.label)
            return
        # The jitter keeps a batch's threads from all coming back at once.
        wait = FIRST_WAIT * 2 ** (count - 1) * random.uniform(1, 1.25) if failure.delay is None else failure.delay
        if (left := patience.seconds_left) is not None and wait > left:
            raise self.explain(failure) from error
        if failure.cause is not Cause.UNREACHABLE:
            reason = "is rate limited" if failure.cause is Cause.RATE_LIMIT else "failed"
            logger.warning("The model %s (%s). Waiting %.1f s to retry.", reason, failure.message, wait)
        patience.sleep(wait)

    def explain(self, failure: Failure) -> PengenuityError:
        if failure.cause is Cause.OVERFLOW:
            return ContextError(f"The prompt does not fit the model {self.label}: {failure.message}.")
        advice = _ADVICE.get(failure.cause, "failed: {}.").format(failure.message)
        return (AccountError if failure.cause in (Cause.QUOTA, Cause.KEY) else ProviderError)(
            f"The model {self.label} {advice}"
        )


def _gathered(source: Generator[Any, None, None], patience: Patience, stream: TextStream | None) -> AIMessage:
    if stream:
        stream.restart()
    parts = []
    for part in patience.follow(source):
        parts.append(part)
        if stream and isinstance(part, AIMessageChunk):
            stream.write(part.text)
    reply = add_ai_message_chunks(*parts) if len(parts) > 1 else parts[0]
    if not isinstance(reply, AIMessage):
        return AIMessage(reply.content if isinstance(reply, BaseMessage) else reply)
    return reply.model_copy(update=reply.response_metadata.get("whole_calls"))


def _tool_tokens(request: Request) -> int:
    return estimate_tokens(json.dumps(request.tools)) if request.tools else 0


def _usage(request: Request, reply: AIMessage) -> Usage:
    """The server's counts, or an estimate where it gives none, so that budgets still hold."""
    counts = reply.usage_metadata
    if counts and (counts["input_tokens"] or counts["output_tokens"]):
        return Usage(
            model_calls=1,
            input_tokens=counts["input_tokens"],
            output_tokens=counts["output_tokens"],
            cached_tokens=counts.get("input_token_details", {}).get("cache_read") or 0,
        )
    prompt = count_tokens(request.messages) + _tool_tokens(request)
    return Usage(model_calls=1, input_tokens=prompt, output_tokens=count_tokens([reply]))
