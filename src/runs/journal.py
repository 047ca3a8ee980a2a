"""The runs of one namespace: the only record of what ran. Reading it needs no model and no tools."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import insert, select, update

from .. import clock
from ..errors import InputError, NotFoundError
from ..memory.records import new_id
from ..memory.store.store import Store
from ..models.usage import Usage
from ..redaction import conceal
from ..storage.database import AnyRow
from ..text import storable
from . import events as ev
from .lease import Lease
from .owners import is_held
from .run import Run, RunOptions
from .tables import run_events, runs

MAX_GOAL_CHARS = 50_000
_MAX_THREAD_CHARS = 500
_OWNER_DIED = "The process that ran it has ended."


class RunSummary(BaseModel):
    run_id: str
    goal: str
    status: ev.Status
    answer: str | None
    replayed: bool
    passed: bool | None
    thread: str | None
    usage: Usage
    seconds: float
    created_at: datetime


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


def new_run(namespace: str, id: str, goal: str, options: RunOptions) -> dict[str, Any]:
    row = {"namespace": namespace, "id": id, "goal": goal, "status": "queued"}
    return row | {"options": options.model_dump(mode="json"), "created_at": clock.now()}


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._ours = runs.c.namespace == store.namespace

    def create(self, goal: str, options: RunOptions, *, thread: str | None = None) -> str:
        """Queue a run, and return its id."""
        if thread is not None and not (0 < len(thread) <= _MAX_THREAD_CHARS and thread.isprintable()):
            raise InputError(f"A thread's name must be 1 to {_MAX_THREAD_CHARS} printable characters.")
        row = new_run(self._store.namespace, new_id(), checked_goal(goal), options) | {"thread": thread}
        with self._database.write() as connection:
            connection.execute(insert(runs), row)
        return str(row["id"])

    def load(self, name: str) -> Run:
        """A run by its id, by a start of its id that no other has, or the `last` one."""
        row = self._find(name)
        run = self._replay_events(row)
        if run.status == "running" and _status(row) == "interrupted":
            run.status, run.stop_reason = "interrupted", _OWNER_DIED
        return run

    def summaries(
        self, *, limit: int | None = 20, offset: int = 0, thread: str | None = None, before: str | None = None
    ) -> list[RunSummary]:
        """Newest first."""
        query = select(runs).where(self._ours).order_by(runs.c.key.desc()).limit(limit).offset(offset)
        if thread is not None:
            query = query.where(runs.c.thread == thread)
        if before is not None:
            query = query.where(runs.c.key < self._find(before).key)
        with self._database.read() as connection:
            return [_summary(row) for row in connection.execute(query)]

    def status(self, name: str) -> ev.Status:
        return _status(self._find(name))

    def events(self, run_id: str, after: int = 0) -> list[ev.Event]:
        of_run = (run_events.c.namespace == self._store.namespace, run_events.c.run == run_id)
        query = select(run_events.c.data).where(*of_run, run_events.c.number > after).order_by(run_events.c.number)
        with self._database.read() as connection:
            return [ev.EVENT.validate_python(data) for data in connection.scalars(query)]

    def claim(self, name: str, *, force: bool = False) -> Lease:
        """Become the run's one owner. `force` takes back a lease that this process was unable to release."""
        return Lease(self._store, self._find(name), self._replay_events, force=force)

    def request_stop(self, name: str) -> None:
        """Have the run's owner, in any process, interrupt it after the call in hand."""
        row = self._find(name)
        if _status(row) not in ("queued", "running"):
            raise InputError(f"The run {row.id} is not running: it is {_status(row)}.")
        with self._database.write() as connection:
            connection.execute(update(runs).where(runs.c.key == row.key).values(stop_requested=True))

    def earlier_in_thread(self, run: Run, most: int) -> list[Run]:
        """The runs that came before this one in its thread, oldest first."""
        if run.thread is None:
            return []
        query = select(runs).where(self._ours, runs.c.thread == run.thread, runs.c.key < self._find(run.id).key)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(runs.c.key.desc()).limit(most)).all()
        return [self._replay_events(row) for row in reversed(rows)]

    def _find(self, name: str) -> AnyRow:
        query = select(runs).where(self._ours)
        with self._database.read() as connection:
            if name == "last":
                rows = connection.execute(query.order_by(runs.c.key.desc()).limit(1)).all()
            elif name and name.isprintable():
                rows = connection.execute(query.where(runs.c.id == name)).all()
                rows = (
                    rows or connection.execute(query.where(runs.c.id.startswith(name, autoescape=True)).limit(2)).all()
                )
            else:
                rows = []
        if len(rows) > 1:
            raise InputError(f"More than one run begins with {name!r}. Give more of its id.")
        if not rows:
            which = "are no runs" if name == "last" else f"is no run {name!r}"
            raise NotFoundError(f"There {which} in the namespace {self._store.namespace!r}.")
        return rows[0]

    def _replay_events(self, row: AnyRow) -> Run:
        run = Run(row.id, row.goal, row.thread, RunOptions.model_validate(row.options), row.created_at)
        for event in self.events(row.id):
            run.apply(event)
        return run


def _status(row: AnyRow) -> ev.Status:
    status: ev.Status = row.status
    return "interrupted" if status == "running" and not is_held(row) else status


def _summary(row: AnyRow) -> RunSummary:
    usage = Usage(model_calls=row.model_calls, input_tokens=row.input_tokens, output_tokens=row.output_tokens)
    return RunSummary.model_validate({**row._asdict(), "run_id": row.id, "status": _status(row), "usage": usage})
