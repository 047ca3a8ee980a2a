"""What the journal holds of a running program, and the host that gives it that again."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from ..errors import InputError
from ..formats.text import shorten
from ..runs import events as ev
from ..runs.ownership.lease import Lease
from ..runs.policy import AskUser, Move
from ..runs.run import Run, Step
from ..settings.secrets import require_revealable
from ..tools.tool import Tool
from .runtime.asking import Model
from .runtime.host import NOT_RUN, CallFailedError, ModelQuestion, ToolRequest, UserQuestion
from .runtime.labels import as_received
from .runtime.plain_data import as_answer
from .runtime.showing import call_text
from .source.python_text import function_name
from .store.recording import Arguments, RecordedCall

_TURN_LINE_CHARS = 1000


class NextMove(Exception):  # noqa: N818
    """Interrupts a program until the loop has made this move. With None, only events were noted."""

    def __init__(self, move: Move | None) -> None:
        self.move = move


@dataclass
class ProgramHistory:
    """What has happened since a program took over."""

    read: int
    """How many of the run's events it has seen."""
    steps: list[Step] = field(default_factory=list)
    rehearsed: list[Step] = field(default_factory=list)
    """The reads made for the next review."""
    replies: dict[str, JsonValue] = field(default_factory=dict)
    """The model's, by question."""
    answers: list[str] = field(default_factory=list)
    """The user's, in order."""
    reviews: int = 0
    cleared: list[ev.PlannedCall] = field(default_factory=list)
    """What the last review covers, and has not been called yet."""

    @classmethod
    def since(cls, start: ev.Replaying | ev.CodeStarted, run: Run) -> "ProgramHistory":
        """It knows what the model told earlier programs, or mended code would word an old change anew."""
        earlier = (event for event in run.events[: start.number] if isinstance(event, ev.Consulted))
        return cls(read=start.number, replies={event.question: event.value for event in earlier})

    def catch_up(self, run: Run) -> None:
        for event in run.events[self.read :]:
            match event:
                case ev.Decided():
                    (self.rehearsed if event.is_rehearsal else self.steps).append(run.steps[event.step - 1])
                    if (call := ev.PlannedCall(tool=event.tool, args=event.args)) in self.cleared:
                        self.cleared.remove(call)
                case ev.Started():
                    self.cleared = []  # a review does not outlast a pause, in which rules and tools may change
                case ev.Consulted():
                    self.replies[event.question] = event.value
                case ev.UserReplied():
                    self.answers.append(event.text)
                case ev.PlanReviewed():
                    self.rehearsed, self.cleared = [], list(event.planned) if event.go else []
                    self.reviews += 1
        self.read = len(run.events)

    def waits_for(self, change: ev.PlannedCall) -> bool:
        """In a dry run nothing changes, so a loop that works until nothing is left comes back to the same change."""
        same = (n for n, step in enumerate(self.steps) if (step.tool, step.args) == (change.tool, change.args))
        return any(step.decided.read_only for step in self.steps[next(same, len(self.steps)) :])


class JournalHost:
    """A program's host in a run. It gets again what the journal holds, and `new_call` decides on any other call."""

    def __init__(
        self, lease: Lease, history: ProgramHistory, model: Model, new_call: Callable[[ToolRequest], JsonValue]
    ) -> None:
        self._lease, self._history, self._model, self._new_call = lease, history, model, new_call
        self._steps_given = self._answers_given = 0

    def call(self, request: ToolRequest) -> JsonValue:
        if self._steps_given == len(self._history.steps):
            return self._new_call(request)
        step = self._history.steps[self._steps_given]
        _check(request, step)
        self._steps_given += 1
        return result_of(step)

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        """The same question has the same reply, in a rehearsal and after a resume."""
        if question.key not in self._history.replies:
            reply = self._model.answer(question)
            is_json, text = not isinstance(reply, str), as_answer(reply)
            self._lease.commit(
                ev.Consulted(question=question.key, text=text, is_json=is_json, data=reply if is_json else None)
            )
            self._history.catch_up(self._lease.run)
        return self._history.replies[question.key]

    def ask_user(self, question: UserQuestion) -> str:
        if self._answers_given == len(self._history.answers):
            raise NextMove(AskUser(question.question, choices=question.choices))
        self._answers_given += 1
        return self._history.answers[self._answers_given - 1]


def _check(request: ToolRequest, step: Step) -> None:
    """Whatever the program would catch, it does not go on past a person's say, or past an unknown outcome."""
    if function_name(step.tool) != request.function:
        raise InputError(f"it now calls {request.function}, where it had called {step.tool}")
    if step.outcome in ("rejected", "unknown"):
        raise InputError(step.text)
    if step.args != step.decided.args:
        raise InputError(f"the user changed its call of {step.tool}")


def is_made_by(step: Step, tool: Tool, args: Arguments) -> bool:
    """Whether this step of the tool had these arguments, as chosen or as edited. A default is as good as nothing."""
    return as_received(tool, args) in (as_received(tool, step.args), as_received(tool, step.decided.args))


def recorded(step: Step) -> RecordedCall:
    traits = {"read_only": step.decided.read_only, "signature": step.decided.signature}
    return RecordedCall.model_validate(
        {"tool": step.tool, "args": step.args, "result": step.value, "ok": step.ok, **traits}
    )


def turn_text(run: Run) -> str:
    """An earlier run of the thread, for a review: what the user said, what was changed, and how it ended."""
    said = [run.goal, *(event.text for event in run.events if isinstance(event, ev.UserReplied))]
    changes = [step for step in run.steps if step.begun and not step.decided.read_only]
    lines = [
        *(f"User: {text}" for text in said),
        *(f"{call_text(step.tool, step.args)} -> {step.outcome or 'unknown'}" for step in changes),
        f"Agent: {run.answered.answer if run.answered else run.stop_reason}",
    ]
    return "\n".join(shorten(line, _TURN_LINE_CHARS) for line in lines)


def result_of(step: Step) -> JsonValue:
    """What a program gets for its call."""
    if step.outcome not in ("ok", "planned"):
        raise CallFailedError(step.text)
    require_revealable(step.text)
    return step.value if step.ok else NOT_RUN
