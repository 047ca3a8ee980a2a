"""Markdown notes as memories. The files stay the truth for their own text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from ...errors import InputError
from ...formats.markdown import sections
from ...formats.text import digest
from ...settings.secrets import redact
from ...system.decoding import read_text
from ..records import Record, Source, make_record
from ..store.store import Store
from ..tables.records import records

_ITEM = re.compile(r"^(?:[-*+]|\d+[.)])[ \t]+", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)


@dataclass(frozen=True)
class NotesSync:
    files: int
    added: int
    removed: int


def sync_notes(store: Store, folders: Iterable[Path]) -> NotesSync:
    """Follow `MEMORY.md` and `memory/*.md` in each folder."""
    counts = [_sync_folder(store, folder) for folder in dict.fromkeys(folder.resolve() for folder in folders)]
    return NotesSync(*map(sum, zip(*counts, strict=True)))


def _sync_folder(store: Store, folder: Path) -> tuple[int, int, int]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    paths = [path for path in (folder / "MEMORY.md", *sorted(folder.glob("memory/*.md"))) if path.is_file()]
    prefix = f"note-{digest(folder, length=6)}-"
    drafts = {draft.id: draft for path in paths for draft in _drafts(path, folder, prefix)}
    with store.database.read() as connection:
        known = set(connection.scalars(select(records.c.id).where(store.ours, records.c.id.startswith(prefix))))
    prepared = store.prepare([draft for id, draft in drafts.items() if id not in known])
    with store.write() as transaction:
        transaction.delete(known - drafts.keys())
        transaction.put(prepared)
    return len(paths), len(prepared), len(known - drafts.keys())


def _drafts(path: Path, folder: Path, prefix: str) -> Iterator[Record]:
    for title, text in _entries(_FRONT_MATTER.sub("", redact(read_text(path)))):
        id = prefix + digest(path.relative_to(folder), title, text, length=12)
        fields = {"id": id, "title": title, "text": text, "origin": "file", "layer": "long", "type": "note"}
        yield make_record(fields | {"sources": [Source(uri=path.as_uri())]})


def _entries(markdown: str) -> Iterator[tuple[str | None, str]]:
    """Each paragraph and each item of a list, with the heading above it."""
    for section in sections(markdown):
        for block in section.blocks:
            for text in [block] if block.lstrip().startswith(("```", "~~~")) else _ITEM.split(block):
                if re.search(r"\w", text):
                    yield section.headings[-1] if section.headings else None, text.strip()
