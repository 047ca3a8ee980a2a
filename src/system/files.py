"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from ..errors import StorageError


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A private file beside `path`, which takes its place when the block ends well."""
    if path.exists() and not path.is_file():
        raise StorageError(f"Cannot write {path}: it is not an ordinary file.")
    draft = path.with_name(f".{uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.touch(mode=0o600)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    with drafting(path) as draft, draft.open("w", encoding=encoding, errors="replace", newline="") as file:
        yield file
