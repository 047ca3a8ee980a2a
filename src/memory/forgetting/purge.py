"""Purging: a memory, its lineage, and its copies in the logs of every namespace that it was shared with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import delete, select

from ...errors import StorageError
from ...storage.backup import old_formats
from ...storage.schema import INDEXED, whole_schema
from ..erasure import Affected, Erasure, Traces
from ..lifecycle import all_lifecycles
from ..records import Record
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import records
from .copies import Statement, conversations, erase_from_memories, statements_holding
from .lineage import lineage
from .report import Forgotten


def purge_memory(store: Store, id: str, *, dry_run: bool) -> Forgotten:
    """A dry run does the same work and rolls it back, so that it cannot differ."""
    store.uses.settle()
    store.require(id)
    with store.write() as transaction:
        connection = transaction.connection
        store.database.take_long(connection)
        doomed, traces = lineage(transaction, transaction.require(id))
        readers = [store.in_namespace(name) for name in _shared_with(store, transaction, doomed)]
        transaction.delete(record.id for record in doomed)
        kept = statements_holding(transaction, traces.words)
        items = _erase(transaction, doomed, traces, kept)
        for reader in readers:
            theirs = Transaction(store.backend, reader.namespace, reader.vectors, connection)
            own = theirs.get_many(record.id for record in doomed)  # other memories, under the same ids
            seen = [record for record in doomed if record.id not in own]
            shared = replace(traces, told_in=frozenset(), read_in=frozenset(), in_profile_since=None)
            items += _erase(theirs, seen, shared, kept + statements_holding(theirs, traces.words))
        if dry_run:
            connection.rollback()
    if not dry_run:
        _compact(store, [store, *readers])
    gone = [Affected.memory(store.namespace, record, "deleted") for record in doomed]
    same = (each for each in kept if each.phrases & {doomed[0].text, *traces.identifiers, *traces.quotes})
    left = [Affected.memory(store.namespace, each.record, "kept") for each in same]
    return Forgotten.of([*gone, *items, *left], dry_run=dry_run)


def purge_namespace(store: Store, *, dry_run: bool) -> int:
    """Erase everything of one namespace. Returns the number of memories."""
    store.uses.settle()
    with store.write() as transaction:
        ids = transaction.connection.scalars(select(records.c.id).where(store.ours)).all()
        if dry_run:
            return len(ids)
        transaction.delete(ids)
        for table in whole_schema().tables.values():
            if "namespace" in table.c and table.name != "pending":
                kept = [table.c.name != INDEXED] if table.name == "properties" else []
                transaction.connection.execute(delete(table).where(table.c.namespace == store.namespace, *kept))
    _compact(store, [store])
    return len(ids)


def _shared_with(store: Store, transaction: Transaction, doomed: Sequence[Record]) -> list[str]:
    """Sharing is a setting of each process. So beside our own, the logs must tell who else has had it."""
    found = {name for lifecycle in all_lifecycles() for name in lifecycle.shown_in(transaction.connection, doomed)}
    if store.namespace in store.settings.shared:
        found.add(store.settings.namespace)
    return sorted(found - {store.namespace})


def _erase(
    transaction: Transaction, doomed: Sequence[Record], traces: Traces, kept: Sequence[Statement]
) -> list[Affected]:
    connection, namespace = transaction.connection, transaction.namespace
    transaction.take_turn()
    held = {phrase for statement in kept if statement.is_own_word for phrase in statement.phrases}
    erasure = Erasure(namespace, doomed, traces, held=held)
    journaled: set[str] = set()
    for transcript in (each for lifecycle in all_lifecycles() for each in lifecycle.transcripts(connection, namespace)):
        journaled.add(transcript.id)
        erasure.follow(transcript)
    for transcript in conversations(transaction, doomed):
        if transcript.id not in journaled:
            erasure.follow(transcript)
    for lifecycle in all_lifecycles():
        lifecycle.erase(connection, namespace, erasure)
    erase_from_memories(transaction, erasure)
    return erasure.affected


def _compact(store: Store, changed: Iterable[Store]) -> None:
    """Old pages, the write-ahead log and the copy from before a migration still hold the bytes."""
    for copy in old_formats(store.database.directory):
        copy.unlink(missing_ok=True)
    for each in changed:
        each.vectors.flush()
    with store.database.write() as connection:
        store.backend.postings.compact(connection)
    if store.database.is_sqlite:
        with store.database.read() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StorageError("The text is erased, but stays in memory.db-wal until other processes stop reading.")
