"""Keeping keys and passwords out of all that is stored or shown, and leaving all other text as it is.

`redact` hides them for good. `conceal` gives each a stand-in, which `reveal` turns back for a tool or a program.
"""

import hmac
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from ..errors import InputError, StorageError
from ..system.files import drafting
from .secret_finding import (
    Replacement,
    Secret,
    may_hold_login,
    secrets_in_environment,
    secrets_in_variable,
    url_passwords,
    without_logins,
)

MASK = "•••"
REDACTED = "[secret]"
_KEY_FILE = "stand-ins.key"
_STAND_IN = re.compile(r"\[secret-([0-9a-f]{10})\]")
_GARBLED_STAND_IN = re.compile(r"secret[\W_]{0,3}([0-9a-f]{10})", re.IGNORECASE)

_lock = threading.Lock()
_kept: set[Secret] = set()
_in_environment = secrets_in_environment()
_concealed: LRUCache[str, str] = LRUCache(10_000)
_seen_in_addresses: LRUCache[Secret, None] = LRUCache(200)
_data_folder: Path | None = None


def keep_secret(value: str, name: str = "SECRET") -> None:
    """Treat a value from elsewhere as an environment variable of this name."""
    with _lock:
        _kept.update(secrets_in_variable(name, value))


def keep_key_in(data_folder: Path) -> None:
    """Make stand-ins with this folder's key, so that a later process gives a secret the same one."""
    global _data_folder
    _data_folder = data_folder.absolute()


def redact(text: str) -> str:
    """`text` without the keys and passwords that this process knows."""
    return str(redact_all(text))


def redact_all(value: Any) -> Any:
    """The same, for every text inside plain data."""
    _read_environment()
    return _hidden(value, _all_text(value), _known(), lambda secret: REDACTED)


def without_credentials(address: str) -> str:
    """A configured address as it may be shown. Unlike in prose, whatever stands before an @ or after a ? is hidden."""
    scheme, rest = address.split("://", 1) if re.match(r"\s*\w+://", address) else ("", address)
    before_query, has_query, query = rest.partition("?")
    _, has_user, place = before_query.rpartition("@")
    if has_user:
        place = f"{MASK}@{place}"
    if has_query:
        place = f"{place}?{MASK}"
    shown = MASK if "@" in query else place
    return redact(f"{scheme}://{shown}" if scheme else shown)


def conceal(value: Any) -> Any:
    """Like `redact_all`, but each secret gets a stand-in that cannot be guessed.

    A password that was seen in an address stays hidden when a program takes it out of there. Anyone can write such an
    address, so `redact`, which cannot be undone, does not do the same.
    """
    _read_environment()
    return conceal_derived(value)


def conceal_derived(value: Any) -> Any:
    """The same, for what was made of concealed data with no tool's help. So the environment holds nothing new."""
    text = _all_text(value)
    with _lock:
        for password in url_passwords(text):
            _seen_in_addresses.update(dict.fromkeys(secrets_in_variable("PASSWORD", password)))
        seen = list(_seen_in_addresses)
    return _hidden(value, text, _known().union(seen), _stand_in)


def reveal(value: Any) -> Any:
    """Plain data with its stand-ins turned back. One that this process does not know stays."""
    return _each_text(value, lambda text: _STAND_IN.sub(lambda match: _secret_of(match[1]) or match[0], text))


def lost_stand_ins(value: Any) -> list[str]:
    """Those in plain data that cannot be turned back: they are from another process, or were changed."""
    text = _all_text(reveal(value))
    garbled = (match[0] for match in _GARBLED_STAND_IN.finditer(text) if _secret_of(match[1].lower()))
    return [*(match[0] for match in _STAND_IN.finditer(text)), *garbled]


def require_revealable(value: Any) -> None:
    if lost := lost_stand_ins(value):
        raise InputError(
            f"{lost[0]} stands for a secret that was not stored. Fetch it again from its source, and pass it unchanged."
        )


def _read_environment() -> None:
    global _in_environment
    with _lock:
        _in_environment = secrets_in_environment()


def _known() -> frozenset[Secret]:
    with _lock:
        return _in_environment | _kept


def _stand_in(secret: str) -> str:
    code = hmac.digest(_key(_data_folder), secret.encode(errors="replace"), "sha256").hex()[:10]
    with _lock:
        _concealed[code] = secret
    return f"[secret-{code}]"


def _secret_of(code: str) -> str | None:
    if code not in _concealed:  # an earlier process may have had it from the same variable
        _read_environment()
        for secret in _known():
            _stand_in(secret.value)
    with _lock:
        return _concealed.get(code)


@cache
def _key(data_folder: Path | None) -> bytes:
    """Without a folder that can hold it, the key lasts as long as the process."""
    key = os.urandom(32)
    if data_folder is None or not data_folder.is_dir():
        return key
    file = data_folder / _KEY_FILE
    try:
        if not file.exists():
            with drafting(file) as draft:
                draft.write_bytes(key)
        return file.read_bytes()
    except (OSError, StorageError) as error:
        logging.getLogger(__name__).warning("%s A resumed run will have to fetch its secrets again.", error)
        return key


def _hidden(value: Any, all_text: str, secrets: Iterable[Secret], replacement: Replacement) -> Any:
    present = sorted((secret for secret in secrets if secret.may_be_in(all_text)), key=lambda s: -len(s.value))

    def clean(text: str) -> str:
        text = without_logins(text, replacement)
        for secret in present:
            text = secret.hidden_in(text, replacement)
        return text

    return _each_text(value, clean) if present or may_hold_login(all_text) else value


def _all_text(value: Any) -> str:
    texts, unread = [], [value]
    while unread:
        if isinstance(part := unread.pop(), str):
            texts.append(part)
        elif isinstance(part, dict):
            unread += [*part, *part.values()]
        elif isinstance(part, list):
            unread += part
    return "\n".join(texts)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_each_text(key, change): _each_text(item, change) for key, item in value.items()}
    return [_each_text(item, change) for item in value] if isinstance(value, list) else value


def _redact_our_log() -> None:
    """A filter on the package's logger would not see the records of its modules."""
    make_record = logging.getLogRecordFactory()

    def make_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if str(record.name).startswith("pengenuity."):
            record.msg, record.args = redact(record.getMessage()), ()
        return record

    logging.setLogRecordFactory(make_redacted_record)


_redact_our_log()
