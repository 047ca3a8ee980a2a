"""Text at the edges of the program: reading people's files, and making text safe to store and to show."""

import hashlib
import logging
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from .errors import InputError

logger = logging.getLogger(__name__)

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SECRET_NAME = re.compile(r"(API_?KEY|_KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}@")
_SHORTEST_SECRET = 8  # below this, a value such as "none" would blank ordinary words
_WESTERN_CODE_PAGE = "cp1252"
# What Windows saves. Detection among all known encodings misreads short files.
_CODE_PAGES = ["cp874", "cp932", "cp949", "cp950", "gb18030", *(f"cp{page}" for page in range(1250, 1258))]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_secrets: set[str] = set()


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A text file in whatever encoding it was saved, with plain line ends."""
    return decode(read_bytes(path), str(path))


def decode(data: bytes, name: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _decode_legacy(data, name)
    if text.count("\x00") > len(text) / 10:  # UTF-16 with no byte-order mark is often valid UTF-8 too
        text = _decode_legacy(data, name)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_legacy(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Almost any bytes are valid UTF-16, so that needs a sign of its own.
    is_wide = b"\x00" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
    matches = from_bytes(data, cp_isolation=_CODE_PAGES + _WIDE_ENCODINGS * is_wide)
    best = matches.best()
    if best is None:
        raise InputError(f"{name} is not text in any known encoding. Save it as UTF-8.")
    # A few accented letters fit many code pages equally well; the commonest one wins that tie.
    western = (m for m in matches if _WESTERN_CODE_PAGE in m.could_be_from_charset and m.chaos <= best.chaos)
    chosen = next(western, best)
    if not chosen.encoding.startswith("utf"):
        logger.warning(
            "%s is not UTF-8, and was read as %s. If letters look wrong, save it as UTF-8.", name, chosen.encoding
        )
    return str(chosen)


def digest(*parts: object, length: int = 16) -> str:
    """A short name for some values, the same in every process and release."""
    return hashlib.sha256(ascii(tuple(map(str, parts))).encode()).hexdigest()[:length]


def shorten(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else f"{line[: length - 3]}..."


def storable(text: str) -> str:
    """`text` without the characters that databases, tokenizers and encoders refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """`text` with terminal escapes and other control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def keep_secret(value: str) -> None:
    """Have `redact` hide a secret that did not come from the environment."""
    _secrets.add(value)


def redact(text: str) -> str:
    """`text` without the keys and passwords that this process knows."""
    return str(redact_all(text))


def redact_all(value: Any) -> Any:
    """The same, for every text inside plain data."""
    known = _secrets.union(map(os.environ.get, _secret_names(tuple(os.environ))))
    secrets = sorted((secret for secret in known if secret and len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)

    def clean(part: Any) -> Any:
        if isinstance(part, dict):
            return {clean(key): clean(item) for key, item in part.items()}
        if isinstance(part, list):
            return list(map(clean, part))
        if not isinstance(part, str):
            return part
        for secret in secrets:
            part = part.replace(secret, "[secret]")
        return _URL_PASSWORD.sub(r"\1[secret]@", part) if "://" in part else part

    return clean(value)


@lru_cache(maxsize=1)
def _secret_names(variables: tuple[str, ...]) -> list[str]:
    return [name for name in variables if _SECRET_NAME.search(name)]
