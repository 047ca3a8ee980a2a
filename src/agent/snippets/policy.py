"""A snippet as a run's policy. Like a procedure, it runs again from the top after a pause, on the journal's results."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from typing import NoReturn

from ...errors import InputError, did_you_mean
from ...procedures.rehearsal import NewCall, Rehearsal
from ...procedures.replay import JournalHost, NextMove, ProgramHistory
from ...procedures.runtime.asking import Model
from ...procedures.runtime.host import Finished, HandedOver, ToolRequest
from ...procedures.runtime.linking import tools_called
from ...procedures.runtime.sandbox import SECONDS, Execution
from ...procedures.source.program import read_snippet
from ...runs import events as ev
from ...runs.execution.budget import Budget
from ...runs.ownership.lease import Lease
from ...runs.policy import Call, CallTools, Move
from ...runs.run import Run
from ...system import clock
from ...tools.tool import Tool
from .report import advice, plan_text, result_text
from .unrepeated import Unrepeated


class _TooManyChangesError(Exception):
    """Its text is the plan."""


class SnippetPolicy:
    """Serves each snippet of one run in turn. `close` frees the workers of one that is left waiting."""

    def __init__(self, lease: Lease, budget: Budget, tools: Mapping[str, Tool], model: Model) -> None:
        self._lease, self._budget, self._tools, self._model = lease, budget, tools, model
        self._snippet: _Snippet | None = None

    def next(self, run: Run) -> Move | None:
        assert run.code
        if self._snippet is None or self._snippet.code.number != run.code.number:
            self._lease.commit()  # what the model wrote is stored before its first call
            self._snippet = _Snippet(run.code, self._lease, self._budget, self._tools, self._model)
        return self._snippet.next(run)

    def close(self) -> None:
        if self._snippet:
            self._snippet.close()


class _Snippet:
    def __init__(
        self, code: ev.CodeStarted, lease: Lease, budget: Budget, tools: Mapping[str, Tool], model: Model
    ) -> None:
        self.code = code
        self._lease, self._budget, self._tools, self._model = lease, budget, tools, model
        self._history = ProgramHistory.since(code, lease.run)
        self._host = self._new_host(self._interrupt)
        self._execution: Execution | None = None
        self._rehearsal: Rehearsal | None = None

    def next(self, run: Run) -> Move | None:
        self._history.catch_up(run)
        try:
            self._execution = self._execution or self._execute()
            ending = self._execution.run(self._host)
        except NextMove as interruption:
            return interruption.move
        except InputError as error:
            ending = HandedOver(str(error))
        except _TooManyChangesError as plan:
            self._end(str(plan), ok=False)
            return None
        text = result_text(ending, self._history.steps, self._host.left_out)
        if isinstance(ending, Finished):
            self._end(text, ok=True)
        else:
            is_first = not any(isinstance(event, ev.CodeEnded) and event.advice for event in run.events)
            self._end(text, ok=False, advice="\n".join(advice(ending, self._history.steps, explains_sandbox=is_first)))
        return None

    def close(self) -> None:
        for running in (self._execution, self._rehearsal):
            if running:
                running.close()

    def _execute(self) -> Execution:
        program = read_snippet(self.code.source)
        if unknown := sorted(program.calls - tools_called(program.calls, self._tools).keys()):
            raise InputError(
                f"{unknown[0]} is no tool, and is not defined. Code has no procedures, and nothing of earlier code."
                f"{did_you_mean(unknown[0], self._tools)}"
            )
        now = _clock_of(self._lease.run, self.code).astimezone(clock.zone())
        return Execution(program, {}, now, {}, min(SECONDS, self._budget.seconds_left()))

    def _new_host(self, new_call: NewCall) -> Unrepeated:
        replay = JournalHost(self._lease, self._history, self._model, new_call)
        return Unrepeated(replay, self._lease.run, self.code.number, self._tools)

    def _interrupt(self, request: ToolRequest) -> NoReturn:
        tool = tools_called([request.function], self._tools)[request.function]
        if not (tool.read_only or tool.objection(request.args)):
            self._allow_change(ev.PlannedCall(tool=tool.name, args=tool.check(request.args)))
        raise NextMove(CallTools([Call(tool.name, request.args)]))

    def _allow_change(self, call: ev.PlannedCall) -> None:
        """The first is made only once a rehearsal has counted them all. The limit holds for what that could not see."""
        made = sum(not step.decided.read_only and step.outcome != "invalid" for step in self._history.steps)
        if not made:
            self._rehearse()
        if self._lease.run.options.dry_run and self._history.waits_for(call):
            raise InputError("the dry run ends here, since what the code does next depends on these changes")
        if made == self.code.max_changes:
            raise InputError(f"its next call of {call.tool} would be one more than max_changes")

    def _rehearse(self) -> None:
        most = max(self._lease.run.options.max_calls, self.code.max_changes + 1)
        self._rehearsal = self._rehearsal or Rehearsal(
            self._execute(), self._new_host, self._history, self._tools, most
        )
        planned = [call for _, call in self._rehearsal.finish()[0]]
        if len(planned) > self.code.max_changes:
            raise _TooManyChangesError(plan_text(planned, self.code.max_changes, is_whole=self._rehearsal.saw_the_end))

    def _end(self, text: str, *, ok: bool, advice: str = "") -> None:
        self.close()
        calls = Counter(step.tool for step in (*self._history.steps, *self._history.rehearsed))
        self._lease.note(ev.CodeEnded(text=text, ok=ok, advice=advice, calls=calls))


def _clock_of(run: Run, code: ev.CodeStarted) -> datetime:
    """Mended code reads the same clock, even after a pause, or a change that holds the time would look like a new one.

    It moves on when the user has replied to the model.
    """
    earlier = run.events[: code.number]
    talk = (event for event in earlier if isinstance(event, ev.Asked | ev.UserReplied))
    replies = [reply.number for asked, reply in pairwise(talk) if isinstance(asked, ev.Asked) and asked.call_id]
    first = next(event for event in earlier[max(replies, default=0) :] if isinstance(event, ev.CodeStarted))
    return next(event.at for event in reversed(earlier[: first.number]) if isinstance(event, ev.Started))
