"""Recall: the tools, procedures, lessons, facts and episodes that a task begins with."""

import re
from functools import partial

from ...runs import events as ev
from ...tools.builtin import BUILT_IN
from ...tools.tool import Tool
from ..episodes import store_episode, user_episode
from ..recollections import from_advice, relevant, within_budget
from ..session import Session

_SMALL_TOOLS = 8
_ASKS_FOR = {  # the other built-in tools work on files
    "calculator": r"\d ?(?:[+*/^×÷%]| - | x |times|plus|minus|divided)|square root",
    "web_search": r"\b(web|online|internet)\b",
    "read_page": r"https?://",
}


def recall(session: Session) -> None:
    run, runner, task = session.run, session.runner, session.run.task
    assert task
    session.require_step()
    tools = tools_for(session, task.text)
    if not run.options.use_memory:
        session.note(ev.Recalled(task=task.id, tools=tools))
        return
    if run.wrong_answers and run.recalled:  # a retry keeps its prompt, and with it the server's cache
        session.note(ev.Recalled(task=task.id, tools=tools, memories=[*run.recalled.values()][-1].memories))
        return
    runner.toolbox._tools.register()
    advice = session.advice(task.text)
    if session.is_small:  # shown a wrong way, it takes it
        advice = [note for note in advice if note.kind == "procedure"] or [
            n for n in advice if "was wrong" not in n.text
        ]
    found = [*from_advice(advice), *relevant(runner.store, task.text, except_run=run.id)]
    memories = within_budget(found, session.settings.agent.recall_tokens // (4 if session.is_small else 1))
    tools = list(dict.fromkeys([*tools, *(tool for note in advice for tool in note.tools)]))
    runner.store.uses.note(memory.id for memory in memories)
    episode = user_episode(run.id, run.goal) if run.options.learns and not run.recalled else None
    storing = partial(store_episode, episode=episode, group=f"{run.id}:{task.id}") if episode else None
    session.lease.note(ev.Recalled(task=task.id, tools=tools, memories=memories), also=storing)


def tools_for(session: Session, task: str) -> list[str]:
    """The names of the tools that a prompt holds, in a steady order."""
    tools, most = session.tools, session.settings.agent.tools_shown
    if session.is_small:
        most = min(most, _SMALL_TOOLS)
        if any(tool.source != BUILT_IN for tool in tools.values()):
            tools = {name: tool for name, tool in tools.items() if tool.source != BUILT_IN or is_asked_for(tool, task)}
    if len(tools) <= most:
        return list(tools)
    ranked = [tool.name for tool in session.runner.toolbox.choose(task, len(session.runner.toolbox._tools))]
    best = [name for name in ranked if name in tools][:most]
    return [name for name in tools if name in best]


def is_asked_for(tool: Tool, task: str) -> bool:
    """Each tool that a small model is shown distracts it, so beside the user's own a built-in one must be named."""
    return tool.name in task or bool(re.search(_ASKS_FOR.get(tool.name, r"\bfiles?\b|\w\.[a-z]{2,4}\b"), task, re.I))
