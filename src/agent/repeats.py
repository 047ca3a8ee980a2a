"""Which calls would get a run nowhere. A read may be polled; a change is not made twice by a slip."""

from itertools import pairwise

from ..formats.text import cut
from ..procedures.replay import is_made_by
from ..procedures.runtime.labels import as_received
from ..runs import events as ev
from ..runs.run import Run, Step
from ..tools.tool import Tool

_SAME_RESULTS = 6
_MOST_OBJECTIONS = 2
_QUOTED_CHARS = 500


def objection(run: Run, tool: Tool, args: ev.Arguments) -> str | None:
    """Why the call is not made again, in words for the model."""
    same = [step for step in run.steps if step.tool == tool.name and step.called and is_made_by(step, tool, args)]
    if not same:
        return None
    last = same[-1]
    if tool.read_only or last.outcome in ("error", "invalid"):
        recent = same[-(_SAME_RESULTS if last.ok else 2) :]
        is_stuck = len(recent) == (_SAME_RESULTS if last.ok else 2) and all(s.text == last.text for s in recent)
        if not is_stuck or _has_moved_on(run, recent[0]):
            return None
    elif user_spoke_since(run, last):
        return None
    elif last.outcome in ("ok", "planned") and _has_moved_on(run, last):
        is_meant = tool.always_asks or any(h.number > last.decided.number for h in _objections(run, tool.name, args))
        return None if is_meant else f"You made this call in step {last.number}. Call it again if you mean it twice."
    result = cut(last.text, _QUOTED_CHARS)
    return f"You already made this call, in step {last.number}, and it is not repeated. Its result: {result}"


def is_among(tool: Tool, args: ev.Arguments, requests: list[ev.Request]) -> bool:
    """Whether it is a change that one of `requests` makes too. It must wait for that, to be seen as a repeat."""
    others = (as_received(tool, request.args) for request in requests if request.tool == tool.name)
    return not tool.read_only and as_received(tool, args) in others


def is_hopeless(run: Run, request: ev.Request) -> bool:
    """Whether the model has been told often enough, with nothing done in between."""
    since = run.steps[-1].decided.number if run.steps else 0
    return sum(event.number > since for event in _objections(run, request.tool, request.args)) >= _MOST_OBJECTIONS


def _objections(run: Run, tool: str, args: ev.Arguments) -> list[ev.Handled]:
    return [event for event in run.handled if (event.reason, event.tool, event.args) == ("repeat", tool, args)]


def _has_moved_on(run: Run, step: Step) -> bool:
    """Whether something else was changed after this step."""
    changes = (later for later in run.steps[step.number :] if later.ok and not later.decided.read_only)
    return any(later.args != step.args or later.tool != step.tool for later in changes) or user_spoke_since(run, step)


def user_spoke_since(run: Run, step: Step) -> bool:
    """To the model. A reply to a program's question is no word on what the model may repeat."""
    talk = (event for event in run.events[step.decided.number :] if isinstance(event, ev.Asked | ev.UserReplied))
    return any(isinstance(first, ev.Asked) and first.call_id for first, _ in pairwise(talk))
