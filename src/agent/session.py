"""What the stages of the loop share while one process drives one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig

from ..memory.beliefs import Beliefs
from ..models.request import Options
from ..models.usage import Usage
from ..runs import events as ev
from ..runs.journal import RunSummary
from ..runs.lease import Lease
from ..runs.run import Run
from ..settings import Settings
from ..tools.tool import Tool
from .learning.experience import Note
from .prompts import prompt

if TYPE_CHECKING:
    from .runner import Runner

Check = Callable[[str], object]
Approve = Callable[[str, dict[str, Any]], bool | Mapping[str, Any] | None]
"""Given a tool's name and arguments: True approves, False rejects, new arguments edit, and None leaves it waiting."""

_THREAD_RUNS = 10


class PauseError(Exception):
    """The run cannot go on now. `resume` can take it up."""

    def __init__(self, status: ev.Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Session:
    runner: "Runner"
    lease: Lease
    check: Check | None = None
    approve: Approve | None = None
    before_request: Callable[[], None] | None = None
    config: RunnableConfig = field(default_factory=RunnableConfig)
    has_matched: bool = False
    _advice: dict[str, list[Note]] = field(default_factory=dict)

    @property
    def run(self) -> Run:
        return self.lease.run

    @property
    def settings(self) -> Settings:
        return self.runner.store.settings

    @property
    def is_small(self) -> bool:
        return self.runner.gateway.is_small

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Those that the agent's identity allows."""
        identity = Beliefs(self.runner.store).identity()
        return {name: tool for name, tool in self.runner.toolbox._tools.items() if not identity.forbids(name)}

    @cached_property
    def identity(self) -> str:
        return Beliefs(self.runner.store).in_words(self.run.goal)

    @cached_property
    def earlier_runs(self) -> Sequence[RunSummary]:
        """Of the same thread, oldest first."""
        run = self.run
        found = (
            self.runner.journal.summaries(limit=_THREAD_RUNS, thread=run.thread, before=run.id) if run.thread else []
        )
        return [earlier for earlier in reversed(found) if earlier.answer]

    def advice(self, task: str) -> list[Note]:
        """Procedures and lessons. Planning and a goal's one task ask for the same."""
        if task not in self._advice and self.run.options.use_memory:
            self._advice[task] = self.runner.learner.advice(task, self.tools, most=1 if self.is_small else 3)
        return self._advice.get(task, [])

    def prompt(self, file: str, **values: object) -> str:
        return prompt(file, name=self.settings.agent.name, role=self.settings.agent.role, **values)

    def note(self, *events: ev.Event) -> None:
        """They are committed before anything slow: a request to the model, a question to the user, or a call."""
        self.lease.note(*events)

    def model_options(self) -> Options:
        """For one request. Raises if there is no budget left for it."""
        self.lease.commit()
        spent = self.lease.usage.total_tokens - self.run.budget_start.usage.total_tokens
        if spent >= self.run.options.max_tokens:
            raise PauseError("stopped", f"The budget of {self.run.options.max_tokens:,} tokens ran out (--max-tokens).")
        if not self.runner.gateway.is_loaded:  # a first download is not the run's time
            self.lease.pause_clock()
            self.runner.gateway.load()
            self.lease.start_clock()
        return Options(
            on_usage=self._count, before_request=self.before_request, config=self.config, timeout=self.seconds_left()
        )

    def seconds_left(self) -> float:
        if self.lease.stop_requested:
            raise PauseError("interrupted", "It was asked to stop.")
        left = self.run.options.timeout - (self.lease.seconds - self.run.budget_start.seconds)
        if left <= 0:
            raise self.out_of_time()
        return left

    def out_of_time(self) -> PauseError:
        return PauseError("stopped", f"The time budget of {self.run.options.timeout:g} seconds ran out (--timeout).")

    def require_step(self) -> None:
        self.seconds_left()
        if self.run.steps_spent >= self.run.options.max_steps:
            raise PauseError("stopped", f"The budget of {self.run.options.max_steps} steps ran out (--max-steps).")

    def decide_on(self, name: str, args: ev.Arguments, task: int | None, thought: str = "") -> None:
        """Commit to a call. Nothing runs yet."""
        self.require_step()
        tool = self.tools[name]
        self.note(
            ev.Decided(
                step=len(self.run.steps) + 1,
                tool=name,
                args=args,
                thought=thought,
                task=task,
                read_only=tool.read_only,
                signature=tool.signature,
                optional=tool.optional(args),
                needs_approval=tool.asks_first and not tool.objection(args),
            )
        )

    def _count(self, usage: Usage) -> None:
        self.lease.usage += usage
