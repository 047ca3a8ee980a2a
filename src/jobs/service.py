"""What `serve` and `worker` keep going in the background, and the runs that are started through them."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from ..agent.resuming import reopen
from ..agent.runner import Runner
from ..errors import ConflictError, InputError, StorageError
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..runs.run import FINAL, Run, RunOptions
from ..tools.tool import Tool
from .notices.sender import start_senders
from .queue.consumer import Listener
from .queue.lane import Lane
from .queue.queue import Added, Queue
from .queue.runners import Runners
from .queue.worker import Worker
from .routine import Routine
from .triggers.firing import Setup, Triggers
from .triggers.outcomes import report_outcomes
from .upkeep import recorded_pass, schedule_upkeep
from .workbench.builds import Builds
from .workbench.uploads import Uploads

_OVERRIDDEN = ("model", "sources", "approve_all")
"""The options that belong to whoever resumes a run. It keeps all others."""


class Service:
    """All namespaces of `memory` share it, with the same tools and model. It works until the `with` block ends."""

    def __init__(
        self, memory: Memory, tools: Sequence[Tool], options: RunOptions, *, jobs: int = 4, takes_batches: bool = False
    ) -> None:
        self.memory, self.options = memory, options
        self.queue = Queue(store_of(memory).database)
        self.lane = Lane.for_tools((tool.name for tool in tools), options.sources)
        self.drafts: dict[str, str] = {}
        """The answers that are being written here, by run."""
        self.builds, self.uploads = Builds(), Uploads(options)
        self.is_closed = False
        borrows = takes_batches and options.sources is not None and options.sources.is_default
        self.triggers = Triggers(store_of(memory), self.queue, Setup(lane=self.lane, options=options), borrows=borrows)
        self._runners = Runners(memory, tools, options.model)
        self._jobs, self._takes_batches = jobs, takes_batches
        self._background = ExitStack()

    def __enter__(self) -> Self:
        """Every background service is started here. They are closed in the reverse order."""
        store, runner = store_of(self.memory), self.runner(self.memory)  # a bad model is refused now
        self.triggers.check(runner)
        self.queue.open(self.lane)
        with ExitStack() as background:
            background.callback(schedule_upkeep(store, partial(recorded_pass, store)).close)
            start_senders(store, background)
            background.callback(Routine("Reporting on triggered runs", partial(report_outcomes, store)).close)
            self.triggers.start(background)
            listener = Listener(drafts=None if self._takes_batches else self.drafts)
            self._worker = Worker(
                self.memory,
                self.queue,
                self.lane,
                self._runners,
                listener,
                jobs=self._jobs,
                takes_batches=self._takes_batches,
            )
            background.callback(self._worker.close)
            background.callback(self.uploads.close)
            self._background = background.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Waits for the tool calls in hand. Whatever is unfinished stays queued."""
        self._background.pop_all().close()
        self.is_closed = True

    def problems(self) -> dict[str, str | None]:
        """Each part by its name, with what is wrong with it, or None if it is well."""
        try:
            self.queue.busy_lanes()
            store, triggers = None, self.triggers.problem()
        except StorageError as error:
            store = triggers = str(error)
        return {"store": store, "queue": self._worker.problem(), "triggers": triggers}

    def runner(self, memory: Memory) -> Runner:
        return self._runners.get(memory.namespace)

    def start(self, memory: Memory, run: Run) -> Added:
        """Queue a run from `Journal.draft`."""
        return self.queue.add(self.lane, self.runner(memory).journal, run)

    def resume(self, memory: Memory, name: str) -> None:
        """Queue a paused run again, such as one that has just been approved or answered."""
        runner = self.runner(memory)
        run = runner.journal.load(name)
        options = run.options.model_copy(update={option: getattr(self.options, option) for option in _OVERRIDDEN})
        queue_again(self.queue, runner, run, options)

    def retry(self, memory: Memory, name: str) -> None:
        """Give a failed run another attempt. It knows what it has done, so no change is made twice."""
        runner = self.runner(memory)
        run = runner.journal.load(name)
        _require_failed(run)
        runner.require_tools(run)
        with runner.journal.claim(run.id) as lease:
            _require_failed(lease.run)
            reopen(lease)
        self.resume(memory, run.id)


def _require_failed(run: Run) -> None:
    if (state := "cancelled" if run.dismissal == "cancelled" else run.status) != "failed":
        raise ConflictError(f"Only a failed run can be tried again, and the run {run.id} is {state}.")


def queue_again(queue: Queue, runner: Runner, run: Run, options: RunOptions) -> None:
    """For any process that has the runner's tools."""
    if run.status in (*FINAL, "running"):
        raise InputError(f"The run {run.id} is {run.status}, so it cannot be resumed.")
    runner.require_tools(run)
    if run.status != "queued":
        lane = Lane.for_tools(runner.tools, options.sources)
        queue.open(lane)
        queue.add_again(lane, runner.journal, {run.id: options})
