"""A namespace as JSON Lines. Embeddings and indexes are left out, as they are made again."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Column, ColumnElement, Connection, Table, select

from ...storage.schema import FORMAT
from ...system.files import replacing
from ..beliefs import Beliefs
from ..lifecycle import all_lifecycles
from ..store.rows import to_record
from ..store.store import Store
from ..tables.actions import action_statistics, decisions
from ..tables.records import history, links, pending_extractions, records


def export(store: Store, path: Path, *, procedures_only: bool = False) -> int:
    """Returns the number of memories."""
    store.uses.settle()
    count = 0
    with replacing(path) as file, store.database.snapshot() as connection:
        for line in _procedures(store.namespace, connection) if procedures_only else _everything(store, connection):
            count += "memory" in line
            file.write(json.dumps(to_jsonable_python(line), ensure_ascii=True) + "\n")
    return count


def exported_tables() -> dict[Table, list[Column[Any]]]:
    """In the order of an export, each with the columns that travel."""
    theirs = {table: lifecycle.local_columns for lifecycle in all_lifecycles() for table in lifecycle.exported}
    local = {links: (), history: ("number",), **theirs, pending_extractions: (), decisions: (), action_statistics: ()}
    return {table: [c for c in table.c if c.name not in ("namespace", "key", *local[table])] for table in local}


def _procedures(namespace: str, connection: Connection) -> Iterator[dict[str, Any]]:
    return _memories(namespace, connection, records.c.kind == "procedural", records.c.type == "procedure")


def _memories(namespace: str, connection: Connection, *where: ColumnElement[bool]) -> Iterator[dict[str, Any]]:
    yield {"pengenuity": FORMAT}
    query = select(records).where(records.c.namespace == namespace, *where).order_by(records.c.key)
    for record in map(to_record, connection.execute(query)):
        attached = {h.attachment: h.attached(connection, namespace, record) for h in all_lifecycles() if h.attachment}
        yield {"memory": record} | {name: data for name, data in attached.items() if data is not None}


def _everything(store: Store, connection: Connection) -> Iterator[dict[str, Any]]:
    yield from _memories(store.namespace, connection, records.c.kind != "document")
    yield {"beliefs": Beliefs(store).snapshot(connection)}
    for table, columns in exported_tables().items():
        query = select(*columns).where(table.c.namespace == store.namespace).order_by(*table.primary_key)
        yield from ({table.name: row._asdict()} for row in connection.execute(query))
