"""Erasing: a memory, the messages that told it, what was derived from it alone, and every copy of its text."""

from collections.abc import Iterable

from sqlalchemy import delete, select

from ...errors import StorageError
from ...storage.backup import old_formats
from ...storage.schema import INDEXED, whole_schema
from ..erasure import Erasure
from ..lifecycle import all_lifecycles
from ..provenance import told_in, withdraw_derived
from ..records import ENTITY, PRECEDENT, Record
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import history, links, records
from .forget import OWN_WORDS, echoes, telling_words

_PROSE = ("text", "title", "details", "metadata")


def purge(store: Store, id: str) -> list[str]:
    """Returns the ids of the memories that are gone."""
    store.uses.settle()
    store.require(id)
    with store.write() as transaction:
        store.database.take_long(transaction.connection)
        doomed = _with_derived(transaction, id)
        told = told_in(transaction, doomed[id])
        words = telling_words(transaction, doomed[id], told)
        texts = _texts(transaction, [*doomed.values(), *(e for e in told if len(e.text) >= OWN_WORDS)])
        for episode in told:  # the other facts that it gave stay
            doomed[episode.id] = episode
            withdraw_derived(transaction, episode)
        erasure = Erasure(list(doomed.values()), {*texts, *words})
        transaction.delete([*doomed, *(e.id for e in echoes(transaction, words) if e.type == ENTITY)])
        goals = transaction.find(records.c.kind == "procedural", records.c.type == PRECEDENT)
        transaction.delete(goal.id for goal in goals if erasure.applied(goal.text) != goal.text)
        _erase_copies(transaction, erasure)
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
                kept = [table.c.name != INDEXED] if table.name == "properties" else []
                transaction.connection.execute(delete(table).where(table.c.namespace == store.namespace, *kept))
    _compact(store)
    return len(ids)


def _with_derived(transaction: Transaction, id: str) -> dict[str, Record]:
    doomed = transaction.get_many([id])
    waiting = [id]
    ours = links.c.namespace == transaction.namespace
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
        of_record = (history.c.namespace == transaction.namespace, history.c.id == record.id)
        for changes in transaction.connection.scalars(select(history.c.changes).where(*of_record)):
            texts.update(changes.get("text", ()))
        texts.add(record.text)
    return texts


def _erase_copies(transaction: Transaction, erasure: Erasure) -> None:
    connection, namespace = transaction.connection, transaction.namespace
    quoting = select(records.c.id, *(records.c[name] for name in _PROSE)).where(records.c.namespace == namespace)
    for row in connection.execute(quoting.where(records.c.origin != "caller")).all():
        fields = {name: getattr(row, name) for name in _PROSE}
        if (erased := erasure.applied(fields)) != fields:
            transaction.change(row.id, "part of it was erased", **erased)
    erasure.rewrite(connection, namespace, history.c.changes)
    for lifecycle in all_lifecycles():
        lifecycle.erase(connection, namespace, erasure)


def _compact(store: Store) -> None:
    """Old pages, the write-ahead log and the copy from before a migration still hold the bytes."""
    for copy in old_formats(store.database.directory):
        copy.unlink(missing_ok=True)
    store.vectors.flush()
    with store.database.write() as connection:
        store.backend.postings.compact(connection)
    if store.database.is_sqlite:
        with store.database.read() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StorageError("The text is erased, but stays in memory.db-wal until other processes stop reading.")
