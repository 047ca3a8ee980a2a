"""What a run gives back."""

from typing import Any

from pydantic import BaseModel

from ..models.usage import Usage
from .events import Arguments, Citation, Status, Task
from .run import Run

_TROUBLE = {
    "error": "failed",
    "invalid": "never ran",
    "rejected": "was rejected and never ran",
    "unknown": "has an unknown outcome",
}


class ToolCall(BaseModel):
    tool: str
    args: Arguments
    ok: bool
    error: str | None = None


class PendingCall(BaseModel):
    tool: str
    args: Arguments


class RunResult(BaseModel):
    """How a run ended, or where it paused. As a string, it is the answer."""

    run_id: str
    status: Status
    answer: str | None
    """For a `stopped` run, the results of the tasks that it has finished."""
    stop_reason: str | None
    replayed: bool
    """Whether the answer came from a stored procedure."""
    steps: list[ToolCall]
    memories_used: list[str]
    usage: Usage
    seconds: float
    tasks: list[Task]
    sources: list[Citation]
    """The calls and memories that hold what the answer says."""
    warnings: list[str]
    """Calls that did not succeed and were not made good, whatever the answer claims."""
    passed: bool | None
    """The verdict of `check`, if there was one."""
    waiting_for: PendingCall | None
    """The call that needs an approval."""
    question: str | None = None
    """What the run waits for the user to answer."""
    choices: list[str] = []
    """The replies that the question takes, if it takes only some."""
    model: str | None = None
    """The one that it asked, if any."""
    planned: list[PendingCall] = []
    """The side effects that a dry run left out."""
    data: Any = None
    """The answer as an instance of `response_format`, or else what a program returned if that is not text."""

    def __str__(self) -> str:
        if self.status == "completed":
            return "\n".join([self.answer or "", *self.warnings])
        return f"The run is {self.status}: {self.stop_reason}"


def result_of(run: Run) -> RunResult:
    waiting = run.awaiting_approval
    return RunResult(
        run_id=run.id,
        status=run.status,
        answer=best_answer(run),
        stop_reason=run.stop_reason,
        replayed=run.replayed,
        steps=[
            ToolCall(tool=step.tool, args=step.args, ok=step.ok, error=None if step.ok else step.text)
            for step in run.steps
            if step.outcome not in (None, "planned")
        ],
        memories_used=run.memories_used,
        usage=run.usage,
        seconds=run.seconds,
        tasks=run.tasks,
        sources=run.answered.sources if run.answered else [],
        warnings=warnings_of(run),
        passed=run.passed,
        waiting_for=PendingCall(tool=waiting.tool, args=waiting.args) if waiting else None,
        question=run.asked.question if run.asked else None,
        choices=run.asked.choices if run.asked else [],
        model=run.model,
        planned=[PendingCall(tool=step.tool, args=step.args) for step in run.steps if step.outcome == "planned"],
        data=run.answered.data if run.answered else None,
    )


def summary_columns(run: Run) -> dict[str, Any]:
    """The columns that say what began a run, and what people have made of it."""
    replay = run.first_replay
    return {
        "procedure": replay.procedure if replay else None,
        "tokens_before": replay.tokens_before if replay and replay.final else 0,
        "verdict": run.verdict,
        "dismissal": run.dismissal,
        "was_rejected": any(step.reviewed and step.outcome == "rejected" for step in run.steps),
    }


def best_answer(run: Run) -> str | None:
    if run.answered:
        return run.answered.answer
    if run.status != "stopped":
        return None
    results = [task.result for task in run.tasks if task.status == "done" and task.result]
    return "\n".join(dict.fromkeys(results)) or None


def warnings_of(run: Run) -> list[str]:
    warnings = []
    for step in (step for step in run.steps if step.outcome in _TROUBLE):
        # A failed look-up is made good by a later one; a failed change, only by the same tool. Calls that were made
        # together with it say nothing of it.
        seen = step.called.number if step.called else 0
        later = (other for other in run.steps[step.number :] if other.ok and other.decided.number > seen)
        if step.outcome == "unknown" or not any(step.decided.read_only or other.tool == step.tool for other in later):
            warnings.append(f"Step {step.number}, {step.tool}, {_TROUBLE[str(step.outcome)]}.")
    return warnings
