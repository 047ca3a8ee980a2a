"""Erasing: a memory, what was derived from it alone, and every copy of its text."""

import re
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Column, Table, delete, select, update

from ...errors import StorageError
from ...runs.tables import run_events, runs
from ...storage.database import batched
from ...storage.schema import whole_schema
from ..records import Record
from ..store.store import Store
from ..store.tables.actions import tool_uses
from ..store.tables.records import history, links, records
from ..store.transaction import Transaction

ERASED = "[erased]"
_SHORTEST = 4  # characters; shorter texts are part of too many others
_PROSE = ("text", "title", "details", "metadata")
_STRUCTURE = {"type", "status", "outcome", "decision", "verdict", "kind", "at", "tool", "tools", "reason", "source"}


def purge(store: Store, id: str) -> list[str]:
    """Returns the ids of the memories that are gone."""
    store.uses.settle()
    store.require(id)
    with store.write() as transaction:
        store.database.take_long(transaction.connection)
        doomed = _with_derived(transaction, id)
        pattern = _pattern(_texts(transaction, doomed.values()))
        transaction.delete(doomed)
        _empty_steps(transaction, doomed.values())
        if pattern:
            _erase_copies(transaction, pattern)
    _compact(store)
    return list(doomed)


def purge_namespace(store: Store) -> int:
    """Erase everything of one namespace. Returns the number of memories."""
    store.uses.settle()
    with store.write() as transaction:
        ids = transaction.connection.scalars(select(records.c.id).where(store.ours)).all()
        transaction.delete(ids)
        for table in whole_schema().tables.values():
            if "namespace" in table.c and table.name != "pending":
                kept = [table.c.name != "indexed"] if table.name == "properties" else []
                transaction.connection.execute(delete(table).where(table.c.namespace == store.namespace, *kept))
    _compact(store)
    return len(ids)


def _with_derived(transaction: Transaction, id: str) -> dict[str, Record]:
    doomed = transaction.get_many([id])
    waiting = [id]
    ours = links.c.namespace == transaction.store.namespace
    while waiting:
        gone = waiting.pop()
        copies = select(links.c.target).where(ours, links.c.source == gone, links.c.type == "merged")
        resting = select(links.c.source).where(ours, links.c.target == gone, links.c.type.in_(("source", "evidence")))
        twins = set(transaction.connection.scalars(copies))
        for other in transaction.get_many({*twins, *transaction.connection.scalars(resting)} - doomed.keys()).values():
            sources = [source for source in other.sources if source.episode not in doomed]
            if sources and other.id not in twins:
                transaction.change(other.id, "a source was erased", sources=sources)
            else:
                doomed[other.id] = other
                waiting.append(other.id)
    return doomed


def _texts(transaction: Transaction, doomed: Iterable[Record]) -> set[str]:
    """What the memories say, and what they said before they were edited."""
    texts = set()
    for record in doomed:
        of_record = (history.c.namespace == transaction.store.namespace, history.c.id == record.id)
        for changes in transaction.connection.scalars(select(history.c.changes).where(*of_record)):
            texts.update(changes.get("text", ()))
        texts.add(record.text)
    return {bare for text in texts if len(bare := text.strip().rstrip(".")) >= _SHORTEST}


def _pattern(texts: set[str]) -> re.Pattern[str] | None:
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-z0-9])(?:{choices})(?![A-Za-z0-9])", re.I) if texts else None


def _empty_steps(transaction: Transaction, doomed: Iterable[Record]) -> None:
    """An episode's journal entry holds the same result, and more of it."""
    for source in (source for record in doomed if record.kind == "episodic" for source in record.sources):
        of_run = (run_events.c.namespace == transaction.store.namespace, run_events.c.run == source.run)
        for row in transaction.connection.execute(select(run_events).where(*of_run)).all():
            if row.data["type"] == "called" and row.data["step"] == source.step:
                emptied = update(run_events).values(data=row.data | {"text": ERASED, "value": None})
                transaction.connection.execute(emptied.where(*of_run, run_events.c.number == row.number))


def _erase_copies(transaction: Transaction, pattern: re.Pattern[str]) -> None:
    connection, namespace = transaction.connection, transaction.store.namespace
    quoting = select(records.c.id, *(records.c[name] for name in _PROSE)).where(transaction.store.ours)
    for row in connection.execute(quoting.where(records.c.origin != "caller")).all():
        fields = {name: getattr(row, name) for name in _PROSE}
        if (erased := _erased(fields, pattern)) != fields:
            transaction.change(row.id, "part of it was erased", **erased)
    _rewrite(transaction, history, [history.c.changes], pattern)
    _rewrite(transaction, run_events, [run_events.c.data], pattern)
    _rewrite(transaction, runs, [runs.c.goal, runs.c.answer], pattern)
    uses = connection.execute(select(tool_uses.c.key, tool_uses.c.query).where(tool_uses.c.namespace == namespace))
    for keys in batched([key for key, query in uses if pattern.search(query)]):
        connection.execute(delete(tool_uses).where(tool_uses.c.key.in_(keys)))


def _rewrite(transaction: Transaction, table: Table, columns: list[Column[Any]], pattern: re.Pattern[str]) -> None:
    query = select(*table.primary_key, *columns).where(table.c.namespace == transaction.store.namespace)
    changes = []
    for row in transaction.connection.execute(query):
        before = {column.name: row._mapping[column] for column in columns}
        if (after := _erased(before, pattern)) != before:
            changes.append(([column == row._mapping[column] for column in table.primary_key], after))
    for where, values in changes:
        transaction.connection.execute(update(table).where(*where).values(values))


def _erased(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {name: item if _is_structure(name, item) else _erased(item, pattern) for name, item in value.items()}
    if isinstance(value, list):
        return [_erased(item, pattern) for item in value]
    return pattern.sub(ERASED, value) if isinstance(value, str) else value


def _is_structure(name: str, value: Any) -> bool:
    return name in _STRUCTURE and isinstance(value, str) and " " not in value


def _compact(store: Store) -> None:
    """Old pages and the write-ahead log still hold the bytes."""
    store.vectors.flush()
    with store.database.write() as connection:
        store.backend.postings.compact(connection)
    if store.database.is_sqlite:
        with store.database.read() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StorageError("The text is erased, but stays in memory.db-wal until other processes stop reading.")
