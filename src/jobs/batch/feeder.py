"""Queues a batch's rows, a few hundred at a time. A row that has had a run never gets a second."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...agent.resuming import reopen
from ...runs.expectation import contains, seal
from ...runs.journal import Journal
from ...runs.run import Run, RunOptions
from ..queue.lane import Lane
from ..queue.queue import Queue, runs_by_key
from .rows import Row

Keyed = Sequence[tuple[str, Row]]

_UNFINISHED = ("queued", "running", "waiting", "interrupted")


@dataclass
class Feeder:
    queue: Queue
    lane: Lane
    journal: Journal
    scope: str
    runbook: str | None
    options: RunOptions
    retries: bool
    """Whether failed and stopped runs go on too."""
    done_before: int = 0

    def known_runs(self, rows: Keyed) -> dict[str, str]:
        with self.queue.database.read() as connection:
            return runs_by_key(connection, self.journal.namespace, self.scope, [key for key, _ in rows])

    def feed(self, rows: Keyed) -> dict[str, str]:
        """Returns each row's run, by its key."""
        known = self.known_runs(rows)
        statuses = self.journal.statuses(list(known.values()))
        begun = ((known[key], row) for key, row in rows if key in known)
        again = {id: self._options(row) for id, row in begun if self._goes_on(id, statuses.get(id), row)}
        self.queue.add_again(self.lane, self.journal, again)
        new = {key: self._draft(row) for key, row in rows if key not in known}
        added = self.queue.add_once(self.lane, self.journal, self.scope, new)
        self.done_before += len(known) - len(again)
        return known | added

    def _goes_on(self, run_id: str, status: str | None, row: Row) -> bool:
        """The status is None once the run's log has been dropped."""
        if status == "failed" and self.retries:
            with self.journal.claim(run_id) as lease:
                if lease.run.dismissal == "cancelled":
                    return False
                if row.expect and lease.run.answered and contains(lease.run.answered.answer, row.expect):
                    return False  # the expectation was wrong, and has been mended
                reopen(lease)
            return True
        return status in _UNFINISHED or (status == "stopped" and self.retries)

    def _draft(self, row: Row) -> Run:
        return self.journal.draft(row.goal or self.runbook or "", self._options(row), input=row.input)

    def _options(self, row: Row) -> RunOptions:
        return self.options.model_copy(update={"expect": row.expect and seal(row.expect), "procedure": row.call})
