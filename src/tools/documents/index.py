"""Keeps the passages of a file or folder in the store, as records of kind "document"."""

import logging
from pathlib import Path

from filelock import FileLock
from sqlalchemy import ColumnElement, delete, select

from ...errors import InputError
from ...formats.text import digest, storable
from ...memory.records import Record, Source
from ...memory.store.store import Store
from ...memory.tables.records import records, tags
from ...settings.secrets import redact
from ...storage.database import batched
from ..tables import document_files
from .passages import KINDS, Passage, find_files, read_passages

logger = logging.getLogger(__name__)

_BATCH = 256  # passages to a commit: an interrupted first indexing loses no more than these
_READING = 3  # raised when files are cut differently, so that each is read again


class DocumentIndex:
    """A passage's id is a hash of its place and text, so only new text is embedded."""

    def __init__(self, store: Store, root: Path) -> None:
        self.tag = f"docs:{digest(root)}"
        self._store = store
        self._root = root

    def update(self) -> None:
        """Follow what was added, changed and deleted since the last time."""
        data_folder = self._store.database.directory.resolve()
        files = {f"file:{digest(self._root, path)}": path for path in find_files(self._root, data_folder)}
        with FileLock(data_folder / "documents.lock"):
            stamps = self._stamps()
            for file in stamps.keys() - files.keys():
                self._settle(file, stamp=None, keep=set())
            changed = {file: path for file, path in files.items() if stamps.get(file) != _stamp(path)}
            if changed:
                logger.info("Indexing %d of %d document files in %s.", len(changed), len(files), self._root)
            unreadable = sum(not self._index(file, path) for file, path in changed.items())
        if unreadable == len(files):
            raise InputError(f"{self._root} holds no documents that can be read ({KINDS}).")

    def _index(self, file: str, path: Path) -> bool:
        stamp = _stamp(path)
        try:
            passages = read_passages(path)
        except InputError as error:
            if path == self._root:
                raise
            logger.warning("Left out: %s", error)
            self._settle(file, stamp=None, keep=set())
            return False
        drafts = {draft.id: draft for draft in (self._record(file, path, passage) for passage in passages)}
        stored = self._settle(file, stamp="unfinished", keep=set(drafts))
        new = [draft for id, draft in drafts.items() if id not in stored]
        for done, batch in enumerate(batched(new, _BATCH)):
            if done:
                logger.info("%s: %d of %d passages.", path.name, done * _BATCH, len(new))
            self._store.add(batch)
        content = digest(*(text for passage in passages for text in (passage.title, passage.text)))
        self._settle(file, stamp=stamp, keep=set(drafts), name=storable(self._name(path)), content=content)
        return True

    def _name(self, path: Path) -> str:
        return path.name if path == self._root else path.relative_to(self._root).as_posix()

    def _record(self, file: str, path: Path, passage: Passage) -> Record:
        name = self._name(path)
        place = f"{name}, page {passage.page}" if passage.page else name
        return Record(
            id=f"doc-{digest(file, passage)}",
            kind="document",
            origin="file",
            layer="long",
            title=passage.title or None,
            text=redact(passage.text),
            tags=[self.tag, file],
            sources=[Source(uri=path.as_uri())],
            metadata={"place": storable(place)},
        )

    def _stamps(self) -> dict[str, str]:
        with self._store.database.read() as connection:
            rows = connection.execute(select(document_files).where(self._own_files()))
            return {row.file: row.stamp for row in rows}

    def _settle(self, file: str, stamp: str | None, keep: set[str], **version: str) -> set[str]:
        """Drop the file's passages other than `keep`, note its state, and return the ids that remain."""
        namespace = self._store.namespace
        tagged = select(tags.c.key).where(tags.c.namespace == namespace, tags.c.tag == file)
        with self._store.write() as transaction:
            stored = set(transaction.connection.scalars(select(records.c.id).where(records.c.key.in_(tagged))))
            transaction.delete(stored - keep)
            transaction.connection.execute(
                delete(document_files).where(self._own_files(), document_files.c.file == file)
            )
            if stamp:
                row = {"namespace": namespace, "root": self.tag, "file": file, "stamp": stamp, **version}
                transaction.connection.execute(self._store.database.upsert(document_files), row)
        return stored & keep

    def _own_files(self) -> ColumnElement[bool]:
        return (document_files.c.namespace == self._store.namespace) & (document_files.c.root == self.tag)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{_READING} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
