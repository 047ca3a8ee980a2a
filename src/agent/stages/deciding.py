"""Decide: one model call that gives the next tool call, or the task's result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ...errors import InputError
from ...memory.language.words import content_terms
from ...models.errors import ContextError, ReplyError
from ...models.request import Action, Choice
from ...runs import events as ev
from ...runs.run import Step
from ...tools import excerpts
from ...tools.builtin import BUILT_IN
from ...tools.tool import Tool
from ..narrowing import FREE_ANSWER, Narrowing
from ..session import Session
from ..transcript import READ_RESULT, reading, result_limit, steps_in_view, transcript
from .answering import refusal
from .recalling import is_asked_for

_MOST_REPEATS = 2
_FORCED_CALLS = 3
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_READ_RESULT = Action(
    READ_RESULT,
    "Read a long result that was cut: one page of it, or the places that match a query.",
    {"type": "object", "properties": {"step": _NUMBER, "page": _NUMBER, "query": _TEXT}, "required": ["step"]},
)
_FIND_TOOLS = Action(
    "find_tools",
    "Search for more tools, if none of these fits.",
    {"type": "object", "properties": {"query": _TEXT}, "required": ["query"]},
)


def decide(session: Session) -> None:
    task = session.run.task
    assert task
    repeats = sum(advice.reason == "repeat" for advice in session.run.advice_of(task.id))
    try:
        choice = _choose(session, task, must_answer=repeats >= _MOST_REPEATS)
    except (ReplyError, ContextError) as error:
        session.note(ev.TaskEnded(task=task.id, status="failed", result=str(error)))
        return
    if choice.name is None:
        _end_task(session, task, choice.text)
    elif choice.name not in session.tools:
        session.require_step()
        session.note(_look_up(session, task, choice))
    elif (earlier := _earlier_call(session, choice)) is None:
        session.decide_on(choice.name, _checked(session, choice), task.id, choice.thought)
    elif repeats >= _MOST_REPEATS:
        session.note(
            ev.TaskEnded(task=task.id, status="failed", result=f"It kept repeating the same call of {choice.name}.")
        )
    else:
        session.require_step()
        result = excerpts.cut(earlier.text, result_limit(session) // 2)
        text = f"You already made this call, in step {earlier.number}, and it is not repeated. Its result: {result}"
        session.note(ev.Advised(task=task.id, reason="repeat", tool=choice.name, args=choice.args, text=text))


def _choose(session: Session, task: ev.Task, *, must_answer: bool) -> Choice:
    run = session.run
    found = (name for advice in run.advice_of(task.id) for name in advice.tools)
    tools = [
        session.tools[name] for name in dict.fromkeys([*run.recalled[task.id].tools, *found]) if name in session.tools
    ]
    ask = partial(
        session.runner.gateway.choose,
        transcript(session, task),
        unlisted=[*session.tools, READ_RESULT],
        **session.model_options(),
    )
    if session.is_small:
        return _choose_narrowly(session, task, tools, ask, must_answer)
    actions = [Action(tool.name, tool.description, tool.parameters) for tool in tools]
    actions += [_FIND_TOOLS] * (len(tools) < len(session.tools) and _FIND_TOOLS.name not in session.tools)
    actions += [_READ_RESULT] * any(len(step.text) > result_limit(session) for step in run.steps)
    return ask([] if must_answer else actions, think=True)


def _choose_narrowly(
    session: Session, task: ev.Task, tools: list[Tool], ask: Callable[..., Choice], must_answer: bool
) -> Choice:
    run, steps = session.run, steps_in_view(session, task)
    known = [
        memory.text for memory in run.recalled[task.id].memories if memory.kind == "semantic" and not memory.episode
    ]
    known += [earlier.answer or "" for earlier in session.earlier_runs]
    known += [other.result for other in run.tasks if other.result and not run.is_one_task]
    narrowing = Narrowing(task.text, tools, steps, " ".join(known), run.wrong_answers)
    closed = {tool.name for tool in tools} if must_answer else {advice.tool for advice in run.advice_of(task.id)}
    actions, answer = narrowing.options(closed)
    # Left free, it answers from nothing rather than call the tools that it was given for the purpose.
    has_purpose = any(tool.source != BUILT_IN or is_asked_for(tool, task.text) for tool in tools)
    if has_purpose and not known and len(steps) < _FORCED_CALLS and not any(step.ok for step in steps):
        answer = None
    has_read = narrowing.has_prose and not run.wrong_answers
    if has_read and not any(action.is_open for action in actions):
        return session.runner.gateway.choose(reading(session, task), [], **session.model_options())
    choice = ask(actions, answer=answer if any(action.is_open for action in actions) else answer or FREE_ANSWER)
    return replace(choice, text=narrowing.unlabelled(choice.text))


def _checked(session: Session, choice: Choice) -> ev.Arguments:
    """The arguments as the tool takes them. Bad ones stay as they are, and acting reports them."""
    tool = session.tools[str(choice.name)]
    return choice.args if tool.objection(choice.args) else tool.check(choice.args)


def _earlier_call(session: Session, choice: Choice) -> Step | None:
    """The step that this call would only repeat."""
    args, steps = _checked(session, choice), session.run.steps
    same = [step for step in steps if step.tool == choice.name and args in (step.args, step.decided.args)]
    if not same:
        return None
    last = same[-1]
    changed_since = any(step.ok and not step.decided.read_only for step in steps[last.number :])
    deserves_retry = last.outcome == "error" and len(same) == 1
    return None if deserves_retry or (changed_since and last.decided.read_only) else last


def _look_up(session: Session, task: ev.Task, choice: Choice) -> ev.Advised:
    """The two actions that the loop answers itself."""
    asked = {"task": task.id, "tool": choice.name, "args": choice.args}
    query, steps = str(choice.args.get("query") or ""), session.run.steps
    if choice.name == _FIND_TOOLS.name:
        found = [tool.name for tool in session.runner.toolbox.choose(query, 5) if tool.name in session.tools]
        return ev.Advised.model_validate(asked | {"reason": "tools", "tools": found, "text": f"Now available: {found}"})
    number = str(choice.args.get("step", ""))
    step = steps[int(number) - 1] if number.isdecimal() and 0 < int(number) <= len(steps) else None
    whole, size = step.text if step else max((s.text for s in steps), key=len, default=""), result_limit(session)
    try:
        page = str(choice.args.get("page") or 1)
        text = (
            excerpts.find(whole, query, size)
            if query
            else excerpts.page(whole, int(page) if page.isdecimal() else 0, size)
        )
    except InputError as error:
        text = str(error)
    return ev.Advised.model_validate(asked | {"reason": "page", "text": text})


def _end_task(session: Session, task: ev.Task, text: str) -> None:
    if reason := refusal(text):
        session.note(ev.TaskEnded(task=task.id, status="failed", result=reason))
    elif stale := _stale_call(session, task, text):
        session.decide_on(*stale, task.id, "A remembered value may have changed, so the tool runs again.")
    else:
        session.note(ev.TaskEnded(task=task.id, status="done", result=text))


def _stale_call(session: Session, task: ev.Task, answer: str) -> tuple[str, ev.Arguments] | None:
    """The call behind a remembered result that the answer repeats, if nothing in this run has confirmed it."""
    run = session.run
    fresh = " ".join([task.text, *(step.text for step in run.steps if step.ok)])
    unconfirmed = set(content_terms(answer)) - set(content_terms(fresh))
    resting: Sequence[str] = [
        m.episode for m in run.recalled[task.id].memories if m.episode and unconfirmed & set(content_terms(m.text))
    ]
    for episode in session.runner.store.get_many(resting).values():
        tool, args = session.tools.get(str(episode.details.get("tool"))), episode.details.get("args")
        is_new = not any(step.tool == (tool and tool.name) for step in run.steps)
        if tool and tool.read_only and isinstance(args, dict) and is_new:
            return tool.name, args
    return None
