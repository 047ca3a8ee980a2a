"""One namespace's records. Every write goes through `Transaction`, which keeps history and indexes in step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, or_, select, update

from ... import clock
from ...errors import NotFoundError
from ..index.keywords import KeywordIndex
from ..index.vectors import Chunks, Vectors
from ..records import Record, make_record, searchable_text
from .database import Database
from .rows import to_record, to_row
from .tables.records import history, links, records, tags

T = TypeVar("T")

_UNRECORDED = {"uses", "successes", "last_used_at", "created_at", "updated_at"}
_INDEXED = {"text", "title", "actor", "at", "kind", "status"}
_KEPT_ON_UPSERT = ("created_at", "pinned", "uses", "successes", "last_used_at")


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Runs of items short enough for one SQL `IN`."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


@dataclass(frozen=True)
class Prepared:
    """A record with its embedding, which is too slow to make inside a transaction."""

    record: Record
    chunks: Chunks | None


class Store:
    def __init__(self, database: Database, namespace: str, vectors: Vectors) -> None:
        self.database = database
        self.namespace = namespace
        self.vectors = vectors
        self.keywords = KeywordIndex(database, namespace)

    def prepare(self, drafts: Sequence[Record]) -> list[Prepared]:
        embedded = self.vectors.embed([searchable_text(record) for record in drafts])
        return [Prepared(record, chunks) for record, chunks in zip(drafts, embedded, strict=True)]

    @contextmanager
    def write(self) -> Iterator["Transaction"]:
        with self.database.write() as connection:
            yield Transaction(self, connection)
        self.vectors.flush_if_due()

    def add(self, drafts: Sequence[Record]) -> list[Record]:
        """Embed and store records, all or none."""
        prepared = self.prepare(drafts)
        with self.write() as transaction:
            return transaction.put(prepared)

    def get(self, id: str) -> Record | None:
        """The record with this id, whatever its status."""
        return next(iter(self.find(records.c.id == id)), None)

    def require(self, id: str) -> Record:
        if record := self.get(id):
            return record
        raise self.not_found(id)

    def not_found(self, id: str) -> NotFoundError:
        return NotFoundError(f"There is no memory {id!r} in the namespace {self.namespace!r}.")

    def find(self, *where: ColumnElement[bool], limit: int | None = None, offset: int | None = None) -> list[Record]:
        """The records that meet conditions on the `records` table, oldest first."""
        query = select(records).where(records.c.namespace == self.namespace, *where).order_by(records.c.key)
        with self.database.read() as connection:
            return [to_record(row) for row in connection.execute(query.limit(limit).offset(offset))]


class Transaction:
    def __init__(self, store: Store, connection: Connection) -> None:
        self.connection = connection
        self._store = store
        self._namespace = store.namespace

    def get(self, id: str) -> Record | None:
        """The record, locked until the transaction ends."""
        row = self._rows([id]).get(id)
        return None if row is None else to_record(row)

    def put(self, prepared: Sequence[Prepared], reason: str = "replaced") -> list[Record]:
        """Add records. One whose id exists replaces it, and keeps its use counts and its pin."""
        latest = {item.record.id: item for item in prepared}
        existing = self._rows(latest)
        self._insert([item for id, item in latest.items() if id not in existing])
        stored = {id: item.record for id, item in latest.items()}
        for id, row in existing.items():
            kept = {name: getattr(row, name) for name in _KEPT_ON_UPSERT}
            stored[id] = self._replace(row, stored[id].model_copy(update=kept), latest[id].chunks, reason)
        return [stored[item.record.id] for item in prepared]

    def change(self, id: str, reason: str = "edited", chunks: Chunks | None = None, **fields: Any) -> Record:
        """Set fields of a record. A new text is embedded here unless its `chunks` are given."""
        row = self._rows([id]).get(id)
        if row is None:
            raise self._store.not_found(id)
        return self._replace(row, make_record(dict(to_record(row)) | fields), chunks, reason)

    def delete(self, ids: Iterable[str]) -> None:
        """Remove records with their history and links, leaving no trace."""
        for batch in batches(self._rows(ids).values()):
            keys, names = [row.key for row in batch], [row.id for row in batch]
            self._store.keywords.remove(self.connection, {row.key: to_record(row) for row in batch})
            self._store.vectors.remove(self.connection, {row.key: row.kind for row in batch})
            linked = or_(links.c.source.in_(names), links.c.target.in_(names))
            for table, where in ((tags, tags.c.key.in_(keys)), (history, history.c.id.in_(names)), (links, linked)):
                self.connection.execute(delete(table).where(table.c.namespace == self._namespace, where))
            self.connection.execute(delete(records).where(records.c.key.in_(keys)))

    def link(self, source: str, target: str, type: str) -> None:
        link = self._store.database.insert(links).on_conflict_do_nothing()
        self.connection.execute(link, {"namespace": self._namespace, "source": source, "target": target, "type": type})

    def _rows(self, ids: Iterable[str]) -> dict[str, Row[Any]]:
        query = select(records).where(records.c.namespace == self._namespace).with_for_update()
        return {
            row.id: row
            for batch in batches(ids)
            for row in self.connection.execute(query.where(records.c.id.in_(batch)))
        }

    def _insert(self, prepared: Sequence[Prepared]) -> None:
        if not prepared:
            return
        rows = [to_row(item.record, self._namespace) for item in prepared]
        keys = {
            id: key for id, key in self.connection.execute(insert(records).returning(records.c.id, records.c.key), rows)
        }
        added = {keys[item.record.id]: item.record for item in prepared}
        self._tag(added)
        self._store.keywords.add(self.connection, added)
        self._store.vectors.add(self.connection, {keys[item.record.id]: item.chunks for item in prepared})

    def _replace(self, row: Row[Any], new: Record, chunks: Chunks | None, reason: str) -> Record:
        old = to_record(row)
        before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
        changes = {
            name: [before[name], after[name]] for name in before.keys() - _UNRECORDED if before[name] != after[name]
        }
        new = new.model_copy(update={"updated_at": clock.now() if changes else old.updated_at})
        self.connection.execute(update(records).where(records.c.key == row.key), to_row(new, self._namespace))
        if changes:
            entry = {"namespace": self._namespace, "id": new.id, "at": new.updated_at, "reason": reason}
            self.connection.execute(insert(history), entry | {"changes": changes})
        if "tags" in changes:
            self.connection.execute(delete(tags).where(tags.c.key == row.key))
            self._tag({row.key: new})
        if changes.keys() & _INDEXED:
            self._store.keywords.remove(self.connection, {row.key: old})
            self._store.keywords.add(self.connection, {row.key: new})
            self._reembed(row.key, old, new, chunks)
        return new

    def _reembed(self, key: int, old: Record, new: Record, chunks: Chunks | None) -> None:
        vectors = self._store.vectors
        if searchable_text(old) == searchable_text(new):
            chunks = vectors.load(self.connection, [key]).get(key)
        elif chunks is None:
            [chunks] = vectors.embed([searchable_text(new)])
        vectors.remove(self.connection, {key: old.kind})
        vectors.add(self.connection, {key: chunks})

    def _tag(self, tagged: dict[int, Record]) -> None:
        rows = [
            {"namespace": self._namespace, "tag": tag, "key": key}
            for key, record in tagged.items()
            for tag in set(record.tags)
        ]
        if rows:
            self.connection.execute(insert(tags), rows)
