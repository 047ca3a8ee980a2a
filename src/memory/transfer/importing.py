"""Adding the memories of a file: an export, or plain JSON Lines, CSV or text, all or none; or conversations."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column
from sqlalchemy.exc import StatementError

from ...errors import InputError
from ...formats.tables import FileRow, read_rows
from ...formats.text import digest
from ...storage.schema import FORMAT, Moment, upgrades
from ..beliefs import Beliefs
from ..lifecycle import all_lifecycles
from ..records import Record, make_record
from ..store.namespaced import Namespaced
from ..store.store import Store
from ..store.transaction import Prepared, Transaction
from ..writing import draft, integrate
from .exporting import exported_tables

if TYPE_CHECKING:
    from ...models.gateway import Gateway

_PLAIN_FIELDS = ("id", "title", "kind", "type", "tags", "importance", "layer", "actor", "thread", "at", "ttl")


@dataclass(frozen=True)
class Imported:
    added: int
    skipped: int
    """Memories whose ids were here already."""
    procedures: list[str] = field(default_factory=list)
    """For each procedure that was here already and differs from the file's, what became of it."""


def import_file(
    store: Store, path: Path, *, trust: bool = False, gateway: "Gateway | None" = None, progress: bool = False
) -> Imported:
    """`gateway` and `progress` are for conversations."""
    from ..learning.chat_exports import exported_conversations, is_chat_export

    rows = None if is_chat_export(path) else _rows(path)
    if rows is None or (rows and _is_message(rows[0])):
        from ..learning.history import import_conversations, listed_conversations

        conversations = exported_conversations(path) if rows is None else listed_conversations(rows)
        return Imported(*import_conversations(store, conversations, gateway, progress=progress))
    if gateway:
        raise InputError(f"A model learns only from conversations, and {path} holds none. Import it without one.")
    if rows and rows[0].fields.keys() == {"pengenuity"}:
        return _import_export(store, rows, trust)
    drafts: dict[str, Record] = {}
    for row in rows:
        with _blaming(row):
            record = _plain_record(store, row.fields)
            if record.id in drafts and "id" in row.fields:
                raise InputError(f"the id {record.id!r} is given twice.")
        drafts[record.id] = record
    with _adding(store, drafts) as (transaction, new):
        integrate(transaction, new)
    return Imported(len(new), len(drafts) - len(new))


def _rows(path: Path) -> list[FileRow]:
    try:
        return read_rows(path, "text", _PLAIN_FIELDS)
    except InputError as error:
        with suppress(InputError):  # then it is no table of messages either, and the first complaint stands
            if (rows := read_rows(path, "content", ("role",))) and _is_message(rows[0]):
                return rows
        raise error from None


def _is_message(row: FileRow) -> bool:
    names = {name.strip().casefold() for name in row.fields}
    return "text" not in names and ("role" in names or "messages" in names)


def _import_export(store: Store, rows: Sequence[FileRow], trust: bool) -> Imported:
    header, *body = rows
    if (found := header.fields["pengenuity"]) not in range(1, FORMAT + 1):
        raise InputError(f"{header.place}: this export has format {found}, and this version reads up to {FORMAT}.")
    if found < FORMAT:
        body = _upgraded(header, body)
    drafts: dict[str, Record] = {}
    lines: dict[str, FileRow] = {}
    for row in (row for row in body if "memory" in row.fields):
        with _blaming(row):
            record = _exported_record(row.fields)
            if record.id in drafts:
                raise InputError(f"the id {record.id!r} is given twice.")
        drafts[record.id], lines[record.id] = record, row
    with _adding(store, drafts) as (transaction, new):
        merged = {id: _merged(transaction, record, lines[id], trust) for id, record in drafts.items()}
        added = transaction.put([item for item in new if merged[item.record.id] is None])
        for record in added:
            with _blaming(lines[record.id]):
                for lifecycle in all_lifecycles():
                    attached = lines[record.id].fields.get(lifecycle.attachment or "")
                    lifecycle.adopt(transaction.connection, store.namespace, record, attached, trust=trust)
        _add_rows(transaction, [row for row in body if "memory" not in row.fields], {r.id for r in added})
    return Imported(len(added), len(drafts) - len(added), [news for news in merged.values() if news])


def _merged(transaction: Transaction, record: Record, line: FileRow, trust: bool) -> str | None:
    """What has changed, if a package has taken this line into what it had."""
    with _blaming(line):
        for lifecycle in all_lifecycles():
            attached = line.fields.get(lifecycle.attachment or "")
            if attached and (news := lifecycle.merge(transaction, record, attached, trust=trust)) is not None:
                return news
    return None


def _upgraded(header: FileRow, body: list[FileRow]) -> list[FileRow]:
    """An upgrade may add lines. One that it has emptied is left out."""
    lines = [row.fields for row in body]
    try:
        upgrades().upgrade_export(lines, header.fields["pengenuity"])
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{header.place}: this export of an older format is broken: {error!r}.") from None
    added = (FileRow(header.place, fields) for fields in lines[len(body) :])
    return [row for row in (*body, *added) if row.fields]


@contextmanager
def _adding(store: Store, drafts: Mapping[str, Record]) -> Iterator[tuple[Transaction, list[Prepared]]]:
    """A transaction, and the drafts that the store does not have."""
    known = store.get_many(list(drafts))
    prepared = store.prepare([record for id, record in drafts.items() if id not in known])
    with store.write() as transaction:
        known = transaction.get_many(item.record.id for item in prepared)
        yield transaction, [item for item in prepared if item.record.id not in known]


@contextmanager
def _blaming(row: FileRow) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{row.place}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError, StatementError, sqlite3.Error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else getattr(error, "orig", error)
        raise InputError(f"{row.place}: this line is broken: {cause}.") from None


def _exported_record(line: Mapping[str, Any]) -> Record:
    if line.keys() - {"memory", *(lifecycle.attachment for lifecycle in all_lifecycles())}:
        raise InputError("this is not a line of an export.")
    return make_record(line["memory"])


def _plain_record(store: Namespaced, given: dict[str, Any]) -> Record:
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


def _add_rows(transaction: Transaction, rows: Sequence[FileRow], new_ids: set[str]) -> None:
    tables = {table.name: (table, columns) for table, columns in exported_tables().items()}
    for row in rows:
        name, fields = next(iter(row.fields.items()), ("", None))
        with _blaming(row):
            if len(row.fields) != 1 or name not in ("beliefs", *tables) or not isinstance(fields, dict):
                raise InputError("this is not a line of an export.")
            if name == "beliefs":
                Beliefs(transaction).adopt(transaction.connection, fields)
            elif name != "history" or fields["id"] in new_ids:
                table, columns = tables[name]
                values = {c.name: _value(c, fields[c.name]) for c in columns if c.name in fields or _is_required(c)}
                transaction.connection.execute(
                    transaction.database.upsert(table), values | {"namespace": transaction.namespace}
                )


def _is_required(column: Column[Any]) -> bool:
    """An older export lacks the columns that were added since."""
    return not column.nullable and column.default is None and column.server_default is None


def _value(column: Column[Any], value: Any) -> Any:
    return datetime.fromisoformat(value) if isinstance(column.type, Moment) and value is not None else value
