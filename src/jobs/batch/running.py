"""Running a batch: queue its rows, work on them too, and write each result when its turn comes."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from ...agent.runner import Runner
from ...errors import InputError, OutageError, work_has_begun
from ...formats.text import digest
from ...memory.memory import Memory
from ...procedures.runbooks.corrections import procedure_for
from ...procedures.starting import require_runnable
from ...runs.caller import Approve
from ...runs.journal import checked_goal
from ...runs.run import RunOptions
from ...system.background import in_thread
from ..queue.consumer import Consumer, Listener
from ..queue.lane import Lane, Limits
from ..queue.queue import Queue
from .feeder import Feeder
from .identity import Identity
from .keys import keyed_rows
from .output import Output, checked_output
from .progress import Progress
from .rows import Source, Task, load_rows
from .summary import BatchSummary, Scorer

T = TypeVar("T")

_OUTAGE_SECONDS = 120


@dataclass(frozen=True)
class Batch:
    """What to run. It is known by its `output`, so the same batch goes on where it stopped."""

    rows: Source
    output: Path
    options: RunOptions
    limits: Limits = field(default_factory=Limits)
    runbook: str | None = None
    procedure: str | None = None
    labels: Sequence[str] = ()
    retries: bool = False
    id: str | None = None
    """What it is known by instead, if its output has no lasting place."""


def run_batch(
    memory: Memory,
    runner: Runner,
    batch: Batch,
    *,
    approve: Approve | None = None,
    on_progress: Callable[[int, int], None] = lambda ended, rows: None,
    stop: threading.Event | None = None,
) -> BatchSummary:
    """Bad input is refused before anything is stored. Setting `stop` interrupts it, as Ctrl-C does."""
    store, task = runner.store, _task(runner, batch)
    path = checked_output(batch.output, Path(batch.rows) if isinstance(batch.rows, str | PathLike) else None)
    with ExitStack() as stack:
        rows = stack.enter_context(closing(load_rows(batch.rows, task)))
        identity = Identity.find(store, path, rows, has_goals=task.has_goals, id=batch.id)
        name = digest(store.namespace, identity.id)
        stack.enter_context(_only_runner(store.database.directory / f"batch-{name}.lock", batch.output))
        identity.save(store, path)
        output = stack.enter_context(closing(Output(path, rows.columns, task.labels, has_goals=task.has_goals)))
        queue, lane = Queue(store.database), Lane.for_batch(runner.tools, batch.options.sources, name, batch.limits)
        queue.close_batch(name)
        queue.open(lane)
        feeder = Feeder(queue, lane, runner.journal, identity.scope, task.runbook, batch.options, batch.retries)
        progress = Progress(feeder, keyed_rows(store, identity, rows), output, Scorer(rows.count))
        stopping = stop or threading.Event()

        def work() -> BatchSummary:
            try:
                with _working(memory, runner, queue, lane, Listener(approve, on_end=progress.note_end)) as consumer:
                    while _despite_outages(progress.advance) and not stopping.is_set():
                        on_progress(progress.ended, rows.count)
                        consumer.require_working()
                        progress.rest()
            finally:
                queue.close_batch(name)
            on_progress(progress.ended, rows.count)
            return progress.finish()

        with work_has_begun():
            return _shielded(work, stopping)


def _shielded(work: Callable[[], T], stopping: threading.Event) -> T:
    """Ctrl-C asks the work to stop, and cannot strike in the middle of a line. A second one does not wait."""
    working = in_thread(work)
    try:
        return working.result()
    except KeyboardInterrupt:
        stopping.set()
        working.result()
        raise


def _task(runner: Runner, batch: Batch) -> Task:
    if batch.runbook is not None and batch.procedure is not None:
        raise InputError("Give either a runbook or a procedure, and not both.")
    names = batch.labels.split(",") if isinstance(batch.labels, str) else batch.labels
    labels = list(dict.fromkeys(filter(None, (str(name).strip() for name in names))))
    if batch.runbook is not None:
        runbook = checked_goal(batch.runbook, "runbook")
        return Task(runbook, procedure_for(runner.library, runbook), labels=labels)
    if batch.procedure is None:
        return Task(labels=labels)
    procedure = runner.library.get(batch.procedure)
    require_runnable(runner.library, procedure, runner.tools)
    return Task(procedure.runbook, procedure, is_call=True, labels=labels)


@contextmanager
def _working(memory: Memory, runner: Runner, queue: Queue, lane: Lane, listener: Listener) -> Iterator[Consumer]:
    """When the block ends, the calls in hand are finished and recorded."""
    assert lane.limits
    consumer = Consumer(memory, queue, lane, lambda namespace, model: runner, lane.limits.jobs, listener)
    try:
        yield consumer
    finally:
        consumer.interrupt()
        consumer.done.result()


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
