"""Runs that one process drives in the background, a few at once and in the order that they came."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..agent.runner import Runner
from ..errors import InputError
from ..memory.handle import store_of
from ..memory.memory import Memory
from ..runs import events as ev
from ..runs.caller import Caller
from ..runs.journal import Journal
from ..runs.owners import LEASE_SECONDS
from ..runs.run import FINAL, Run, RunOptions
from ..tools.tool import Tool

logger = logging.getLogger(__name__)

_AT_ONCE = 4
_CLOSING_SECONDS = 2
_OVERRIDDEN = ("model", "sources", "approve_all")
"""The options that belong to whoever drives a run. It keeps all others."""


@dataclass(eq=False)
class Drive:
    runner: Runner
    run_id: str
    stop: threading.Event = field(default_factory=threading.Event)
    has_begun: bool = False
    draft: str = ""
    """The answer as far as it is written."""

    def listen(self, event: ev.Event) -> None:
        match event:
            case ev.Started():
                self.has_begun = True
            case ev.Token():
                self.draft += event.text
            case ev.Retracted():
                self.draft = ""


class RunQueue:
    """All namespaces of `memory` share it, with the same tools and model."""

    def __init__(self, memory: Memory, tools: Sequence[Tool], options: RunOptions) -> None:
        self.memory, self.options = memory, options
        self.is_closed = False
        self._tools = tools
        self._runners: dict[str, Runner] = {}
        self._drives: list[Drive] = []  # a run is here twice if it is resumed while its index is flushed
        self._opening, self._changed = threading.Lock(), threading.Condition()

    def runner(self, memory: Memory) -> Runner:
        with self._opening:
            if memory.namespace not in self._runners:
                self._runners[memory.namespace] = Runner(memory, self._tools, self.options.model)
            return self._runners[memory.namespace]

    def drive_of(self, memory: Memory, run_id: str) -> Drive | None:
        runner = self._runners.get(memory.namespace)
        return next((each for each in self._drives[::-1] if each.runner is runner and each.run_id == run_id), None)

    def load(self, memory: Memory, run_id: str) -> Run:
        """A paused run that waits its turn to go on here is queued, which the journal does not know."""
        is_waiting = (drive := self.drive_of(memory, run_id)) and not drive.has_begun
        run = Journal(store_of(memory)).load(run_id)
        if is_waiting and run.status not in (*FINAL, "running"):
            run.status, run.stop_reason = "queued", None
        return run

    def require_resumable(self, memory: Memory, name: str) -> None:
        runner = self.runner(memory)
        run = runner.journal.load(name)
        if run.status in (*FINAL, "running"):
            raise InputError(f"The run {run.id} is {run.status}, so it cannot be resumed.")
        self.require_tool(memory, run.id)

    def require_tool(self, memory: Memory, name: str) -> None:
        runner = self.runner(memory)
        step = runner.journal.load(name).awaiting_approval
        if step and step.tool not in runner.tools:
            raise InputError(f"This server was started without the tool {step.tool}. Use `pengenuity resume {name}`.")

    def start(self, memory: Memory, name: str) -> None:
        """Begin a run or go on with it, unless it is waiting its turn already."""
        runner = self.runner(memory)
        run = runner.journal.load(name)
        options = run.options.model_copy(update={option: getattr(self.options, option) for option in _OVERRIDDEN})
        with self._changed:
            if (known := self.drive_of(memory, run.id)) and not known.has_begun:
                return
            self._drives.append(drive := Drive(runner, run.id))
        threading.Thread(target=self._drive, args=(drive, options), daemon=True).start()

    def stop(self, memory: Memory, name: str) -> None:
        """Interrupt a run, whichever process drives it. One that waits its turn here does not wait for that."""
        journal = self.runner(memory).journal
        drive = self.drive_of(memory, journal.summary(name).run_id)
        if drive is None or drive.has_begun:
            journal.request_stop(name)
        if drive:
            with self._changed:
                drive.stop.set()
                self._changed.notify_all()

    def close(self) -> None:
        """Interrupt every run. One whose tool still works shows as interrupted when this process has gone."""
        with self._changed:
            for drive in self._drives:
                drive.stop.set()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._drives, _CLOSING_SECONDS)
        self.is_closed = True

    def _drive(self, drive: Drive, options: RunOptions) -> None:
        try:
            while not self._gets_its_turn(drive, within=LEASE_SECONDS / 3):
                drive.runner.journal.keep_queued(drive.run_id)
            caller = Caller(on_event=drive.listen, wants_tokens=True, stop=drive.stop)
            drive.runner.drive(drive.run_id, caller, options=options)
        except Exception as error:  # noqa: BLE001  (nobody waits on this thread; the run shows as interrupted)
            logger.error("The run %s was interrupted: %s", drive.run_id, error)
        finally:
            with self._changed:
                self._drives.remove(drive)
                self._changed.notify_all()

    def _gets_its_turn(self, drive: Drive, within: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: drive.stop.is_set() or drive in self._drives[:_AT_ONCE], within)
