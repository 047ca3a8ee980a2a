"""Reading people's files as text, in whatever encoding they were saved."""

import logging
from pathlib import Path

from ..errors import InputError

logger = logging.getLogger(__name__)

# What Windows and macOS save. Detection among all known encodings misreads short files.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp874", "cp932", "cp949", "big5hkscs", "gb18030", *(f"cp{page}" for page in range(1250, 1257))),
]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A text file in whatever encoding it was saved, with plain line ends."""
    return decode(read_bytes(path), str(path))


def decode(data: bytes, name: str) -> str:
    return data.decode(encoding_of(data, name)).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes, name: str) -> str:
    from chardet import detect_all

    # A terminal's colours and DOS's end of file would pass for binary data.
    sample = data.translate(None, b"\x1a\x1b")
    fits = detect_all(
        sample, ignore_threshold=True, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    # A few accented letters fit several code pages equally well; the commonest one wins that tie.
    found = max(fits, key=lambda fit: fit["confidence"] * (1.1 if fit["encoding"] == "Windows-1252" else 1))["encoding"]
    if found is None:
        raise InputError(f"{name} is not text in any known encoding. Save it as UTF-8.")
    if found != "ascii" and not found.lower().startswith("utf"):
        logger.warning("%s is not UTF-8, and was read as %s. If letters look wrong, save it as UTF-8.", name, found)
    return "utf-8" if found == "ascii" else found
