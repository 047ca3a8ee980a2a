"""What rests on what: the facts that came from an episode, and the summaries and patterns that came from facts."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, bindparam, exists, select

from ..storage.lists import among
from .language.words import content_terms
from .records import Record
from .store.rows import is_live, to_record
from .store.transaction import Transaction
from .tables.records import history, links, pending_extractions, records

OUTDATED = "outdated"  # in the details of an episode whose fact no longer holds

_TICKS = timedelta(milliseconds=1)  # while the clock stands still, each edit is dated a microsecond after the last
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
    return [*episodes, *(reply for episode in episodes for reply in replies_to(transaction, episode))]


def replies_to(transaction: Transaction, message: Record) -> list[Record]:
    if message.actor != "user" or not message.id.endswith("-goal"):
        return []
    start = f"{message.id.removesuffix('goal')}assistant"
    ids = select(records.c.id).where(records.c.namespace == transaction.namespace)
    found = transaction.connection.scalars(ids.where(records.c.id.between(start, f"{start}z"))).all()
    return list(transaction.get_many(found).values())


def outdate(transaction: Transaction, fact: Record, correction: Record) -> None:
    """Mark where a fact was told, and withdraw what was made of it. `correction` is its successor, or its edit."""
    is_edit = correction.id == fact.id
    spared = set() if is_edit else {correction.id, *(episode.id for episode in told_in(transaction, correction))}
    told = [fact] if fact.kind == "episodic" else told_in(transaction, fact)
    # A message that no model has read yet is linked to no fact, and may well tell the old one again.
    owed = select(pending_extractions.c.episode).where(pending_extractions.c.namespace == transaction.namespace)
    unread = transaction.find(records.c.id.in_(owed), records.c.actor == "user")
    earlier = (message for message in unread if is_edit or message.at < correction.at)
    for episode in (*told, *(message for message in earlier if _repeats(message.text, fact.text, correction.text))):
        if episode.id not in spared:
            transaction.change(episode.id, "outdated", details=episode.details | {OUTDATED: fact.id})
    withdraw_derived(transaction, fact)


def was_corrected(transaction: Transaction, message: Record, fact: Record) -> bool:
    """Whether a fact that is only now drawn from a message says what has been corrected since."""
    known = transaction.get(str(message.details.get(OUTDATED)))
    if (
        known is None
        or len({str(r.details["subject"]).casefold() for r in (known, fact) if r.details.get("subject")}) > 1
    ):
        return False
    edits = edits_of(transaction, known.id)
    if successor := transaction.get(str(known.details.get("superseded_by"))):
        edits.append((known.text, successor.text))
    return any(_repeats(fact.text, before, after) for before, after in edits)


def edits_of(transaction: Transaction, id: str, since: datetime | None = None) -> list[tuple[str, str]]:
    """A memory's text before and after each edit."""
    query = select(history.c.changes).where(history.c.namespace == transaction.namespace, history.c.id == id)
    found = transaction.connection.scalars(query.where(history.c.at > since + _TICKS) if since else query)
    return [(changes["text"][0], changes["text"][1]) for changes in found if "text" in changes]


def _repeats(text: str, old: str, new: str) -> bool:
    """Whether `text` has the words that a correction took out."""
    removed = set(content_terms(old)) - {*content_terms(new), "user"}
    return bool(removed) and removed <= set(content_terms(text))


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
