"""`--plan`, the full BabyAGI cycle: a plan before anything else, and a review of it after each task."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, field_validator

from ..formats.text import cut
from ..models.errors import ContextError, ReplyError
from ..runs import events as ev
from ..runs.ownership.lease import Lease
from . import tasks
from .prompts import prompt
from .run_model import RunModel

logger = logging.getLogger(__name__)

_RESULT_CHARS = 2000


class Plan(BaseModel):
    tasks: list[str]

    @field_validator("tasks", mode="before")
    @classmethod
    def _texts(cls, listed: Any) -> Any:
        """Models often make each task an object. Its longest text is what it says."""
        if not isinstance(listed, list):
            return listed
        return [
            max(map(str, task.values()), key=len, default="") if isinstance(task, dict) else task for task in listed
        ]


def plan(lease: Lease, model: RunModel, instructions: str, opening: str) -> None:
    texts = _ask(model, f"{instructions}\n{prompt('plan')}", opening) or []
    lease.note(tasks.revised(lease.run, texts) if len(texts) > 1 else tasks.whole_goal(lease.run))
    if not lease.run.tasks:
        lease.note(tasks.whole_goal(lease.run))
    elif tasks.listed_task(lease.run):
        lease.note(_next_task(lease.run.tasks))


def review(lease: Lease, model: RunModel, instructions: str, result: str) -> None:
    """The task in hand is done. Nothing is noted until the model has replied, so a resume comes here again."""
    run = lease.run
    so_far = [t.model_copy(update={"status": "done", "result": result}) if t is run.task else t for t in run.tasks]
    progress = "\n".join([f"The goal: {run.goal}", "The plan so far:", *_lines(so_far, _RESULT_CHARS)])
    texts = _ask(model, f"{instructions}\n{prompt('replan')}", progress)
    lease.note(*tasks.ended(lease.run, [result]))
    if texts is not None:
        lease.note(tasks.revised(lease.run, texts))
    lease.note(_next_task(lease.run.tasks))


def _next_task(listed: Sequence[ev.Task]) -> ev.Prompted:
    task = next((task for task in listed if task.status == "pending"), None)
    if task is None:
        return ev.Prompted(text="No task is left. Give the final answer to the goal.")
    return ev.Prompted(
        text="\n".join(["The plan:", *_lines(listed), f"Do only this, and give its result: {task.text}"])
    )


def _lines(listed: Sequence[ev.Task], result_chars: int = 0) -> Iterator[str]:
    for task in listed:
        result = f": {cut(task.result, result_chars)}" if task.result and result_chars else ""
        yield f"- {task.text} ({task.status}){result}"


def _ask(model: RunModel, system: str, request: str) -> list[str] | None:
    try:
        return model.gateway.ask([SystemMessage(system), HumanMessage(request)], Plan, **model.options()).tasks
    except (ReplyError, ContextError) as error:
        logger.warning("Going on without a new plan. %s", error)
        return None
