"""Files that the agent may list, search, read and change: those inside one folder."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any, Self

from ...errors import InputError
from ...formats.documents import CONVERTED, MAX_FILE_BYTES, file_text
from ...formats.text import digest
from ...settings.schema import Settings
from ...settings.secrets import conceal
from ...system.decoding import encoding_of
from ...system.files import drafting
from ..media import is_binary, is_image
from ..plain_data import MAX_RESULT_CHARS
from ..tool import Stamp

_MAX_LISTED = 1000
_MAX_MATCHES = 100
_MATCH_CHARS = 200
_NOT_SEARCHED = (".", "node_modules", "__pycache__")
_NOT_TEXT = {*CONVERTED, ".doc", ".xls", ".xlsm", ".ppt", ".pptx", ".odt", ".ods", ".odp", ".zip", ".png", ".jpg"}
_EXCERPT = re.compile(r"^\[lines \d+ to \d+ of \d+\]", re.MULTILINE)


class Workspace:
    """The docstrings of its tools are sent to the model with every request."""

    def __init__(self, root: Path, data_folder: Path) -> None:
        self.root = Path(os.path.realpath(root.expanduser()))
        self._data_folder = Path(os.path.realpath(data_folder))

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.tools.workspace or settings.directory / "workspace", settings.directory)

    def list_files(self, folder: str = ".") -> list[str]:
        """List a folder of the workspace, or the files that match a pattern such as *.csv."""
        if "*" in folder:
            names = list(self._files(folder))
        else:
            with _explained(folder):
                place = self._inside(folder)
                entries = os.scandir(place) if place != self.root or place.exists() else ()
                names = sorted(entry.name + ("/" if entry.is_dir() else "") for entry in entries)
        more = len(names) - _MAX_LISTED
        return names[:_MAX_LISTED] + ([f"... and {more:,} more"] if more > 0 else [])

    def search_files(self, text: str, path: str = ".") -> list[str]:
        """Find the lines that hold a text, in any case, in workspace files."""
        if not text.strip():
            raise InputError("the text is empty")
        unread: list[str] = []
        found = list(islice(self._matches(text.lower(), path, unread), _MAX_MATCHES + 1))
        if len(found) > _MAX_MATCHES:
            found[-1] = "... and more. Narrow the text or the path."
        return found + ([f"{len(unread):,} not searched: {'; '.join(unread[:3])}"] if unread else [])

    def read_file(self, path: str, first_line: int | None = None, last_line: int | None = None) -> str | bytes:
        """Read a workspace file, or a range of its lines."""
        data = self._bytes(path)
        if is_image(data):
            return data
        text = file_text(data, path)
        if first_line is not None or last_line is not None:
            lines, first = text.removesuffix("\n").split("\n"), max(first_line or 1, 1)
            last = len(lines) if last_line is None else min(last_line, len(lines))
            if first > last:
                raise InputError(f"there are no such lines: those of {path} are 1 to {len(lines):,}")
            text = "\n".join([f"[lines {first} to {last} of {len(lines)}]", *lines[first - 1 : last]])
        if len(text) > MAX_RESULT_CHARS:
            raise InputError(f"{path} is over the limit of {MAX_RESULT_CHARS:,} characters. Read a range of its lines")
        return text

    def write_file(self, path: str, text: str) -> str:
        """Write a workspace file, replacing what it held."""
        with _explained(path):
            old = self._bytes(path) if self._inside(path).is_file() else b""
        encoding = _text_encoding(old, path)
        saved = old.decode(encoding)
        if (excerpt := _EXCERPT.search(text)) and excerpt[0] not in saved:
            raise InputError(f"{excerpt[0]} marks a part of a file, and the rest would be lost. Use edit_file")
        # The model reads plain text, and the file keeps the form that its own programs expect.
        written = re.sub(r"\r?\n", "\r\n", text) if "\r\n" in saved else text
        try:
            data = written.encode(encoding)
        except UnicodeError:
            data = written.encode("utf-8-sig")  # by its mark, programs that assumed the old encoding know it
        return f"Wrote {len(text):,} characters to {self._replace(path, data)}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace a text that occurs once in a workspace file."""
        data = self._bytes(path)
        encoding = _text_encoding(data, path)
        try:
            text = data.decode(encoding)
            # The model reads plain line ends, and the file keeps its own.
            if "\r\n" in text:
                as_saved = [part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new)]
                old, new = as_saved if as_saved[0] in text else (old, new)
            if not old or (times := text.count(old)) == 0:
                raise InputError(f"{path} does not hold the old text. Give it exactly as it stands there")
            if times > 1:
                raise InputError(f"{path} holds the old text {times} times. Give more of the text around it")
            self._replace(path, text.replace(old, new).encode(encoding))
        except UnicodeError:
            raise InputError(f"{path} is saved as {encoding}, which cannot hold this text") from None
        line = text.count("\n", 0, text.index(old)) + 1
        return f"Edited {path} at line {line}."

    def stamp(self, args: dict[str, Any]) -> Stamp | None:
        """None for a path that no call can use."""
        with suppress(InputError, OSError, ValueError):
            place = self._inside(str(args.get("path")))
            status = place.stat() if place.exists() else None
            return Stamp(digest(place), f"{status.st_size} {status.st_mtime_ns}" if status else "")
        return None

    def version(self, path: str) -> str | None:
        """A digest of what the file holds, if it can be read."""
        with suppress(InputError, ValueError):
            return hashlib.sha256(self._bytes(path)).hexdigest()[:16]
        return None

    def _matches(self, wanted: str, path: str, unread: list[str]) -> Iterator[str]:
        for name in self._files(path):
            try:
                data = self._bytes(name)
                text = "" if is_image(data) else file_text(data, name)
            except InputError as error:
                unread.append(str(error))
                continue
            for number, line in enumerate(text.split("\n"), 1):
                if wanted in line.lower():
                    shown = conceal(line)  # before it is cut, since a part of a secret would not be recognised
                    start = max(0, shown.lower().find(wanted) - _MATCH_CHARS // 2) if len(shown) > _MATCH_CHARS else 0
                    yield f"{name}:{number}: {shown[start : start + _MATCH_CHARS].strip()}"

    def _files(self, path: str) -> Iterator[str]:
        """One file, those under a folder, or those that match a pattern. Hidden ones are left out."""
        pattern = path.removeprefix("./").replace("**/", "*") if "*" in path else "*"
        with _explained(path):
            start = self.root if "*" in path else self._inside(path)
            if start != self.root and start.stat() and not start.is_dir():
                yield start.relative_to(self.root).as_posix()
        for folder, folders, names in os.walk(start):
            shown = (name for name in folders if not name.startswith(_NOT_SEARCHED))
            folders[:] = sorted(name for name in shown if Path(folder, name) != self._data_folder)
            for place in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                if fnmatch(name := place.relative_to(self.root).as_posix(), pattern):
                    yield name

    def _bytes(self, path: str) -> bytes:
        with _explained(path):
            place = self._inside(path)
            if place.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes")
            if not place.is_file():  # a pipe would block for ever
                raise InputError(f"{path} is not a file")
            return place.read_bytes()

    def _replace(self, path: str, data: bytes) -> Path:
        """Whole: a crash leaves the old text, and a hard link to a file outside is not written through."""
        with _explained(path):
            place = self._inside(path)
            if place == self.root or place.is_dir():
                raise InputError(f"{path} is a folder")
        with drafting(place, private=False) as draft:
            draft.write_bytes(data)
        return place

    def _inside(self, path: str) -> Path:
        """Where `path` really leads, after `..` and links."""
        place = Path(os.path.realpath(self.root / path))
        # `realpath` gives up at a loop of links, and leaves the links after it unresolved.
        if not place.is_relative_to(self.root) or any(part.is_symlink() for part in (place, *place.parents)):
            raise InputError(f"{path} is outside the workspace. Give a path inside it, such as notes.txt")
        in_own_data = place.is_relative_to(self._data_folder) and self._data_folder not in self.root.parents
        if in_own_data or place.name.lower() == ".env":
            raise InputError(f"{path} holds the agent's own settings or data, which tools cannot reach")
        return place


def _text_encoding(data: bytes, path: str) -> str:
    """Refuses a file that is no plain text, since a text in its place would destroy it."""
    if Path(path).suffix.lower() not in _NOT_TEXT and not is_binary(data):
        with suppress(InputError):
            return encoding_of(data, path)
    raise InputError(f"{path} is not plain text, so it cannot be edited or written. Write a .txt, .md or .csv file")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
