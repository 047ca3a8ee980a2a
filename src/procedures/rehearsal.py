"""Running a program ahead of the journal with its side effects only noted, to see what it plans."""

from collections.abc import Mapping

from pydantic import JsonValue

from ..errors import InputError
from ..formats.text import shorten
from ..runs import events as ev
from ..runs.policy import Call, CallTools
from ..tools.tool import Tool
from .replay import Ledger, NextMove, Pinned, result_of
from .runtime.host import Finished, Host, ModelQuestion, ToolRequest, UserQuestion
from .runtime.linking import tools_called
from .runtime.sandbox import SECONDS

Planned = list[tuple[ToolRequest, ev.PlannedCall]]

_MOST_PLANNED = 100
_GOES_ON = "It goes on from the results of these."


def rehearse(pinned: Pinned, ledger: Ledger, tools: Mapping[str, Tool], run: Host) -> tuple[Planned, str]:
    """The side effects that it plans, and what comes after them. Raises NextMove for a read that it needs first."""
    rehearsal = _Rehearsal(ledger, tools, run)
    with pinned.execute(SECONDS) as execution:
        ending = execution.run(rehearsal)
    return rehearsal.planned, f"It answers: {shorten(ending.answer, 500)}" if isinstance(ending, Finished) else _GOES_ON


class _Rehearsal:
    def __init__(self, ledger: Ledger, tools: Mapping[str, Tool], run: Host) -> None:
        self._made, self._rehearsed, self._tools, self._run = ledger.steps[::-1], ledger.rehearsed[::-1], tools, run
        self._reads = list[ToolRequest]()
        self.planned = Planned()

    def call(self, request: ToolRequest) -> JsonValue:
        tool = tools_called([request.function], self._tools).get(request.function)
        is_repeated = request in self._reads  # it is waiting for a change that a rehearsal does not make
        if tool and tool.read_only:
            self._reads.append(request)
        if self._made:
            return result_of(self._made.pop())
        if tool is None or tool.objection(request.args) or is_repeated or len(self.planned) == _MOST_PLANNED:
            raise InputError("a rehearsal sees no further")
        if not tool.read_only:
            self.planned.append((request, ev.PlannedCall(tool=tool.name, args=tool.check(request.args))))
            return "(not run yet)"
        if self._rehearsed:
            return result_of(self._rehearsed.pop())
        raise NextMove(CallTools([Call(tool.name, request.args, is_rehearsal=True)]))

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        return self._run.ask_model(question)

    def ask_user(self, question: UserQuestion) -> str:
        raise InputError("a rehearsal sees no further")
