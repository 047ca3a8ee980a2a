"""Demonstrations: a goal, the calls that solve it, and the answer."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...decoding import read_text
from ...errors import InputError
from ...file_rows import json_rows
from ...memory.records import new_id
from ...runs.journal import checked_goal
from ...tools.outcome import Outcome
from ...tools.toolbox import ToolSet
from .experience import Call, Experience
from .tracing import trace
from .values import as_text

_CALL_FORM = 'a call is ["tool", {arguments}], with its result as a third item if you like'


def demonstration(toolbox: ToolSet, goal: Any, calls: Any, answer: Any) -> Experience:
    """Read-only tools are run for the results that are not given. Others never are."""
    if isinstance(calls, str | Mapping) or not isinstance(calls, Iterable) or not (calls := list(calls)):
        raise InputError(f"A demonstration needs a list of calls: {_CALL_FORM}.")
    if answer is None or not as_text(answer).strip():
        raise InputError("A demonstration needs an answer.")
    experience = Experience(
        run_id=f"taught-{new_id()[:8]}",
        goal=checked_goal(goal),
        calls=[_call(toolbox, entry) for entry in calls],
        answer=as_text(answer),
        verdict="taught",
    )
    if trace(experience) is None:
        raise InputError("This demonstration teaches nothing: its answer lists several candidate values.")
    return experience


def read_demonstrations(toolbox: ToolSet, path: Path) -> list[Experience]:
    found = []
    for row in json_rows(path, read_text(path), ("goal", "calls", "answer")):
        fields = row.fields
        try:
            found.append(demonstration(toolbox, fields.get("goal", ""), fields.get("calls"), fields.get("answer")))
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None
    if not found:
        raise InputError(f"{path} holds no demonstrations.")
    return found


def _call(toolbox: ToolSet, entry: Any) -> Call:
    if isinstance(entry, Mapping):
        name, args = entry.get("tool", entry.get("name")), entry.get("args", entry.get("arguments", {}))
        entry = [name, args, *([entry["result"]] if "result" in entry else [])]
    if not isinstance(entry, list | tuple) or len(entry) not in (2, 3) or not isinstance(entry[0], str):
        raise InputError(f"{json.dumps(entry, default=str)[:80]} is not a call: {_CALL_FORM}.")
    tool = toolbox.require(entry[0])
    args = tool.check(entry[1])
    outcome = Outcome.of(entry[2]) if len(entry) == 3 else tool.call(args) if tool.read_only else Outcome.of(None)
    if not outcome.ok:
        raise InputError(f"The demonstration does not work: {outcome.text}")
    return Call.of(tool, args, ok=True, result=outcome.value)
