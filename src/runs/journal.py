"""The runs of one namespace: the only record of what ran. Reading it needs no model and no tools."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, TypedDict, Unpack

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, literal_column, select, type_coerce, update

from ..errors import InputError, NotFoundError
from ..formats.inputs import checked_input, input_text, runbook_key
from ..formats.text import shorten, storable
from ..memory.records import new_id
from ..memory.store.store import Store
from ..memory.store.transaction import Transaction
from ..models.usage import Usage
from ..settings.secrets import conceal
from ..storage.lists import among
from ..storage.schema import AnyRow, Moment
from ..system import clock
from . import events as ev
from .ownership.lease import Lease, RunBusyError
from .ownership.owners import renewal, this_process
from .result import summary_columns
from .run import Run, RunOptions
from .statuses import STATUS_COLUMNS, has_status, status_of
from .tables import run_events, runs

MAX_GOAL_CHARS = 50_000
_MAX_THREAD_CHARS = 500
_SUMMARY_INPUT_CHARS = 200
_OWNER_DIED = "The process that ran it has ended."
_NEVER_BEGUN = "The process that queued it has ended."
# With this, a count keeps to the index by status. The one by date would have it read every row.
_UNINDEXED_DATE = type_coerce(runs.c.created_at + literal_column("0"), Moment)
_ADD_RUN = insert(runs)
_WITH_ID = select(runs).where(runs.c.namespace == bindparam("space"), runs.c.id == bindparam("run"))
_EVENTS = (
    select(run_events.c.data)
    .where(run_events.c.namespace == bindparam("space"), run_events.c.run == bindparam("run"))
    .where(run_events.c.number > bindparam("after"))
    .order_by(run_events.c.number)
)


class RunFilter(TypedDict, total=False):
    thread: str | None
    procedure: str | None
    trigger: str | None
    status: ev.Status | None
    since: datetime | None
    until: datetime | None
    undismissed: bool


class RunSummary(BaseModel):
    run_id: str
    goal: str
    input: str | None
    """The start of its input, if it has one."""
    status: ev.Status
    answer: str | None
    replayed: bool
    passed: bool | None
    thread: str | None
    trigger: str | None
    model: str | None
    usage: Usage
    seconds: float
    created_at: datetime
    procedure: str | None
    """The id of the one that it began with."""
    tokens_before: int
    """What such a goal had cost a model alone, or 0 if that is not known."""
    verdict: str | None
    dismissal: ev.Dismissal | None
    was_rejected: bool
    """A person has rejected one of its calls."""
    dry_run: bool
    stopping: bool

    @property
    def is_solved(self) -> bool:
        return self.status == "completed" and self.verdict != "bad" and not self.was_rejected


def checked_goal(goal: object, noun: str = "goal") -> str:
    """What the user typed as it is stored, or an error that says what is wrong with it."""
    if not isinstance(goal, str):
        raise InputError(f"The {noun} must be text, not {type(goal).__name__}.")
    if len(goal) > MAX_GOAL_CHARS:
        raise InputError(
            f"The {noun} has {len(goal):,} characters, over the limit of {MAX_GOAL_CHARS:,}. "
            "Give long texts with --docs."
        )
    text = storable(goal.replace("\x00", "")).strip()
    if not text:
        raise InputError(f"The {noun} is empty. Say what the agent should do.")
    return str(conceal(text))


class Journal:
    def __init__(self, store: Store) -> None:
        self.namespace = store.namespace
        self._store = store
        self._database = store.database
        self._ours = runs.c.namespace == store.namespace

    def create(self, goal: str, options: RunOptions, *, thread: str | None = None, input: object = None) -> str:
        """Store a run that this process is about to drive, and return its id."""
        run = self.draft(goal, options, thread=thread, input=input)
        with self._database.write() as connection:
            connection.execute(_ADD_RUN, self._row_of(run) | renewal())
        return run.id

    def begin(self, goal: str, options: RunOptions, *, thread: str | None = None, input: object = None) -> Lease:
        """A new run that this process owns from the start. It is stored with its first events."""
        run = self.draft(goal, options, thread=thread, input=input)
        row = self._row_of(run) | {"lease": 1, "owner": this_process()}

        def add(transaction: Transaction) -> None:
            transaction.connection.execute(_ADD_RUN, row)

        lease = Lease(
            self._store,
            run,
            1,
            lambda: self._caught_up(Run(run.id, run.goal, thread, run.options, run.created_at, run.input)),
        )
        lease.note(also=add)
        return lease

    def draft(
        self,
        goal: str,
        options: RunOptions,
        *,
        thread: str | None = None,
        input: object = None,
        trigger: str | None = None,
    ) -> Run:
        """A new run that is checked, and not yet stored."""
        if thread is not None and not (0 < len(thread) <= _MAX_THREAD_CHARS and thread.isprintable()):
            raise InputError(f"A thread's name must be 1 to {_MAX_THREAD_CHARS} printable characters.")
        if thread is not None and self._has_input(thread):
            options = options.model_copy(update={"follows_input": True})
        data = None if input is None else conceal(checked_input(input))
        return Run(new_id(), checked_goal(goal), thread, options, clock.now(), data, trigger)

    def insert(self, connection: Connection, drafts: Sequence[Run], *, lane: str) -> None:
        """For the queue, in its transaction."""
        connection.execute(_ADD_RUN, [self._row_of(run) | {"lane": lane} for run in drafts])

    def thread_of(self, name: str) -> str:
        """For a follow-up. A run that has no thread becomes the first of one."""
        row = self._find(name)
        if row.thread is None:
            with self._database.write() as connection:
                connection.execute(update(runs).where(runs.c.key == row.key).values(thread=row.id))
        return str(row.thread or row.id)

    def load(self, name: str) -> Run:
        """A run by its id, by a start of its id that no other has, or the `last` one."""
        row = self._find(name)
        run = self._replay_events(row)
        if run.status == row.status != (status := status_of(row)):
            reason = _OWNER_DIED if run.events else _NEVER_BEGUN
            run.status, run.stop_reason = status, None if status == "queued" else reason
        return run

    def summaries(
        self, *, limit: int | None = 20, offset: int = 0, before: str | None = None, **which: Unpack[RunFilter]
    ) -> list[RunSummary]:
        """Newest first."""
        query = select(runs).limit(limit).offset(offset)
        if which.get("since") or which.get("until"):
            query = query.order_by(runs.c.created_at.desc())  # so that one index serves both
        if before is not None:
            query = query.where(runs.c.key < self._find(before).key)
        with self._database.read() as connection:
            query = query.where(*self._conditions(connection, which))
            rows = connection.execute(query.order_by(runs.c.key.desc())).all()
        return [self._summary(row) for row in rows]

    def count(self, **which: Unpack[RunFilter]) -> int:
        with self._database.read() as connection:
            conditions = self._conditions(connection, which, _UNINDEXED_DATE)
            return connection.scalar(select(func.count()).where(*conditions)) or 0

    def summary(self, name: str) -> RunSummary:
        return self._summary(self._find(name))

    def status(self, name: str) -> ev.Status:
        return status_of(self._find(name))

    def statuses(self, ids: Sequence[str]) -> dict[str, ev.Status]:
        """Of those that exist."""
        with self._database.read() as connection:
            rows = connection.execute(
                select(runs.c.id, *STATUS_COLUMNS).where(self._ours, among(runs.c.id, "ids")), {"ids": ids}
            )
            return {row.id: status_of(row) for row in rows}

    def events(self, run_id: str, after: int = 0) -> list[ev.Event]:
        with self._database.read() as connection:
            stored = connection.execute(_EVENTS, {"space": self.namespace, "run": run_id, "after": after}).all()
        return [ev.EVENT.validate_python(row.data) for row in stored]

    def claim(self, name: str) -> Lease:
        """Become the run's one owner."""
        return self._claim(self._find(name))

    def take(self, run_id: str, lane: str) -> Lease | None:
        """As `claim`, unless the run has left this lane of the queue."""
        with self._database.read() as connection:
            row = connection.execute(_WITH_ID, {"space": self.namespace, "run": run_id}).first()
        return self._claim(row) if row and row.lane == lane else None

    def stop(self, name: str) -> None:
        """Interrupt a run: at once if it is queued, and else by its owner, in any process, after the call in hand."""
        row = self._find(name)
        if status_of(row) not in ("queued", "running"):
            raise InputError(f"The run {row.id} is not running: it is {status_of(row)}.")
        with self._database.write() as connection:
            connection.execute(update(runs).where(runs.c.key == row.key).values(stop_requested=True))
        with suppress(RunBusyError), self._claim(row) as lease:
            lease.commit(ev.Ended(status="interrupted", reason="It was asked to stop."))

    def earlier_in_thread(self, run: Run, most: int) -> list[Run]:
        """The runs that came before this one in its thread, oldest first. One input never sees another's runs."""
        if run.thread is None:
            return []
        query = select(runs).where(self._ours, runs.c.thread == run.thread, runs.c.key < self._find(run.id).key)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(runs.c.key.desc()).limit(most)).all()
        earlier = [self._replay_events(row) for row in reversed(rows)]
        return [past for past in earlier if run.input is None or not past.is_private]

    def of_runbook(self, runbook: str, most: int) -> list[Run]:
        """The latest runs that applied this goal to an input and completed, newest first."""
        query = select(runs).where(self._ours, runs.c.runbook == runbook_key(runbook), runs.c.status == "completed")
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(runs.c.key.desc()).limit(most)).all()
        return [self._replay_events(row) for row in rows]

    def _conditions(
        self, connection: Connection, which: RunFilter, date: ColumnElement[datetime] = runs.c.created_at
    ) -> Iterator[ColumnElement[bool]]:
        status = which.get("status")
        yield has_status(connection, self.namespace, status) if status else self._ours
        for name in ("thread", "procedure", "trigger"):
            if (value := which.get(name)) is not None:
                yield runs.c[name] == value
        if since := which.get("since"):
            yield date >= since
        if until := which.get("until"):
            yield date < until
        if which.get("undismissed"):
            yield runs.c.dismissal.is_(None)

    def _claim(self, row: AnyRow) -> Lease:
        return Lease.claim(self._store, row, partial(self._replay_events, row))

    def _has_input(self, thread: str) -> bool:
        query = select(runs.c.key).where(self._ours, runs.c.thread == thread, runs.c.runbook.is_not(None))
        with self._database.read() as connection:
            return connection.scalar(query.limit(1)) is not None

    def _find(self, name: str) -> AnyRow:
        query = select(runs).where(self._ours)
        with self._database.read() as connection:
            if name == "last":
                rows = connection.execute(query.order_by(runs.c.key.desc()).limit(1)).all()
            elif name and name.isprintable():
                rows = connection.execute(_WITH_ID, {"space": self.namespace, "run": name}).all()
                rows = (
                    rows or connection.execute(query.where(runs.c.id.startswith(name, autoescape=True)).limit(2)).all()
                )
            else:
                rows = []
        if len(rows) > 1:
            raise InputError(f"More than one run begins with {name!r}. Give more of its id.")
        if not rows:
            which = "are no runs" if name == "last" else f"is no run {name!r:.100}"
            raise NotFoundError(f"There {which} in the namespace {self.namespace!r}.")
        return rows[0]

    def _replay_events(self, row: AnyRow) -> Run:
        options = RunOptions.model_validate(row.options)
        return self._caught_up(Run(row.id, row.goal, row.thread, options, row.created_at, row.input, row.trigger))

    def _caught_up(self, run: Run) -> Run:
        for event in self.events(run.id):
            run.apply(event)
        return run

    def _row_of(self, run: Run) -> dict[str, Any]:
        row = {
            name: getattr(run, name) for name in ("id", "goal", "input", "thread", "trigger", "status", "created_at")
        }
        row["runbook"] = None if run.input is None else runbook_key(run.goal)
        return row | {"namespace": self.namespace, "options": run.options.model_dump(mode="json")}

    def _summary(self, row: AnyRow) -> RunSummary:
        status, fields = status_of(row), row._asdict()
        if row.was_rejected is None:
            fields |= summary_columns(self._replay_events(row))
        fields |= {"run_id": row.id, "status": status, "dry_run": row.options.get("dry_run", False)}
        fields["input"] = None if row.input is None else shorten(input_text(row.input), _SUMMARY_INPUT_CHARS)
        usage = Usage(model_calls=row.model_calls, input_tokens=row.input_tokens, output_tokens=row.output_tokens)
        usage = usage if row.cost is None else usage.model_copy(update={"cost": row.cost})
        stopping = row.stop_requested and status in ("queued", "running")
        return RunSummary.model_validate(fields | {"usage": usage, "stopping": stopping})
