"""The queue's part in export and cleanup: what was handled stays known."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from ..memory.lifecycle import Lifecycle
from ..runs.tables import runs
from .tables import batches, run_keys


class JobLifecycle(Lifecycle):
    exported = (run_keys, batches)

    def drop_logs(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        ending = select(runs.c.status).where(runs.c.namespace == namespace, runs.c.id == run_keys.c.run)
        of_runs = (run_keys.c.namespace == namespace, run_keys.c.run.in_(ids))
        connection.execute(update(run_keys).where(*of_runs).values(status=ending.scalar_subquery()))


LIFECYCLE = JobLifecycle()
