"""Answer: the final answer with its sources, or the reason that there is none."""

import re
from collections.abc import Iterable, Iterator

from langchain_core.messages import HumanMessage, SystemMessage

from ...memory.language.words import content_terms
from ...models.errors import ContextError, ReplyError
from ...models.prompting import compact
from ...runs import events as ev
from ...runs.run import Run
from ...text import shorten
from ...tools.excerpts import cut
from ..prompts import prompt
from ..session import Session
from ..transcript import context, progress, result_limit
from .concluding import fail

_REFUSAL = re.compile(r"\W*CANNOT\W*:\W*(.*)", re.S)


def answer(session: Session) -> None:
    run = session.run
    last = run.tasks[-1]
    if (run.is_one_task and last.status == "failed") or not any(task.status == "done" for task in run.tasks):
        fail(session, next(task.result or "" for task in reversed(run.tasks) if task.status == "failed"))
        return
    try:
        text = last.result or "" if run.is_one_task else word_answer(session, progress(run.tasks))
    except (ReplyError, ContextError) as error:
        fail(session, str(error))
    else:
        give_answer(session, text)


def refusal(text: str) -> str | None:
    """The reason, if the model says that it cannot do the task."""
    found = _REFUSAL.match(text)
    return (found[1] or "The model gave no reason.") if found else None


def word_answer(session: Session, results: Iterable[str]) -> str:
    shown = "\n".join(cut(result, result_limit(session)) for result in results)
    request = "\n\n".join([*context(session), f"The results:\n{shown}", f"The goal: {session.run.goal}"])
    messages = [SystemMessage(f"{session.prompt('answer')}\n{session.identity}".strip()), HumanMessage(request)]
    return session.runner.gateway.choose(messages, [], **session.model_options()).text


def give_answer(session: Session, text: str) -> None:
    run, data = session.run, None
    if reason := refusal(text):
        fail(session, reason)
        return
    if schema := run.options.response_schema:
        messages = [SystemMessage(prompt("shape")), HumanMessage(f"The goal: {run.goal}\nThe answer: {text}")]
        try:
            data = session.runner.gateway.ask(messages, schema, **session.model_options())
        except ReplyError as error:
            fail(session, f"The answer ({shorten(text, 200)}) could not be put into the response format. {error}")
            return
    session.note(ev.Answered(answer=text, sources=list(_sources(run, text)), data=data))


def _sources(run: Run, text: str) -> Iterator[ev.Citation]:
    """The calls and memories that hold what the answer adds to the goal."""
    said = set(content_terms(text)) - set(content_terms(run.goal))
    succeeded = [step for step in run.steps if step.ok]
    holding = [step for step in succeeded if said & set(content_terms(step.text[:50_000]))]
    for step in holding or succeeded:
        yield ev.Citation(label=shorten(f"{step.tool}({compact(step.args)})", 120), step=step.number)
    for memory in {memory.id: memory for memory in run.memories}.values() if not holding else ():
        if memory.kind in ("semantic", "episodic") and said & set(content_terms(memory.text)):
            yield ev.Citation(label=shorten(memory.text, 120), memory=memory.id)
