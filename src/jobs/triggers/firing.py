"""Keeps the triggers going in one process: turns moments, files and messages into queued runs."""

import logging
from collections.abc import Collection
from contextlib import ExitStack
from functools import partial

from pydantic import BaseModel, JsonValue

from ...agent.runner import Runner
from ...errors import InputError, NotFoundError, PengenuityError
from ...formats.text import storable
from ...memory.store.store import Store
from ...runs.journal import Journal
from ...runs.run import Run, RunOptions
from ...settings.secrets import redact
from ...tools.failures import describe
from ..notices.outbox import announce_trigger
from ..queue.lane import Lane
from ..queue.queue import Queue, count_queued
from ..routine import Routine
from ..schedule import Schedule
from .folder import File, Folder
from .state import BY_A_PERSON, change_state, lock_state
from .task import Task
from .trigger import Trigger, TriggerOverview
from .webhook import Message, secret_in

logger = logging.getLogger(__name__)

_MOST_QUEUED = {"webhook": 1000, "folder": 20}  # files can wait where they are, and then a pause holds them back
_SETUP = "triggers' setup"


class UnknownSenderError(PengenuityError):
    """The request does not show the webhook's secret."""


class FloodError(PengenuityError):
    """The trigger has as many runs in the queue as it may."""


class Setup(BaseModel):
    """The tools, model and budgets that triggered runs are queued with."""

    lane: Lane
    options: RunOptions


class Triggers:
    """A worker that was given no tools `borrows` the setup of the process that last started with its own."""

    def __init__(self, store: Store, queue: Queue, setup: Setup, *, borrows: bool) -> None:
        self._store, self._queue, self._own, self._borrows = store, queue, setup, borrows
        self._journal = Journal(store)
        self._all = {name: Trigger(store, name) for name in store.settings.triggers}
        self._routines: dict[str, Routine] = {}
        self._obstacles: dict[str, str | None] = {}
        self._announced: dict[str, str | None] = {}

    def check_secrets(self) -> None:
        """For a process that answers webhooks."""
        for trigger in self._all.values():
            trigger.check_secret()

    def check(self, runner: Runner) -> None:
        """Raises InputError for the first that is bad."""
        for trigger in self._all.values():
            trigger.check()
            if not self._borrows:
                with trigger.naming_errors():
                    runner.check_allowed(trigger.settings.allow)

    def start(self, background: ExitStack) -> None:
        if self._all and not self._borrows:
            database = self._store.database
            with database.write() as connection:
                database.set_property(connection, self._store.namespace, _SETUP, self._own.model_dump_json())
        for name, trigger in self._all.items():
            folder = Folder(trigger.folder, trigger.settings.settle_seconds) if trigger.folder else None
            if folder:
                background.callback(folder.close)
            if trigger.schedule:
                trigger.schedule.begin()
            self._routines[name] = Routine(f"The trigger {name}", partial(self._step, trigger, folder))
            background.callback(self._routines[name].close)

    def get(self, name: str) -> Trigger:
        return self._all.get(name) or Trigger(self._store, name)

    def overview(self, name: str) -> TriggerOverview:
        overview, routine = self.get(name).overview(self._setup().lane.tools), self._routines.get(name)
        return overview.model_copy(update={"problem": overview.problem or (routine and routine.problem)})

    def overviews(self) -> list[TriggerOverview]:
        return [self.overview(name) for name in self._all]

    def problem(self) -> str | None:
        """Of the first that does not fire, unless a person wants it so."""
        for name, routine in self._routines.items():
            paused = self._all[name].state().paused
            if paused != BY_A_PERSON and (problem := paused or self._obstacles.get(name) or routine.problem):
                return f"{name}: {problem}"
        return None

    def receive(self, name: str, message: Message) -> str:
        """Queue a webhook's message, and return the id of its run. One that is refused has left no trace."""
        trigger = self._all.get(name)
        if trigger is None or not trigger.settings.webhook:
            raise NotFoundError("There is no such webhook.")
        if not message.is_from_holder_of(secret_in(trigger.settings.webhook, self._store.settings)):
            raise UnknownSenderError("Send the secret as a bearer token, or a Standard Webhooks signature.")
        if message.key and (known := self._queue.run_with_key(self._store.namespace, name, message.key)):
            return known
        if self._room(trigger) <= 0:
            raise FloodError("Too many messages are waiting. Send this one again later.")
        setup = self._setup()
        try:
            task = None if trigger.state().paused else trigger.task(setup.lane.tools)
        except InputError:  # announced to the owner, and no business of the sender's
            task = None
        if task is None:
            raise PengenuityError("This webhook is paused. Send the message again later.")
        return self._add(setup, self._draft(trigger, setup, task, message.input()), message.key)

    def _step(self, trigger: Trigger, folder: Folder | None) -> None:
        setup = self._setup()
        if not (task := self._task(trigger, setup.lane.tools)):
            return
        if trigger.schedule:
            self._fire_if_due(trigger, trigger.schedule, setup, task)
        elif folder and not trigger.state().paused:
            self._take_files(trigger, folder, setup, task)

    def _fire_if_due(self, trigger: Trigger, schedule: Schedule, setup: Setup, task: Task) -> None:
        """The run is queued before the schedule moves on, so that a crash between the two loses nothing."""
        state = trigger.state()
        due = state.requested_at or (None if state.paused else schedule.due())
        if due is None:
            return
        key = f"{'requested' if state.requested_at else 'due'} {due.isoformat()}"
        if not (unfinished := trigger.unfinished_run()):
            self._add(setup, self._draft(trigger, setup, task, None), key)
        elif not self._queue.run_with_key(self._store.namespace, trigger.name, key):
            logger.info(
                "The trigger %s is skipped: its run %s is %s.", trigger.name, unfinished.run_id, unfinished.status
            )
        if state.requested_at:
            trigger.clear_request()
        else:
            schedule.advance(due)

    def _take_files(self, trigger: Trigger, folder: Folder, setup: Setup, task: Task) -> None:
        if (room := self._room(trigger)) <= 0:
            return
        for file in folder.settled_files():
            if self._queue.run_with_key(self._store.namespace, trigger.name, file.key):
                continue
            if room <= 0:
                return
            self._add(setup, self._draft_for_file(trigger, setup, task, file), file.key)
            room -= 1

    def _draft_for_file(self, trigger: Trigger, setup: Setup, task: Task, file: File) -> Run:
        try:
            return self._draft(trigger, setup, task, file.input())
        except Exception as error:  # noqa: BLE001  (whatever a parser raises must not hold up the files behind)
            cause = str(error) if isinstance(error, InputError) else f"{file.name}: {describe(error)}"
        options = setup.options.model_copy(update={"refusal": redact(storable(cause))})
        return self._journal.draft(task.goal, options, input={"file": storable(file.name)}, trigger=trigger.name)

    def _task(self, trigger: Trigger, tools: Collection[str]) -> Task | None:
        """None while it is held up. That is announced once, whichever process finds it."""
        try:
            task, obstacle = trigger.task(tools), None
        except InputError as error:
            task, obstacle = None, str(error)
        is_lasting = self._obstacles.get(trigger.name) == obstacle  # a file that is being saved is briefly empty
        self._obstacles[trigger.name] = obstacle
        if is_lasting and self._announced.get(trigger.name, "") != obstacle:
            if obstacle:
                logger.warning("The trigger %s is held up. %s", trigger.name, obstacle)
            with self._store.database.write() as connection:
                if lock_state(self._store, connection, trigger.name).obstacle != obstacle:
                    change_state(self._store, connection, trigger.name, obstacle=obstacle)
                    if obstacle:
                        announce_trigger(self._store, connection, trigger.name, f"is held up. {obstacle}")
            self._announced[trigger.name] = obstacle
        return task

    def _draft(self, trigger: Trigger, setup: Setup, task: Task, input: JsonValue) -> Run:
        goal, input, call = task.applied_to(input)
        terms = trigger.settings.model_dump(include={"model_may_act", "allow", "max_daily_cost"})
        options = setup.options.model_copy(update=terms | {"procedure": call})
        return self._journal.draft(goal, options, input=input, trigger=trigger.name)

    def _add(self, setup: Setup, run: Run, key: str | None) -> str:
        return self._queue.add(setup.lane, self._journal, run, key=key).run_id

    def _room(self, trigger: Trigger) -> int:
        most = trigger.settings.max_queued or _MOST_QUEUED[trigger.settings.kind]
        return most - count_queued(self._store.database, trigger.name, self._store.namespace)

    def _setup(self) -> Setup:
        if not self._borrows:
            return self._own
        with self._store.database.read() as connection:
            stored = self._store.database.get_property(connection, self._store.namespace, _SETUP)
        return Setup.model_validate_json(stored) if stored else self._own
