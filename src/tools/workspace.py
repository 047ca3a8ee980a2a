"""Files that the agent may list, read and write: those inside one folder."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..decoding import decode
from ..errors import InputError
from .formats import docx_text, pdf_pages
from .outcome import MAX_RESULT_CHARS

_MAX_LISTED = 1000


class Workspace:
    def __init__(self, root: Path, data_folder: Path) -> None:
        self._root = Path(os.path.realpath(root.expanduser()))
        self._data_folder = Path(os.path.realpath(data_folder))

    def list_files(self, folder: str = ".") -> list[str]:
        """List the files and folders in a folder of the workspace."""
        with _explained(folder):
            place = self._inside(folder)
            if place == self._root and not place.exists():
                return []
            names = sorted(entry.name + ("/" if entry.is_dir() else "") for entry in os.scandir(place))
        more = len(names) - _MAX_LISTED
        return names[:_MAX_LISTED] + ([f"... and {more:,} more"] if more > 0 else [])

    def read_file(self, path: str) -> str:
        """Read a file in the workspace as text."""
        with _explained(path):
            place = self._inside(path)
            if place.stat().st_size > MAX_RESULT_CHARS:
                raise InputError(f"{path} is over the limit of {MAX_RESULT_CHARS:,} bytes")
            if not place.is_file():  # a pipe would block for ever
                raise InputError(f"{path} is not a file")
            data = place.read_bytes()
        if place.suffix.lower() == ".pdf":
            return "\n\n".join(pdf_pages(data, path))
        return docx_text(data, path) if place.suffix.lower() == ".docx" else decode(data, path)

    def write_file(self, path: str, text: str) -> str:
        """Write text to a file in the workspace, replacing what it held."""
        with _explained(path):
            place = self._inside(path)
            if place == self._root or place.is_dir():
                raise InputError(f"{path} is a folder")
            place.parent.mkdir(parents=True, exist_ok=True)
            # Replaced whole: a crash leaves the old text, and a hard link to a file outside is not written through.
            draft = place.with_name(f".{uuid.uuid4().hex}.tmp")
            try:
                draft.write_bytes(text.encode())
                if place.exists():
                    shutil.copymode(place, draft)
                draft.replace(place)
            finally:
                draft.unlink(missing_ok=True)
        return f"Wrote {len(text):,} characters to {place}."

    def _inside(self, path: str) -> Path:
        """Where `path` really leads, after `..` and links."""
        place = Path(os.path.realpath(self._root / path))
        # `realpath` gives up at a loop of links, and leaves the links after it unresolved.
        if not place.is_relative_to(self._root) or any(part.is_symlink() for part in (place, *place.parents)):
            raise InputError(f"{path} is outside the workspace. Give a path inside it, such as notes.txt")
        in_own_data = place.is_relative_to(self._data_folder) and self._data_folder not in self._root.parents
        if in_own_data or place.name.lower() == ".env":
            raise InputError(f"{path} holds the agent's own settings or data, which tools cannot reach")
        return place


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
