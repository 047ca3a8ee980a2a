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

    def save_in(self, folder: Path) -> Path:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / self.name).write_bytes(self.content)
        except OSError as error:
            raise InputError(f"Cannot store {self.name}: {error.strerror}.") from error
        return folder / self.name

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        with TemporaryDirectory() as folder, unnamed(Path(folder)):
            yield self.save_in(Path(folder))

    def columns(self) -> list[str]:
        with self.on_disk() as path:
            first = next(read_labelled_rows(path), None)
        if first is None:
            raise InputError(f"{self.name} holds no rows.")
        return list(first.fields)


@contextmanager
def unnamed(folder: Path) -> Iterator[None]:
    """Errors name a file as its sender knows it, without the folder that it was put in."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(f"{folder}{sep}", "")) from error
