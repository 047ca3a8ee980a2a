"""Conclude: check the answer, learn from the attempt, and end the run or try again."""

from ...errors import InputError
from ...runs import events as ev
from ...tools.tool import describe
from ..debrief import learn_from
from ..learning.experience import Verdict
from ..session import Session


def conclude(session: Session) -> None:
    run = session.run
    assert run.answered
    passed = _passes(session, run.answered.answer)
    events = _learned(session, None if passed is None else "passed" if passed else "failed")
    if passed is False and len(run.wrong_answers) < run.options.retries and run.steps_spent < run.options.max_steps:
        again = ev.Task(id=max((task.id for task in run.tasks), default=0) + 1, text=run.goal)
        session.lease.commit(*events, ev.Checked(passed=False, retry=True), ev.Planned(tasks=[*run.tasks, again]))
    elif passed is False:
        session.lease.commit(
            *events, ev.Checked(passed=False), ev.Ended(status="failed", reason="The answer failed its check.")
        )
    else:
        session.lease.commit(*events, *[ev.Checked(passed=True)] * bool(passed), ev.Ended(status="completed"))


def fail(session: Session, reason: str) -> None:
    session.lease.commit(*_learned(session, None), ev.Ended(status="failed", reason=reason))


def _passes(session: Session, answer: str) -> bool | None:
    try:
        return bool(session.check(answer)) if session.check else None
    except Exception as error:
        raise InputError(f"The check raised {describe(error)}. The run {session.run.id} can be resumed.") from error


def _learned(session: Session, verdict: Verdict | None) -> list[ev.Event]:
    run, runner = session.run, session.runner
    if not run.options.learns:
        return []
    concluded = learn_from(runner.learner, run, verdict, stands_alone=not session.earlier_runs)
    if run.answered and verdict != "failed" and not run.replayed:
        tasks = {task.id: task.text for task in run.tasks}
        for task, tool in {
            (step.decided.task, step.tool) for step in run.steps if step.ok and step.tool in session.tools
        }:
            runner.toolbox.record_use(tasks.get(task or 0, run.goal), tool)
    return [concluded]
