"""Finds document files, and cuts each into passages short enough to hand to a model."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...decoding import decode, read_bytes
from ...errors import InputError
from ...file_rows import json_rows
from ...text import storable
from ..formats import MAX_FILE_BYTES, docx_text, html_text, pdf_pages

_PASSAGE_CHARS = 800
_OVERLAP_CHARS = 100
_TITLE_CHARS = 200
_BREAKS = [r"\n\s*\n", r"(?<=[.!?])\s+|(?<=[。！？])", r"\n", r" ", ""]
_HEADING = re.compile(r"(#{1,6})\s+(\S.*)")
_NOT_DOCUMENTS = (".", "~$", "node_modules", "__pycache__", "__MACOSX")  # `~$` starts Word's lock files


@dataclass(frozen=True)
class Passage:
    title: str
    text: str
    page: int | None = None


def find_files(root: Path, data_folder: Path) -> list[Path]:
    if not os.path.exists(root):  # noqa: PTH110  (Path.exists raises in a folder that cannot be entered)
        raise InputError(f"There are no documents at {root}: no such file or folder.")
    kinds = ", ".join(_READERS)
    if not root.is_dir():
        if root.suffix.lower() not in _READERS:
            raise InputError(f"{root} is not a kind of document that can be searched. The kinds are {kinds}.")
        return [root]
    found = []
    for folder, folders, names in os.walk(root, onerror=_refuse_folder):
        folders[:] = [n for n in folders if not n.startswith(_NOT_DOCUMENTS) and Path(folder, n) != data_folder]
        paths = (Path(folder, name) for name in names if not name.startswith(_NOT_DOCUMENTS))
        found += [path for path in paths if path.suffix.lower() in _READERS and path.is_file()]
    return sorted(found)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.")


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
        for piece in splitter.split_text(section.text)
    ]


def _name(path: Path) -> str:
    return path.stem.replace("_", " ")


def _plain(data: bytes, path: Path) -> Iterator[Passage]:
    yield Passage(_name(path), decode(data, str(path)))


def _markdown(data: bytes, path: Path) -> Iterator[Passage]:
    """One section for each heading, titled with the headings above it."""
    headings: dict[int, str] = {}
    lines: list[str] = []
    in_code = False
    for line in [*decode(data, str(path)).split("\n"), None]:
        in_code ^= line is not None and line.lstrip().startswith(("```", "~~~"))
        heading = None if in_code or line is None else _HEADING.match(line)
        if line is not None and not heading:
            lines.append(line)
            continue
        level = len(heading[1]) if heading else 0
        title, text = " > ".join(headings.values()), "\n".join(lines).strip()
        ends_here = level <= max(headings, default=0)
        yield Passage(title or _name(path), text or (title if ends_here else ""))
        lines = []
        if heading:
            headings = {above: name for above, name in headings.items() if above < level}
            headings[level] = heading[2].strip().removesuffix(f" {heading[1]}")


def _html(data: bytes, path: Path) -> Iterator[Passage]:
    title, text = html_text(decode(data, str(path)))
    yield Passage(title or _name(path), text)


def _pdf(data: bytes, path: Path) -> Iterator[Passage]:
    pages = pdf_pages(data, str(path))
    if not any(text.strip() for text in pages):
        raise InputError(f"{path} holds no text. If it is a scan, run it through OCR first.")
    for number, text in enumerate(pages, 1):
        yield Passage(_name(path), text, number)


def _docx(data: bytes, path: Path) -> Iterator[Passage]:
    yield Passage(_name(path), docx_text(data, str(path)))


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
    ".docx": _docx,
    ".jsonl": _json_lines,
}
