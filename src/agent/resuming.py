"""What it takes to go on with a run: its tools, and for one that has failed, another attempt."""

from collections.abc import Mapping
from typing import get_args

from ..procedures.runtime.linking import tools_called
from ..procedures.source.program import read_source
from ..procedures.starting import Pinned
from ..runs import events as ev
from ..runs.ownership.lease import Lease
from ..runs.run import Run
from ..settings.tools import BuiltinName
from ..tools.tool import Tool
from . import tasks
from .prompts import prompt

_BUILT_IN = (*get_args(BuiltinName), "shell")  # they come and go with the settings


def lacking_tools(run: Run, tools: Mapping[str, Tool]) -> list[str]:
    """Of those that it has called, that its model was shown, or that its procedure calls."""
    needed = {step.tool for step in run.steps if step.decided.signature}
    needed.update(name for shown in run.recalled.values() for name in shown.tools if name not in _BUILT_IN)
    if run.replaying:
        pinned = Pinned.of(run.replaying)
        called = {name for source in pinned.sources for name in read_source(source).calls}
        needed |= called - tools_called(called, tools).keys() - pinned.others.keys()
    return sorted(needed - tools.keys())


def reopen(lease: Lease) -> None:
    """Give a failed run another attempt and new budgets. It knows what it has done, and goes on when it is driven."""
    run = lease.run
    if run.answered:
        lease.note(ev.Checked(passed=False, retry=True))
    elif run.replaying:
        lease.note(ev.HandedOver(reason=run.stop_reason or "it failed"))
    else:
        lease.note(*[run.response_to(request, "invalid", "It did not run.") for request in run.requests])
        lease.note(ev.Prompted(text=prompt("retry", reason=run.stop_reason, goal=run.goal)))
    lease.commit(tasks.whole_goal(run), ev.Ended(status="stopped", reason="It had failed, and is to be tried again."))
