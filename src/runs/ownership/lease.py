"""A run has one owner at a time, and only the owner writes to its journal."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from sqlalchemy import Connection, bindparam, insert, select, update

from ...errors import InputError, OutageError, PengenuityError, StorageError
from ...memory.store.store import Store
from ...memory.store.transaction import Transaction
from ...models.usage import Usage
from ...settings.secrets import conceal_derived
from ...storage.schema import AnyRow
from .. import events as ev
from ..result import best_answer, summary_columns
from ..run import Run, RunOptions
from ..tables import run_events, runs
from .heartbeat import beats
from .owners import is_held, renewal, this_process

_OUTAGE_SECONDS = 60
_WITHOUT_SECRETS = (ev.Started, ev.Calling, ev.Called)  # a goal and a tool's result have been through `conceal`
_STAMP = set(ev.BaseEvent.model_fields)
_ADD_EVENTS = insert(run_events)
_THE_RUN = (runs.c.namespace == bindparam("space"), runs.c.id == bindparam("run"))
_AS_OWNER = update(runs).where(*_THE_RUN, runs.c.lease == bindparam("held")).returning(runs.c.stop_requested)
_STOP_REQUESTED = select(runs.c.stop_requested).where(*_THE_RUN)

Write = Callable[[Transaction], None]


class RunBusyError(InputError):
    """Another thread or process is driving the run."""


class LeaseLostError(PengenuityError):
    """Another process has taken the run over."""


class Lease:
    """The right to write one run's journal, kept until the `with` block ends."""

    def __init__(self, store: Store, run: Run, number: int, reload: Callable[[], Run]) -> None:
        self.run = run
        self.usage: Usage = run.usage
        self.stop_requested = False
        self.has_ended = False
        """Whether this owner has stored an `Ended`, and so given the run up."""
        self.on_event: Callable[[ev.Event], None] = lambda event: None
        self._store, self._reload = store, reload
        self._ours = {"space": store.namespace, "run": run.id, "held": number}
        self._stored = self._published = len(run.events)
        self._looked = 0.0
        self._also: list[Write] = []
        self._written: dict[str, Any] = {}
        self._seconds_before = run.seconds
        self._worked_since: float | None = None

    @classmethod
    def claim(cls, store: Store, row: AnyRow, load: Callable[[], Run]) -> Self:
        if is_held(row):
            raise RunBusyError(f"The run {row.id} is being run by another process ({row.owner}).")
        # A request to stop is for the owner of its time; only a queued run keeps one for its next owner.
        stop_requested = row.stop_requested and (row.status == "queued" or row.lane is not None)
        claim = {"lease": row.lease + 1, "owner": this_process(), "stop_requested": stop_requested, **renewal()}
        with store.database.write(durable=False) as connection:
            as_read = {"space": store.namespace, "run": row.id, "held": row.lease}
            if not connection.execute(_AS_OWNER, as_read | claim).all():
                raise RunBusyError(f"The run {row.id} has just been taken by another process.")
        lease = cls(store, load(), row.lease + 1, load)
        lease.stop_requested = stop_requested
        return lease

    def __enter__(self) -> Self:
        self._beats = beats()
        self._beats.add(self._renew)
        return self

    def __exit__(self, *exception: object) -> None:
        self._beats.discard(self._renew)
        if not self.has_ended:
            # The lease expires by itself if this fails, and the error that ended the block matters more.
            with suppress(LeaseLostError, StorageError), self._store.database.write() as connection:
                self._update(connection, owner=None)

    @property
    def seconds(self) -> float:
        """How long the run has worked, under all its owners."""
        return self._seconds_before + (0 if self._worked_since is None else time.monotonic() - self._worked_since)

    def start_clock(self) -> None:
        self._worked_since = time.monotonic()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For a person or a download, which is not the run's time. What was noted is stored first."""
        self.commit()
        self._seconds_before, self._worked_since = self.seconds, None
        try:
            yield
        finally:
            self.start_clock()

    def note(self, *events: ev.Event, also: Write | None = None) -> None:
        """Apply events to the run. They are stored by the next commit, together with whatever `also` writes."""
        for event in events:
            if not isinstance(event, _WITHOUT_SECRETS):
                data = event.model_dump(mode="json", exclude=_STAMP)
                if (safe := conceal_derived(data)) != data:
                    event = ev.EVENT.validate_python(safe | {"at": event.at})
            stamp = {"number": len(self.run.events) + 1, "usage": self.usage, "seconds": round(self.seconds, 3)}
            self.run.apply(event.model_copy(update=stamp))
        self._also += [also] if also else []

    def commit(self, *events: ev.Event, also: Write | None = None) -> None:
        """Store these events, and those noted before them. After `Ended`, the run has no owner."""
        self.note(*events, also=also)
        fresh, give_up = self.run.events[self._stored :], time.monotonic() + _OUTAGE_SECONDS
        while self._stored < len(self.run.events):
            try:
                self._write(fresh)
                self._settle(self.run)
            except BaseException as error:
                # A failure, or Ctrl-C, can come on either side of the commit. Only the database knows which.
                stored = self._reloaded(give_up)
                is_brief = isinstance(error, OutageError) and time.monotonic() < give_up
                if len(stored.events) == len(self.run.events) or not (is_brief or isinstance(error, KeyboardInterrupt)):
                    self._settle(stored)
                if not is_brief:
                    raise
        if fresh and isinstance(fresh[-1], ev.Ended):
            self.has_ended = True
        self.publish()

    def publish(self) -> None:
        """Tell the listener what has been noted, stored or not. Every commit does this too."""
        fresh, self._published = self.run.events[self._published :], len(self.run.events)
        for event in fresh:
            self.on_event(event)

    def look_for_stop(self, every: float = 0) -> None:
        """Unless it has looked within these seconds. Every write does this too."""
        if time.monotonic() - self._looked < every:
            return
        self._looked = time.monotonic()
        with self._store.database.read() as connection:
            self.stop_requested |= bool(connection.scalar(_STOP_REQUESTED, self._ours))

    def _write(self, events: Sequence[ev.Event]) -> None:
        of_run = {"namespace": self._store.namespace, "run": self.run.id}
        rows = [of_run | {"number": event.number, "data": event.model_dump(mode="json")} for event in events]
        # Setting a column rewrites its indexes, even to the same value. After a failure, all are set again.
        summary, written, self._written = self._summary(), self._written, {}
        changed = {name: value for name, value in summary.items() if name not in written or written[name] != value}
        with self._store.write(durable=any(map(self._must_last, events))) as transaction:
            for write in self._also:
                write(transaction)
            self._update(transaction.connection, **changed, **_ownership_after(self.run, events[-1]))
            transaction.connection.execute(_ADD_EVENTS, rows)
        self._written = summary

    def _must_last(self, event: ev.Event) -> bool:
        """Whether it must outlive a power cut. What leads up to a change, or to the end, is made durable with that."""
        if isinstance(event, ev.Calling | ev.Called):
            return not self.run.steps[event.step - 1].decided.read_only
        return isinstance(event, ev.Ended | ev.Reviewed | ev.UserReplied | ev.Judged)

    def _settle(self, stored: Run) -> None:
        self.run, self._stored = stored, len(stored.events)
        self._published = min(self._published, self._stored)
        self._also.clear()

    def _reloaded(self, give_up: float) -> Run:
        """Waits for a database that is restarting, so that a finished call's result is not lost."""
        while True:
            try:
                return self._reload()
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
            "cost": usage.cost,
            "model": run.model,
            **summary_columns(run),
        }

    def _update(self, connection: Connection, **values: Any) -> None:
        updated = connection.execute(_AS_OWNER, self._ours | values).all()
        if not updated:
            raise LeaseLostError(f"The run {self.run.id} was taken over by another process.")
        self.stop_requested = self.stop_requested or updated[0].stop_requested
        self._looked = time.monotonic()

    def _renew(self) -> None:
        with suppress(LeaseLostError), self._store.database.write(durable=False) as connection:
            self._update(connection, **renewal())  # if it is lost, the next write reports that


def _ownership_after(run: Run, event: ev.Event) -> dict[str, Any]:
    """A run leaves the queue in the commit that ends or pauses it. That also marks a triggered one for its notice."""
    if not isinstance(event, ev.Ended):
        return renewal()
    if event.transient:
        return {"owner": None}
    return {"owner": None, "lane": None} | ({"unreported": event.number} if run.trigger else {})
