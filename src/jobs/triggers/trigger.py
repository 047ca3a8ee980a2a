"""One trigger of the settings: what it would do now, and what a person can do to it."""

import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from ...errors import ConflictError, InputError, NotFoundError, did_you_mean, naming
from ...memory.store.store import Store
from ...models.money.ledger import Ledger
from ...models.usage import dollars
from ...procedures.store.library import Library
from ...runs.journal import Journal, RunSummary
from ...settings.triggers import Kind
from ...system import clock
from ..queue.queue import count_queued
from ..schedule import Cron, Every, Schedule
from .state import BY_A_PERSON, State, change_state, state_of
from .task import Task, read_task
from .webhook import secret_in

_UNFINISHED = ("queued", "running", "waiting")


class TriggerOverview(BaseModel):
    name: str
    kind: Kind
    when: str
    """Its schedule, its folder, or the path of its webhook."""
    what: str
    """Its goal, its runbook's path, or its procedure's name."""
    paused: str | None
    """Why, if it is."""
    problem: str | None
    """What holds it up. It goes on by itself when that is gone."""
    next_at: datetime | None
    """Of a schedule that is not paused. A time in the past is made up by the next server or worker."""
    last_run: RunSummary | None
    queued: int
    spent_today: float
    max_daily_cost: float | None


class Trigger:
    def __init__(self, store: Store, name: str) -> None:
        """Raises InputError if its name or its timing is bad."""
        if name not in (known := store.settings.triggers):
            raise NotFoundError(f"There is no trigger {name!r:.100} in config.yaml.{did_you_mean(name, known)}")
        self.name, self.settings, self._store = name, known[name], store
        self._library = Library(store)
        with self.naming_errors():
            if not re.fullmatch(r"\w[\w.-]{0,99}", name):
                raise InputError("its name may hold only letters, digits, dots, hyphens and underscores.")
            cron, every = self.settings.cron, self.settings.every
            timing = Cron.read(cron) if cron else Every.read(every) if every else None
        self.schedule = Schedule(store.database, store.namespace, name, timing) if timing else None

    @property
    def folder(self) -> Path | None:
        return self.settings.folder.expanduser() if self.settings.folder else None

    def naming_errors(self) -> AbstractContextManager[None]:
        return naming(f"Bad trigger {self.name}")

    def check(self) -> None:
        """Raises InputError if its settings name what is not there."""
        with self.naming_errors():
            self._read_task()

    def check_secret(self) -> None:
        if self.settings.webhook:
            with self.naming_errors():
                secret_in(self.settings.webhook, self._store.settings)

    def task(self, tools: Collection[str] | None = None) -> Task:
        """Raises InputError with whatever holds it up."""
        task = self._read_task()
        if obstacle := task.obstacle(self._library, tools):
            raise InputError(obstacle)
        if self.is_over_limit():
            limit = dollars(self.settings.max_daily_cost or 0)
            raise InputError(f"Its daily limit of {limit} is spent (max_daily_cost). It goes on tomorrow.")
        return task

    def obstacle(self, tools: Collection[str] | None = None) -> str | None:
        try:
            self.task(tools)
        except InputError as error:
            return str(error)
        return None

    def is_over_limit(self) -> bool:
        return self.settings.max_daily_cost is not None and self._spent_today() >= self.settings.max_daily_cost

    def state(self) -> State:
        with self._store.database.read() as connection:
            return state_of(self._store, connection, self.name)

    def unfinished_run(self) -> RunSummary | None:
        last = self._last_run()
        return last if last and last.status in _UNFINISHED else None

    def overview(self, tools: Collection[str] | None = None) -> TriggerOverview:
        settings, paused = self.settings, self.state().paused
        return TriggerOverview(
            name=self.name,
            kind=settings.kind,
            when=f"/hooks/{self.name}" if settings.webhook else str(getattr(settings, settings.kind)),
            what=str(settings.goal or settings.runbook or settings.procedure),
            paused=paused,
            problem=self.obstacle(tools),
            next_at=self.schedule.next_at() if self.schedule and not paused else None,
            last_run=self._last_run(),
            queued=count_queued(self._store.database, self.name, self._store.namespace),
            spent_today=self._spent_today(),
            max_daily_cost=settings.max_daily_cost,
        )

    def pause(self) -> None:
        self._change(paused=BY_A_PERSON)

    def resume(self) -> None:
        """What a schedule has missed while it was paused is not made up."""
        if self.schedule and self.state().paused and (due := self.schedule.next_at()) <= clock.now():
            self.schedule.advance(due)
        self._change(paused=None, failures=0)

    def request_firing(self) -> None:
        """A server or a worker makes it, even while the trigger is paused. They have the tools."""
        if not self.schedule:
            how = f"Put a file into {self.folder}" if self.folder else f"Post one to /hooks/{self.name}"
            raise InputError(f"The trigger {self.name} needs an input. {how}.")
        if run := self.unfinished_run():
            raise ConflictError(f"The last run of {self.name}, {run.run_id}, is still {run.status}.")
        self.task()
        self._change(requested_at=clock.now())

    def clear_request(self) -> None:
        self._change(requested_at=None)

    def _read_task(self) -> Task:
        if self.folder and not self.folder.is_dir():
            raise InputError(f"{self.folder} is no folder.")
        return read_task(self._library, self.settings)

    def _change(self, **values: object) -> None:
        with self._store.database.write() as connection:
            change_state(self._store, connection, self.name, **values)

    def _last_run(self) -> RunSummary | None:
        return next(iter(Journal(self._store).summaries(trigger=self.name, limit=1)), None)

    def _spent_today(self) -> float:
        return Ledger(self._store.database, self._store.namespace).spent_today(self.name)
