"""Reading a failed request, whichever provider's client raised it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from json import JSONDecodeError
from typing import Any

from langchain_core import exceptions

from ...formats.text import json_or_text
from ...settings.secrets import redact
from ..errors import NoReplyError

_LONGEST_MESSAGE = 300
_LONGEST_DETAILS = 10_000
# Some providers word a rate limit the same way, but then they say how long to wait, or name the minute.
_QUOTA_WORDS = re.compile(r"^(?!.*(minute|second)).*(billing|per day|daily|out of credits)", re.I | re.S)
_UNSUPPORTED = re.compile(
    r"unsupported|(?:not|n't|that) (?:\w{1,12} )?support|only supports?|unrecogni[sz]ed"
    r"|unknown (?:param|field|name|arg)|not (?:permitted|allowed|enabled)|requires --",
    re.I,
)
_STATED_LIMIT = re.compile(r"(?:context length is|TPM\): Limit|tokens >|tokens allowed \(|'n_ctx':) ?(\d{3,8})")
_DELAY = re.compile(
    r"(?:again in|retry in|retry after|retry_?delay)\W{1,4}((?:[\d.]{1,12} ?(?:ms|[hms])[a-z]*)+)", re.I
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Cause(Enum):
    KEY = auto()
    QUOTA = auto()
    RATE_LIMIT = auto()
    NOT_FOUND = auto()
    OVERFLOW = auto()
    REJECTED = auto()
    FLAGGED = auto()
    UNREACHABLE = auto()
    TIMEOUT = auto()
    SERVER = auto()
    UNKNOWN = auto()


_BY_WORDS = {
    Cause.QUOTA: r"insufficient_(quota|balance|credits|funds)|billing_(hard_limit|not_active|error)"
    r"|credit balance is too low|RequestsPerDay|Tokens\w{0,20}PerDay",
    Cause.KEY: r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key|could not resolve authentication",
    Cause.FLAGGED: r"input was flagged|flagged_input|prompt was flagged|guardrail(?! restrictions)|request blocked"
    r"|content_filter|content_policy_violation",
    Cause.SERVER: r"tool_use_failed|output_parse_failed|overloaded_error",  # the first two: the model botched a call
    Cause.OVERFLOW: r"request too large",
}
"""What a status alone would get wrong, such as Gemini's 400 for a bad key and OpenRouter's 403 for one input."""
_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|maximum context|too many (input )?tokens|reduce the length"
    r"|(prompt|input|request|messages?)( is| are)? too (long|large|big)|input token count",
    re.I,
)
_BY_STATUS = {
    400: Cause.REJECTED,
    401: Cause.KEY,
    402: Cause.QUOTA,
    403: Cause.KEY,
    404: Cause.NOT_FOUND,
    405: Cause.NOT_FOUND,
    408: Cause.SERVER,
    409: Cause.SERVER,
    413: Cause.OVERFLOW,
    429: Cause.RATE_LIMIT,
}
_BY_TYPE: list[tuple[type[BaseException] | tuple[type[BaseException], ...], Cause]] = [
    ((exceptions.ModelAuthenticationError, exceptions.ModelPermissionDeniedError), Cause.KEY),
    (exceptions.ModelRateLimitError, Cause.RATE_LIMIT),
    (exceptions.ModelNotFoundError, Cause.NOT_FOUND),
    (exceptions.ModelInvalidRequestError, Cause.REJECTED),
    ((exceptions.ModelTimeoutError, TimeoutError), Cause.TIMEOUT),
    ((exceptions.ModelConnectionError, ConnectionError), Cause.UNREACHABLE),
    ((exceptions.ModelAPIError, exceptions.IncompleteStreamError, NoReplyError), Cause.SERVER),
]
# By name, because providers' clients use several HTTP libraries that share httpx's names.
_BY_TRANSPORT_ERROR = {
    "ConnectError": Cause.UNREACHABLE,
    "ConnectTimeout": Cause.UNREACHABLE,
    "ProxyError": Cause.UNREACHABLE,
    "ReadTimeout": Cause.TIMEOUT,
    "WriteTimeout": Cause.TIMEOUT,
    "ReadError": Cause.SERVER,
    "WriteError": Cause.SERVER,
    "RemoteProtocolError": Cause.SERVER,
    "JSONDecodeError": Cause.SERVER,
    "APIError": Cause.SERVER,  # OpenAI's client, for an error in the middle of a stream
    "ResponseError": Cause.SERVER,  # Ollama's, for the same
}


@dataclass(frozen=True)
class Failure:
    cause: Cause
    message: str
    """The provider's own words: short, on one line and without secrets."""
    details: str = ""
    delay: float | None = None
    """How long the provider asks us to wait."""

    def blames(self, pattern: str) -> bool:
        return bool(re.search(rf"(?<![a-z_])(?:{pattern})(?![a-z_])", self.details, re.I))

    @property
    def is_about_the_server(self) -> bool:
        """It says what the server never takes, and not what was wrong with one request."""
        return bool(_UNSUPPORTED.search(self.details))

    @property
    def stated_limit(self) -> int | None:
        """The size of the context, if an overflow names it."""
        return int(found[1]) if (found := _STATED_LIMIT.search(self.details)) else None


def diagnose(error: Exception) -> Failure:
    body = next(filter(None, map(_body, _chain(error))), None)
    details = str(_without_echo(body) if body else error)[:_LONGEST_DETAILS]
    delay = next((delay for link in _chain(error) if (delay := _delay_in_headers(link)) is not None), None)
    if delay is None:
        delay = _delay_in_text(details)
    cause = _cause(error, _status(error, body), details)
    if cause is Cause.RATE_LIMIT and delay is None and _QUOTA_WORDS.match(details):
        cause = Cause.QUOTA
    message = " ".join(redact((_words(body) or _own_words(error))[:_LONGEST_DETAILS]).split())[:_LONGEST_MESSAGE]
    return Failure(cause, message.rstrip("."), details, delay)


def _cause(error: Exception, status: int | None, details: str) -> Cause:
    if worded := next((cause for cause, words in _BY_WORDS.items() if re.search(words, details, re.I)), None):
        return worded
    if status != 429 and (_OVERFLOW.search(details) or isinstance(error, exceptions.ContextOverflowError)):
        return Cause.OVERFLOW
    if status:
        # llama.cpp says with a 500 what it does not support.
        is_passing = status > 501 or (status >= 500 and not _UNSUPPORTED.search(details))
        return _BY_STATUS.get(status, Cause.SERVER if is_passing else Cause.REJECTED)
    for link in _chain(error):
        if cause := _BY_TRANSPORT_ERROR.get(type(link).__name__):
            return cause
    return next((cause for types, cause in _BY_TYPE if isinstance(error, types)), Cause.UNKNOWN)


def _body(error: BaseException) -> Any:
    body = getattr(error, "body", None) or getattr(error, "details", None) or getattr(error, "error", None)
    if isinstance(body, str):
        return json_or_text(body)
    return body if isinstance(body, dict | list) else None


def _status(error: Exception, body: Any) -> int | None:
    """The HTTP status, or for an error inside a 200, the code that gateways put in its place."""
    found = [getattr(link, name, None) for link in _chain(error) for name in ("status_code", "code")]
    found += [getattr(getattr(error, "response", None), "status_code", None)]
    found += [body.get("code")] if isinstance(body, dict) else []
    found += map(int, re.findall(r"\(code: (\d{3})\)$", str(error)))  # how ChatOpenRouter words it
    return next((status for status in found if isinstance(status, int) and 400 <= status < 600), None)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _without_echo(body: Any) -> Any:
    """Validation errors quote the request, whose words must not be taken for the complaint."""
    if isinstance(body, dict):
        return {
            name: _without_echo(value)
            for name, value in body.items()
            if name not in ("input", "body", "failed_generation")
        }
    return [_without_echo(item) for item in body] if isinstance(body, list) else body


def _words(body: Any) -> str:
    if isinstance(body, dict):
        said = _words(next((body[key] for key in ("message", "error", "detail", "msg", "code") if body.get(key)), ""))
        # OpenRouter says only "Provider returned error", and keeps that provider's own words apart.
        raw = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
        theirs = _words(json_or_text(raw) if isinstance(raw, str) else raw)
        return f"{said}: {theirs or raw}" if raw else said
    return "; ".join(map(_words, body)) if isinstance(body, list) else str(body or "")


def _own_words(error: Exception) -> str:
    # A client's "Connection error" hides the reason, which the error at the end of the chain has.
    deepest = list(_chain(error))[-1]
    if isinstance(deepest, JSONDecodeError):
        return f"its reply is not JSON, but begins {deepest.doc[:40]!r}"
    return str(deepest if isinstance(deepest, OSError) else error) or type(error).__name__


def _delay_in_headers(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or getattr(error, "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(0.0, (parsedate_to_datetime(headers.get("retry-after", "")) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None


def _delay_in_text(text: str) -> float | None:
    found = _DELAY.search(text)
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", found[1].lower().replace("milli", "m")) if found else []
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
