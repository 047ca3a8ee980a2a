"""Plan and replan. A task never vanishes: it ends done, failed or dropped."""

import logging
import re
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, field_validator

from ...memory.language.words import terms
from ...models.errors import ContextError, ReplyError
from ...runs import events as ev
from ...text import shorten, storable
from ..session import Session
from ..transcript import context, progress
from .recalling import tools_for

logger = logging.getLogger(__name__)

_MOST_TASKS = 12
_NUMBERING = re.compile(r"^\s*(?:(?:task|step) ?#?\d+[.):]?|#?\d+[.):]|[-*•])\s+", re.I)
_NEXT_PART = re.compile(r"[.;,]?\s+(?:and )?then,?\s+|\n\s*(?=\d+[.)]\s|[-*]\s)", re.I)


class Plan(BaseModel):
    tasks: list[str]

    @field_validator("tasks", mode="before")
    @classmethod
    def _texts(cls, tasks: Any) -> Any:
        """Models often make each task an object. Its longest text is what it says."""
        if not isinstance(tasks, list):
            return tasks
        return [max(map(str, task.values()), key=len, default="") if isinstance(task, dict) else task for task in tasks]


def plan(session: Session) -> None:
    run = session.run
    # The small model makes a task for each tool that it is shown, so only the goal's own parts are taken.
    texts = _NEXT_PART.split(run.goal) if session.is_small else [] if run.steps else _first_plan(session)
    texts = _distinct(text for text in texts if not text.endswith(":"))
    tasks = texts if len(texts) > 1 else [run.goal]
    session.note(ev.Planned(tasks=[ev.Task(id=id, text=text) for id, text in enumerate(tasks, 1)]))


def replan(session: Session) -> None:
    run = session.run
    waiting = {_key(task.text): task for task in run.tasks if task.status == "pending"}
    ended = [task for task in run.tasks if task.status != "pending"]
    review = "\n".join([f"The goal: {run.goal}", "The plan so far:", *progress(run.tasks)])
    texts = None if session.is_small else _ask(session, session.prompt("replan"), review)
    if texts is None:
        session.note(ev.Planned(tasks=run.tasks))
        return
    finished, last_id, coming = {_key(task.text) for task in ended}, max(task.id for task in run.tasks), []
    for text in _distinct(text for text in texts if _key(text) not in finished):
        last_id += _key(text) not in waiting
        coming.append(waiting.pop(_key(text), ev.Task(id=last_id, text=text)))
    dropped = [task.model_copy(update={"status": "dropped"}) for task in waiting.values()]
    session.note(ev.Planned(tasks=[*ended, *dropped, *coming]))


def _first_plan(session: Session) -> list[str]:
    run = session.run
    tools = "; ".join(
        f"{name}: {shorten(session.tools[name].description, 80)}" for name in tools_for(session, run.goal)
    )
    request = "\n\n".join(
        [*context(session), *(note.text for note in session.advice(run.goal)), f"The goal: {run.goal}"]
    )
    return _ask(session, session.prompt("plan", tools=tools or "none"), request) or []


def _ask(session: Session, system: str, request: str) -> list[str] | None:
    try:
        messages = [SystemMessage(system), HumanMessage(request)]
        return session.runner.gateway.ask(messages, Plan, **session.model_options()).tasks
    except (ReplyError, ContextError) as error:
        logger.warning("Going on without a new plan. %s", error)
        return None


def _key(text: str) -> str:
    return " ".join(terms(_NUMBERING.sub("", text)))


def _distinct(texts: Iterable[str]) -> list[str]:
    found: dict[str, str] = {}
    for text in filter(_key, texts):
        found.setdefault(_key(text), storable(_NUMBERING.sub("", text).strip()))
    return list(found.values())[:_MOST_TASKS]
