"""Match and replay: a goal that fits a procedure runs its tools again, with no planning."""

import logging
from functools import partial

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from ...models.errors import ReplyError
from ...runs import events as ev
from ..learning.paraphrase import Paraphrase
from ..learning.procedure import Procedure
from ..learning.replay import Replay
from ..learning.sources import UnresolvedError
from ..prompts import prompt
from ..session import Session
from .answering import give_answer, word_answer

logger = logging.getLogger(__name__)


class Sameness(BaseModel):
    same: bool
    values: list[str] = []


def match(session: Session) -> None:
    run, runner = session.run, session.runner
    session.has_matched = True
    if not run.options.use_memory:
        return
    found = runner.matcher.find(run.goal, runner.learner.library.near(run.goal), partial(_confirm, session))
    if found and set(found.procedure.prerequisites) <= session.tools.keys():
        procedure, before = found.procedure, found.procedure.unaided
        runner.store.uses.note([procedure.id])
        session.note(
            ev.Replaying(
                procedure=procedure.id,
                title=procedure.title,
                tokens_before=before.tokens if before else 0,
                model_calls_before=before.model_calls if before else 0,
                replay=found.model_copy(update={"procedure": _without_wordings(procedure)}).model_dump(mode="json"),
            )
        )


def replay(session: Session) -> None:
    run = session.run
    assert run.replaying
    plan, results = Replay.model_validate(run.replaying.replay), [step.value for step in run.steps]
    try:
        if run.steps and not run.steps[-1].ok:
            raise UnresolvedError(f"{run.steps[-1].tool} did not succeed")
        if len(results) < len(plan.procedure.steps):
            session.decide_on(*plan.call(results, session.tools), task=None)
            return
        answer = plan.answer(results) or word_answer(session, (f"- {s.tool}({s.args}): {s.text}" for s in run.steps))
    except (UnresolvedError, ReplyError) as error:
        session.note(ev.ReplayAbandoned(reason=str(error)))
    else:
        give_answer(session, answer)


def _without_wordings(procedure: Procedure) -> Procedure:
    return procedure.model_copy(update={"wordings": procedure.wordings[:1], "failure_points": {}})


def _confirm(session: Session, procedure: Procedure, paraphrase: Paraphrase) -> list[str] | None:
    if session.is_small:  # it says yes to nearly anything, so the words alone must decide
        return None if paraphrase.is_doubtful else paraphrase.values
    facts = {"known": procedure.title, "steps": "; ".join(procedure.lines()), "slots": ", ".join(procedure.slots)}
    messages = [SystemMessage(prompt("confirm", **facts)), HumanMessage(session.run.goal)]
    try:
        verdict = session.runner.gateway.ask(messages, Sameness, **session.model_options())
    except ReplyError as error:
        logger.warning("Not replaying %s, which the model could not compare with this goal: %s", procedure.id, error)
        return None
    return (paraphrase.values or verdict.values) if verdict.same else None
