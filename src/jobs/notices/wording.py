"""What a notice says."""

from ...formats.text import compact, printable, shorten
from ...runs.execution.budget import ASKED_TO_STOP
from ...runs.result import warnings_of
from ...runs.run import Run

_MOST_CHARS = 500


def trouble_with(run: Run) -> str | None:
    """Why it needs a person, if it does, as the rest of a sentence that begins with its name."""
    if run.status in ("queued", "running") or run.dismissal or is_stopped_by_a_person(run):
        return None
    doubts = " ".join(warnings_of(run)) if _has_doubtful_change(run) else ""
    if run.status == "completed":
        return f"has ended, but needs a look. {doubts}" if doubts else None
    if step := run.awaiting_approval if run.status == "waiting" else None:
        trouble = f"waits for an approval of {step.tool}({_quoted(compact(step.args))})."
    else:
        state = {"waiting": "waits", "failed": "has failed", "stopped": "has stopped"}.get(
            run.status, "was interrupted"
        )
        trouble = f"{state}. {_quoted(run.stop_reason or '')}"
    return f"{trouble} {doubts}".strip()


def is_stopped_by_a_person(run: Run) -> bool:
    return run.stop_reason == ASKED_TO_STOP or run.dismissal == "cancelled"


def next_step(run: Run) -> str:
    if run.status in ("completed", "failed"):
        return f"pengenuity show {run.id}"
    answer = ' --reply "..."' if run.asked else " --approve (or --reject)" if run.awaiting_approval else ""
    return f"pengenuity resume {run.id}{answer}"


def _has_doubtful_change(run: Run) -> bool:
    """A program that finishes has dealt with its errors. A model may only have said so."""
    outcomes = {step.outcome for step in run.steps if not step.decided.read_only}
    return "unknown" in outcomes or ("error" in outcomes and not run.replayed)


def _quoted(text: str) -> str:
    """It may come from an input, so it stays on one line and cannot pass for a part of the notice."""
    return printable(shorten(text, _MOST_CHARS))
