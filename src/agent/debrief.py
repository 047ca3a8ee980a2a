"""Hands a run to the learner: when an attempt ends, and again when the user gives feedback."""

from functools import partial
from typing import Literal

from ..errors import InputError
from ..memory.learning.episodes import store_episode, user_episode
from ..memory.store.store import Store
from ..models.errors import StoppedError
from ..runs import events as ev
from ..runs.budget import PauseError
from ..runs.journal import Journal, checked_goal
from ..runs.lease import Lease
from ..runs.result import warnings_of
from ..runs.run import Run
from ..tools.toolbox import ToolSet
from .learning.experience import Call, Cost, Experience, Verdict
from .learning.learner import Learner
from .learning.replay import Replay
from .run_model import RunModel


def learn_after(
    lease: Lease, store: Store, tools: ToolSet, model: RunModel, passed: bool | None, is_last: bool
) -> list[ev.Event]:
    """It costs at most one request, and none after a procedure has answered."""
    run = lease.run
    if not run.options.learns:
        return []
    lease.commit()
    verdict: Verdict | None = None if passed is None else "passed" if passed else "failed"
    events: list[ev.Event] = [learn_from(Learner(store), run, verdict, stands_alone=_stands_alone(store, run))]
    if run.replayed:
        return events
    if run.answered and passed is not False:
        texts = {task.id: task.text for task in run.tasks}
        for task, tool in {(step.decided.task, step.tool) for step in run.steps if step.ok and step.tool in tools}:
            tools.record_use(texts.get(task or 0, run.goal), tool)
    return [*events, _facts(store, run, model)] if is_last else events


def _facts(store: Store, run: Run, model: RunModel) -> ev.Learned:
    from ..memory.learning.extraction import extract  # a run that a procedure answers does without LangChain

    try:
        learned = extract(store, model.gateway, run.id, model.options())
    except (StoppedError, PauseError) as error:
        return ev.Learned(pending=str(error))  # the answer does not depend on this
    return ev.Learned(facts=[ev.Fact(id=fact.id, text=fact.text) for fact in learned.added], pending=learned.pending)


def _stands_alone(store: Store, run: Run) -> bool:
    return not (run.thread and Journal(store).summaries(limit=1, thread=run.thread, before=run.id))


def learn_from(
    learner: Learner, run: Run, verdict: Verdict | None, *, stands_alone: bool, note: str | None = None
) -> ev.Concluded:
    replaying = run.first_replay if not run.wrong_answers else None
    abandoned = next((event for event in run.events if isinstance(event, ev.HandedOver)), None)
    was_steered = any(step.reviewed and step.reviewed.decision != "approve" for step in run.steps)
    lost_a_change = any(not step.ok and not step.decided.read_only for step in run.steps) and bool(warnings_of(run))
    experience = Experience(
        run_id=run.id,
        goal=run.goal,
        calls=[
            Call.model_validate(dict(step.decided) | {"args": step.args, "ok": step.ok, "result": step.value})
            for step in run.steps
        ],
        answer=run.answered.answer if run.answered else None,
        verdict=verdict,
        note=note,
        attempt=len(run.wrong_answers) + 1,
        earlier_calls=sum(step.decided.number < run.attempt_start.number for step in run.steps),
        cost=Cost(model_calls=run.usage.model_calls, tokens=run.usage.total_tokens, seconds=run.seconds),
        replay_stopped=(abandoned.reason if abandoned else None if run.answered else "no answer")
        if replaying
        else None,
        replayed_calls=sum(step.ok and step.decided.task is None for step in run.steps),
        used=run.memories_used,
        is_instructive=stands_alone and not was_steered and not lost_a_change,
    )
    conclusion = learner.conclude(experience, Replay.model_validate(replaying.replay) if replaying else None)
    if verdict == "bad":
        followed = (event.procedure for event in reversed(run.events) if isinstance(event, ev.Concluded))
        if (id := next(followed, None)) and learner.library.retire(id, experience):
            conclusion.notes.insert(0, f"Procedure {id} is retired.")
    return ev.Concluded(notes=conclusion.notes, procedure=conclusion.procedure.id if conclusion.procedure else None)


def give_feedback(store: Store, name: str, verdict: Literal["good", "bad"], note: str | None = None) -> list[str]:
    """Returns what was learned from it, in words."""
    if verdict not in ("good", "bad"):
        raise InputError(f"Feedback is good or bad, not {verdict!r}.")
    journal, note = Journal(store), checked_goal(note) if note and note.strip() else None
    with journal.claim(name) as lease:
        run = lease.run
        if run.answered is None and (verdict == "good" or run.status not in ("failed", "stopped")):
            raise InputError(f"The run {run.id} has no answer to judge: it is {run.status}.")
        concluded = learn_from(Learner(store), run, verdict, stands_alone=_stands_alone(store, run), note=note)
        episode = user_episode(run.id, note, f"note-{len(run.events)}") if note else None
        storing = partial(store_episode, episode=episode, group=episode.id) if episode else None
        lease.commit(ev.Judged(verdict=verdict, note=note), concluded, also=storing)
    return concluded.notes
