"""A stored procedure as a run's policy."""

from collections.abc import Mapping

from ..memory.store.store import Store
from ..runs import events as ev
from ..runs.lease import Lease
from ..runs.policy import Answer, Call, CallTools, Move
from ..runs.run import Run
from ..tools.tool import Tool
from .learning.library import Library
from .learning.replay import Matcher, Replay
from .learning.sources import UnresolvedError


def route(store: Store, tools: Mapping[str, Tool], goal: str) -> ev.Replaying | None:
    found = Matcher(store, tools).find(
        goal, Library(store).near(goal), lambda _, p: None if p.is_doubtful else p.values
    )
    if found is None:
        return None
    store.uses.note([found.procedure.id])
    return ev.Replaying(procedure=found.procedure.id, title=found.procedure.title, replay=found.model_dump(mode="json"))


class ProcedurePolicy:
    def __init__(self, lease: Lease, tools: Mapping[str, Tool]) -> None:
        self._lease, self._tools = lease, tools

    def next(self, run: Run) -> Move | None:
        assert run.replaying
        plan, results = Replay.model_validate(run.replaying.replay), [step.value for step in run.steps]
        try:
            if run.steps and not run.steps[-1].ok:
                raise UnresolvedError(f"{run.steps[-1].tool} did not succeed")
            if len(results) < len(plan.procedure.steps):
                return CallTools([Call(*plan.call(results, self._tools))])
            if answer := plan.answer(results):
                return Answer(answer)
            raise UnresolvedError("the answer must be put into words")
        except UnresolvedError as error:
            self._lease.note(ev.HandedOver(reason=str(error)))
            return None
