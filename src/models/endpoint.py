"""Getting one reply out of a chat model: waiting, retrying, and leaving out what its server refuses."""

import json
import logging
import random
import sys
import time
from collections import Counter
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from ..errors import PengenuityError, ProviderError
from .errors import AccountError, ContextError, DeadlineError
from .failures import Cause, Failure, diagnose
from .fitting import count_tokens, fit
from .pacing import Pacer
from .request import Options, Request
from .usage import Usage, estimate_tokens
from .wording import without_system_role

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

    def __init__(self, model: BaseChatModel, label: str, pacer: Pacer) -> None:
        self.model = model
        self.label = label
        self.prompt_tokens: int | None = None
        """The longest prompt to send, once that is known."""
        self.refused: set[str] = set()
        self._pacer = pacer

    @property
    def speaks_openai(self) -> bool:
        module = sys.modules.get("langchain_openai.chat_models.base")  # if it is not loaded, the model is not one
        return module is not None and isinstance(self.model, module.BaseChatOpenAI)

    def send(self, request: Request, options: Options, deadline: float | None) -> AIMessage:
        report = options.get("on_usage") or (lambda usage: None)
        failures: Counter[Cause] = Counter()
        while True:
            if before_request := options.get("before_request"):
                before_request()
            self._pacer.wait()
            fitted = self._fit(request)
            parameters = self._parameters(fitted)
            try:
                reply = self._invoke(fitted, parameters, options, _time_left(deadline))
            except PengenuityError:
                raise
            except Exception as error:  # noqa: BLE001  (any provider's client; what is not retried is raised below)
                failure = diagnose(error)
                if failure.cause is not Cause.UNREACHABLE:
                    report(Usage(model_calls=1))
                _time_left(deadline)
                if not self._leave_out_refused(failure, parameters):
                    failures[failure.cause] += 1
                    self._recover(failure, failures[failure.cause], fitted, deadline, error)
            else:
                report(_usage(fitted, reply))
                return reply

    def _fit(self, request: Request) -> Request:
        if _SYSTEM in self.refused:
            request = replace(request, messages=without_system_role(request.messages))
        if self.prompt_tokens is None:
            return request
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
            if request.tools and getattr(self.model, "model_name", "").startswith("gpt-6"):
                wanted["reasoning_effort"] = "none"  # its tool calling needs this on Chat Completions
        return {name: value for name, value in wanted.items() if value is not None and name not in self.refused}

    def _invoke(
        self, request: Request, parameters: dict[str, Any], options: Options, seconds: float | None
    ) -> AIMessage:
        rest = dict(parameters)
        tools, must_call = rest.pop("tools", None), rest.pop("tool_choice", None)
        model: Any = self.model
        extra: dict[str, Any] = {}
        if self.speaks_openai and not model.use_responses_api:
            extra["extra_body"] = {**(model.extra_body or {}), **rest}
            if seconds is not None and not (
                isinstance(model.request_timeout, float) and model.request_timeout < seconds
            ):
                extra["timeout"] = seconds
        elif sampling := {
            name: rest[name] for name in ("temperature", "seed") if name in rest and hasattr(model, name)
        }:
            model = model.model_copy(update=sampling)
        if tools:
            try:
                model = model.bind_tools(tools, **({"tool_choice": "any"} if must_call else {}))
            except (NotImplementedError, AttributeError) as error:
                raise ProtocolRefusedError(f"The model {self.label} cannot call tools.") from error
        reply = model.invoke(list(request.messages), options.get("config"), **extra)
        return (
            reply
            if isinstance(reply, AIMessage)
            else AIMessage(reply.content if isinstance(reply, BaseMessage) else reply)
        )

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

    def _recover(
        self, failure: Failure, count: int, request: Request, deadline: float | None, error: Exception
    ) -> None:
        """Prepare for another try after the `count`th failure of its kind, or raise."""
        if count > _RETRIES.get(failure.cause, 0) or (failure.delay or 0) > LONGEST_WAIT:
            raise self.explain(failure) from error
        if failure.cause is Cause.OVERFLOW:
            self.prompt_tokens = int((count_tokens(request.messages) + _tool_tokens(request)) * _SHRINK)
            logger.warning("The prompt was too long for the model %s. Cutting its longest messages.", self.label)
            return
        # The jitter keeps a batch's threads from all coming back at once.
        wait = FIRST_WAIT * 2 ** (count - 1) * random.uniform(1, 1.25) if failure.delay is None else failure.delay
        if deadline is not None and time.monotonic() + wait > deadline:
            raise self.explain(failure) from error
        if failure.cause is not Cause.UNREACHABLE:
            reason = "is rate limited" if failure.cause is Cause.RATE_LIMIT else "failed"
            logger.warning("The model %s (%s). Waiting %.1f s to retry.", reason, failure.message, wait)
        time.sleep(wait)

    def explain(self, failure: Failure) -> PengenuityError:
        if failure.cause is Cause.OVERFLOW:
            return ContextError(f"The prompt does not fit the model {self.label}: {failure.message}.")
        advice = _ADVICE.get(failure.cause, "failed: {}.").format(failure.message)
        return (AccountError if failure.cause in (Cause.QUOTA, Cause.KEY) else ProviderError)(
            f"The model {self.label} {advice}"
        )


def _time_left(deadline: float | None) -> float | None:
    if deadline is None:
        return None
    if (seconds := deadline - time.monotonic()) <= 0:
        raise DeadlineError("The time ran out before the model replied.")
    return seconds


def _tool_tokens(request: Request) -> int:
    return estimate_tokens(json.dumps(request.tools)) if request.tools else 0


def _usage(request: Request, reply: AIMessage) -> Usage:
    """The server's counts, or an estimate where it gives none, so that budgets still hold."""
    counts = reply.usage_metadata
    if counts and (counts["input_tokens"] or counts["output_tokens"]):
        return Usage(model_calls=1, input_tokens=counts["input_tokens"], output_tokens=counts["output_tokens"])
    prompt = count_tokens(request.messages) + _tool_tokens(request)
    return Usage(model_calls=1, input_tokens=prompt, output_tokens=count_tokens([reply]))
