"""Running a batch: queue its goals, work on them too, and write each result when its turn comes."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from ...agent.runner import CTRL_C, Runner
from ...errors import InputError, OutageError
from ...memory.memory import Memory
from ...runs.caller import Approve
from ...runs.result import result_of
from ...text import digest
from .goals import BatchGoal
from .ledger import BatchOptions, Ledger
from .report import BatchSummary, Report
from .worker import Worker

_ENTERED_AT_ONCE = 50
_POLL_SECONDS = 0.2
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
        worker = Worker(memory, runner, approve)
        progress = _Progress(runner, worker, ledger, report, goals, options, retry)
        try:
            with worker.serving(ledger, options):
                runner.warm_up()  # DBOS takes a second to notice a new queue
                while _despite_outages(progress.advance):
                    on_progress(progress.settled)
                worker.drain()
                worker.close_queue(ledger)
        except KeyboardInterrupt:
            ledger.halt(CTRL_C)
            raise
        finally:
            progress.write_rest()
        on_progress(ledger.count_settled())
        state = ledger.state()
        runner.store.vectors.flush_own_writes()
        return report.finish(*(state.halt_status, state.halt_reason) if state else (None, None))


class _Progress:
    def __init__(
        self,
        runner: Runner,
        worker: Worker,
        ledger: Ledger,
        report: Report,
        goals: Sequence[BatchGoal],
        options: BatchOptions,
        retry: bool,
    ) -> None:
        self.settled = 0
        self._runner, self._worker, self._ledger, self._report = runner, worker, ledger, report
        self._options, self._retry = options, retry
        self._unentered = deque(goals)
        self._unqueued: deque[str] = deque()
        self._unwritten: deque[tuple[BatchGoal, str]] = deque()

    def advance(self) -> bool:
        """Do a little of each job. Returns whether there is more."""
        if self._unentered:
            self._enter()
        else:
            time.sleep(_POLL_SECONDS)
        while self._unqueued:
            self._worker.enqueue(self._ledger, self._unqueued[0])
            self._unqueued.popleft()
        ready = self._ledger.settled([run for _, run in islice(self._unwritten, 200)])
        while self._unwritten and self._unwritten[0][1] in ready:
            self._write_next()
        self.settled, state = self._ledger.count_settled(), self._ledger.state()
        return bool(self._unentered or self._unwritten) and state is not None and not state.halt_status

    def write_rest(self) -> None:
        """After a halt, the goals that did end still get their lines."""
        while self._unentered:
            self._enter()
        while self._unwritten:
            if self._runner.journal.status(self._unwritten[0][1]) in ("completed", "failed", "stopped"):
                self._write_next()
            else:
                self._unwritten.popleft()

    def _enter(self) -> None:
        goals = list(islice(self._unentered, _ENTERED_AT_ONCE))
        runs = self._ledger.enter(self._runner.store.namespace, goals, self._options.run, retry=self._retry)
        for run, is_open in runs.items():
            self._unwritten.append((self._unentered.popleft(), run))
            self._unqueued += [run] * is_open

    def _write_next(self) -> None:
        goal, run = self._unwritten[0]
        self._report.add(goal, result_of(self._runner.journal.load(run)))
        self._unwritten.popleft()


def _despite_outages(step: Callable[[], bool]) -> bool:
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
