"""The files of a folder, each once it has stopped changing."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from pydantic import JsonValue

from ...errors import InputError
from ...formats.inputs import MAX_INPUT_FILE_BYTES, parse_input
from ...system.files import is_litter

_LISTING_SECONDS = 10  # a network drive reports no changes

_Stamp = tuple[int, int, int]


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = b""
    fault: str | None = None
    """Why it has no content."""

    @property
    def key(self) -> str:
        return f"{self.name} {self.fault or hashlib.sha256(self.content).hexdigest()}"

    def input(self) -> JsonValue:
        if self.fault:
            raise InputError(self.fault)
        return parse_input(self.content, self.name)


class Folder:
    """Subfolders are left out, since that is where people move what is done."""

    def __init__(self, path: Path, settle_seconds: float) -> None:
        from watchfiles import watch

        self._path, self._settle_seconds = path, settle_seconds
        self._changes = watch(path, watch_filter=None, recursive=False, step=1, rust_timeout=1, yield_on_timeout=True)
        self._listed_at = -float("inf")
        self._pending: dict[Path, tuple[_Stamp, float]] = {}
        """With the moment since which each has been as it is."""
        self._handled: dict[Path, _Stamp] = {}

    def close(self) -> None:
        self._changes.close()

    def settled_files(self) -> Iterator[File]:
        """Oldest first. A file counts as handled when the next is asked for, and is given again only if it changes."""
        # A watch that has failed is at its end, and then the folder is listed each time.
        if next(self._changes, True) or time.monotonic() > self._listed_at + _LISTING_SECONDS:
            self._list()
        for path, (stamp, since) in sorted(self._pending.items(), key=lambda entry: (entry[1][0], entry[0])):
            if time.monotonic() - since < self._settle_seconds:
                continue
            file = _read(path)
            if _stamp(path) == stamp:
                yield file
                self._handled[path] = stamp
            del self._pending[path]

    def _list(self) -> None:
        try:
            paths = [path for path in self._path.iterdir() if not is_litter(path.name)]
        except OSError as error:
            raise InputError(f"Cannot read {self._path}: {error.strerror}.") from error
        self._listed_at = now = time.monotonic()
        stamps = {path: stamp for path in paths if (stamp := _stamp(path))}
        self._handled = {path: stamp for path, stamp in self._handled.items() if stamps.get(path) == stamp}
        unchanged = {path: seen for path, seen in self._pending.items() if stamps.get(path) == seen[0]}
        self._pending = {path: (stamp, now) for path, stamp in stamps.items() if path not in self._handled} | unchanged


def _stamp(path: Path) -> _Stamp | None:
    """None for what is no file, or is gone."""
    with suppress(OSError):
        if S_ISREG((status := path.stat()).st_mode):
            return status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def _read(path: Path) -> File:
    try:
        if (size := path.stat().st_size) > MAX_INPUT_FILE_BYTES:
            return File(path.name, fault=f"{path.name} has {size:,} bytes, over the limit of {MAX_INPUT_FILE_BYTES:,}.")
        return File(path.name, path.read_bytes())
    except OSError as error:
        return File(path.name, fault=f"Cannot read {path.name}: {error.strerror}.")
