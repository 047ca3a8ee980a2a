"""A file that was sent, and has no path of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import sep
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Base64Bytes, BaseModel, Field

from ...errors import InputError
from ...formats.labelled_rows import read_labelled_rows


class SentFile(BaseModel):
    name: str = Field(pattern=r"^[^/\\\x00-\x1f]*[^/\\\x00-\x1f.]$", max_length=200)
    """Its ending says how it is read."""
    content: Base64Bytes

    def columns(self) -> list[str]:
        with on_disk(self.name, self.content) as path:
            first = next(read_labelled_rows(path), None)
        if first is None:
            raise InputError(f"{self.name} holds no rows.")
        return list(first.fields)


@contextmanager
def on_disk(name: str, content: bytes) -> Iterator[Path]:
    """Errors name the file as its sender knows it, without the folder that it is put in."""
    with TemporaryDirectory() as folder:
        try:
            Path(folder, name).write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot store {name}: {error.strerror}.") from error
        try:
            yield Path(folder, name)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}{sep}", "")) from error
