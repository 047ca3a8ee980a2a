"""A run's status as lists show it: that of its journal, unless it is in the queue or its owner has died."""

import time

from sqlalchemy import ColumnElement, Connection, select, union_all

from ..storage.schema import AnyRow
from .events import Status
from .ownership.owners import is_held
from .tables import runs

STATUS_COLUMNS = (runs.c.status, runs.c.lane, runs.c.owner, runs.c.lease_until)


def status_of(row: AnyRow) -> Status:
    stored: Status = row.status
    if stored == "running" and is_held(row):
        return "running"
    if row.lane is not None:
        return "queued"
    is_abandoned = stored == "running" or (stored == "queued" and (row.lease_until or 0) < time.time())
    return "interrupted" if is_abandoned else stored


def has_status(connection: Connection, namespace: str, status: Status) -> ColumnElement[bool]:
    """The same as a condition, on the namespace too. A rare status is a list of keys, so that no index is scanned."""
    ours, is_out_of_queue = runs.c.namespace == namespace, runs.c.lane.is_(None)
    if status == "completed":
        return ours & (runs.c.status == status)
    keys = select(runs.c.key).correlate(None)
    # Only these few depend on whether a process lives.
    states = select(runs.c.key, *STATUS_COLUMNS).where(ours)
    undecided = union_all(
        states.where(runs.c.status == "running"), states.where(runs.c.status == "queued", is_out_of_queue)
    )
    parts = [keys.where(runs.c.key.in_([row.key for row in connection.execute(undecided) if status_of(row) == status]))]
    if status == "queued":
        parts.append(keys.where(runs.c.lane.is_not(None), runs.c.status != "running"))
    elif status != "running":
        parts.append(keys.where(ours, runs.c.status == status, is_out_of_queue))
    # As an expression, the namespace cannot lead the database to one of the indexes that begin with it.
    return runs.c.key.in_(union_all(*parts)) & (runs.c.namespace.concat("") == namespace)
