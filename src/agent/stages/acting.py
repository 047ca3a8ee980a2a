"""Approve, act and learn. The intent is committed before a call, and its result and episode together after it."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...errors import ProviderError
from ...models.errors import ContextError, ReplyError
from ...runs import events as ev
from ...runs.run import Step
from ...tools.outcome import Outcome
from ..episodes import call_episode, store_episode
from ..learning.experience import Call
from ..session import PauseError, Session


def approve(session: Session) -> None:
    step = session.run.open_step
    assert step
    reply: Any = True if session.run.options.approve_all else None
    if reply is None and session.approve:
        session.lease.commit()
        session.lease.pause_clock()
        reply = session.approve(step.tool, dict(step.args))
        session.lease.start_clock()
    if reply is None:
        raise PauseError("waiting", f"The call of {step.tool} needs an approval.")
    if isinstance(reply, Mapping):
        session.note(ev.Reviewed(step=step.number, decision="edit", args=dict(reply)))
    else:
        session.note(ev.Reviewed(step=step.number, decision="approve" if reply is True else "reject"))


def act(session: Session) -> None:
    step = session.run.open_step
    assert step
    if refused := _why_not(session, step):
        session.note(refused)
        return
    session.lease.look_for_stop()
    seconds = session.seconds_left()
    session.lease.commit(ev.Calling(step=step.number))
    started = time.monotonic()
    outcome = session.tools[step.tool].call(step.args, session.config, timeout=seconds)
    _record(session, step, outcome, time.monotonic() - started)


def learn(session: Session) -> None:
    task, extractor = session.run.unlearned_task, session.runner.extractor
    assert task is not None
    try:
        episodes = extractor.pending(f"{session.run.id}:{task}")
        facts = extractor.extract(episodes, session.model_options()) if episodes else []
    except (ReplyError, ContextError, ProviderError, PauseError) as error:
        session.note(ev.Learned(task=task, pending=str(error)))  # the task's result does not depend on this
    else:
        session.note(ev.Learned(task=task, facts=[ev.Fact(id=fact.id, text=fact.text) for fact in facts]))


def _why_not(session: Session, step: Step) -> ev.Called | None:
    if step.reviewed and step.reviewed.decision == "reject":
        note = f" They said: {step.reviewed.note}" if step.reviewed.note else ""
        return ev.Called(
            step=step.number, outcome="rejected", text=f"The user rejected this call. It did not run.{note}"
        )
    if step.begun and not step.decided.read_only:
        text = f"This call of {step.tool} was cut off, so its outcome is unknown. It is not repeated."
        return ev.Called(step=step.number, outcome="unknown", text=text)
    tool = session.tools.get(step.tool)
    problem = tool.objection(step.args) if tool else f"The tool {step.tool} is not available."
    return ev.Called(step=step.number, outcome="invalid", text=problem) if problem else None


def _record(session: Session, step: Step, outcome: Outcome, duration: float) -> None:
    run, task = session.run, step.decided.task
    call = Call(tool=step.tool, args=step.args, ok=outcome.ok)
    context = "\n".join(filter(None, [run.task.text if run.task else run.goal, step.decided.thought]))
    is_kept = run.options.learns and session.tools[step.tool].is_evidence
    episode = call_episode(run.id, step.number, call, outcome.text, context[:2000]) if is_kept else None
    called = ev.Called(
        step=step.number,
        outcome="ok" if outcome.ok else "unknown" if outcome.unknown else "error",
        text=outcome.text,
        value=None if outcome.value == outcome.text else outcome.value,
        duration=round(duration, 3),
        episode=episode.id if episode else None,
    )
    group = None if task is None else f"{run.id}:{task}"
    session.lease.commit(called, also=partial(store_episode, episode=episode, group=group) if episode else None)
