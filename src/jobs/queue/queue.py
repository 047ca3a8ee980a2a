"""Putting runs into the queue, and asking what is in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, select, update

from ...errors import needs_extra
from ...formats.text import digest
from ...runs.events import Status
from ...runs.journal import Journal
from ...runs.run import FINAL, Run, RunOptions
from ...runs.tables import runs
from ...storage.database import Database
from ...storage.lists import among
from ..tables import lanes, run_keys
from .dispatcher import Dispatcher
from .lane import Lane
from .sqlite import SqliteDispatcher

_BY_KEYS = select(run_keys.c.digest, run_keys.c.run).where(
    run_keys.c.namespace == bindparam("space"), run_keys.c.scope == bindparam("of"), among(run_keys.c.digest, "digests")
)
_IN_LANE = select(runs.c.id).where(runs.c.lane == bindparam("of"))
_AGAIN = update(runs).where(
    runs.c.namespace == bindparam("space"), runs.c.id == bindparam("run"), *(runs.c.status != final for final in FINAL)
)


@dataclass(frozen=True)
class Added:
    run_id: str
    is_new: bool
    """False if its key had been seen. That run's log may have been dropped since."""


@dataclass(frozen=True)
class Halt:
    status: Status
    reason: str


class HaltedError(Exception):
    """The lane takes no more runs."""


class Queue:
    """Of a whole store. Whatever is added has reached the disk when the call returns."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.dispatcher = _dispatcher(database)

    def open(self, lane: Lane) -> None:
        row = {"id": lane.id, "batch": lane.batch, "terms": lane.model_dump(mode="json")}
        with self.database.write() as connection:
            connection.execute(self.database.upsert(lanes), row)

    def add(self, lane: Lane, journal: Journal, run: Run, *, key: str | None = None) -> Added:
        """Queue a run from `Journal.draft`. For one trigger, the same `key` gives the same run for ever."""
        if key is None:
            with self._adding(lane) as connection:
                self._insert(connection, lane, journal, [run])
            return Added(run.id, is_new=True)
        [id] = self.add_once(lane, journal, _scope_of(run.trigger), {_digest_of(key): run}).values()
        return Added(id, is_new=id == run.id)

    def run_with_key(self, namespace: str, trigger: str, key: str) -> str | None:
        """The id of the run that `add` has given this key."""
        with self.database.read() as connection:
            return runs_by_key(connection, namespace, _scope_of(trigger), [_digest_of(key)]).get(_digest_of(key))

    def add_once(self, lane: Lane, journal: Journal, scope: str, keyed: Mapping[str, Run]) -> dict[str, str]:
        """Queue the runs whose keys are new to the scope. Returns the id of every key's run."""
        if not keyed:
            return {}
        rows = [{"namespace": journal.namespace, "scope": scope, "digest": k, "run": r.id} for k, r in keyed.items()]
        with self._adding(lane) as connection:
            connection.execute(self.database.upsert(run_keys), rows)
            ids = runs_by_key(connection, journal.namespace, scope, keyed)
            self._insert(connection, lane, journal, [run for key, run in keyed.items() if ids[key] == run.id])
        return ids

    def add_again(self, lane: Lane, journal: Journal, paused: Mapping[str, RunOptions]) -> None:
        """Queue paused runs, by their ids, to go on with these options."""
        if not paused:
            return
        joining = {"space": journal.namespace, "lane": lane.id, "stop_requested": False}
        rows = [joining | {"run": id, "options": options.model_dump(mode="json")} for id, options in paused.items()]
        with self._adding(lane) as connection:
            connection.execute(_AGAIN, rows)
            self.dispatcher.announce(connection, lane.id, journal.namespace, list(paused))

    def count(self, *, trigger: str | None = None) -> int:
        """The runs that wait their turn or are being driven, in every namespace."""
        return count_queued(self.database, trigger)

    def run_ids(self, lane: Lane) -> set[str]:
        with self.database.read() as connection:
            return set(connection.scalars(_IN_LANE, {"of": lane.id}))

    def status_when_dropped(self, run_id: str) -> Status | None:
        """Of a run that had a key, and whose log is gone. None if there was no such run."""
        with self.database.read() as connection:
            row = connection.execute(select(run_keys.c.status).where(run_keys.c.run == run_id)).first()
        return (row.status or "completed") if row else None

    def busy_lanes(self) -> list[Lane]:
        query = select(lanes.c.terms).where(exists().where(runs.c.lane == lanes.c.id))
        with self.database.read() as connection:
            return [Lane.model_validate(terms) for terms in connection.scalars(query)]

    def halt(self, lane: Lane, halt: Halt) -> None:
        """No further run of the lane begins, in any process, and those under way go on. The first reason stands."""
        halting = update(lanes).where(lanes.c.id == lane.id, lanes.c.halt_status.is_(None))
        with self.database.write() as connection:
            connection.execute(halting.values(halt_status=halt.status, halt_reason=halt.reason))
            _withdraw(connection, runs.c.lane == lane.id, runs.c.owner.is_(None))

    def halt_of(self, lane: Lane) -> Halt | None:
        with self.database.read() as connection:
            return _halt_of(connection, lane)

    def close_batch(self, batch: str) -> None:
        """Remove its lanes, also any that a killed command has left."""
        with self.database.write() as connection:
            for id in connection.scalars(delete(lanes).where(lanes.c.batch == batch).returning(lanes.c.id)).all():
                _withdraw(connection, runs.c.lane == id)
                self.dispatcher.forget(connection, id)

    @contextmanager
    def _adding(self, lane: Lane) -> Iterator[Connection]:
        with self.database.write() as connection:
            if lane.batch and (halt := _halt_of(connection, lane)):
                raise HaltedError(halt.reason)
            yield connection
        self.dispatcher.wake(lane.id)

    def _insert(self, connection: Connection, lane: Lane, journal: Journal, new: Sequence[Run]) -> None:
        if new:
            journal.insert(connection, new, lane=lane.id)
            self.dispatcher.announce(connection, lane.id, journal.namespace, [run.id for run in new])


def count_queued(database: Database, trigger: str | None = None, namespace: str | None = None) -> int:
    """The conditions are on the count. In WHERE, their indexes would lead through every run that there has been."""
    wanted = [column == value for column, value in ((runs.c.trigger, trigger), (runs.c.namespace, namespace)) if value]
    with database.read() as connection:
        return connection.scalar(select(func.count().filter(*wanted)).where(runs.c.lane.is_not(None))) or 0


def _scope_of(trigger: str | None) -> str:
    return f"trigger {trigger or ''}"


def _digest_of(key: str) -> str:
    return digest(key, length=32)


def _withdraw(connection: Connection, *which: ColumnElement[bool]) -> None:
    """A run that nobody ever took leaves no trace. The others can be resumed."""
    untouched = connection.scalars(delete(runs).where(*which, runs.c.lease == 0).returning(runs.c.id)).all()
    connection.execute(delete(run_keys).where(among(run_keys.c.run, "ids")), {"ids": untouched})
    connection.execute(update(runs).where(*which).values(lane=None))


def runs_by_key(connection: Connection, namespace: str, scope: str, keys: Collection[str]) -> dict[str, str]:
    """The ids of the runs that these keys have had."""
    return dict(connection.execute(_BY_KEYS, {"space": namespace, "of": scope, "digests": keys}).all())


def _halt_of(connection: Connection, lane: Lane) -> Halt | None:
    state = select(lanes.c.halt_status, lanes.c.halt_reason).where(lanes.c.id == lane.id).with_for_update(read=True)
    row = connection.execute(state).first()
    if row is None:
        return Halt("interrupted", "The batch was started again by another process.")
    return Halt(row.halt_status, row.halt_reason) if row.halt_status else None


def _dispatcher(database: Database) -> Dispatcher:
    if database.is_sqlite:
        return SqliteDispatcher(database)
    with needs_extra("postgres"):
        from .postgres import PostgresDispatcher

    return PostgresDispatcher(database)
