"""What a run gives back."""

from typing import Any

from pydantic import BaseModel

from ..models.usage import Usage
from ..tools.excerpts import cut
from .events import Arguments, Citation, Status, Task
from .run import Run

_PARTIAL_ANSWER_CHARS = 2000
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
    """For a `stopped` run, the best so far."""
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
    data: Any = None
    """The answer as an instance of `response_format`."""

    def __str__(self) -> str:
        if self.status == "completed":
            return "\n".join([self.answer or "", *self.warnings])
        return f"The run is {self.status}: {self.stop_reason}"


def result_of(run: Run) -> RunResult:
    waiting = run.open_step
    return RunResult(
        run_id=run.id,
        status=run.status,
        answer=best_answer(run),
        stop_reason=run.stop_reason,
        replayed=run.replayed,
        steps=[
            ToolCall(tool=step.tool, args=step.args, ok=step.ok, error=None if step.ok else step.text)
            for step in run.steps
            if step.called
        ],
        memories_used=run.memories_used,
        usage=run.usage,
        seconds=run.seconds,
        tasks=run.tasks,
        sources=run.answered.sources if run.answered else [],
        warnings=warnings_of(run),
        passed=run.passed,
        waiting_for=PendingCall(tool=waiting.tool, args=waiting.args) if waiting and waiting.awaits_approval else None,
        data=run.answered.data if run.answered else None,
    )


def best_answer(run: Run) -> str | None:
    if run.answered:
        return run.answered.answer
    if run.status != "stopped":
        return None
    results = [task.result for task in run.tasks if task.status == "done" and task.result]
    results = results or [step.text for step in run.steps if step.ok][-1:]
    return cut("\n".join(dict.fromkeys(results)), _PARTIAL_ANSWER_CHARS) or None


def warnings_of(run: Run) -> list[str]:
    warnings = []
    for step in run.steps:
        later = run.steps[step.number :]
        # A failed look-up is made good by any other; a failed change, only by the same tool.
        made_good = any(other.ok and (step.decided.read_only or other.tool == step.tool) for other in later)
        if step.outcome in _TROUBLE and (step.outcome == "unknown" or not made_good):
            warnings.append(f"Step {step.number}, {step.tool}, {_TROUBLE[step.outcome]}.")
    return warnings
