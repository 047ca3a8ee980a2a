"""Running a batch: queue its goals, work on them too, and write each result when its turn comes."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from ...agent.runner import CTRL_C, Runner
from ...errors import InputError, OutageError
from ...formats.text import digest
from ...memory.memory import Memory
from ...runs.caller import Approve
from ...runs.journal import Journal
from ...runs.result import result_of
from ...storage.database import batched
from .goals import BatchGoal
from .helpers import Helpers
from .ledger import ENDED, BatchOptions, Ledger
from .report import BatchSummary, Report
from .worker import POLL_SECONDS, Worker

T = TypeVar("T")

_WRITTEN_AT_ONCE = 1000
_OUTAGE_SECONDS = 120


def run_batch(
    memory: Memory,
    runner: Runner,
    goals: Sequence[BatchGoal],
    output: Path,
    options: BatchOptions,
    *,
    retry: bool = False,
    approve: Approve | None = None,
    on_progress: Callable[[int], None] = lambda settled: None,
) -> BatchSummary:
    """A batch is known by its output file, so the same call goes on where the last one stopped."""
    database, id = runner.store.database, digest(memory.namespace, output.resolve())
    with _only_runner(database.directory / f"batch-{id}.lock", output), closing(Report(output, goals)) as report:
        ledger = Ledger.begin(database, memory.namespace, id, options)
        lines = _Lines(runner.journal, ledger, report)
        try:
            for some in batched(goals):
                runs = _despite_outages(partial(ledger.enter, runner.journal, some, len(lines.due), retry=retry))
                lines.due += zip(some, runs, strict=True)
            helpers = Helpers(
                database.directory, ledger.namespace, ledger.round, options.jobs, _can_spread(runner, options)
            )
            with Worker(memory, runner, approve) as worker, closing(helpers):
                while _despite_outages(partial(_advance, worker, helpers, ledger, lines)):
                    on_progress(lines.settled)
                worker.drain()
        except KeyboardInterrupt:
            ledger.halt(CTRL_C)
            raise
        finally:
            lines.write_ended()
        on_progress(ledger.count_settled())
        state = ledger.state()
        return report.finish(*(state.halt_status, state.halt_reason) if state else (None, None))


def _can_spread(runner: Runner, options: BatchOptions) -> bool:
    """Another process could not have tools that are Python objects, and would load a local model again."""
    spec = runner.gateway.spec
    return options.run.sources is not None and spec is not None and spec.kind != "local"


def _advance(worker: Worker, helpers: Helpers, ledger: Ledger, lines: "_Lines") -> bool:
    """Work for a moment, and write what has come of it. Returns whether there is more."""
    until = time.monotonic() + POLL_SECONDS
    while (left := until - time.monotonic()) > 0:
        worker.fill(ledger, helpers.own_jobs(worker.count_in_hand(ledger)))
        worker.rest(left)
    lines.write_settled()
    helpers.consider(lines.settled, left=len(lines.due))
    state = ledger.state()
    return bool(lines.due) and state is not None and not state.halt_status


class _Lines:
    """The lines of output that are still to be written, each a goal and its run."""

    def __init__(self, journal: Journal, ledger: Ledger, report: Report) -> None:
        self.due: deque[tuple[BatchGoal, str]] = deque()
        self.settled = 0
        self._journal, self._ledger, self._report = journal, ledger, report

    def write_settled(self) -> None:
        settled = self._ledger.settled([run for _, run in islice(self.due, _WRITTEN_AT_ONCE)])
        while self.due and self.due[0][1] in settled:
            self._write(*self.due[0])
            self.due.popleft()
        self.settled = self._ledger.count_settled()

    def write_ended(self) -> None:
        """After a halt, the goals that did end still get their lines."""
        statuses = self._journal.statuses([run for _, run in self.due])
        for goal, run in self.due:
            if statuses.get(run) in ENDED:
                self._write(goal, run)

    def _write(self, goal: BatchGoal, run: str) -> None:
        self._report.add(goal, result_of(self._journal.load(run)))


def _despite_outages(step: Callable[[], T]) -> T:
    give_up = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return step()
        except OutageError:
            if time.monotonic() > give_up:
                raise
            time.sleep(1)


@contextmanager
def _only_runner(path: Path, output: Path) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is running the batch that writes {output}.") from None
    try:
        yield
    finally:
        lock.release()
