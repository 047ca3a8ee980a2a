"""A person's word on the call that a run waits for. The run goes on when it is next driven."""

from collections.abc import Mapping
from typing import Any

from ..errors import ConflictError, InputError
from ..tools.tool import Tool
from . import events as ev
from .journal import Journal, checked_goal
from .run import Run, Step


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


def objection_to_edit(tool: Tool | None, args: dict[str, Any]) -> str | None:
    return tool.objection(args) if tool else "Its tool is not available here, so the call cannot be edited."


def _awaited(run: Run, step: int | None) -> Step:
    waiting = run.awaiting_approval
    if step is not None and (waiting is None or waiting.number != step):
        now = f"It now waits for step {waiting.number}, {waiting.tool}" if waiting else "It waits for no call"
        raise ConflictError(f"Step {step} of the run {run.id} was answered already. {now}.")
    if waiting is None:
        raise InputError(f"The run {run.id} is not waiting for an approval.")
    return waiting
