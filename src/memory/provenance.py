"""What rests on what: the facts that came from an episode, and the summaries and patterns that came from facts."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, bindparam, exists, select

from ..storage.lists import among
from .records import Record
from .store.rows import is_live, to_record
from .store.transaction import Transaction
from .tables.records import links, records

OUTDATED = "outdated"  # in the details of an episode whose fact no longer holds

_FACTS = records.alias("facts")
_GAVE = (links.c.namespace == records.c.namespace, links.c.target == records.c.id, links.c.type == "source")
HAS_FACTS: ColumnElement[bool] = exists().where(*_GAVE)
# Read from the links, so that it also holds for what an older release ended or forgot.
HAS_ENDED_FACTS: ColumnElement[bool] = exists().where(
    *_GAVE,
    _FACTS.c.namespace == links.c.namespace,
    _FACTS.c.id == links.c.source,
    _FACTS.c.valid_until.is_not(None) | (_FACTS.c.status == "forgotten"),
)
_SUPERSEDED = select(links.c.target).where(
    links.c.namespace == bindparam("space"), among(links.c.source, "ids"), links.c.type == "supersedes"
)


def resting_on(connection: Connection, namespace: str, id: str, link: str) -> list[Record]:
    """The live memories that name this one as their `source` or `evidence`."""
    ids = select(links.c.source).where(links.c.namespace == namespace, links.c.target == id, links.c.type == link)
    found = connection.scalars(ids).all()
    query = select(records).where(records.c.namespace == namespace, records.c.id.in_(found), is_live())
    return [to_record(row) for row in connection.execute(query)] if found else []


def superseded_by(transaction: Transaction, ids: Collection[str]) -> list[Record]:
    ended = transaction.connection.execute(_SUPERSEDED, {"space": transaction.namespace, "ids": ids}).all()
    return list(transaction.get_many(row.target for row in ended).values())


def told_in(transaction: Transaction, fact: Record) -> list[Record]:
    """The episodes that a fact came from, and the assistant's replies to them, which tend to repeat it."""
    episodes = list(transaction.get_many(source.episode for source in fact.sources if source.episode).values())
    for message in [episode for episode in episodes if episode.actor == "user" and episode.id.endswith("-goal")]:
        replies = f"{message.id.removesuffix('goal')}assistant"
        ids = select(records.c.id).where(records.c.namespace == transaction.namespace)
        found = transaction.connection.scalars(ids.where(records.c.id.between(replies, f"{replies}z"))).all()
        episodes += transaction.get_many(found).values()
    return episodes


def outdate(transaction: Transaction, fact: Record, *, unless_told: Record | None = None) -> None:
    """Mark where a fact was told, and withdraw what was made of it."""
    spared = {episode.id for episode in told_in(transaction, unless_told)} if unless_told else set()
    for episode in [fact] if fact.kind == "episodic" else told_in(transaction, fact):
        if episode.id not in spared:
            transaction.change(episode.id, "outdated", details=episode.details | {OUTDATED: fact.id})
    withdraw_derived(transaction, fact)


def undo_outdate(transaction: Transaction, fact: Record) -> None:
    for episode in [fact, *told_in(transaction, fact)]:
        if episode.details.get(OUTDATED) == fact.id:
            details = {name: value for name, value in episode.details.items() if name != OUTDATED}
            transaction.change(episode.id, "current again", details=details)


def withdraw_derived(transaction: Transaction, record: Record) -> None:
    """Reflection makes them again from what still holds."""
    derived = resting_on(transaction.connection, transaction.namespace, record.id, "evidence")
    made = {other.id: f"archived: {record.id} no longer holds" for other in derived if other.origin == "agent"}
    transaction.withdraw(made, "archived")
