"""What a person teaches: demonstrations, each a goal with the calls that solve it and the answer, or source."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError, naming
from ...formats.tables import json_rows
from ...formats.text import shorten
from ...memory.records import new_id
from ...runs.journal import checked_goal
from ...settings.secrets import conceal
from ...system import clock
from ...system.decoding import read_text
from ...tools.outcome import Outcome
from ...tools.toolbox import ToolSet
from ..runtime.plain_data import as_answer
from ..runtime.testing import recorded_call
from ..store.basis import documents_read
from ..store.library import Library
from ..store.procedure import Procedure
from ..store.recording import TAUGHT, RecordedCall, Recording
from ..trust.decisions import add_procedure
from .learning import learn_by_tracing

_CALL_FORM = 'a call is ["tool", {arguments}], with its result as a third item if you like'


def teach(library: Library, tools: ToolSet, shown: Recording) -> Procedure:
    shown.documents = documents_read(library.store, shown.calls)
    if (procedure := learn_by_tracing(library, shown, tools)) is None:
        raise InputError(
            f"The demonstration of {shorten(shown.goal, 80)!r} teaches nothing: its answer lists several candidate "
            "values, its goal is nothing but values, or it is too long."
        )
    return procedure


def teach_file(library: Library, tools: ToolSet, path: Path, *, drop_tests: bool = False) -> list[Procedure]:
    """A procedure's source, or JSON Lines of demonstrations."""
    text = read_text(path)
    if path.suffix.lower() == ".py":
        with naming(path):
            return [add_procedure(library, text, tools, drop_tests=drop_tests, reason=f"taught from {path.name}")]
    shown = []
    for row in json_rows(path, text, ("goal", "calls", "answer")):
        with naming(row.place):
            shown.append(demonstration(tools, *(row.fields.get(name) for name in ("goal", "calls", "answer"))))
    if not shown:
        raise InputError(f"{path} holds no demonstrations.")
    return [teach(library, tools, each) for each in shown]


def demonstration(tools: ToolSet, goal: Any, calls: Any, answer: Any) -> Recording:
    """Read-only tools are run for the results that are not given. Others never are."""
    if isinstance(calls, str | Mapping) or not isinstance(calls, Iterable) or not (calls := list(calls)):
        raise InputError(f"A demonstration needs a list of calls: {_CALL_FORM}.")
    if (
        answer is None
        or not (text := answer if isinstance(answer, str) else as_answer(Outcome.of(answer).value)).strip()
    ):
        raise InputError("A demonstration needs an answer.")
    return Recording(
        run=TAUGHT + new_id()[:8],
        goal=checked_goal(goal or ""),
        now=clock.local_now(),
        calls=[_call(tools, entry) for entry in calls],
        answer=conceal(text),
        confirmed=True,
    )


def _call(tools: ToolSet, entry: Any) -> RecordedCall:
    if isinstance(entry, Mapping):
        name, args = entry.get("tool", entry.get("name")), entry.get("args", entry.get("arguments", {}))
        entry = [name, args, *([entry["result"]] if "result" in entry else [])]
    if not isinstance(entry, list | tuple) or len(entry) not in (2, 3) or not isinstance(entry[0], str):
        raise InputError(f"{json.dumps(entry, default=str)[:80]} is not a call: {_CALL_FORM}.")
    tool = tools.require(entry[0])
    args = tool.check(entry[1])
    outcome = Outcome.of(entry[2]) if len(entry) == 3 else tool.call(args) if tool.read_only else Outcome.of(None)
    if not outcome.ok:
        raise InputError(f"The demonstration does not work: {outcome.text}")
    return recorded_call(tool, conceal(args), outcome)
