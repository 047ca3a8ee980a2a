"""A program as a run's policy. After a crash or a pause it runs again from the top, on the results in the journal."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NoReturn

from ..errors import InputError
from ..models.errors import ContextError, ReplyError
from ..runs import events as ev
from ..runs.execution.budget import Budget
from ..runs.ownership.lease import Lease
from ..runs.policy import Answer, Call, CallTools, Move
from ..runs.run import Run
from ..system import clock
from ..tools.tool import Tool
from .rehearsal import Planned, Rehearsal
from .replay import JournalHost, NextMove, ProgramHistory, is_made_by, recorded, turn_text
from .runbooks.corrections import corrections_since, procedure_for
from .runtime.asking import Model
from .runtime.host import Finished, ToolRequest
from .runtime.linking import link, tools_called
from .runtime.sandbox import SECONDS, Execution
from .source.program import INPUT
from .starting import Pinned, Start, start_for_goal
from .store.library import Library
from .store.procedure import Procedure
from .trust.gate import Gate
from .trust.review import FOLLOW_UP, Plan

_MOST_REVIEWED = 100


class ProcedurePolicy:
    """Serves each procedure of one run in turn. `close` frees the worker of one that is left waiting.

    `earlier` gives the runs that came before in its thread.
    """

    def __init__(
        self,
        lease: Lease,
        budget: Budget,
        library: Library,
        tools: Mapping[str, Tool],
        model: Model,
        earlier: Callable[[], Sequence[Run]],
    ) -> None:
        self._lease, self._budget, self._library, self._tools, self._model = lease, budget, library, tools, model
        self._earlier = earlier
        self._execution: Execution | None = None
        self._rehearsal: Rehearsal | None = None

    def route(self, run: Run, write: Callable[[], Procedure | None]) -> None:
        """Begin a new run with the procedure that it names, that has its runbook, or that knows its goal's wording.

        `write` may give a runbook its first procedure.
        """
        if named := run.options.procedure:
            self.begin(Start.of(self._library, self._library.get(named.name), named.args, self._tools))
        elif not run.options.use_memory:
            return
        elif run.input is not None:
            procedure = procedure_for(self._library, run.goal) or write()
            if procedure and not (procedure.retired or link(procedure.program, self._tools, self._library).missing):
                self.begin(Start.of(self._library, procedure, {INPUT: run.input}, self._tools))
            elif corrections := self._corrections(run):
                self._lease.note(ev.Prompted(text=corrections.strip()))
        elif found := start_for_goal(self._library, run.goal, self._tools, clock.local_now()):
            self.begin(found)

    def begin(self, start: Start, call_id: str | None = None, *, final: bool = True) -> None:
        self.close()
        self._lease.note(start.event(clock.local_now(), call_id, final=final))

    def close(self) -> None:
        self._end_rehearsal()
        if self._execution:
            self._execution.close()
        self._execution = None

    def next(self, run: Run) -> Move | None:
        assert run.replaying
        execution = self._execution or self._execute(run.replaying)
        self._history.catch_up(run)
        try:
            ending = execution.run(self._host)
            if isinstance(ending, Finished):
                return self._finish(run, ending)
            reason = ending.reason
        except NextMove as interruption:
            return interruption.move
        except (InputError, ReplyError, ContextError) as error:
            reason = str(error)
        self._lease.note(ev.HandedOver(reason=reason + self._corrections(run)))
        self.close()
        return None

    def _execute(self, event: ev.Replaying) -> Execution:
        self._pinned, self._history = Pinned.of(event), ProgramHistory.since(event, self._lease.run)
        self._host = JournalHost(self._lease, self._history, self._model, self._interrupt)
        dry_run = self._lease.run.options.dry_run
        self._gate = Gate(self._library, self._model, self._tools, event.procedure, self._pinned.sources, dry_run)
        self._execution = self._pinned.execute(min(SECONDS, self._budget.seconds_left()))
        return self._execution

    def _interrupt(self, request: ToolRequest) -> NoReturn:
        raise NextMove(self._review(self._lease.run) if self._rehearsal else self._call(self._lease.run, request))

    def _call(self, run: Run, request: ToolRequest) -> Move | None:
        if not (tool := tools_called([request.function], self._tools).get(request.function)):
            raise InputError(f"the tool {request.function} is not available")
        if tool.read_only or tool.objection(request.args):
            return CallTools([Call(tool.name, request.args)])
        planned = ev.PlannedCall(tool=tool.name, args=tool.check(request.args))
        if run.options.dry_run and self._history.waits_for(planned):
            return Answer("The dry run ends here: what the procedure does next depends on these changes.")
        if run.options.dry_run:
            return CallTools([Call(tool.name, request.args)])
        self._budget.require_call()  # a change that was decided before a pause would run after it unweighed
        doubt = self._why_not(run, request, planned)
        if planned in self._history.cleared or not doubt:
            return CallTools([Call(tool.name, request.args)])
        if not self._model.is_capable:
            return CallTools([Call(tool.name, request.args, is_doubtful=True)], f"This needs your approval: {doubt}.")
        host = partial(JournalHost, self._lease, self._history, self._model)
        self._rehearsal = Rehearsal(self._pinned.execute(SECONDS), host, self._history, self._tools, _MOST_REVIEWED)
        return None

    def _review(self, run: Run) -> Move | None:
        assert self._rehearsal
        planned, ending = self._rehearsal.finish()
        self._end_rehearsal()
        self._ask_reviewer(run, planned, ending)
        return None

    def _end_rehearsal(self) -> None:
        if self._rehearsal:
            self._rehearsal.close()
        self._rehearsal = None

    def _why_not(self, run: Run, request: ToolRequest, planned: ev.PlannedCall) -> str | None:
        """Why this side effect needs a review. Raises InputError if the program is not to make it at all."""
        assert run.replaying
        tool = self._tools[planned.tool]
        for step in (step for step in run.steps if step.decided.number < run.replaying.number):
            if step.outcome != "error" and step.tool == planned.tool and is_made_by(step, tool, planned.args):
                raise InputError(f"it would repeat a call of {planned.tool} from step {step.number}")
        is_unweighed = run.replaying.call_id is None and not all(map(_is_routine, self._earlier()))
        return self._gate.why_not(request) or (FOLLOW_UP if is_unweighed else None)

    def _finish(self, run: Run, ending: Finished) -> Move | None:
        assert run.replaying
        is_seen = self._history.reviews or any(not step.decided.read_only for step in self._history.steps)
        if not is_seen and (doubt := self._gate.why_not(None)):
            if not self._model.is_capable:
                raise InputError(f"its answer cannot be relied on: {doubt}")
            self._ask_reviewer(run, [], f"It answers: {ending.answer}")
        self.close()
        if run.replaying.final:
            return Answer(ending.answer, None if isinstance(ending.value, str) else ending.value)
        self._lease.note(ev.Returned(text=ending.answer))
        return None

    def _corrections(self, run: Run) -> str:
        """Those that its runbook has had, if it came with the text from before them."""
        procedure = procedure_for(self._library, run.goal) if run.input is not None else None
        lines = corrections_since(run.goal, procedure.runbook or "") if procedure else ""
        return lines and f"\nThe user has since corrected the runbook:\n{lines}"

    def _ask_reviewer(self, run: Run, planned: Planned, ending: str) -> None:
        """Raises InputError unless the model says go."""
        calls = [recorded(step) for step in (*self._history.steps, *self._history.rehearsed)]
        earlier = "\n".join(map(turn_text, self._earlier()))
        goal, requests = run.goal + self._corrections(run), [request for request, _ in planned]
        plan = Plan(goal, self._pinned.now, calls, requests, ending, earlier, run.input)
        counts = run.options.learns and not self._history.reviews  # one run is one review, however often it asks
        verdict = self._gate.review(plan, counts=counts)
        self._lease.commit(
            ev.PlanReviewed(planned=[call for _, call in planned], go=verdict.go, reason=verdict.why_not)
        )
        if not verdict.go:
            raise InputError(f"its review said no. {verdict.why_not}".strip())


def _is_routine(run: Run) -> bool:
    """A known wording that its procedure finished holds no instruction for later turns, and left nothing half done."""
    return run.replayed and not run.recalled
