"""Forgetting a fact, with the messages that would bring it back."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Column, and_, select

from ..erasure import Affected, Eraser
from ..profile import is_from_tools
from ..provenance import told_in, withdraw_derived
from ..records import SOLVED_RUN, SUMMARY, Record
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import IS_FORGOTTEN, links, records
from .giveaways import LONG_TEXT, SECOND_HAND, SHORTEST, giveaways
from .report import Forgotten

_ALONG = "forgotten with"
_MOST_FORGOTTEN = 200


def forget_by_id(store: Store, id: str, *, dry_run: bool) -> Forgotten:
    with store.write() as transaction:
        gone = [forget(transaction, transaction.require(id)), *forgotten_with(transaction, id)]
        if dry_run:
            transaction.connection.rollback()
    return Forgotten.of([Affected.memory(store.namespace, each, "forgotten") for each in gone], dry_run=dry_run)


def forget(transaction: Transaction, record: Record, asked_in: Record | None = None) -> Record:
    """`asked_in` is the message that asked for it, which may well repeat it."""
    told = told_in(transaction, record)
    goals = [episode.text for episode in (record, *told) if episode.actor == "user"]
    repeating = [
        *(echo for echo in _echoes(transaction, _telling_words(transaction, record, told)) if echo.type != SUMMARY),
        *transaction.find(records.c.kind == "procedural", records.c.type == SOLVED_RUN, records.c.text.in_(goals)),
    ]
    along = {other.id: other for other in (*told, *repeating, *filter(None, [asked_in]))}
    along.pop(record.id, None)
    for other in along.values():
        if other.status == "active" or _taken_along(transaction, links.c.source, links.c.target, other.id):
            transaction.change(other.id, f"forgotten with {record.id}", status="forgotten")
            transaction.link(other.id, record.id, _ALONG)
    for each in (record, *along.values()):
        withdraw_derived(transaction, each)
    return transaction.change(record.id, "forgotten", status="forgotten")


def bring_back(transaction: Transaction, record: Record) -> None:
    """Restore what was forgotten with a memory, unless it went with another one too."""
    along = _taken_along(transaction, links.c.target, links.c.source, record.id)
    transaction.unlink(record.id, _ALONG)
    for id in along:
        if not _taken_along(transaction, links.c.source, links.c.target, id):
            transaction.change(id, f"restored with {record.id}", status="active")


def forgotten_since(store: Store, moment: datetime) -> list[tuple[datetime, list[str]]]:
    """When each memory was forgotten, and the texts that would give it away."""
    if not (found := store.find(and_(IS_FORGOTTEN, records.c.updated_at >= moment), limit=_MOST_FORGOTTEN)):
        return []
    with store.write() as transaction:
        facts = (record for record in found if not _taken_along(transaction, links.c.source, links.c.target, record.id))
        words = {fact.id: _telling_words(transaction, fact, told_in(transaction, fact)) for fact in facts}
    own = (r for r in found if len(r.text) >= (SHORTEST if r.id in words else LONG_TEXT))
    return [(record.updated_at, [record.text, *words.get(record.id, ())]) for record in own]


def forgotten_with(transaction: Transaction, id: str) -> list[Record]:
    return list(transaction.get_many(_taken_along(transaction, links.c.target, links.c.source, id)).values())


def _echoes(transaction: Transaction, words: Sequence[str]) -> Iterator[Record]:
    """The second-hand memories that hold any of `words`."""
    for word in words:
        holders = transaction.find(SECOND_HAND, records.c.text.icontains(word, autoescape=True))
        yield from (other for other in holders if Eraser([word]).finds(other.text))


def _telling_words(transaction: Transaction, record: Record, told: Sequence[Record]) -> list[str]:
    """Those that another memory needs are left out."""
    others = select(records.c.key).where(
        records.c.namespace == transaction.namespace,
        records.c.id != record.id,
        records.c.status != "forgotten",
        records.c.origin != "caller",
        SECOND_HAND.is_not(True),
    )
    return [
        word
        for word in sorted(() if is_from_tools(record) else giveaways(record, told))
        if not transaction.connection.scalar(others.where(records.c.text.icontains(word, autoescape=True)).limit(1))
    ]


def _taken_along(transaction: Transaction, here: Column[str], there: Column[str], id: str) -> Sequence[str]:
    query = select(there).where(links.c.namespace == transaction.namespace, here == id, links.c.type == _ALONG)
    return transaction.connection.scalars(query).all()
