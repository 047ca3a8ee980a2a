"""Format 1's lists of steps become source. Their memory records stay as they are."""

import logging

from alembic.operations import Operations
from sqlalchemy import Connection, select

from ..memory.tables.records import records
from ..procedures.format_1 import LOST_DECISIONS
from ..procedures.store.procedure import PROCEDURE
from ..procedures.store.transfer import add, from_format_1
from ..runs.tables import run_events

logger = logging.getLogger(__name__)

_NOW_A_DRAFT = (
    "A procedure with side effects in the namespace %r is now a draft: %s. "
    "To let it run unattended, read it with `pengenuity procedures %s`, and then add --approve."
)


def to_format_2(op: Operations) -> None:
    connection = op.get_bind()
    query = select(records.c.namespace, records.c.id, records.c.details, records.c.sources).order_by(records.c.key)
    for row in connection.execute(query.filter_by(kind="procedural", type=PROCEDURE)).all():
        first_run = _tools_called(connection, row.namespace, row.sources[0].get("run")) if row.sources else None
        if procedure := from_format_1(row.id, row.details, first_run):
            add(connection, row.namespace, procedure, [])
            if procedure.doubt in LOST_DECISIONS:
                logger.warning(_NOW_A_DRAFT, row.namespace, procedure.doubt, row.id)


def _tools_called(connection: Connection, namespace: str, run: str | None) -> list[str] | None:
    """Those of a run's calls that worked, if the journal still has it."""
    query = select(run_events.c.data).filter_by(namespace=namespace, run=run).order_by(run_events.c.number)
    events = connection.scalars(query).all()
    tools = {event["step"]: event["tool"] for event in events if event["type"] == "decided"}
    return [tools[each["step"]] for each in events if each["type"] == "called" and each["outcome"] == "ok"] or None
