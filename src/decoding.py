"""Reading people's files as text, in whatever encoding they were saved."""

import logging
from pathlib import Path

from .errors import InputError

logger = logging.getLogger(__name__)

_WESTERN_CODE_PAGE = "cp1252"
# What Windows saves. Detection among all known encodings misreads short files.
_CODE_PAGES = ["cp874", "cp932", "cp949", "cp950", "gb18030", *(f"cp{page}" for page in range(1250, 1258))]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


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
