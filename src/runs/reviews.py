"""A person's word on a run that has paused or failed. After a review, the run goes on when it is next driven."""

from collections.abc import Mapping
from typing import Any

from ..errors import ConflictError, InputError
from ..tools.tool import Tool
from . import events as ev
from .journal import Journal, checked_goal
from .run import FINAL, Run, Step


def review(
    journal: Journal,
    tools: Mapping[str, Tool],
    name: str,
    decision: ev.Decision,
    *,
    args: ev.Arguments | None = None,
    note: str | None = None,
    step: int | None = None,
) -> None:
    """With `step`, it is refused unless the run still waits for that very call."""
    if (decision == "edit") != (args is not None):
        raise InputError("An edit needs the new args, and only an edit takes them.")
    _awaited(journal.load(name), step)  # a late answer must not take the run from whoever is going on with it
    with journal.claim(name) as lease:
        waiting = _awaited(lease.run, step)
        if args is not None and (problem := objection_to_edit(tools.get(waiting.tool), args)):
            raise InputError(problem)
        note = checked_goal(note, "note") if note and note.strip() else None
        lease.commit(ev.Reviewed(step=waiting.number, decision=decision, args=args, note=note))


def cancel(journal: Journal, name: str) -> None:
    """End a paused run for good. What it has done stays done."""
    seen = journal.load(name)
    if seen.status in ("queued", "running", *FINAL):
        raise ConflictError(f"Only a paused run can be cancelled, and the run {seen.id} is {seen.status}.")
    with journal.claim(name) as lease:
        if len(lease.run.events) != len(seen.events):
            raise ConflictError(f"The run {seen.id} has just gone on, so it was not cancelled.")
        lease.commit(
            *map(_left_undone, lease.run.open_steps),
            ev.Dismissed(how="cancelled"),
            ev.Ended(status="failed", reason="It was cancelled."),
        )


def dismiss(journal: Journal, name: str) -> None:
    """A person has seen that the run failed, so it no longer asks for attention."""
    if (status := journal.status(name)) != "failed":
        raise ConflictError(f"Only a failure can be dismissed, and the run {name} is {status}.")
    with journal.claim(name) as lease:
        if not lease.run.dismissal:
            lease.commit(ev.Dismissed(how="seen"))


def reason_for(run: Run, step: Step) -> str | None:
    """What was said for a call when it was chosen: by the loop, or else by the model."""
    turns = (event for event in reversed(run.events) if isinstance(event, ev.Replied))
    said = next((turn.text for turn in turns if any(each.id == step.decided.call_id for each in turn.requests)), "")
    return step.decided.thought or said.strip() or None


def objection_to_edit(tool: Tool | None, args: dict[str, Any]) -> str | None:
    return tool.objection(args) if tool else "Its tool is not available here, so the call cannot be edited."


def _left_undone(step: Step) -> ev.Called:
    if step.begun and not step.decided.read_only:
        return ev.Called(step=step.number, outcome="unknown", text="It was cut off, so its outcome is unknown.")
    return ev.Called(step=step.number, outcome="invalid", text="The run was cancelled first.")


def _awaited(run: Run, step: int | None) -> Step:
    waiting = run.awaiting_approval
    if step is not None and (waiting is None or waiting.number != step):
        now = f"It now waits for step {waiting.number}, {waiting.tool}" if waiting else "It waits for no call"
        raise ConflictError(f"Step {step} of the run {run.id} was answered already. {now}.")
    if waiting is None:
        raise InputError(f"The run {run.id} is not waiting for an approval.")
    return waiting
