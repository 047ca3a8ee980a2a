"""Drives the runs of one lane in the background. The journal alone says what has run."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...agent.runner import Runner
from ...errors import OutageError, PengenuityError
from ...memory.internals import store_of
from ...memory.memory import Memory
from ...runs import events as ev
from ...runs.caller import Approve, Caller
from ...runs.execution.budget import PauseError
from ...runs.journal import Journal
from ...runs.ownership.lease import Lease, LeaseLostError, RunBusyError
from ...runs.run import Run
from ...system.background import in_thread
from ...tools.failures import describe
from .lane import Lane
from .limiter import Limiter
from .queue import Queue

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_MOST_FRUITLESS_STARTS = 5

RunnerFor = Callable[[str, str | None], Runner]
"""Given a run's namespace and model."""


@dataclass
class Listener:
    """What the maker of a consumer gives its runs, and hears from them."""

    approve: Approve | None = None
    drafts: dict[str, str] | None = None
    """Is kept filled with each run's answer, by its id, as far as that is written."""
    on_end: Callable[[str, Run], None] = lambda namespace, run: None
    """Called when a run has ended or paused, and has left the queue."""


class Consumer:
    def __init__(
        self, memory: Memory, queue: Queue, lane: Lane, runner_for: RunnerFor, jobs: int, listener: Listener
    ) -> None:
        self.lane = lane
        self._in_hand: set[str] = set()
        self.fault: Exception | None = None
        """Why the latest run could not be read or recorded."""
        self._store, self._runner_for, self._listener = store_of(memory), runner_for, listener
        self._limiter = Limiter(queue, lane, lane.limits) if lane.limits else None
        self._ending: Future[None] = Future()
        self._stop = threading.Event()
        self.done = in_thread(partial(queue.dispatcher.serve, lane.id, self._work, jobs, self._ending))

    def require_working(self) -> None:
        """Raises whatever keeps it from working, but for an outage, which it waits out."""
        if self.done.done():
            self.done.result()
        if (fault := self.fault) and not isinstance(fault, OutageError):
            raise fault

    def finish(self) -> None:
        """Take no more runs. It is `done` when those in hand have ended."""
        with suppress(InvalidStateError):  # it was told before
            self._ending.set_result(None)

    def interrupt(self) -> None:
        """Also, the runs in hand finish only their current call. They stay queued."""
        self.finish()
        self._stop.set()

    def _work(self, namespace: str, run_id: str) -> bool:
        if run_id in self._in_hand:
            return False  # delivered again after an outage, in which its lease may have run out
        journal = Journal(self._store.in_namespace(namespace))
        try:
            lease = journal.take(run_id, self.lane.id)
            has_left = lease is None or self._drive(journal, lease)
        except (RunBusyError, LeaseLostError):
            return False
        except Exception as error:  # noqa: BLE001  (nobody waits on this thread, so it is logged and shown in `fault`)
            if str(error) != str(self.fault):
                logger.warning("The run %s will be taken again: %s", run_id, error)
            self.fault = error
            self._stop.wait(_RETRY_SECONDS)
            return False
        self.fault = None
        return has_left

    def _drive(self, journal: Journal, lease: Lease) -> bool:
        id, before = lease.run.id, lease.run.usage
        self._in_hand.add(id)
        try:
            self._solve(journal.namespace, lease)
        finally:
            self._in_hand.discard(id)
            if self._listener.drafts is not None:
                self._listener.drafts.pop(id, None)
        ended = lease.run.events[-1]
        if not isinstance(ended, ev.Ended) or ended.transient:
            return False
        if self._limiter:
            self._limiter.count(ended, ended.usage.total_tokens - before.total_tokens)
        self._listener.on_end(journal.namespace, lease.run)
        return True

    def _solve(self, namespace: str, lease: Lease) -> None:
        """Whatever goes wrong, the run must leave the queue with the cause, or it would be taken for ever."""
        run, drafts = lease.run, self._listener.drafts
        caller = Caller(
            approve=self._listener.approve,
            on_event=None if drafts is None else partial(_write_draft, drafts, run.id),
            wants_tokens=drafts is not None,
            before_request=self._wait_for_turn,
            stop=self._stop,
        )
        try:
            _require_progress(run)
            self._runner_for(namespace, run.options.model).drive(lease, caller)
        except (LeaseLostError, OutageError):
            raise
        except Exception as error:  # noqa: BLE001  (recorded in the run, since nobody waits on this thread)
            reason = describe(error)
            logger.error("The run %s was interrupted: %s", run.id, reason)
            if not lease.has_ended:
                lease.commit(ev.Ended(status="interrupted", reason=reason))

    def _wait_for_turn(self) -> None:
        if self._limiter and self._stop.wait(self._limiter.seconds_until_turn()):
            raise PauseError("interrupted", "It was asked to stop.")


def _require_progress(run: Run) -> None:
    """A call that crashes its process would otherwise take down one worker after another."""
    latest = run.events[-_MOST_FRUITLESS_STARTS:]
    if len(latest) == _MOST_FRUITLESS_STARTS and all(isinstance(event, ev.Started) for event in latest):
        raise PengenuityError(f"{len(latest)} processes in a row have died at the same point of this run.")


def _write_draft(drafts: dict[str, str], run_id: str, event: ev.Event) -> None:
    match event:
        case ev.Token():
            drafts[run_id] = drafts.get(run_id, "") + event.text
        case ev.Retracted():
            drafts[run_id] = ""
