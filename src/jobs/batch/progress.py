"""A batch's rows on their way from the input, through the queue, to the output. Few are in memory at a time."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ...errors import NotFoundError
from ...runs.result import RunResult, result_of
from ...runs.run import Run
from ...storage.database import batched
from ..queue.queue import Halt, HaltedError
from .feeder import Feeder
from .output import Output
from .rows import Row
from .summary import BatchSummary, Scorer

_FED_AT_ONCE = 250
_QUEUED_AHEAD = 500
_MOST_UNWRITTEN = 5000  # behind a slow row
_POLL_SECONDS = 0.2


class Progress:
    def __init__(self, feeder: Feeder, rows: Iterator[tuple[str, Row]], output: Output, scorer: Scorer) -> None:
        self.ended = 0
        self._feeder, self._unfed, self._output, self._scorer = feeder, batched(rows, _FED_AT_ONCE), output, scorer
        self._queue, self._lane, self._journal = feeder.queue, feeder.lane, feeder.journal
        self._next = next(self._unfed, None)
        self._unwritten: deque[tuple[Row, str]] = deque()
        self._fed = self._queued = 0
        self._results: dict[str, RunResult] = {}  # of this process, which need not be read back
        self._halt: Halt | None = None
        self._is_idle = threading.Event()

    def note_end(self, namespace: str, run: Run) -> None:
        self._results[run.id] = result_of(run)
        self._queued -= 1
        if self._queued <= 0:
            self._is_idle.set()

    def advance(self) -> bool:
        """Top the queue up, and write what has left it. Returns whether there is more to come."""
        self._is_idle.clear()
        if self._next and self._queued < _QUEUED_AHEAD and len(self._unwritten) < _MOST_UNWRITTEN:
            with suppress(HaltedError):
                self._take_next(self._feeder.feed(self._next))
        queued = self._queue.run_ids(self._lane)
        self._queued, self._halt = len(queued), self._queue.halt_of(self._lane)
        if self._halt:
            return bool(queued)
        self.ended = self._fed - len(queued)
        while self._unwritten and self._unwritten[0][1] not in queued:
            self._write(*self._unwritten[0])
            self._unwritten.popleft()
        return bool(self._next or self._unwritten)

    def rest(self) -> None:
        if self._queued:
            self._is_idle.wait(_POLL_SECONDS)

    def finish(self) -> BatchSummary:
        """After a halt, every row that has a run still gets its line."""
        while self._unwritten or self._next:
            while self._unwritten:
                self._write(*self._unwritten.popleft())
            if self._next:
                self._take_next(self._feeder.known_runs(self._next))
        self._output.finish()
        return self._scorer.finish(self._halt, self._feeder.done_before)

    def _take_next(self, runs: dict[str, str]) -> None:
        rows, self._next = self._next or (), next(self._unfed, None)
        self._unwritten += ((row, runs[key]) for key, row in rows if key in runs)
        self._fed += len(rows)

    def _write(self, row: Row, run_id: str) -> None:
        if result := self._results.pop(run_id, None) or self._stored_result(run_id):
            self._output.add(row, result, self._scorer.add(row, result))

    def _stored_result(self, run_id: str) -> RunResult | None:
        """None if the run was withdrawn before it began."""
        try:
            return result_of(self._journal.load(run_id))
        except NotFoundError:
            status = self._queue.status_when_dropped(run_id)
            return self._output.earlier_result(run_id, status) if status else None
