"""The task list. A task never vanishes: it ends done, failed or dropped. A goal with no list is its own one task."""

import re
from collections.abc import Iterable, Sequence

from ..formats.text import storable
from ..memory.language.words import terms
from ..runs import events as ev
from ..runs.run import Run

_MOST_PENDING = 30
_NUMBERING = re.compile(r"(?:(?:task|step) ?#?\d+[.):]?|#?\d+[.):]|[-*•])\s+", re.I)


def whole_goal(run: Run) -> ev.Planned:
    """The goal itself as the next task, at the start and for each further attempt."""
    return ev.Planned(tasks=[*run.tasks, ev.Task(id=_last_id(run.tasks) + 1, text=run.goal)])


def listed_task(run: Run) -> ev.Task | None:
    """The task in hand, unless it is just the goal."""
    return run.task if run.task and run.task.text != run.goal else None


def ended(run: Run, done: Sequence[str], failed: str | None = None) -> list[ev.TaskEnded]:
    """The first pending tasks are done with these results, and the next one has failed."""
    pending = [task for task in run.tasks if task.status == "pending"]
    events = [ev.TaskEnded(task=t.id, status="done", result=r) for t, r in zip(pending, done, strict=False)]
    failing = pending[len(events) :][:1] if failed else []
    return events + [ev.TaskEnded(task=task.id, status="failed", result=failed or "") for task in failing]


def revised(run: Run, todo: Iterable[str]) -> ev.Planned:
    """The list with just `todo` left to do, in that order. What is done is not done again."""
    over = [task for task in run.tasks if task.status != "pending"]
    pending = {_key(task.text): task for task in run.tasks if task.status == "pending" and task.text != run.goal}
    texts = {key: _bare(text) for text in todo if (key := _key(text))}
    for task in over:
        if task.status == "done":
            texts.pop(_key(task.text), None)
    last_id, coming = _last_id([*over, *pending.values()]), []
    for key, text in list(texts.items())[:_MOST_PENDING]:
        last_id += key not in pending
        coming.append(pending.pop(key) if key in pending else ev.Task(id=last_id, text=text))
    dropped = [task.model_copy(update={"status": "dropped"}) for task in pending.values()]
    return ev.Planned(tasks=[*over, *dropped, *coming] if coming or listed_task(run) else run.tasks)


def answered(run: Run, answer: str) -> list[ev.TaskEnded]:
    """An answer to the goal ends all that is pending, and is the result of the last task."""
    return ended(run, [*[""] * (sum(task.status == "pending" for task in run.tasks) - 1), answer])


def _last_id(tasks: Iterable[ev.Task]) -> int:
    return max((task.id for task in tasks), default=0)


def _bare(text: str) -> str:
    text = storable(text).strip()
    return text[numbering.end() :] if (numbering := _NUMBERING.match(text)) else text


def _key(text: str) -> str:
    return " ".join(terms(_bare(text)))
