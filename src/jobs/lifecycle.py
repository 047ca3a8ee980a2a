"""The jobs' part in export, erasing and cleanup. What was handled stays known, so that it is never done again."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, delete, select, update

from ..memory.erasure import Erasure
from ..memory.lifecycle import Lifecycle, Removal
from ..runs.tables import runs
from ..settings.upkeep import RetentionSettings
from ..system import clock
from .tables import batches, run_keys, uploads


class JobLifecycle(Lifecycle):
    exported = (run_keys, batches)

    def delete(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        connection.execute(delete(uploads).where(uploads.c.namespace == namespace, uploads.c.procedure.in_(ids)))

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        from .workbench.upload_erasing import erase_uploads

        erase_uploads(connection, erasure)

    def expired(self, connection: Connection, namespace: str, rules: RetentionSettings) -> Iterator[Removal]:
        old = select(uploads.c.id, uploads.c.state).where(uploads.c.at < clock.days_ago(rules.log_days))
        for id, state in connection.execute(old.where(uploads.c.namespace == namespace)).all():
            yield Removal(id, "drop log", f"the upload {state['file']} is over {rules.log_days:g} days old")

    def drop_logs(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        ending = select(runs.c.status).where(runs.c.namespace == namespace, runs.c.id == run_keys.c.run)
        of_runs = (run_keys.c.namespace == namespace, run_keys.c.run.in_(ids))
        connection.execute(update(run_keys).where(*of_runs).values(status=ending.scalar_subquery()))
        connection.execute(delete(uploads).where(uploads.c.namespace == namespace, uploads.c.id.in_(ids)))


LIFECYCLE = JobLifecycle()
