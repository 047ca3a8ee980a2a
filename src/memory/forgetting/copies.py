"""A purge among the other memories. What someone stated stays whole; what the agent logged or derived does not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select, update

from ..erasure import Eraser, Erasure, Speaker, Transcript
from ..profile import is_from_tools
from ..records import ENTITY, Record
from ..store.rows import to_record
from ..store.transaction import Transaction
from ..tables.records import history, records
from .giveaways import SECOND_HAND

_PROSE = ("text", "title", "details")
_UNNAMED = "\0"  # turns that were given with no thread are one conversation
_PROCEDURE = "procedure"
_LOGGED = (SECOND_HAND & ~records.c.pinned) | (
    (records.c.origin == "agent") & (records.c.kind == "procedural") & (records.c.type == _PROCEDURE)
)


@dataclass(frozen=True)
class Statement:
    """A memory that stays, though it holds some of the phrases of a purged one."""

    record: Record
    phrases: frozenset[str]

    @property
    def is_own_word(self) -> bool:
        return self.record.origin != "caller" and not is_from_tools(self.record)


def statements_holding(transaction: Transaction, phrases: Collection[str]) -> list[Statement]:
    stated = (records.c.namespace == transaction.namespace, records.c.status != "forgotten", _LOGGED.is_not(True))
    rows, any_of = transaction.connection.execute(select(records.c.id, records.c.text).where(*stated)), Eraser(phrases)
    return [
        Statement(record, frozenset(phrase for phrase in phrases if Eraser([phrase]).finds(record.text)))
        for record in transaction.get_many([id for id, text in rows if any_of.finds(text)]).values()
    ]


def conversations(transaction: Transaction, deleted: Sequence[Record]) -> Iterator[Transcript]:
    """Each turn that episodes tell of, oldest first."""
    episodes = (record for record in (*deleted, *_logged(transaction)) if record.kind == "episodic" and record.sources)
    turns: dict[str, list[Record]] = defaultdict(list)
    for episode in sorted(episodes, key=lambda episode: episode.created_at):
        turns[episode.sources[0].run or episode.id].append(episode)
    for id, turn in turns.items():
        parts = [part for episode in turn for part in _parts(episode)]
        yield Transcript(id, turn[0].thread or _UNNAMED, turn[0].at, parts, recalled=None)


def erase_from_memories(transaction: Transaction, erasure: Erasure) -> None:
    """An episode or a procedure is redacted. What the agent made of them, such as a lesson, goes."""
    purged = {source.run for record in erasure.records if record.actor == "user" for source in record.sources} - {None}
    erasers: dict[str, Eraser] = {}
    for record in _logged(transaction):
        runs = [source.run for source in record.sources]
        eraser = erasers[record.id] = erasure if record.explicit else erasure.in_runs(*runs)
        fields = {name: getattr(record, name) for name in _PROSE}
        erased, lost_goal = eraser.applied(fields), not purged.isdisjoint(runs)
        if record.type == _PROCEDURE or record.actor or is_from_tools(record):
            if lost_goal and record.details.get("tool"):  # its context is the goal, perhaps cut
                erased["details"].pop("context", None)
            if erased != fields:
                transaction.change(record.id, None, **erased)
                if record.type != _PROCEDURE:  # which its own package reports
                    erasure.report("memory", record.id, "redacted", record.text)
        elif erased != fields or (lost_goal and not _is_mentioned(transaction, record)):
            transaction.delete([record.id])
            erasure.report("memory", record.id, "deleted", record.text)
    _erase_from_history(transaction, erasers)


def _logged(transaction: Transaction) -> list[Record]:
    query = select(records).where(records.c.namespace == transaction.namespace, _LOGGED).order_by(records.c.key)
    return [to_record(row) for row in transaction.connection.execute(query)]


def _parts(episode: Record) -> list[tuple[Speaker, Any]]:
    if episode.details.get("tool"):
        return [("agent", episode.details.get("action")), ("tool", episode.details.get("result"))]
    return [("user" if episode.actor == "user" else "agent", episode.text)]


def _is_mentioned(transaction: Transaction, record: Record) -> bool:
    """An entity stays for the other facts about it."""
    return record.type == ENTITY and bool(statements_holding(transaction, [record.title or record.text]))


def _erase_from_history(transaction: Transaction, erasers: dict[str, Eraser]) -> None:
    connection = transaction.connection
    for row in connection.execute(select(history).where(history.c.namespace == transaction.namespace)).all():
        entry = {"reason": row.reason, "changes": row.changes}
        if row.id in erasers and (erased := erasers[row.id].applied(entry)) != entry:
            connection.execute(update(history).where(history.c.number == row.number).values(erased))
