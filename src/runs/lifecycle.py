"""The journal's part in export, erasing, cleanup and reports."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, select

from ..memory.erasure import Erasure, Transcript
from ..memory.lifecycle import Lifecycle, Removal
from ..memory.records import Record
from ..models.tables import model_requests
from ..settings.upkeep import RetentionSettings
from ..system import clock
from . import erasing
from .tables import run_events, runs


class RunLifecycle(Lifecycle):
    exported = (runs, run_events, model_requests)  # the ledger lies below this seam
    local_columns = ("lease", "owner", "lease_until", "stop_requested", "lane", "unreported")

    def transcripts(self, connection: Connection, namespace: str) -> Iterable[Transcript]:
        return erasing.transcripts(connection, namespace)

    def shown_in(self, connection: Connection, records: Sequence[Record]) -> Iterable[str]:
        return erasing.shown_in(connection, records)

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        erasing.erase(connection, erasure)

    def expired(self, connection: Connection, namespace: str, rules: RetentionSettings) -> Iterator[Removal]:
        size = select(func.count()).where(run_events.c.namespace == runs.c.namespace, run_events.c.run == runs.c.id)
        query = select(runs.c.id, runs.c.status, runs.c.created_at, size.scalar_subquery().label("events"))
        oldest, entries = clock.days_ago(rules.log_days), 0
        query = query.where(runs.c.namespace == namespace, runs.c.lane.is_(None))
        for row in connection.execute(query.order_by(runs.c.key.desc())).all():
            entries += row.events
            if row.status in ("completed", "failed", "stopped") and row.created_at < oldest:
                yield Removal(row.id, "drop log", f"the run is over {rules.log_days:g} days old")
            elif row.status in ("completed", "failed") and entries > rules.log_entries:
                yield Removal(row.id, "drop log", f"over the limit of {rules.log_entries:,} log entries")

    def drop_logs(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        for column in (run_events.c.run, runs.c.id):
            connection.execute(delete(column.table).where(column.table.c.namespace == namespace, column.in_(ids)))

    def figures(self, connection: Connection, namespace: str) -> dict[str, Any]:
        return {"runs": connection.scalar(select(func.count()).where(runs.c.namespace == namespace))}

    def goals(self, connection: Connection, namespace: str, run_ids: Iterable[str]) -> dict[str, str]:
        query = select(runs.c.id, runs.c.goal).where(runs.c.namespace == namespace, runs.c.id.in_(run_ids))
        return dict(connection.execute(query).all())

    def namespaces(self, connection: Connection) -> Iterable[str]:
        return connection.scalars(select(runs.c.namespace).distinct())


LIFECYCLE = RunLifecycle()
