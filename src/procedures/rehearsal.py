"""Running a program ahead of the journal with its side effects only noted, to see what it plans."""

from collections.abc import Callable, Mapping

from pydantic import JsonValue

from ..errors import InputError
from ..formats.text import compact, shorten
from ..runs import events as ev
from ..runs.policy import AskUser, Call, CallTools
from ..runs.run import Step
from ..tools.tool import Tool
from .replay import NextMove, ProgramHistory, result_of
from .runtime.host import NOT_RUN, Finished, Host, ToolRequest
from .runtime.linking import tools_called
from .runtime.sandbox import Execution

Planned = list[tuple[ToolRequest, ev.PlannedCall]]
NewCall = Callable[[ToolRequest], JsonValue]

_MOST_REPEATS = 2000
_GOES_ON = "It goes on from the results of these."


class Rehearsal:
    """`host` gives the program's host, which passes the calls that the journal does not hold to its argument."""

    def __init__(
        self,
        execution: Execution,
        host: Callable[[NewCall], Host],
        history: ProgramHistory,
        tools: Mapping[str, Tool],
        most_changes: int,
    ) -> None:
        self._execution, self._host, self._history = execution, host(self._call), history
        self._tools, self._most_changes = tools, most_changes
        self._planned = Planned()
        self._seen: dict[str, Step | None] = {}
        self._reads = self._repeats = self._planned_before_repeats = 0
        self.saw_the_end = False

    def finish(self) -> tuple[Planned, str]:
        """The side effects that it plans, and what comes after them. Raises NextMove for a read that it needs first."""
        try:
            ending = self._execution.run(self._host)
        except NextMove as interruption:
            if not isinstance(interruption.move, AskUser):
                raise
            return self._planned, f"It asks the user: {shorten(interruption.move.question, 500)}"
        self.saw_the_end = isinstance(ending, Finished)
        return self._planned, f"It answers: {shorten(ending.answer, 500)}" if isinstance(ending, Finished) else _GOES_ON

    def close(self) -> None:
        self._execution.close()

    def _call(self, request: ToolRequest) -> JsonValue:
        tool = tools_called([request.function], self._tools).get(request.function)
        key = compact([request.function, request.args])
        is_open = NOT_RUN in key  # it takes what an earlier change would return
        if tool is None or (tool.read_only if is_open else tool.objection(request.args)):
            raise InputError("a rehearsal sees no further")
        self._require_progress(is_new=key not in self._seen)
        if tool.read_only:
            return result_of(self._read(key, tool, request))
        self._seen[key] = None
        args = request.args if is_open else tool.check(request.args)
        self._planned.append((request, ev.PlannedCall(tool=tool.name, args=args)))
        return NOT_RUN

    def _read(self, key: str, tool: Tool, request: ToolRequest) -> Step:
        """Nothing changes in a rehearsal, so no read is made twice."""
        if step := self._seen.get(key):
            return step
        if self._reads == len(self._history.rehearsed):
            raise NextMove(CallTools([Call(tool.name, request.args, is_rehearsal=True)]))
        step = self._seen[key] = self._history.rehearsed[self._reads]
        self._reads += 1
        return step

    def _require_progress(self, *, is_new: bool) -> None:
        """A loop that waits for a change to take effect would never end here, and its repeats are not its plan."""
        if is_new or not self._repeats:
            self._planned_before_repeats = len(self._planned)
        self._repeats = 0 if is_new else self._repeats + 1
        if self._repeats > _MOST_REPEATS or len(self._planned) == self._most_changes:
            if self._reads or self._history.steps:
                del self._planned[self._planned_before_repeats :]
            raise InputError("a rehearsal sees no further")
