"""Episodes that seem to tell nothing new wait together, and one request reads them all."""

from sqlalchemy import Connection, func, select, update

from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import pending_extractions as pending

DOUBTED = "doubted"
"""The group of messages that are to be read again, with no tool's text beside them."""
_LATER = "later"
_BULK = 30  # episodes: about ten goals with their calls


def defer(transaction: Transaction, group: str) -> None:
    _regroup(transaction.connection, transaction.namespace, group, _LATER)


def claim_due(store: Store, group: str) -> bool:
    """Whether a request is due anyway. Once enough has been deferred it joins `group`, so that only one reads it."""
    sizes = select(pending.c.group, func.count()).where(pending.c.namespace == store.namespace)
    with store.database.read() as connection:
        query = sizes.where(pending.c.group.in_((_LATER, DOUBTED))).group_by(pending.c.group)
        waiting = dict(connection.execute(query).all())
    if DOUBTED in waiting or waiting.get(_LATER, 0) < _BULK:
        return DOUBTED in waiting
    with store.database.write() as connection:
        return _regroup(connection, store.namespace, _LATER, group) > 0


def _regroup(connection: Connection, namespace: str, old: str, new: str) -> int:
    return connection.execute(update(pending).filter_by(namespace=namespace, group=old).values(group=new)).rowcount
