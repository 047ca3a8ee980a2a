"""What counts as a secret, and finding one in a text however it is spelled there."""

import base64
import html
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

Replacement = Callable[[str], str]

_SHORTEST_SECRET = 8
_SHORTEST_LABELLED = 6
_LONGEST_WORD = 11  # a password such as "postgres" is ordinary text everywhere but after a label
_SECRET_NAME = re.compile(
    r"((API|ACCESS|PRIVATE|SECRET)_?KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|(^|_|DB|PG)PASS|_PWD?)$", re.IGNORECASE
)
# SORT_KEY or STRIPE_KEY, TOKEN_STYLE or TOKEN_PROD: only the value can tell.
_DOUBTFUL_NAME = re.compile(
    r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASS|PASSWORD|AUTH|AUTHORIZATION|CREDENTIALS?|PAT)S?"
    r"(?!.*_(ID|URL|URI|ENDPOINT|HOST|DOMAIN|FILE|PATH|DIR|SOCK|NAME)$)(_|\d*$)",
    re.IGNORECASE,
)
_READABLE_PART = re.compile(r"(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{1,15}){0,4}|[A-Z]{1,15})?\d{0,6}")
_PLACEHOLDER = re.compile(
    r"""\$?\{.*\} | \$\(.*\) | <.*> | \[.*\] | \$[A-Za-z_]+ | %s | %\(\w+\)s | %[A-Z_]+% | [*xX.…•]+
    | (?i: (?:(?:my|your|the|db|user|example)[-_]?){0,2}
           (?:pass(?:word|wd)?|pwd?|secret|token|(?:api[-_]?)?key|change[-_]?me) (?:[-_]?here)? )
    | [A-Z_]*(?:PASSWORD|TOKEN|KEY)""",
    re.VERBOSE,
)
# Neither a port with an e-mail address somewhere after it is a password, nor an image's tag before its digest.
_URL_PASSWORD = re.compile(r"""://([^\s/:@"]{0,200}):(?!\d+[?#,;|&')\\])([^\s/"]{1,200})@(?=[\w\[])(?!sha256:)""")
_BASIC = re.compile(r"(?<=\b[Bb]asic )[A-Za-z0-9+/]{6,}={0,2}")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{10,}={0,2}")
_LABEL = r"""(?i:(?:pass(?:word|wd|phrase)?|pwd?|token|secret|key)\\?["']? ?[=:] ?\\?["']?)"""
_LETTERS = re.compile(r"[A-Za-z0-9]+")


@dataclass(frozen=True)
class Secret:
    value: str
    needs_label: bool = False
    """It could be ordinary text, so it is hidden only after such words as `password=`."""

    def may_be_in(self, text: str) -> bool:
        return any(clue in text for clue in _clues(self.value))

    def hidden_in(self, text: str, replacement: Replacement) -> str:
        if not self.may_be_in(text):
            return text
        if self.needs_label:
            labelled = rf"({_LABEL})({_spellings(self.value)})(?!\w)"
            return re.sub(labelled, lambda match: match[1] + replacement(match[2]), text)
        _, *encoded = _clues(self.value)
        text = re.sub(_spellings(self.value), lambda match: replacement(match[0]), text)
        return _BASE64.sub(lambda run: replacement(run[0]) if any(part in run[0] for part in encoded) else run[0], text)


def secrets_in_variable(name: str, value: str) -> Iterator[Secret]:
    for password in url_passwords(value):
        yield from secrets_in_variable("PASSWORD", unquote(password))
    if _PLACEHOLDER.fullmatch(value) or re.fullmatch(r"~?(/[A-Z]?[a-z0-9_.-]+){2,}", value):
        return
    if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_LABELLED:
        is_word = len(value) <= _LONGEST_WORD and re.fullmatch(r"[A-Z]?[a-z_ -]+|[A-Z_]+", value)
        yield Secret(value, needs_label=bool(is_word) or len(value) < _SHORTEST_SECRET)
    elif _DOUBTFUL_NAME.search(name) and len(value) >= _SHORTEST_SECRET and not _is_readable(value):
        yield Secret(value.removeprefix("Bearer "))


def secrets_in_environment() -> frozenset[Secret]:
    return _secrets_in(tuple(os.environ.items()))


def url_passwords(text: str) -> list[str]:
    return [match[2] for match in _URL_PASSWORD.finditer(text) if _is_real_password(match)]


def may_hold_login(text: str) -> bool:
    return ("://" in text and "@" in text) or "asic " in text


def without_logins(text: str, replacement: Replacement) -> str:
    """`text` without the passwords that show as such by where they stand: in an address, or after `Basic`."""

    def in_address(match: re.Match[str]) -> str:
        return f"://{match[1]}:{replacement(match[2])}@" if _is_real_password(match) else match[0]

    def in_header(match: re.Match[str]) -> str:
        with suppress(ValueError):  # then it is a word
            if (login := base64.b64decode(match[0]).decode()).isprintable() and ":" in login:
                return replacement(match[0])
        return match[0]

    return _BASIC.sub(in_header, _URL_PASSWORD.sub(in_address, text)) if may_hold_login(text) else text


@lru_cache(maxsize=1)
def _secrets_in(variables: tuple[tuple[str, str], ...]) -> frozenset[Secret]:
    return frozenset(secret for name, value in variables for secret in secrets_in_variable(name, value))


def _is_real_password(address: re.Match[str]) -> bool:
    user, password = address.groups()
    return password != user and not _PLACEHOLDER.fullmatch(password)


def _is_readable(value: str) -> bool:
    return all(map(_READABLE_PART.fullmatch, re.split(r"[\W_]+", value)))


@lru_cache(maxsize=1024)
def _clues(value: str) -> tuple[str, ...]:
    """The longest part that no escaping changes, and then the part of each base64 form that no neighbour changes."""
    data, encoded = value.encode(errors="replace"), set()
    for skipped in range(3):
        whole = data[skipped:][: (len(data) - skipped) // 3 * 3]
        encoded |= {base64.b64encode(whole).decode(), base64.urlsafe_b64encode(whole).decode()}
    return max(_LETTERS.findall(value), key=len, default=""), *encoded


@lru_cache(maxsize=1024)
def _spellings(value: str) -> str:
    """A pattern for `value` as it is, and as URLs, JSON, Python, shells and HTML escape it."""
    return "".join(sign if _LETTERS.match(sign) else f"(?:{'|'.join(_escapes(sign))})" for sign in value)


def _escapes(sign: str) -> Iterator[str]:
    data = sign.encode(errors="replace")
    yield "(?i:{})".format("".join(f"%(?:25)?{byte:02x}" for byte in data))
    if len(data) > 1:
        yield "".join(rf"\\x{byte:02x}" for byte in data)
    yield rf"(?i:\\+u{ord(sign):04x}|\\x{ord(sign):02x}|&#x{ord(sign):x};|&#0*{ord(sign)};)"
    if html.escape(sign) != sign:
        yield html.escape(sign)
    yield r"\\{0,3}" + re.escape(sign)
    if special := {" ": r"\+", "\n": r"\\+n", "\r": r"\\+r", "\t": r"\\+t"}.get(sign):
        yield special
