"""Everything that can happen in a run. The journal stores these; the terminal, the web page and `stream` read them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from ..memory.records import Recollection as Recollection
from ..models.usage import Usage
from ..system import clock
from ..tools.tool import Stamp

Status = Literal["queued", "running", "waiting", "interrupted", "stopped", "failed", "completed"]
TaskStatus = Literal["pending", "done", "failed", "dropped"]
Decision = Literal["approve", "edit", "reject"]
Dismissal = Literal["cancelled", "seen"]
Handling = Literal["repeat", "page", "tools", "tasks", "invalid"]
Arguments = dict[str, JsonValue]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Task(Part):
    id: int
    text: str
    status: TaskStatus = "pending"
    result: str | None = None


class Request(Part):
    """A call that the model has asked for: of a tool, of a procedure or of the loop itself."""

    id: str
    tool: str
    args: Arguments


class Fact(Part):
    id: str
    text: str


class Citation(Part):
    """What an answer rests on: a call of this run, or a memory."""

    label: str
    step: int | None = None
    memory: str | None = None


class Offer(Part):
    """A procedure as a tool for the model, or the tool that has one written from an earlier run."""

    name: str
    description: str
    parameters: dict[str, JsonValue]
    read_only: bool = False
    procedure: str | None = None
    precedents: list[str] = []
    """The ids of the solved runs that a procedure may be written from."""


class PlannedCall(Part):
    tool: str
    args: Arguments


class BaseEvent(Part):
    number: int = 0
    """Its place in the run, from 1."""
    at: datetime = Field(default_factory=clock.now)
    usage: Usage = Field(default_factory=Usage)
    """What the run had spent by then."""
    seconds: float = 0
    """How long the run had worked by then."""


class Started(BaseEvent):
    """A process took the run, for the first time or to resume it."""

    type: Literal["started"] = "started"
    run_id: str
    goal: str
    resumed: bool = False
    model: str | None = None


class Replaying(BaseEvent):
    """A procedure takes over."""

    type: Literal["replaying"] = "replaying"
    procedure: str
    title: str
    name: str = "procedure"
    args: Arguments = {}
    call_id: str | None = None
    """The model's request, if a model chose it."""
    final: bool = True
    """Whether what it returns is the run's answer."""
    tokens_before: int = 0
    model_calls_before: int = 0
    """With `tokens_before`, what solving such a goal cost without the procedure, where that is known."""
    replay: dict[str, JsonValue]
    """All that is needed to run it, so that `resume` needs no new match."""


class HandedOver(BaseEvent):
    """The procedure leaves the rest to the model."""

    type: Literal["replay_abandoned"] = "replay_abandoned"
    reason: str


class Returned(BaseEvent):
    """The procedure has done its part of a larger goal."""

    type: Literal["returned"] = "returned"
    text: str


class Consulted(BaseEvent):
    """The model's reply to a procedure's `ask_model`."""

    type: Literal["consulted"] = "consulted"
    question: str
    """A digest."""
    text: str
    is_json: bool = False
    data: JsonValue = None
    """The reply, if it is JSON. After a purge its `text` may no longer parse."""

    @property
    def value(self) -> JsonValue:
        return self.data if self.is_json else self.text


class PlanReviewed(BaseEvent):
    """A capable model has seen the side effects that a procedure plans and is not trusted with."""

    type: Literal["vetted"] = "vetted"
    planned: list[PlannedCall]
    go: bool
    reason: str = ""


class CodeStarted(BaseEvent):
    """The model's snippet takes over."""

    type: Literal["code_started"] = "code_started"
    source: str
    max_changes: int
    call_id: str


class CodeEnded(BaseEvent):
    type: Literal["code_ended"] = "code_ended"
    ok: bool
    text: str
    """Its output or error, and what it changed."""
    advice: str = ""
    """What else the model is told, to mend it."""
    calls: dict[str, int] = {}
    """How many it made of each tool."""


class Planned(BaseEvent):
    """The whole task list, each time it is made or reviewed."""

    type: Literal["planned"] = "planned"
    tasks: list[Task]


class Recalled(BaseEvent):
    """A task begins, with these tools and memories."""

    type: Literal["recalled"] = "recalled"
    task: int
    tools: list[str]
    memories: list[Recollection] = []
    offers: list[Offer] = []


class Replied(BaseEvent):
    """The model's turn."""

    type: Literal["replied"] = "replied"
    text: str
    requests: list[Request] = []
    message: dict[str, JsonValue]
    """As its provider wants it back."""
    rules: list[str] = []
    """The marks of the user's rules that it was shown."""


class Retrying(BaseEvent):
    """A request to the model has failed, and will be sent again."""

    type: Literal["retrying"] = "retrying"
    reason: str
    wait: float
    """Seconds until then."""
    is_rate_limit: bool = False


class Prompted(BaseEvent):
    """The loop tells the model what to do next."""

    type: Literal["prompted"] = "prompted"
    text: str


class Compacted(BaseEvent):
    """The conversation has outgrown the context, so its oldest results are now only references."""

    type: Literal["folded"] = "folded"
    results: int


class Asked(BaseEvent):
    type: Literal["asked"] = "asked"
    question: str
    call_id: str | None = None
    """The model's request. `None` if a program asks."""
    choices: list[str] = []
    """If there are any, the reply is one of them."""


class UserReplied(BaseEvent):
    """The user's reply to the question."""

    type: Literal["told"] = "told"
    text: str


class Decided(BaseEvent):
    """A call is chosen. Nothing has run yet."""

    type: Literal["decided"] = "decided"
    step: int
    tool: str
    args: Arguments
    thought: str = ""
    task: int | None = None
    """`None` in a program."""
    call_id: str | None = None
    """The model's request, if a model chose it."""
    read_only: bool = False
    signature: str = ""
    optional: list[str] = []
    needs_approval: bool = False
    is_rehearsal: bool = False
    """A read that only serves to find out what a procedure plans."""
    server: str | None = None
    """That of the tool, since another may have its name when the run is resumed."""
    stamp: Stamp | None = None
    """The state, at this moment, of what the call reads or replaces."""


class Reviewed(BaseEvent):
    """A person's answer to a call that needs approval."""

    type: Literal["reviewed"] = "reviewed"
    step: int
    decision: Decision
    args: Arguments | None = None
    note: str | None = None


class Calling(BaseEvent):
    """The intent, committed before the tool runs."""

    type: Literal["calling"] = "calling"
    step: int


class Called(BaseEvent):
    type: Literal["called"] = "called"
    step: int
    outcome: Literal["ok", "error", "invalid", "rejected", "planned", "unknown"]
    """`invalid`, `rejected` and `planned` calls never ran; an `unknown` one was cut off, and may have taken effect."""
    text: str
    value: JsonValue = None
    """The result as data, unless it is just `text`."""
    duration: float = 0
    episode: str | None = None
    images: list[dict[str, Any]] = Field([], exclude=True, repr=False)
    """Only the process that made the call has them."""


class Handled(BaseEvent):
    """The loop itself has met a request: a repeat, a page of a long result, a search for tools, a task list."""

    type: Literal["advised"] = "advised"
    task: int
    reason: Handling
    text: str
    tool: str
    args: Arguments
    call_id: str | None = None
    tools: list[str] = []
    """Tools that are shown from here on."""


class TaskEnded(BaseEvent):
    type: Literal["task_ended"] = "task_ended"
    task: int
    status: Literal["done", "failed"]
    result: str


class Learned(BaseEvent):
    """The facts that the run has left."""

    type: Literal["learned"] = "learned"
    task: int = 1
    facts: list[Fact] = []
    pending: str | None = None
    """Why the extraction failed. Upkeep tries it again."""


class Answered(BaseEvent):
    type: Literal["answered"] = "answered"
    answer: str
    sources: list[Citation] = []
    data: JsonValue = None
    """The answer in the shape of `response_format`, or what a program returned if that is not text."""


class Checked(BaseEvent):
    type: Literal["checked"] = "checked"
    passed: bool
    retry: bool = False


class Concluded(BaseEvent):
    """The procedures and lessons that an attempt left, in words."""

    type: Literal["concluded"] = "concluded"
    notes: list[str]
    procedure: str | None = None


class Judged(BaseEvent):
    """The user's feedback, after the run."""

    type: Literal["judged"] = "judged"
    verdict: Literal["good", "bad"]
    note: str | None = None


class Dismissed(BaseEvent):
    """A person wants no more of the run: they have `cancelled` it while it was paused, or `seen` that it failed."""

    type: Literal["dismissed"] = "dismissed"
    how: Dismissal


class Ended(BaseEvent):
    """The run is over, or paused if it is `waiting`, `interrupted` or `stopped`."""

    type: Literal["ended"] = "ended"
    status: Status
    reason: str | None = None
    refused: bool = False
    """The provider has refused the key or the quota, so no other run would fare better."""
    transient: bool = False
    """Only its process is closing, or its database was away. If it came from the queue, it is still there."""


class Token(BaseEvent):
    """A piece of the answer as it is written. It is not journaled, and has no number."""

    type: Literal["token"] = "token"
    text: str


class Retracted(BaseEvent):
    """The tokens so far were not the answer after all. Like them, it is not journaled."""

    type: Literal["retracted"] = "retracted"


Event = (
    Started
    | Replaying
    | HandedOver
    | Returned
    | Consulted
    | PlanReviewed
    | CodeStarted
    | CodeEnded
    | Planned
    | Recalled
    | Replied
    | Retrying
    | Prompted
    | Compacted
    | Asked
    | UserReplied
    | Decided
    | Reviewed
    | Calling
    | Called
    | Handled
    | TaskEnded
    | Learned
    | Answered
    | Checked
    | Concluded
    | Judged
    | Dismissed
    | Ended
    | Token
    | Retracted
)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
