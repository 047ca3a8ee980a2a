"""Procedures in a model's hands: those that it is offered, the one that it calls, and those that it writes."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..errors import InputError
from ..procedures import offers
from ..procedures.policy import ProcedurePolicy
from ..procedures.runtime.asking import Conversation, Model
from ..procedures.runtime.testing import read_now
from ..procedures.store.figures import Account, Entry
from ..procedures.store.library import Library
from ..procedures.store.procedure import Procedure
from ..procedures.store.solved_runs import SolvedRun
from ..procedures.writing.author import Author
from ..runs import events as ev
from ..runs.execution.budget import Budget
from ..runs.ownership.lease import Lease
from ..runs.run import Run
from ..tools.tool import Tool
from ..tools.toolbox import ToolSet
from . import tasks

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

_WAITING_SECONDS = 0.2


class Offering:
    """`allowed` are the tools of `tool_set` that the agent's identity does not forbid."""

    def __init__(
        self,
        lease: Lease,
        library: Library,
        tool_set: ToolSet,
        allowed: Mapping[str, Tool],
        model: Model,
        policy: ProcedurePolicy,
        config: "RunnableConfig | None",
    ) -> None:
        self._library, self._allowed, self._model, self._policy = library, allowed, model, policy
        write = partial(_write_at_a_cost, lease, model)
        self._author = Author(write, allowed, library, partial(read_now, config=config), tool_set.rank, model.answer)
        self.solved: Sequence[SolvedRun] | None = None
        """Those near the goal, once it has been looked for."""

    def author(self) -> Author | None:
        """None if the model is too small to write programs."""
        return self._author if self._model.is_capable else None

    def write_for_runbook(self, lease: Lease, budget: Budget) -> Procedure | None:
        """The program for a run whose runbook has none, if the runbook has come before."""

        def wait() -> None:
            with lease.waiting():
                time.sleep(_WAITING_SECONDS)
            if budget.should_stop():
                raise budget.asked_to_stop()

        if not (lease.run.options.learns and self._model.is_capable):
            return None
        from ..procedures.runbooks.recurring import write_if_due

        lease.commit()  # so that the others see that this run is alive
        return write_if_due(self._author, lease.run, wait)

    def nearby(self, run: Run, earlier: Sequence[Run]) -> offers.Nearby:
        """Nothing once a procedure has handed over, since another would begin the work again."""
        if run.first_replay or run.input is not None:  # a runbook has one program, which it goes to by itself
            return offers.Nearby([], [], is_close=False)
        may_write = run.remembers and not (run.options.plan or earlier)  # a follow-up must not become an example
        in_use = [past.first_replay.procedure for past in earlier if past.first_replay][-1:]
        near = offers.nearby(
            self._library, run.goal, self._allowed, in_use, is_capable=self._model.is_capable, may_write=may_write
        )
        self.solved = near.solved
        return near

    def take(self, lease: Lease, offer: ev.Offer, request: ev.Request) -> None:
        """Begin the procedure that the model calls, or tell the model why not."""
        run = lease.run
        turns = [event for event in run.events if isinstance(event, ev.Replied)]
        is_first_move = len(turns) == len(turns[-1].requests) == 1 and not (run.steps or tasks.listed_task(run))
        try:
            if offer.precedents and not is_first_move:
                raise InputError("This must be the first call, and the only one. Go on with the other tools.")
            start = offers.take(offer, request, run.goal, self._author)
            acts = start.links.has_side_effects  # a resume may bring another model, or other code, than was offered
            if acts and not self._model.is_capable:
                raise InputError("This procedure is not available. Go on with the other tools.")
            if acts and any(_has_run(event, start.procedure.id, start.args) for event in run.events):
                raise InputError("This procedure has run with these arguments already. It is not repeated.")
        except InputError as error:
            lease.note(run.response_to(request, "invalid", str(error)))
        else:
            has_more = request.args.get(offers.MORE_TO_DO) not in (None, False, "", "false")
            self._policy.begin(start, request.id, final=is_first_move and not has_more)


def _write_at_a_cost(lease: Lease, model: Model, conversation: Conversation) -> str:
    before = lease.usage.total_tokens
    try:
        return model.write(conversation)
    finally:
        cost = Entry.of_writing(lease.usage.total_tokens - before, run=lease.run.id)
        lease.note(also=lambda transaction: Account(transaction.connection, transaction.namespace).add(cost))


def _has_run(event: ev.Event, procedure: str, args: ev.Arguments) -> bool:
    return isinstance(event, ev.Replaying) and (event.procedure, event.args) == (procedure, args)
