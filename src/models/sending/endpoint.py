"""Getting one reply out of a chat model: pacing, counting, and waiting out what will pass."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.rate_limiters import InMemoryRateLimiter
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential, wait_random

from ...errors import PengenuityError, ProviderError
from ..clients.calling import ChatClient, whole_reply
from ..clients.endings import Ending, ending_of, stated_ending
from ..errors import AccountError, ContextError, ReplyError
from ..request import Options, Retry
from ..usage import Usage
from .failures import Cause, Failure, diagnose
from .metering import Meter, trace_reply
from .streaming import TextStream
from .waiting import Patience

logger = logging.getLogger(__name__)

FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
_PACING_SECONDS = 0.01
_RETRIES = {Cause.RATE_LIMIT: 6, Cause.SERVER: 3, Cause.UNREACHABLE: 1, Cause.TIMEOUT: 1}
_ADVICE = {
    Cause.KEY: "refused the key: {}. Check {key}.",
    Cause.QUOTA: "has no quota left: {}. Check the account's plan and billing.",
    Cause.RATE_LIMIT: "keeps limiting the rate of requests: {}. Try later, or set chat.requests_per_minute.",
    Cause.NOT_FOUND: "was not found: {}. Check the model's name and address (OPENAI_BASE_URL mostly ends in /v1).",
    Cause.OVERFLOW: "cannot take a prompt this long: {}.",
    Cause.REJECTED: "rejected the request: {}. `pengenuity doctor --model` tries other ways to ask it.",
    Cause.FLAGGED: "was not allowed to see this input: {}.",
    Cause.UNREACHABLE: "cannot be reached: {}. Check the address, and that the server is running.",
    Cause.SERVER: "failed on its side: {}. That mostly passes: resume the run later, or see the provider's status.",
    Cause.TIMEOUT: "did not reply in time: {}. The setting chat.timeout allows it longer.",
}
_ERRORS = {Cause.KEY: AccountError, Cause.QUOTA: AccountError, Cause.OVERFLOW: ContextError, Cause.FLAGGED: ReplyError}


class RequestFailedError(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.kind = failure.cause.name.lower()


@dataclass(frozen=True)
class Requester:
    """Whoever waits for a reply."""

    options: Options
    patience: Patience
    stream: TextStream | None


class Endpoint:
    """Threads may share one."""

    def __init__(
        self,
        client: ChatClient,
        meter: Meter,
        label: str,
        key_variable: str,
        requests_per_minute: float | None,
        timeout: float | None,
    ) -> None:
        self.label = label
        self._client, self._meter = client, meter
        self._key_variable = key_variable
        self._timeout = timeout
        self._limiter = None
        if requests_per_minute:
            self._limiter = InMemoryRateLimiter(requests_per_second=requests_per_minute / 60)
            self._limiter.available_tokens = 1  # it starts empty, which would hold up the first request

    def send(self, messages: Sequence[BaseMessage], parameters: dict[str, Any], requester: Requester) -> AIMessage:
        """A reply that did not break off, or `RequestFailedError`."""

        def is_hopeless(state: RetryCallState) -> bool:
            wait, retries = state.upcoming_sleep, _RETRIES.get(_failure(state).cause, 0)
            return state.attempt_number > retries or wait > LONGEST_WAIT or not requester.patience.allows(wait)

        retrying = Retrying(
            retry=retry_if_exception_type(RequestFailedError),
            wait=_wait,
            stop=is_hopeless,
            before_sleep=lambda state: _announce(state, requester.options),
            sleep=requester.patience.sleep,
            reraise=True,
        )
        return retrying(self._send_once, messages, parameters, requester)

    def explain(self, failure: Failure) -> PengenuityError:
        advice = _ADVICE.get(failure.cause, "failed: {}.")
        text = advice.format(failure.message, key=self._key_variable or "the provider's key")
        return _ERRORS.get(failure.cause, ProviderError)(f"The model {self.label} {text}")

    def _send_once(
        self, messages: Sequence[BaseMessage], parameters: dict[str, Any], requester: Requester
    ) -> AIMessage:
        if before_request := requester.options.get("before_request"):
            before_request()
        while self._limiter and not self._limiter.acquire(blocking=False):
            requester.patience.sleep(_PACING_SECONDS)
        requester.patience.check()
        with self._meter.span(messages, parameters) as span:
            reply = self._receive(messages, parameters, requester)
            usage = self._meter.measure(messages, parameters, reply)
            trace_reply(span, reply, usage)
            self._meter.report(usage, requester.options)
            if cause := {Ending.BROKEN: Cause.SERVER, Ending.OUT_OF_CONTEXT: Cause.OVERFLOW}.get(ending_of(reply)):
                problem = f"its reply broke off ({stated_ending(reply)[:100]})"
                raise RequestFailedError(Failure(cause, problem, problem))
        return reply

    def _receive(self, messages: Sequence[BaseMessage], parameters: dict[str, Any], requester: Requester) -> AIMessage:
        """A request that reaches the server counts, even if no reply comes."""
        source = self._client.call(messages, parameters, requester.options.get("config"))
        parts = _diagnosed(requester.patience.follow(source, self._timeout))
        try:
            return whole_reply(_shown(parts, requester.stream))
        except RequestFailedError as error:
            if error.failure.cause is not Cause.UNREACHABLE and not isinstance(error.__cause__, NotImplementedError):
                self._meter.report(Usage(model_calls=1), requester.options)
            raise
        except BaseException:  # it was dropped: stopped, out of time, or interrupted
            with suppress(PengenuityError):  # a spent budget must not hide that
                self._meter.report(Usage(model_calls=1), requester.options)
            raise
        finally:
            parts.close()


def _diagnosed(parts: Iterable[Any]) -> Generator[Any, None, None]:
    """Only what the model's client raises is a failed request, and not what the caller's own callbacks do."""
    try:
        yield from parts
    except PengenuityError:
        raise
    except Exception as error:
        raise RequestFailedError(diagnose(error)) from error


def _shown(parts: Iterable[Any], stream: TextStream | None) -> Iterator[Any]:
    if stream:
        stream.restart()
    for part in parts:
        if stream and isinstance(part, AIMessageChunk):
            stream.write(part.text)
        yield part


def _failure(state: RetryCallState) -> Failure:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RequestFailedError)
    return error.failure


def _wait(state: RetryCallState) -> float:
    delay = _failure(state).delay
    # The jitter keeps a batch's threads from all coming back at once.
    return (wait_exponential(FIRST_WAIT) + wait_random(0, FIRST_WAIT / 2))(state) if delay is None else delay


def _announce(state: RetryCallState, options: Options) -> None:
    failure = _failure(state)
    is_rate_limit = failure.cause is Cause.RATE_LIMIT
    reason = f"The model {'is rate limited' if is_rate_limit else 'failed'} ({failure.message})."
    if failure.cause is not Cause.UNREACHABLE:
        logger.warning("%s Waiting %.1f s to retry.", reason, state.upcoming_sleep)
    if on_retry := options.get("on_retry"):
        on_retry(Retry(reason, state.upcoming_sleep, is_rate_limit))
