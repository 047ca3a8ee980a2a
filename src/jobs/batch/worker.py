"""A process that takes goals from batches, and drives each in a thread. The journal alone says what has run."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self
from uuid import uuid4

from sqlalchemy import delete, select

from ...agent.runner import CTRL_C, Runner
from ...errors import OutageError, PengenuityError, StorageError
from ...memory.handle import store_of
from ...memory.memory import Memory
from ...runs import events as ev
from ...runs.budget import PauseError
from ...runs.caller import Approve, Caller
from ...runs.lease import LeaseLostError, RunBusyError
from ...runs.owners import is_held, renewal, this_process
from ...system.background import in_thread
from ..tables import workers
from .expectation import meets
from .ledger import Ledger

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
_HEARTBEAT_SECONDS = 2
_DRAIN_SECONDS = 10


class Worker:
    """`runner` is for the process that starts a batch, which serves only that. Others open what each batch names."""

    def __init__(
        self, memory: Memory, runner: Runner | None = None, approve: Approve | None = None, **overrides: Any
    ) -> None:
        self._memory, self._own_runner, self._approve, self._overrides = memory, runner, approve, overrides
        self._database = store_of(memory).database
        self._id = uuid4().hex
        self._runners: dict[object, Runner] = {}
        self._resources = ExitStack()
        self._opening = threading.Lock()
        self._stopping = threading.Event()
        self._freed = threading.Event()
        self._in_hand: dict[str, dict[str, Future[None]]] = defaultdict(dict)  # by batch and run

    def __enter__(self) -> Self:
        self._beat()
        self._heartbeat = in_thread(self._keep_alive)
        return self

    def __exit__(self, *exception: object) -> None:
        with self._resources:
            self._stopping.set()
            self.drain()
            self._heartbeat.result()
            # If this fails, others find out by themselves that it has gone.
            with suppress(StorageError), self._database.write() as connection:
                connection.execute(delete(workers).where(workers.c.id == self._id))

    def serve(self, should_stop: Callable[[], bool], share: Callable[[Ledger], int]) -> None:
        """Work on every open batch, on `share` of its goals at a time."""
        while not should_stop():
            with suppress(OutageError):  # the heartbeat reports it
                for ledger in Ledger.open_to_all(self._database):
                    self.fill(ledger, share(ledger))
            self.rest(POLL_SECONDS)

    def fill(self, ledger: Ledger, jobs: int) -> None:
        """Begin goals until `jobs` of this batch are in hand."""
        in_hand = self._in_hand[ledger.batch]
        for run in [run for run, solving in in_hand.items() if solving.done()]:
            in_hand.pop(run).result()
        if len(in_hand) < jobs:
            for run, expectation in ledger.take(self._id, jobs - len(in_hand), in_hand.keys()):
                in_hand[run] = in_thread(partial(self._work_on, ledger, run, expectation))
                in_hand[run].add_done_callback(lambda _: self._freed.set())

    def count_in_hand(self, ledger: Ledger) -> int:
        return len(self._in_hand[ledger.batch])

    def rest(self, seconds: float) -> None:
        """A goal that ends cuts it short."""
        self._freed.wait(seconds)
        self._freed.clear()

    def drain(self) -> None:
        """Give the runs in hand a little time to end, so that their calls are recorded."""
        wait([solving for in_hand in self._in_hand.values() for solving in in_hand.values()], _DRAIN_SECONDS)

    def _work_on(self, ledger: Ledger, run: str, expectation: str | None) -> None:
        try:
            self._solve(ledger, run, expectation)
        except (RunBusyError, LeaseLostError, OutageError) as error:
            logger.debug("Waiting to go on with the run %s: %s", run, error)
            self._stopping.wait(1)  # it is still in the queue, and so is taken again
        except Exception as error:  # noqa: BLE001  (reported through the batch, which would else wait for ever)
            ledger.halt(f"The run {run} could not be worked on by {this_process()}: {error}")

    def _solve(self, ledger: Ledger, run: str, expectation: str | None) -> None:
        runner = self._runner(ledger)
        events: list[ev.Event] = []
        caller = Caller(
            check=partial(meets, sealed=expectation) if expectation else None,
            approve=self._approve,
            on_event=events.append,
            before_request=partial(self._wait_for_turn, ledger),
        )
        try:
            runner.drive(runner.journal.claim(run, force=True), caller, options=ledger.options.run)
        except (RunBusyError, LeaseLostError, OutageError):
            raise
        except PengenuityError:
            if not (events and isinstance(events[-1], ev.Ended)):  # otherwise its line of output tells the cause
                raise
        ended = events[-1] if events and isinstance(events[-1], ev.Ended) else None
        if not (ended and ended.status == "interrupted" and self._stopping.is_set()):  # that is for another worker
            ledger.settle(run, ended, events[-1].usage.total_tokens - events[0].usage.total_tokens if events else 0)

    def _wait_for_turn(self, ledger: Ledger) -> None:
        if self._stopping.wait(ledger.seconds_until_turn()):
            raise PauseError("interrupted", CTRL_C)

    def _runner(self, ledger: Ledger) -> Runner:
        if self._own_runner:
            return self._own_runner
        options = ledger.options.run.model_copy(update=self._overrides)
        key = (ledger.namespace, options.model, options.sources)
        with self._opening:
            if key not in self._runners:
                opening = Runner.open(self._memory.in_namespace(ledger.namespace), options)
                self._runners[key] = self._resources.enter_context(opening)
            return self._runners[key]

    def _keep_alive(self) -> None:
        while not self._stopping.wait(_HEARTBEAT_SECONDS):
            try:
                self._beat()
            except StorageError as error:
                logger.warning("Waiting for the database: %s", error)

    def _beat(self) -> None:
        """Show that this worker lives, and strike off those that do not, which frees their goals."""
        alive = {"owner": this_process(), **renewal()}
        with self._database.write(durable=False) as connection:
            connection.execute(self._database.upsert(workers, *alive), {"id": self._id, **alive})
            if dead := [row.id for row in connection.execute(select(workers)) if not is_held(row)]:
                connection.execute(delete(workers).where(workers.c.id.in_(dead)))
