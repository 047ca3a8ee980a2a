"""Keeping keys and passwords out of all that is stored or shown, and leaving all other text as it is."""

import hmac
import os
import re
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..errors import InputError

MASK = "•••"
_SECRET_NAME = re.compile(r"(API|ACCESS|PRIVATE|SECRET)_?KEY$|(TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_LONGEST_WORD = 11  # a password such as "postgres" is ordinary text everywhere but beside its own name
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
_STAND_IN = re.compile(r"\[secret-[0-9a-f]{10}\]")
_STAND_INS_KEPT = 10_000

_kept: set[str] = set()
_concealed: OrderedDict[str, str] = OrderedDict()
_salt = os.urandom(16)


def keep_secret(value: str, name: str = "SECRET") -> None:
    """Have `redact` treat a value from elsewhere as it would an environment variable of this name."""
    if _is_secret(name, value):
        _kept.add(value)


def redact(text: str) -> str:
    """`text` without the keys and passwords that this process knows."""
    return str(redact_all(text))


def redact_all(value: Any) -> Any:
    """The same, for every text inside plain data."""
    return _hidden(value, lambda secret: "[secret]")


def without_credentials(address: str) -> str:
    """A configured address as it may be shown. Unlike in prose, whatever stands before an @ or after a ? is hidden."""
    scheme, rest = address.split("://", 1) if re.match(r"\s*\w+://", address) else ("", address)
    before_query, has_query, query = rest.partition("?")
    _, has_user, place = before_query.rpartition("@")
    shown = MASK if "@" in query else f"{MASK}@" * bool(has_user) + place + f"?{MASK}" * bool(has_query)
    return f"{scheme}://{shown}" if scheme else shown


def conceal(value: Any) -> Any:
    """Like `redact_all`, but each secret gets a stand-in that cannot be guessed, which `reveal` turns back."""
    return _hidden(value, _stand_in)


def reveal(value: Any) -> Any:
    """Plain data with its stand-ins turned back. Only the process that made one knows what it stands for."""

    def secret(match: re.Match[str]) -> str:
        if match[0] not in _concealed:
            raise InputError(f"{match[0]} stands for a secret that was not stored. Fetch it again from its source.")
        return _concealed[match[0]]

    return _each_text(value, lambda text: _STAND_IN.sub(secret, text))


def _stand_in(secret: str) -> str:
    name = f"[secret-{hmac.digest(_salt, secret.encode(errors='replace'), 'sha256').hex()[:10]}]"
    _concealed[name] = secret
    if len(_concealed) > _STAND_INS_KEPT:
        _concealed.popitem(last=False)
    return name


def _hidden(value: Any, replacement: Callable[[str], str]) -> Any:
    # The variables as they are stored, since decoding them all for every event takes longer than the search.
    secrets = _secrets(tuple(getattr(os.environ, "_data", os.environ).items()), frozenset(_kept))

    def without_password(match: re.Match[str]) -> str:
        user, password = match.groups()
        is_real = password != user and not _PLACEHOLDER.fullmatch(password)
        return f"://{user}:{replacement(password)}@" if is_real else match[0]

    def clean(text: str) -> str:
        if "://" in text and "@" in text:
            text = _URL_PASSWORD.sub(without_password, text)
        for lead, secret in secrets:
            if secret in text:
                text = text.replace(lead + secret, lead + replacement(secret))
        return text

    return _each_text(value, clean)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_each_text(key, change): _each_text(item, change) for key, item in value.items()}
    return [_each_text(item, change) for item in value] if isinstance(value, list) else value


@lru_cache(maxsize=1)
def _secrets(variables: tuple[tuple[str | bytes, str | bytes], ...], kept: frozenset[str]) -> list[tuple[str, str]]:
    """Each secret, the longest first, with the text that must stand before it."""
    found = {("", secret) for secret in kept}
    for name, value in (map(os.fsdecode, variable) for variable in variables):
        if _is_secret(name, value):
            found.add(("", value))
        elif _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET and not _PLACEHOLDER.fullmatch(value):
            found.add((f"{name}=", value))
    return sorted(found, key=lambda entry: -len(entry[1]))


def _is_secret(name: str, value: str) -> bool:
    """Whether it is one, and text that holds `value` can only have it from there."""
    is_word = len(value) <= _LONGEST_WORD and re.fullmatch(r"[A-Z]?[a-z_ -]+|[A-Z_]+", value)
    is_path = re.fullmatch(r"~?(/[A-Z]?[a-z0-9_.-]+){2,}", value)
    if len(value) < _SHORTEST_SECRET or is_word or is_path or _PLACEHOLDER.fullmatch(value):
        return False
    if _SECRET_NAME.search(name):
        return True
    # SORT_KEY or STRIPE_KEY: only the value can tell.
    return name.upper().endswith("_KEY") and not all(map(_READABLE_PART.fullmatch, re.split(r"[\W_]+", value)))
