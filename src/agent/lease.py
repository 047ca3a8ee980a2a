"""A run has one owner at a time, and only the owner writes to its journal."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Row, bindparam, insert, update

from ..errors import InputError, PengenuityError, StorageError
from ..memory.store.store import Store
from ..memory.store.tables.runs import run_events, runs
from ..memory.store.transaction import Transaction
from ..models.usage import Usage
from ..text import redact
from . import events as ev
from .result import best_answer
from .run import Run, RunOptions

logger = logging.getLogger(__name__)

LEASE_SECONDS = 30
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

    def __init__(self, store: Store, row: Row[Any], load: Callable[[Row[Any]], Run], *, force: bool) -> None:
        if is_held(row) and not force:
            raise RunBusyError(f"The run {row.id} is being run by another process ({row.owner}).")
        self._store, self._row, self._load = store, row, load
        self._number = row.lease + 1
        self._released = threading.Event()
        self._worked_since: float | None = None
        # A request to stop is for the owner of its time; only a queued run keeps one for its first owner.
        self.stop_requested: bool = row.stop_requested and row.status == "queued"
        self.on_event: Callable[[ev.Event], None] = lambda event: None
        claim = {"lease": self._number, "owner": _this_process(), "stop_requested": self.stop_requested}
        with store.database.write() as connection:
            if not connection.execute(_AS_OWNER, {"run_key": row.key, "held": row.lease, **claim, **_renewal()}).all():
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

    def append(self, *events: ev.Event) -> None:
        with self.writing(*events):
            pass

    @contextmanager
    def writing(self, *events: ev.Event) -> Iterator[Transaction]:
        """Commit events together with whatever the block writes. After `Ended`, the run has no owner."""
        rows, first = [], len(self.run.events)
        try:
            for number, event in enumerate(events, first + 1):
                stamp = {"number": number, "usage": self.usage, "seconds": round(self.seconds, 3)}
                data = _redacted(event.model_copy(update=stamp))
                self.run.apply(ev.EVENT.validate_python(data))
                rows.append({"namespace": self._store.namespace, "run": self.run.id, "number": number, "data": data})
            ends = any(isinstance(event, ev.Ended) for event in events)
            with self._store.write() as transaction:
                self._update(transaction.connection, **self._summary(), **({"owner": None} if ends else _renewal()))
                transaction.connection.execute(insert(run_events), rows)
                yield transaction
        except BaseException:
            self.run = self._load(self._row)  # Ctrl-C can come on either side of the commit
            raise
        if ends:
            self._released.set()
        for event in self.run.events[first:]:
            self.on_event(event)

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
                    self._update(connection, **_renewal())
            except LeaseLostError:
                return  # the next write reports it
            except StorageError as error:
                logger.warning("Could not renew the lease of the run %s: %s", self._row.id, error)


def is_held(row: Row[Any]) -> bool:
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


def _this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _renewal() -> dict[str, float]:
    return {"lease_until": time.time() + LEASE_SECONDS}


def _redacted(event: ev.Event) -> Any:
    """An event as plain data without keys. Tools' results come redacted already, and may be large."""
    data = event.model_dump(mode="json")
    if isinstance(event, ev.Called) or redact(whole := str(data)) == whole:
        return data
    return _without_secrets(data)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return redact(value) if isinstance(value, str) else value
