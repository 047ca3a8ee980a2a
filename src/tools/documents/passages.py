"""Finds document files, and cuts each into passages short enough to hand to a model."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ...errors import InputError
from ...formats.documents import MAX_FILE_BYTES, file_text, html_text, pdf_pages, table_text
from ...formats.markdown import sections
from ...formats.tables import delimited_rows, json_rows
from ...formats.text import storable
from ...system.decoding import decode, read_bytes
from ...system.files import files_in

_PASSAGE_CHARS = 800
_OVERLAP_CHARS = 100
_TITLE_CHARS = 200
_BREAKS = [r"\n\s*\n", r"\n(?=\|)", r"(?<=[.!?])\s+|(?<=[。！？])", r"\n", r" ", ""]
_TABLE_HEAD = re.compile(r"^\|.*\n\|[-:| ]+$", re.MULTILINE)
_NOT_DOCUMENTS = ("node_modules", "__pycache__")


@dataclass(frozen=True)
class Passage:
    title: str
    text: str
    page: int | None = None


def find_files(root: Path, data_folder: Path) -> list[Path]:
    if not os.path.exists(root):  # noqa: PTH110  (Path.exists raises in a folder that cannot be entered)
        raise InputError(f"There are no documents at {root}: no such file or folder.")
    if not root.is_dir():
        if root.suffix.lower() not in _READERS:
            raise InputError(f"{root} is not a kind of document that can be searched. The kinds are {KINDS}.")
        return [root]
    found = files_in(root, lambda folder: folder == data_folder or folder.name in _NOT_DOCUMENTS)
    return [path for path in found if path.suffix.lower() in _READERS]


def read_passages(path: Path) -> list[Passage]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for a document.")
    splitter = RecursiveCharacterTextSplitter(
        _BREAKS, keep_separator="end", is_separator_regex=True, chunk_size=_PASSAGE_CHARS, chunk_overlap=_OVERLAP_CHARS
    )
    return [
        replace(section, title=storable(section.title[:_TITLE_CHARS]), text=storable(piece))
        for section in _READERS[path.suffix.lower()](read_bytes(path), path)
        for piece in _with_table_heads(splitter.split_text(section.text))
    ]


def _with_table_heads(pieces: list[str]) -> Iterator[str]:
    """Rows say little without the names of their columns, so each piece of a long table repeats them."""
    head = ""
    for piece in pieces:
        goes_on = head and piece.startswith("|") and not _TABLE_HEAD.match(piece)
        yield f"{head}\n{piece}" if goes_on else piece
        head = [head, *_TABLE_HEAD.findall(piece)][-1]


def _name(path: Path) -> str:
    return path.stem.replace("_", " ")


def _plain(data: bytes, path: Path) -> Iterator[Passage]:
    yield Passage(_name(path), file_text(data, str(path)))


def _markdown(data: bytes, path: Path) -> Iterator[Passage]:
    return _by_heading(file_text(data, str(path)), _name(path))


def _by_heading(markdown: str, name: str) -> Iterator[Passage]:
    """One section for each heading, titled with the headings above it."""
    found = [(" > ".join(section.headings), "\n\n".join(section.blocks)) for section in sections(markdown)]
    for (title, text), (next_title, _) in pairwise([*found, ("", "")]):
        # A heading with nothing under it is all that there is to find.
        yield Passage(title or name, text or ("" if next_title.startswith(f"{title} > ") else title))


def _html(data: bytes, path: Path) -> Iterator[Passage]:
    title, text = html_text(decode(data, str(path)))
    yield Passage(title or _name(path), text)


def _pdf(data: bytes, path: Path) -> Iterator[Passage]:
    for number, text in enumerate(pdf_pages(data, str(path)), 1):
        yield Passage(_name(path), text, number)


def _delimited(data: bytes, path: Path) -> Iterator[Passage]:
    yield Passage(_name(path), table_text(cells for _, cells in delimited_rows(path, decode(data, str(path)))))


def _json_lines(data: bytes, path: Path) -> Iterator[Passage]:
    for row in json_rows(path, decode(data, str(path)), ("title", "text")):
        if not isinstance(row.fields.get("text"), str):
            raise InputError(f'{row.place}: expected an object such as {{"title": "...", "text": "..."}}.')
        yield Passage(str(row.fields.get("title") or "").strip(), row.fields["text"])


_READERS: dict[str, Callable[[bytes, Path], Iterator[Passage]]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".txt": _plain,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
    ".docx": _plain,
    ".xlsx": _markdown,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
}
KINDS = ", ".join(_READERS)
