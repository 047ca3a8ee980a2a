"""Changes to records, each with its history, tags, keywords and vectors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, or_, select, update

from ...models.embeddings import Vectors
from ...storage.database import batched
from ...storage.lists import among
from ...storage.schema import AnyRow
from ...system import clock
from ..index.keywords import KeywordIndex
from ..index.vectors import NamespaceVectors
from ..language.tags import tag_keys
from ..lifecycle import all_lifecycles
from ..records import Record, Status, embedded_text, make_record
from ..tables.records import history, links, pending_extractions, records, tags
from .backend import Backend
from .rows import in_namespace, not_found, possible_ids, terms_of, to_record, to_row

_MANY = 1000
_UNRECORDED = {"uses", "successes", "last_used_at", "created_at", "updated_at"}
_UNSEARCHED = {"status", "layer", "sources", "pinned", "importance", "decay_rate", "expires_at"}
_KEPT_ON_UPSERT = ("created_at", "pinned", "uses", "successes", "last_used_at")
_OURS = records.c.namespace == bindparam("space")
BY_IDS = select(records).where(_OURS, among(records.c.id, "ids"))
_LAST_POSITION = select(func.max(records.c.position)).where(_OURS, records.c.thread == bindparam("thread"))
_INSERT = insert(records)
_KEYS = BY_IDS.with_only_columns(records.c.id, records.c.key)
_UPDATE = update(records).where(records.c.key == bindparam("row"))
_DELETE_BY_ID = [
    delete(column.table).where(column.table.c.namespace == bindparam("space"), among(column, "ids"))
    for column in (history.c.id, links.c.source, links.c.target, pending_extractions.c.episode)
]
_DELETE_BY_KEY = [delete(table).where(among(table.c.key, "keys")) for table in (tags, records)]


class Prepared:
    """A record with its embedding and search terms, which are too slow to make while others wait for a transaction.

    Without `chunks`, it is embedded by the next flush.
    """

    def __init__(self, record: Record, chunks: Vectors | None) -> None:
        self.record = record
        self.chunks = chunks
        self.terms = terms_of(record)


class Transaction:
    def __init__(self, backend: Backend, namespace: str, vectors: NamespaceVectors, connection: Connection) -> None:
        self.database = backend.database
        self.settings = backend.settings
        self.namespace = namespace
        self.connection = connection
        self._keywords = partial(backend.keywords, namespace)
        self._vectors = vectors
        self._has_turn = False

    def take_turn(self) -> None:
        """Become the namespace's only writer, so that what is read stays true until the commit."""
        if not self._has_turn:
            self.database.take_turn(self.connection, self.namespace)
            self._has_turn = True

    def get(self, id: str) -> Record | None:
        return self.get_many([id]).get(id)

    def require(self, id: str) -> Record:
        return to_record(self._row(id))

    def get_many(self, ids: Iterable[str]) -> dict[str, Record]:
        return {id: to_record(row) for id, row in self._rows(ids).items()}

    def find(self, *where: ColumnElement[bool], limit: int | None = None) -> list[Record]:
        """Newest first. `where` must have an index of its own."""
        self.take_turn()
        query = select(records).where(in_namespace(self.namespace), *where).order_by(records.c.key.desc())
        return [to_record(row) for row in self.connection.execute(query.limit(limit))]

    def put(self, prepared: Sequence[Prepared], reason: str | None = "replaced") -> list[Record]:
        """Add records. One whose id exists replaces it, and keeps its use counts and its pin."""
        if len(prepared) > _MANY:
            self.database.take_long(self.connection)
        latest = {item.record.id: item for item in prepared}
        existing = self._rows(latest)
        self._insert([item for id, item in latest.items() if id not in existing])
        stored = {id: item.record for id, item in latest.items()}
        for id, row in existing.items():
            kept = {name: getattr(row, name) for name in _KEPT_ON_UPSERT}
            stored[id] = self._replace(row, stored[id].model_copy(update=kept), latest[id], reason)
        return [stored[item.record.id] for item in prepared]

    def change(self, id: str, reason: str | None, /, **fields: Any) -> Record:
        """Set fields of a record. With no `reason` the change is bookkeeping, and leaves no history."""
        row = self._row(id)
        return self._replace(row, make_record(dict(to_record(row)) | fields), None, reason)

    def withdraw(self, reasons: Mapping[str, str], status: Status) -> None:
        """Take many active records out of recall at once."""
        rows, now = [row for row in self._rows(reasons).values() if row.status == "active"], clock.now()
        if rows:
            self._index(KeywordIndex.remove, {row.key: row._asdict() for row in rows})
            self._vectors.remove(self.connection, {row.key: row.kind for row in rows})
            self.connection.execute(
                _UPDATE, [{"row": row.key, "status": status, "updated_at": _next_update(row)} for row in rows]
            )
            entry = {"namespace": self.namespace, "at": now, "changes": {"status": ["active", status]}}
            self.connection.execute(insert(history), [entry | {"id": r.id, "reason": reasons[r.id]} for r in rows])

    def delete(self, ids: Iterable[str]) -> None:
        """Remove records with their history and links."""
        for batch in batched(self._rows(ids).values()):
            keys, names = [row.key for row in batch], [row.id for row in batch]
            self._index(KeywordIndex.remove, {row.key: row._asdict() for row in batch})
            self._vectors.remove(self.connection, {row.key: row.kind for row in batch})
            for statement in _DELETE_BY_ID:
                self.connection.execute(statement, {"space": self.namespace, "ids": names})
            for lifecycle in all_lifecycles():
                lifecycle.delete(self.connection, self.namespace, names)
            for statement in _DELETE_BY_KEY:
                self.connection.execute(statement, {"keys": keys})

    def link(self, source: str, target: str, type: str) -> None:
        link = self.database.upsert(links)
        self.connection.execute(link, {"namespace": self.namespace, "source": source, "target": target, "type": type})

    def unlink(self, id: str, type: str) -> None:
        touches = or_(links.c.source == id, links.c.target == id)
        self.connection.execute(delete(links).where(links.c.namespace == self.namespace, touches, links.c.type == type))

    def _row(self, id: str) -> AnyRow:
        for row in self._rows([id]).values():
            return row
        raise not_found(id, self.namespace)

    def _rows(self, ids: Iterable[str]) -> dict[str, AnyRow]:
        self.take_turn()
        listed = possible_ids(ids)
        rows = self.connection.execute(BY_IDS, {"space": self.namespace, "ids": listed}).all() if listed else ()
        return {row.id: row for row in rows}

    def _insert(self, prepared: Sequence[Prepared]) -> None:
        if not prepared:
            return
        positions: dict[str, int] = {}
        rows = [
            to_row(item.record, self.namespace, item.terms)
            | {"position": self._next_position(item.record.thread, positions)}
            for item in prepared
        ]
        self.connection.execute(_INSERT, rows)
        added = {"space": self.namespace, "ids": [row["id"] for row in rows]}
        keys: dict[Any, int] = dict(self.connection.execute(_KEYS, added).all())
        self._tag({keys[item.record.id]: item.record for item in prepared})
        self._index(KeywordIndex.add, {keys[row["id"]]: row for row in rows})
        self._vectors.add(self.connection, {keys[p.record.id]: p.chunks for p in prepared if embedded_text(p.record)})

    def _replace(self, row: AnyRow, new: Record, prepared: Prepared | None, reason: str | None) -> Record:
        old = to_record(row)
        before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
        changes = {name: [before[name], after[name]] for name in before if before[name] != after[name]}
        changes = {name: change for name, change in changes.items() if name not in _UNRECORDED}
        new = new.model_copy(update={"updated_at": _next_update(row) if changes else old.updated_at})
        terms = prepared.terms if prepared else row.terms if changes.keys() <= _UNSEARCHED else terms_of(new)
        values = to_row(new, self.namespace, terms)
        position = self._next_position(new.thread, {}) if "thread" in changes else row.position
        self.connection.execute(_UPDATE, values | {"row": row.key, "position": position})
        if changes and reason:
            entry = {"namespace": self.namespace, "id": new.id, "at": new.updated_at, "reason": reason}
            self.connection.execute(insert(history), entry | {"changes": changes})
        if "tags" in changes:
            self.connection.execute(delete(tags).where(tags.c.key == row.key))
            self._tag({row.key: new})
        moved = bool(changes.keys() & {"kind", "status"})
        if moved or values["terms"] != row.terms:
            self._index(KeywordIndex.remove, {row.key: row._asdict()})
            self._index(KeywordIndex.add, {row.key: values})
        if moved or embedded_text(old) != embedded_text(new):
            chunks = prepared.chunks if prepared else None
            self._vectors.remove(self.connection, {row.key: old.kind})
            self._vectors.add(self.connection, {row.key: chunks} if embedded_text(new) else {})
        return new

    def _next_position(self, thread: str | None, known: dict[str, int]) -> int | None:
        if thread is None:
            return None
        if thread not in known:
            last = self.connection.scalar(_LAST_POSITION, {"space": self.namespace, "thread": thread})
            known[thread] = last or 0
        known[thread] += 1
        return known[thread]

    def _index(self, action: Callable[..., None], rows: Mapping[int, Mapping[Any, Any]]) -> None:
        active = {key: row for key, row in rows.items() if row["status"] == "active"}
        for kind in {row["kind"] for row in active.values()}:
            terms = {key: row["terms"] for key, row in active.items() if row["kind"] == kind}
            action(self._keywords(kind), self.connection, terms)

    def _tag(self, tagged: dict[int, Record]) -> None:
        rows = [
            {"namespace": self.namespace, "tag": tag, "key": key}
            for key, record in tagged.items()
            for tag in tag_keys(record.tags)
        ]
        if rows:
            self.connection.execute(insert(tags), rows)


def _next_update(row: AnyRow) -> datetime:
    """Always later than the last, whatever the clock does, so that `updated_at` tells two versions apart."""
    later: datetime = row.updated_at + timedelta(microseconds=1)
    return max(clock.now(), later)
