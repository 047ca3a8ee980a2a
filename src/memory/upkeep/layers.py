"""Working memory is small and brief. What is used or important moves to short-term, and what is stable to long-term."""

from sqlalchemy import or_, select

from ...storage.database import batched
from ...system import clock
from ..records import Record
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import records
from .priority import protection

_OURS_TO_MOVE = (records.c.status == "active", records.c.origin != "caller")


def promote(transaction: Transaction, record: Record, reason: str = "promoted") -> Record:
    """Move a memory up one layer."""
    if record.layer == "working":
        return transaction.change(record.id, reason, layer="short", expires_at=None)
    return transaction.change(record.id, reason, layer="long")


def make_room(transaction: Transaction) -> None:
    """Keep working memory within its capacity: the oldest leave, upwards if they have earned it."""
    rules, ours = transaction.settings.layers, records.c.namespace == transaction.namespace
    working = select(records.c.id).where(ours, records.c.layer == "working", *_OURS_TO_MOVE)
    extra = working.order_by(records.c.key.desc()).offset(rules.working_capacity)
    for record in transaction.get_many(transaction.connection.scalars(extra).all()).values():
        if record.uses or record.importance >= rules.important or protection(record):
            promote(transaction, record, "promoted: working memory was full")
        else:
            transaction.withdraw({record.id: "archived: working memory was full"}, "archived")


def consolidate(store: Store) -> list[str]:
    """Promote what has earned it. Returns the ids."""
    store.uses.settle()
    rules = store.settings.layers
    earned = or_(records.c.uses > 0, records.c.importance >= rules.important, records.c.pinned, records.c.explicit)
    old_enough = records.c.created_at <= clock.days_ago(rules.stable_days)
    stable = (records.c.layer == "short") & (records.c.uses >= rules.stable_uses) & old_enough
    rising = select(records.c.id).where(store.ours, *_OURS_TO_MOVE, stable | (records.c.layer == "working") & earned)
    with store.database.read() as connection:
        ids = list(connection.scalars(rising))
    for batch in batched(ids, 100):
        with store.write() as transaction:
            for record in transaction.get_many(batch).values():
                promote(
                    transaction, record, "promoted: " + ("stable" if record.layer == "short" else "used or important")
                )
    return ids
