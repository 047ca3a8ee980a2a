"""A run's state, which is nothing but the sum of its events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt

from ..models.usage import Usage
from ..tools.sources import ToolSources
from . import events as ev

FINAL: tuple[ev.Status, ...] = ("completed", "failed")


class ProcedureCall(BaseModel):
    name: str
    args: ev.Arguments


class RunOptions(BaseModel):
    """How a run was started. It is stored, so that any process can go on with it."""

    max_steps: PositiveInt
    max_tokens: PositiveInt
    max_cost: PositiveFloat | None = Field(default=None, allow_inf_nan=False)
    max_daily_cost: PositiveFloat | None = None
    """For all runs of its trigger."""
    timeout: PositiveFloat
    retries: NonNegativeInt
    max_calls: PositiveInt = 10_000
    approve_all: bool = False
    allow: list[str] = []
    """The tools whose calls are approved."""
    model_may_act: bool = True
    """If not, a change that the model chose needs an approval, as a small model's always does."""
    plan: bool = False
    dry_run: bool = False
    use_memory: bool = True
    isolated: bool = False
    """It recalls, but leaves nothing for other runs."""
    follows_input: bool = False
    """An earlier run of its thread had an input."""
    model: str | None = None
    sources: ToolSources | None = None
    """`None` when the tools were Python objects, which only their own program can give again."""
    response_schema: dict[str, JsonValue] | None = None
    procedure: ProcedureCall | None = None
    """The run begins with this, whatever its goal says."""
    expect: str | None = None
    """What the answer must hold, sealed by `expectation.seal`. It is checked by whoever finishes the run."""
    refusal: str | None = None
    """Why its input could not be read. The run is there only to fail with this."""

    def approves(self, tool: str) -> bool:
        return self.approve_all or tool in self.allow

    @property
    def learns(self) -> bool:
        return self.use_memory and not (self.isolated or self.dry_run)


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
    def is_programs(self) -> bool:
        """Whether code made it, and not the model."""
        return self.decided.task is None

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
        if self.called and self.called.value is not None:
            return self.called.value
        return None if self.ok and self.text == "null" else self.text

    @property
    def awaits_approval(self) -> bool:
        return self.decided.needs_approval and self.reviewed is None and self.called is None


@dataclass
class Run:
    id: str
    goal: str
    thread: str | None
    options: RunOptions
    created_at: datetime
    input: JsonValue = None
    """What the goal is applied to. Someone else wrote it, so it is data."""
    trigger: str | None = None
    """The name of the one that started it."""
    model: str | None = None
    """The one that it had when it was last started."""
    status: ev.Status = "queued"
    stop_reason: str | None = None
    events: list[ev.Event] = field(default_factory=list)
    tasks: list[ev.Task] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    open_steps: list[Step] = field(default_factory=list)
    """Those that have no outcome yet."""
    requests: list[ev.Request] = field(default_factory=list)
    """What the model has asked for in its last turn, and nothing has taken up yet."""
    reply: ev.Replied | None = None
    """The model's last turn, if it asked for nothing and nothing has come of it yet."""
    asked: ev.Asked | None = None
    """The question that the user has yet to answer."""
    recalled: dict[int, ev.Recalled] = field(default_factory=dict)
    handled: list[ev.Handled] = field(default_factory=list)
    replaying: ev.Replaying | None = None
    """The procedure that is under way, or that gave the answer."""
    code: ev.CodeStarted | None = None
    """The snippet that is under way."""
    rules_seen: Sequence[str] = ()
    """By the model, in its last turn."""
    first_replay: ev.Replaying | None = None
    """The procedure that the run began with, whatever came of it."""
    answered: ev.Answered | None = None
    passed: bool | None = None
    verdict: str | None = None
    """The user's last feedback."""
    dismissal: ev.Dismissal | None = None
    wrong_answers: list[str] = field(default_factory=list)
    steps_spent: int = 0
    calls_spent: int = 0
    """By programs."""
    budget_start: ev.BaseEvent = field(default_factory=ev.BaseEvent)
    """Budgets count from here: the beginning, or the last time that one ran out."""
    attempt_start: ev.BaseEvent = field(default_factory=ev.BaseEvent)

    @property
    def is_private(self) -> bool:
        """What it sees belongs to the writer of one input, so it leaves no memory that another run could recall."""
        return self.input is not None or self.options.follows_input

    @property
    def remembers(self) -> bool:
        return self.options.learns and not self.is_private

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
    def task_id(self) -> int:
        """Of the task in hand, or else of the last one."""
        return self.task.id if self.task else self.tasks[-1].id if self.tasks else 1

    @property
    def awaiting_approval(self) -> Step | None:
        return next((step for step in self.open_steps[:1] if step.awaits_approval), None)

    @property
    def replayed(self) -> bool:
        return self.replaying is not None and self.answered is not None

    @property
    def memories_used(self) -> list[str]:
        procedures = [event.procedure for event in self.events if isinstance(event, ev.Replaying)]
        return list(dict.fromkeys(procedures + [memory.id for memory in self.memories]))

    @property
    def memories(self) -> list[ev.Recollection]:
        return [memory for recalled in self.recalled.values() for memory in recalled.memories]

    def response_to(self, request: ev.Request, reason: ev.Handling, text: str, tools: Sequence[str] = ()) -> ev.Handled:
        """The event with which the loop itself meets a request of the model's."""
        call = {"tool": request.tool, "args": request.args, "call_id": request.id}
        return ev.Handled.model_validate({"task": self.task_id, "reason": reason, "text": text, "tools": tools, **call})

    def apply(self, event: ev.Event) -> None:  # noqa: C901  (one flat case for each event)
        self.events.append(event)
        if call_id := getattr(event, "call_id", None):
            self.requests = [request for request in self.requests if request.id != call_id]
        match event:
            case ev.Started():
                self.status, self.stop_reason, self.dismissal = "running", None, None
                self.model = event.model
            case ev.Replaying():
                self.replaying, self.first_replay = event, self.first_replay or event
                if event.call_id:
                    self.steps_spent += 1
            case ev.HandedOver() | ev.Returned():
                self.replaying = None
            case ev.CodeStarted():
                self.code = event
                self.steps_spent += 1
            case ev.CodeEnded():
                self.code = None
            case ev.Planned():
                self.tasks = list(event.tasks)
            case ev.Recalled():
                self.recalled[event.task] = event
            case ev.Replied():
                self.requests, self.reply = list(event.requests), None if event.requests else event
                self.rules_seen = event.rules
            case ev.Asked():
                self.asked = event
            case ev.UserReplied():
                self.asked = None
            case ev.Handled():
                self.handled.append(event)
                self.steps_spent += 1
            case ev.Prompted():
                self.reply = None
            case ev.Decided():
                self.steps.append(Step(event))
                self.open_steps.append(self.steps[-1])
                self.reply = None
            case ev.Reviewed():
                self.steps[event.step - 1].reviewed = event
            case ev.Calling():
                self.steps[event.step - 1].begun = True
            case ev.Called():
                self.steps[event.step - 1].called = event
                self.open_steps = [step for step in self.open_steps if step.called is None]
                if self.steps[event.step - 1].is_programs:
                    self.calls_spent += 1
                else:
                    self.steps_spent += 1
            case ev.TaskEnded():
                ending = {"status": event.status, "result": event.result}
                self.tasks = [task.model_copy(update=ending) if task.id == event.task else task for task in self.tasks]
                self.steps_spent += all(step.decided.task != event.task for step in self.steps)
            case ev.Answered():
                self.answered, self.reply = event, None
            case ev.Checked(retry=True) if self.answered:
                self.wrong_answers.append(self.answered.answer)
                self.answered, self.replaying, self.passed, self.attempt_start = None, None, False, event
            case ev.Checked():
                self.passed = event.passed
            case ev.Judged():
                self.verdict = event.verdict
            case ev.Dismissed():
                self.dismissal, self.asked = event.how, None
            case ev.Ended():
                self.status, self.stop_reason = event.status, event.reason
                if event.status == "stopped":
                    self.budget_start, self.steps_spent, self.calls_spent = event, 0, 0
