"""Reading a failed request, whichever provider's client raised it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from json import JSONDecodeError
from typing import Any

from langchain_core import exceptions

from .. import clock
from ..redaction import redact

_LONGEST_MESSAGE = 300
_QUOTA_CODE = re.compile(
    r"insufficient_(quota|balance|credits|funds)|billing_(hard_limit|not_active|error)|credit balance is too low", re.I
)
# Some providers word a rate limit the same way, but then they say how long to wait, or name the minute.
_QUOTA_WORDS = re.compile(r"^(?!.*(minute|second)).*(billing|per day|daily|out of credits)", re.I | re.S)
_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|maximum context|too many (input )?tokens|reduce the length"
    r"|(prompt|input|request|messages?)( is| are)? too (long|large|big)|input token count",
    re.I,
)
_DELAY = re.compile(
    r"(?:again in|retry in|retry after|retry_?delay)\W{1,4}((?:[\d.]{1,12} ?(?:ms|[hms])[a-z]*)+)", re.I
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class NoReplyError(Exception):
    """The server reported success, but its body holds no message."""

    def __init__(self, body: Any) -> None:
        self.body = body.get("error") if isinstance(body, dict) else None
        super().__init__("the provider returned no reply")
        code = self.body.get("code") if isinstance(self.body, dict) else None
        self.status_code = code if isinstance(code, int) else None  # some gateways put the real status here


class Cause(Enum):
    KEY = auto()
    QUOTA = auto()
    RATE_LIMIT = auto()
    NOT_FOUND = auto()
    OVERFLOW = auto()
    REJECTED = auto()
    UNREACHABLE = auto()
    TIMEOUT = auto()
    SERVER = auto()
    UNKNOWN = auto()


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
    (exceptions.ContextOverflowError, Cause.OVERFLOW),
    ((exceptions.ModelAuthenticationError, exceptions.ModelPermissionDeniedError), Cause.KEY),
    (exceptions.ModelRateLimitError, Cause.RATE_LIMIT),
    (exceptions.ModelNotFoundError, Cause.NOT_FOUND),
    (exceptions.ModelInvalidRequestError, Cause.REJECTED),
    ((exceptions.ModelAPIError, NoReplyError), Cause.SERVER),
    ((exceptions.ModelTimeoutError, TimeoutError), Cause.TIMEOUT),
    ((exceptions.ModelConnectionError, ConnectionError), Cause.UNREACHABLE),
]
# By name, because providers' clients use several HTTP libraries that share httpx's names.
_BY_TRANSPORT_ERROR = {
    "ConnectError": Cause.UNREACHABLE,
    "ConnectTimeout": Cause.UNREACHABLE,
    "ReadTimeout": Cause.TIMEOUT,
    "ReadError": Cause.SERVER,
    "WriteError": Cause.SERVER,
    "RemoteProtocolError": Cause.SERVER,
    "JSONDecodeError": Cause.SERVER,
}


@dataclass(frozen=True)
class Failure:
    cause: Cause
    message: str
    """The provider's own words: short, on one line and without secrets."""
    details: str
    delay: float | None
    """How long the provider asks us to wait."""

    def blames(self, words: Sequence[str]) -> bool:
        return any(re.search(rf"(?<![a-z_]){word}(?![a-z_])", self.details, re.I) for word in words)


def diagnose(error: Exception) -> Failure:
    body = getattr(error, "body", None)
    details = str(_without_echo(body) if body else error)
    delay = _delay_in_headers(error)
    if delay is None:
        delay = _delay_in_text(details)
    cause = _cause(error, details)
    if cause is Cause.RATE_LIMIT and delay is None and _QUOTA_WORDS.match(details):
        cause = Cause.QUOTA
    message = " ".join(redact(_words(body) or _own_words(error)).split())[:_LONGEST_MESSAGE]
    return Failure(cause, message.rstrip("."), details, delay)


def _cause(error: Exception, details: str) -> Cause:
    if _QUOTA_CODE.search(details):
        return Cause.QUOTA
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    if status != 429 and _OVERFLOW.search(details):
        return Cause.OVERFLOW
    if isinstance(status, int) and status >= 400:
        return _BY_STATUS.get(status, Cause.SERVER if status >= 500 else Cause.REJECTED)
    for link in _chain(error):
        if cause := _BY_TRANSPORT_ERROR.get(type(link).__name__):
            return cause
    return next((cause for types, cause in _BY_TYPE if isinstance(error, types)), Cause.UNKNOWN)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _without_echo(body: Any) -> Any:
    """Validation errors quote the request, whose words must not be taken for the complaint."""
    if isinstance(body, dict):
        return {name: _without_echo(value) for name, value in body.items() if name not in ("input", "body")}
    return [_without_echo(item) for item in body] if isinstance(body, list) else body


def _words(body: Any) -> str:
    if isinstance(body, dict):
        return _words(next((body[key] for key in ("message", "error", "detail", "msg", "code") if body.get(key)), ""))
    return "; ".join(map(_words, body)) if isinstance(body, list) else str(body or "")


def _own_words(error: Exception) -> str:
    # A client's "Connection error" hides the reason, which the error at the end of the chain has.
    deepest = list(_chain(error))[-1]
    if isinstance(deepest, JSONDecodeError):
        return f"its reply is not JSON, but begins {deepest.doc[:40]!r}"
    return str(deepest if isinstance(deepest, OSError) else error) or type(error).__name__


def _delay_in_headers(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(0.0, (parsedate_to_datetime(headers.get("retry-after", "")) - clock.now()).total_seconds())
    except (TypeError, ValueError):
        return None


def _delay_in_text(text: str) -> float | None:
    found = _DELAY.search(text)
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", found[1].lower().replace("milli", "m")) if found else []
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None
