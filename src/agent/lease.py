"""A run has one owner at a time, and only the owner writes to its journal."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, bindparam, insert, update

from ..errors import InputError, OutageError, PengenuityError, StorageError
from ..memory.store.database import AnyRow
from ..memory.store.store import Store
from ..memory.store.tables.runs import run_events, runs
from ..memory.store.transaction import Transaction
from ..models.usage import Usage
from ..text import redact_all
from . import events as ev
from .result import best_answer
from .run import Run, RunOptions

logger = logging.getLogger(__name__)

LEASE_SECONDS = 20
_OUTAGE_SECONDS = 60
_ADD_EVENTS = insert(run_events)
_AS_OWNER = (
    update(runs)
    .where(runs.c.key == bindparam("run_key"), runs.c.lease == bindparam("held"))
    .returning(runs.c.stop_requested)
)


class RunBusyError(InputError):
    """Another thread or process is driving the run."""


class LeaseLostError(PengenuityError):
    """Another process has taken the run over."""


class Lease:
    """The right to write one run's journal, kept until the `with` block ends."""

    def __init__(self, store: Store, row: AnyRow, load: Callable[[AnyRow], Run], *, force: bool) -> None:
        if is_held(row) and not (force and row.owner == this_process()):
            raise RunBusyError(f"The run {row.id} is being run by another process ({row.owner}).")
        self._store, self._row, self._load = store, row, load
        self._number = row.lease + 1
        self._released = threading.Event()
        self._worked_since: float | None = None
        # A request to stop is for the owner of its time; only a queued run keeps one for its first owner.
        self.stop_requested: bool = row.stop_requested and row.status == "queued"
        self.on_event: Callable[[ev.Event], None] = lambda event: None
        claim = {"lease": self._number, "owner": this_process(), "stop_requested": self.stop_requested}
        with store.database.write() as connection:
            if not connection.execute(_AS_OWNER, {"run_key": row.key, "held": row.lease, **claim, **renewal()}).all():
                raise RunBusyError(f"The run {row.id} has just been taken by another process.")
        self.run = load(row)
        self.usage: Usage = self.run.usage
        self._seconds_before = self.run.seconds

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_alive, name="pengenuity-lease", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._released.is_set():
            self._released.set()
            # The lease expires by itself if this fails, and the error that ended the block matters more.
            with suppress(LeaseLostError, StorageError), self._store.database.write() as connection:
                self._update(connection, owner=None)

    @property
    def seconds(self) -> float:
        """How long the run has worked, under all its owners."""
        return self._seconds_before + (0 if self._worked_since is None else time.monotonic() - self._worked_since)

    def start_clock(self) -> None:
        self._worked_since = time.monotonic()

    def pause_clock(self) -> None:
        self._seconds_before, self._worked_since = self.seconds, None

    def append(self, *events: ev.Event, also: Callable[[Transaction], None] | None = None) -> None:
        """Commit events together with whatever `also` writes. After `Ended`, the run has no owner."""
        first, give_up = len(self.run.events), time.monotonic() + _OUTAGE_SECONDS
        while len(self.run.events) == first:
            try:
                self._commit(events, also)
            except BaseException as error:
                # A failure, or Ctrl-C, can come on either side of the commit. Only the database knows which.
                self._reload(give_up)
                if not (isinstance(error, OutageError) and time.monotonic() < give_up):
                    raise
        if any(isinstance(event, ev.Ended) for event in events):
            self._released.set()
        for event in self.run.events[first:]:
            self.on_event(event)

    def _commit(self, events: Sequence[ev.Event], also: Callable[[Transaction], None] | None) -> None:
        rows = []
        for number, event in enumerate(events, len(self.run.events) + 1):
            stamp = {"number": number, "usage": self.usage, "seconds": round(self.seconds, 3)}
            data = event.model_copy(update=stamp).model_dump(mode="json")
            # Tools' results come redacted already, and may be large.
            data = data if isinstance(event, ev.Called) else redact_all(data)
            self.run.apply(ev.EVENT.validate_python(data))
            rows.append({"namespace": self._store.namespace, "run": self.run.id, "number": number, "data": data})
        ends = any(isinstance(event, ev.Ended) for event in events)
        with self._store.write() as transaction:
            if also:
                also(transaction)
            self._update(transaction.connection, **self._summary(), **({"owner": None} if ends else renewal()))
            transaction.connection.execute(_ADD_EVENTS, rows)

    def _reload(self, give_up: float) -> None:
        """Waits for a database that is restarting, so that a finished call's result is not lost."""
        while True:
            try:
                self.run = self._load(self._row)
                return
            except OutageError:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.5)

    def change_options(self, options: RunOptions) -> None:
        with self._store.database.write() as connection:
            self._update(connection, options=options.model_dump(mode="json"))
        self.run.options = options

    def _summary(self) -> dict[str, Any]:
        run, usage = self.run, self.usage
        return {
            "status": run.status,
            "answer": best_answer(run),
            "replayed": run.replayed,
            "passed": run.passed,
            "seconds": run.seconds,
            "model_calls": usage.model_calls,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
        }

    def _update(self, connection: Connection, **values: Any) -> None:
        row = connection.execute(_AS_OWNER, {"run_key": self._row.key, "held": self._number, **values}).first()
        if row is None:
            raise LeaseLostError(f"The run {self._row.id} was taken over by another process.")
        self.stop_requested = self.stop_requested or row.stop_requested

    def _keep_alive(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            try:
                with self._store.database.write() as connection:
                    self._update(connection, **renewal())
            except LeaseLostError:
                return  # the next write reports it
            except StorageError as error:
                logger.warning("Could not renew the lease of the run %s: %s", self._row.id, error)


def is_held(row: AnyRow) -> bool:
    """Whether the run's owner is alive. On this machine that is known at once; elsewhere, when its lease runs out."""
    if row.owner is None or row.lease_until < time.time():
        return False
    host, _, pid = row.owner.rpartition(":")
    return host != socket.gethostname() or _is_alive(int(pid))


def _is_alive(pid: int) -> bool:
    if os.name != "posix":
        return True  # there, signal 0 is not a harmless probe
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):  # killed, but not yet collected by its parent
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return True


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def renewal() -> dict[str, float]:
    return {"lease_until": time.time() + LEASE_SECONDS}
