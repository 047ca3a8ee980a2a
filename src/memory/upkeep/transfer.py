"""A namespace as JSON Lines, and back. Embeddings and indexes are left out, as they are made again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Column, Connection, Table, select
from sqlalchemy.exc import StatementError

from ...errors import InputError
from ...file_rows import FileRow, read_rows
from ...files import replacing
from ...storage.database import FORMAT
from ...storage.schema import Moment, whole_schema
from ...text import digest
from ..beliefs import Beliefs
from ..records import Record, make_record
from ..store.rows import to_record
from ..store.store import Store
from ..store.tables.records import history, records
from ..store.transaction import Transaction
from ..writing import draft, integrate

_TABLES = (
    "links",
    "history",
    "runs",
    "run_events",
    "pending_extractions",
    "tool_uses",
    "decisions",
    "action_statistics",
)
_LOCAL = {"namespace", "key", "vector", "lease", "owner", "lease_until", "stop_requested"}
_PLAIN_FIELDS = ("id", "title", "kind", "type", "tags", "importance", "layer", "actor", "thread", "at", "ttl")


@dataclass(frozen=True)
class Imported:
    added: int
    skipped: int
    """Memories whose ids were here already. They are left as they are."""


def export(store: Store, path: Path, *, procedures_only: bool = False) -> int:
    """Returns the number of memories."""
    store.uses.settle()
    count = 0
    with replacing(path) as file, store.database.snapshot() as connection:
        for line in _procedures(store, connection) if procedures_only else _everything(store, connection):
            count += "memory" in line
            file.write(json.dumps(to_jsonable_python(line), ensure_ascii=True) + "\n")
    return count


def _procedures(store: Store, connection: Connection) -> Iterator[dict[str, Any]]:
    return _memories(store, connection, records.c.kind == "procedural", records.c.type == "procedure")


def _memories(store: Store, connection: Connection, *where: Any) -> Iterator[dict[str, Any]]:
    yield {"pengenuity": FORMAT}
    for row in connection.execute(select(records).where(store.ours, *where).order_by(records.c.key)):
        yield {"memory": to_record(row)}


def _everything(store: Store, connection: Connection) -> Iterator[dict[str, Any]]:
    yield from _memories(store, connection, records.c.kind != "document")
    yield {"beliefs": Beliefs(store).snapshot(connection)}
    for table in map(whole_schema().tables.__getitem__, _TABLES):
        query = select(*_columns(table)).where(table.c.namespace == store.namespace).order_by(*table.primary_key)
        yield from ({table.name: row._asdict()} for row in connection.execute(query))


def _columns(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.name not in _LOCAL and column is not history.c.number]


def import_file(store: Store, path: Path) -> Imported:
    """An export, or plain JSON Lines, CSV or text. It is all added, or none of it."""
    rows = read_rows(path, "text", _PLAIN_FIELDS)
    is_export = bool(rows) and rows[0].fields.keys() == {"pengenuity"}
    parts = _parts(rows) if is_export else {"memory": rows}
    drafts = {}
    for row in parts.pop("memory", ()):
        try:
            record = make_record(row.fields) if is_export else _plain_record(store, row.fields)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
        if record.id in drafts and (is_export or "id" in row.fields):
            raise InputError(f"{row.place}: the id {record.id!r} is given twice.")
        drafts[record.id] = record
    known = store.get_many(list(drafts))
    prepared = store.prepare([record for id, record in drafts.items() if id not in known])
    with store.write() as transaction:
        known |= transaction.get_many(item.record.id for item in prepared)
        prepared = [item for item in prepared if item.record.id not in known]
        added = transaction.put(prepared) if is_export else integrate(transaction, prepared)
        _add_rows(transaction, parts, {record.id for record in added})
    return Imported(len(added), len(known))


def _parts(rows: list[FileRow]) -> dict[str, list[FileRow]]:
    if (found := rows[0].fields["pengenuity"]) not in range(1, FORMAT + 1):
        raise InputError(f"{rows[0].place}: this export has format {found}, and this version reads up to {FORMAT}.")
    parts = defaultdict(list)
    for row in rows[1:]:
        name, fields = next(iter(row.fields.items()), ("", None))
        if len(row.fields) != 1 or name not in ("memory", "beliefs", *_TABLES) or not isinstance(fields, dict):
            raise InputError(f"{row.place}: this is not a line of an export.")
        parts[name].append(FileRow(row.place, fields))
    return parts


def _plain_record(store: Store, given: dict[str, Any]) -> Record:
    """Columns that a memory does not have become its metadata. Its content gives it an id, so it is added once."""
    fields = {name: value for name, value in given.items() if value not in ("", None)}
    own = {name: fields.pop(name) for name in list(fields) if name in Record.model_fields or name == "ttl"}
    if isinstance(own.get("tags"), str):
        own["tags"] = [tag.strip() for tag in own["tags"].replace(";", ",").split(",") if tag.strip()]
    if isinstance(own.get("importance"), str):
        own["importance"] = own["importance"].replace(",", ".")
    if not isinstance(own.setdefault("metadata", {}), dict):
        fields["metadata"], own["metadata"] = own["metadata"], {}
    own["metadata"] |= fields
    return draft(store, {"text": ""} | own | {"id": str(own.get("id") or digest(json.dumps(own, sort_keys=True)))})


def _add_rows(transaction: Transaction, parts: dict[str, list[FileRow]], new_ids: set[str]) -> None:
    store = transaction.store
    for name, rows in parts.items():
        for row in rows:
            try:
                if name == "beliefs":
                    Beliefs(store).adopt(transaction.connection, row.fields)
                elif name != "history" or row.fields["id"] in new_ids:
                    table = whole_schema().tables[name]
                    values = {column.name: _value(column, row.fields[column.name]) for column in _columns(table)}
                    adding = store.database.upsert(table)
                    transaction.connection.execute(adding, values | {"namespace": store.namespace})
            except (KeyError, TypeError, ValueError, AttributeError, StatementError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else getattr(error, "orig", error)
                raise InputError(f"{row.place}: this line of the export is broken: {cause}.") from None


def _value(column: Column[Any], value: Any) -> Any:
    return datetime.fromisoformat(value) if isinstance(column.type, Moment) and value is not None else value
