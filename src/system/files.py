"""Finding a folder's files, and writing one so that a crash or a full disk leaves the old one whole."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from ..errors import InputError, StorageError

_TEMPORARY_ENDINGS = (".tmp", ".part", ".partial", ".crdownload", ".swp", "~")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def is_litter(name: str) -> bool:
    """Whether a file is hidden, or something that an editor, a download or the system has left."""
    name = name.casefold()
    return name.startswith((".", "~$")) or name.endswith(_TEMPORARY_ENDINGS) or name in _SYSTEM_FILES


def files_in(folder: Path, is_left_out: Callable[[Path], bool] = lambda subfolder: False) -> Iterator[Path]:
    """By name, with those of its subfolders, and without litter."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not is_litter(entry.name))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    for entry in entries:
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink() and not is_left_out(entry):
            yield from files_in(entry, is_left_out)


@contextmanager
def drafting(path: Path, *, private: bool = True) -> Iterator[Path]:
    """A file beside `path`, which takes its place when the block ends well.

    Unless it is `private`, it gets the permissions that `path` had, or else the usual ones.
    """
    if path.exists() and not path.is_file():
        raise StorageError(f"Cannot write {path}: it is not an ordinary file.")
    draft = path.with_name(f".{uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        draft.touch(mode=0o600 if private or path.exists() else 0o666)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if not private and path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path, encoding: str = "utf-8", *, private: bool = True) -> Iterator[TextIO]:
    with (
        drafting(path, private=private) as draft,
        draft.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        yield file
