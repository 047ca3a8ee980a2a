"""A process that takes runs from the DBOS queue. The queue carries only ids; the journal says what has run."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from dbos import DBOS, DBOSConfig, SetWorkflowID
from sqlalchemy import delete, select

from ...agent.runner import CTRL_C, Runner
from ...errors import InputError, OutageError, PengenuityError
from ...memory.handle import store_of
from ...memory.memory import Memory
from ...runs import events as ev
from ...runs.budget import PauseError
from ...runs.caller import Approve, Caller
from ...runs.lease import LeaseLostError, RunBusyError
from ...runs.owners import LEASE_SECONDS, is_held, renewal, this_process
from ...runs.run import RunOptions
from ..tables import workers
from .expectation import meets
from .ledger import BatchOptions, Ledger

logger = logging.getLogger(__name__)

_VERSION = "pengenuity-1"  # of the queue's entries, which any release that reads them must keep
_POLL_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2
_DRAIN_SECONDS = 10

_only_one = threading.Lock()  # DBOS is a single instance in a process
_worker: "Worker | None" = None


def _solve(batch: str, round: str, run: str) -> None:
    assert _worker
    _worker.solve(batch, round, run)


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
        self._active: set[str] = set()
        self._workflow: Any = None

    @contextmanager
    def serving(self, ledger: Ledger | None = None, options: BatchOptions | None = None) -> Iterator[None]:
        global _worker
        with _only_one, self._resources:
            _worker = self
            self._launch(ledger, options)
            heartbeat = threading.Thread(target=self._keep_alive, name="pengenuity-worker", daemon=True)
            try:
                self._beat()
                heartbeat.start()
                yield
            finally:
                self._stopping.set()
                self.drain()
                DBOS.destroy(destroy_registry=True)

    def drain(self) -> None:
        """Give the runs in hand a little time to end, so that their calls are recorded."""
        give_up = time.monotonic() + _DRAIN_SECONDS
        while self._active and time.monotonic() < give_up:
            time.sleep(0.02)

    def enqueue(self, ledger: Ledger, run: str) -> None:
        with SetWorkflowID(f"{ledger.batch}-{ledger.round}-{run}"):
            DBOS.enqueue_workflow(_queue_name(ledger), self._workflow, ledger.batch, ledger.round, run)

    def _clear(self, ledger: Ledger) -> None:
        """Remove a batch's entries from the queue, in this round and in earlier ones."""
        while old := DBOS.list_workflows(
            workflow_id_prefix=f"{ledger.batch}-", limit=500, load_input=False, load_output=False
        ):
            DBOS.delete_workflows([workflow.workflow_id for workflow in old])

    def close_queue(self, ledger: Ledger) -> None:
        """Or every worker would go on polling it."""
        self._clear(ledger)
        DBOS.delete_queue(_queue_name(ledger))

    def solve(self, batch: str, round: str, run: str) -> None:
        ledger = Ledger(self._database, batch, round)
        self._active.add(run)
        try:
            while not self._stopping.is_set():
                try:
                    return self._solve(ledger, run)
                except (RunBusyError, LeaseLostError, OutageError) as error:
                    logger.debug("Waiting to go on with the run %s: %s", run, error)
                    self._stopping.wait(1)
                except Exception as error:  # noqa: BLE001  (reported through the batch, which would else wait for ever)
                    return ledger.halt(f"The run {run} could not be worked on by {this_process()}: {error}")
        finally:
            self._active.discard(run)
        if self._own_runner is None:
            raise SystemExit  # leaves the entry pending, for another worker to take over
        return None

    def _solve(self, ledger: Ledger, run: str) -> None:
        state, entry = ledger.state(), ledger.goal_of(run)
        if state is None or entry is None or state.halt_status:
            return
        options = BatchOptions.model_validate(state.options)
        runner = self._runner(state.namespace, options.run)
        events: list[ev.Event] = []
        caller = Caller(
            check=partial(meets, sealed=entry.expectation) if entry.expectation else None,
            approve=self._approve,
            on_event=events.append,
            before_request=partial(self._wait_for_turn, ledger, options.requests_per_minute),
        )
        try:
            runner.drive(runner.journal.claim(run, force=True), caller, options=options.run)
        except (RunBusyError, LeaseLostError, OutageError):
            raise
        except PengenuityError:
            if not (events and isinstance(events[-1], ev.Ended)):  # otherwise its line of output tells the cause
                raise
        if self._stopping.is_set() and events and getattr(events[-1], "status", None) == "interrupted":
            raise RunBusyError(CTRL_C)
        ended = events[-1] if events and isinstance(events[-1], ev.Ended) else None
        spent = events[-1].usage.total_tokens - events[0].usage.total_tokens if events else 0
        ledger.settle(run, ended, spent, options.max_total_tokens)

    def _wait_for_turn(self, ledger: Ledger, per_minute: float | None) -> None:
        if self._stopping.wait(ledger.seconds_until_turn(per_minute) if per_minute else 0):
            raise PauseError("interrupted", CTRL_C)

    def _runner(self, namespace: str, options: RunOptions) -> Runner:
        if self._own_runner:
            return self._own_runner
        options = options.model_copy(update=self._overrides)
        key = (namespace, options.model, options.sources)
        with self._opening:
            if key not in self._runners:
                opening = Runner.open(self._memory.in_namespace(namespace), options)
                self._runners[key] = self._resources.enter_context(opening)
            return self._runners[key]

    def _launch(self, ledger: Ledger | None, options: BatchOptions | None) -> None:
        from dbos import _dbos

        if _dbos._dbos_global_instance is not None:  # noqa: SLF001  (DBOS has no public way to ask)
            raise InputError("This program uses DBOS itself, and a process holds only one. Run the batch in another.")
        database, queue = self._database, self._database.directory / "queue.db"
        url = database.engine.url.render_as_string(hide_password=False)
        # Tools that are Python objects exist only here, so other workers must not see those entries.
        is_private = options is not None and options.run.sources is None
        config: DBOSConfig = {
            "name": "pengenuity",
            "system_database_url": f"sqlite:///{queue}" if database.is_sqlite else url,
            "application_version": f"{_VERSION}-{self._id}" if is_private else _VERSION,
            "executor_id": self._id,
            "log_level": "CRITICAL",  # it reports every retry during an outage, with a traceback
            "sys_db_idle_transaction_timeout_sec": LEASE_SECONDS,
            "use_listen_notify": False,
            "max_executor_threads": 300,
            "notification_listener_polling_interval_sec": _POLL_SECONDS,  # shutting down waits for it
        }
        DBOS(config=config)
        try:
            self._workflow = DBOS.workflow(name="solve", max_recovery_attempts=None)(_solve)
            if ledger:
                DBOS.listen_queues([_queue_name(ledger)])
            with database.exclusive("queue"):
                if database.is_sqlite:
                    with closing(sqlite3.connect(queue)) as connection:
                        connection.execute("PRAGMA journal_mode = WAL")
                DBOS.launch()
            if ledger and options:
                self._clear(ledger)
                pace = {"worker_concurrency": options.jobs, "polling_interval_sec": _POLL_SECONDS}
                DBOS.register_queue(_queue_name(ledger), **pace, on_conflict="always_update")  # type: ignore[arg-type]
        except BaseException:
            DBOS.destroy(destroy_registry=True)
            raise

    def _keep_alive(self) -> None:
        while not self._stopping.wait(_HEARTBEAT_SECONDS):
            try:
                self._beat()
            except Exception as error:  # noqa: BLE001  (ours, or DBOS's own from the same outage)
                logger.warning("Waiting for the database: %s", str(error).partition("\n")[0])

    def _beat(self) -> None:
        """Show that this worker lives, and give the runs of those that do not back to the queue."""
        alive = {"owner": this_process(), **renewal()}
        with self._database.write() as connection:
            connection.execute(self._database.upsert(workers, *alive), {"id": self._id, **alive})
            dead = [row.id for row in connection.execute(select(workers)) if not is_held(row)]
        for id in dead:
            DBOS.recover_workflows([id])
            if not DBOS.list_workflows(executor_id=id, status="PENDING", limit=1, load_input=False, load_output=False):
                with self._database.write() as connection:
                    connection.execute(delete(workers).where(workers.c.id == id))


def _queue_name(ledger: Ledger) -> str:
    return f"batch-{ledger.batch}"
