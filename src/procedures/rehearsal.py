"""Running a program ahead of the journal with its side effects only noted, to see what it plans."""

from collections.abc import Callable, Mapping

from ..formats.text import shorten
from ..runs import events as ev
from ..runs.policy import Call
from ..tools.tool import Tool
from .replay import Ledger, give
from .runtime.linking import tools_called
from .runtime.sandbox import Execution, Finished, Question, ToolRequest

Planned = list[tuple[ToolRequest, ev.PlannedCall]]

_MOST_PLANNED = 100
_GOES_ON = "It goes on from the results of these."


def rehearse(
    execution: Execution, ledger: Ledger, tools: Mapping[str, Tool], consult: Callable[[Question], str]
) -> Call | tuple[Planned, str]:
    """A read that it needs first. Or else the side effects that it plans, and what comes after them."""
    made, rehearsed, planned = ledger.steps[::-1], ledger.rehearsed[::-1], Planned()
    reads = list[ToolRequest]()
    while isinstance(request := execution.state, Question | ToolRequest) and len(planned) < _MOST_PLANNED:
        if isinstance(request, Question):
            execution.give(consult(request))
            continue
        tool = tools_called([request.function], tools).get(request.function)
        if made:
            give(execution, made.pop())
        elif tool is None or tool.objection(request.args) or request in reads:
            break  # the same read again is waiting for a change that a rehearsal does not make
        elif not tool.read_only:
            planned.append((request, ev.PlannedCall(tool=tool.name, args=tool.check(request.args))))
            execution.give("(not run yet)")
        elif rehearsed:
            give(execution, rehearsed.pop())
        else:
            return Call(tool.name, request.args, is_rehearsal=True)
        reads += [request] if tool and tool.read_only else []
    return planned, f"It answers: {shorten(request.answer, 500)}" if isinstance(request, Finished) else _GOES_ON
