"""A run's state, which is nothing but the sum of its events."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt

from ..models.usage import Usage
from ..tools.sources import ToolSources
from . import events as ev

FINAL: tuple[ev.Status, ...] = ("completed", "failed")


class RunOptions(BaseModel):
    """How a run was started. It is stored, so that any process can go on with it."""

    max_steps: PositiveInt
    max_tokens: PositiveInt
    timeout: PositiveFloat
    retries: NonNegativeInt
    approve_all: bool = False
    use_memory: bool = True
    isolated: bool = False
    """It recalls, but leaves nothing for other runs."""
    model: str | None = None
    sources: ToolSources | None = None
    """`None` when the tools were Python objects, which only their own program can give again."""
    response_schema: dict[str, JsonValue] | None = None

    @property
    def learns(self) -> bool:
        return self.use_memory and not self.isolated


@dataclass
class Step:
    """One tool call, as far as it has got."""

    decided: ev.Decided
    reviewed: ev.Reviewed | None = None
    begun: bool = False
    called: ev.Called | None = None

    @property
    def number(self) -> int:
        return self.decided.step

    @property
    def tool(self) -> str:
        return self.decided.tool

    @property
    def args(self) -> ev.Arguments:
        edited = self.reviewed.args if self.reviewed else None
        return self.decided.args if edited is None else edited

    @property
    def outcome(self) -> str | None:
        return self.called.outcome if self.called else None

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"

    @property
    def text(self) -> str:
        return self.called.text if self.called else ""

    @property
    def value(self) -> JsonValue:
        return self.text if self.called is None or self.called.value is None else self.called.value

    @property
    def awaits_approval(self) -> bool:
        return self.decided.needs_approval and self.reviewed is None


@dataclass
class Run:
    id: str
    goal: str
    thread: str | None
    options: RunOptions
    created_at: datetime
    status: ev.Status = "queued"
    stop_reason: str | None = None
    events: list[ev.Event] = field(default_factory=list)
    tasks: list[ev.Task] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    recalled: dict[int, ev.Recalled] = field(default_factory=dict)
    replaying: ev.Replaying | None = None
    """The replay that is under way, or that gave the answer."""
    unlearned_task: int | None = None
    needs_replanning: bool = False
    answered: ev.Answered | None = None
    passed: bool | None = None
    wrong_answers: list[str] = field(default_factory=list)
    budget_start: ev.BaseEvent = field(default_factory=ev.BaseEvent)
    """Budgets count from here: the beginning, or the last time that one ran out."""
    attempt_start: ev.BaseEvent = field(default_factory=ev.BaseEvent)

    @property
    def usage(self) -> Usage:
        return self.events[-1].usage if self.events else Usage()

    @property
    def seconds(self) -> float:
        return self.events[-1].seconds if self.events else 0

    @property
    def task(self) -> ev.Task | None:
        """The task in hand."""
        return next((task for task in self.tasks if task.status == "pending"), None)

    @property
    def open_step(self) -> Step | None:
        return self.steps[-1] if self.steps and self.steps[-1].called is None else None

    @property
    def replayed(self) -> bool:
        return self.replaying is not None and self.answered is not None

    @property
    def first_replay(self) -> ev.Replaying | None:
        """The replay that the run began with, whatever came of it."""
        return next((event for event in self.events if isinstance(event, ev.Replaying)), None)

    @property
    def is_one_task(self) -> bool:
        """Whether the task in hand is the whole goal, as it also is in a retry."""
        return len(self.tasks) == 1 or bool(self.wrong_answers)

    @property
    def memories_used(self) -> list[str]:
        procedures = [self.first_replay.procedure] if self.first_replay else []
        return list(dict.fromkeys(procedures + [memory.id for memory in self.memories]))

    @property
    def memories(self) -> list[ev.Recollection]:
        return [memory for recalled in self.recalled.values() for memory in recalled.memories]

    @property
    def steps_spent(self) -> int:
        recent = self.events[self.budget_start.number :]
        moves = [event.task for event in recent if isinstance(event, ev.Decided | ev.Advised)]
        return len(moves) + sum(isinstance(event, ev.TaskEnded) and event.task not in moves for event in recent)

    def advice_of(self, task: int) -> list[ev.Advised]:
        return [event for event in self.events if isinstance(event, ev.Advised) and event.task == task]

    def apply(self, event: ev.Event) -> None:  # noqa: C901  (one flat case for each event)
        self.events.append(event)
        match event:
            case ev.Started():
                self.status, self.stop_reason = "running", None
            case ev.Replaying():
                self.replaying = event
            case ev.ReplayAbandoned():
                self.replaying = None
            case ev.Planned():
                self.tasks, self.needs_replanning = list(event.tasks), False
            case ev.Recalled():
                self.recalled[event.task] = event
            case ev.Decided():
                self.steps.append(Step(event))
            case ev.Reviewed():
                self.steps[event.step - 1].reviewed = event
            case ev.Calling():
                self.steps[event.step - 1].begun = True
            case ev.Called():
                self.steps[event.step - 1].called = event
            case ev.TaskEnded():
                ending = {"status": event.status, "result": event.result}
                self.tasks = [task.model_copy(update=ending) if task.id == event.task else task for task in self.tasks]
                self.unlearned_task = event.task if self.options.learns else None
                self.needs_replanning = not self.is_one_task
            case ev.Learned():
                self.unlearned_task = None
            case ev.Answered():
                self.answered = event
            case ev.Checked(retry=True) if self.answered:
                self.wrong_answers.append(self.answered.answer)
                self.answered, self.replaying, self.passed, self.attempt_start = None, None, False, event
            case ev.Checked():
                self.passed = event.passed
            case ev.Ended():
                self.status, self.stop_reason = event.status, event.reason
                if event.status == "stopped":
                    self.budget_start = event
