"""Learning from a run: when an attempt ends, and again when the user gives feedback."""

from collections.abc import Mapping, Sequence
from typing import Literal

from ...errors import InputError, ProviderError
from ...formats.text import shorten
from ...memory.learning.episodes import store_episode, user_episode
from ...memory.store.store import Store
from ...memory.store.transaction import Transaction
from ...models.errors import ContextError, ReplyError, StoppedError
from ...procedures.outcomes import Outcomes, entries_of
from ...procedures.store.figures import Account
from ...procedures.store.known_tools import known_tools
from ...procedures.store.library import Library
from ...procedures.store.overview import summary
from ...procedures.store.procedure import Procedure
from ...runs import events as ev
from ...runs.execution.budget import PauseError
from ...runs.journal import Journal, checked_goal
from ...runs.ownership.lease import Lease
from ...runs.run import Run
from ...tools.shapes import record_shapes
from ...tools.tool import Tool
from ...tools.toolbox import ToolSet
from ..offering import Offering
from ..run_model import RunModel
from .attempt import Attempt
from .facts import learn_facts
from .lessons import Lessons
from .rewards import record_rewards


class Debrief:
    def __init__(self, lease: Lease, store: Store, tools: ToolSet, model: RunModel, offering: Offering) -> None:
        self._lease, self._store, self._tools, self._model, self._offering = lease, store, tools, model, offering
        self._library = Library(store)

    def learn(self, passed: bool | None, is_last: bool) -> list[ev.Event]:
        lease = self._lease
        if not lease.run.options.learns:
            return []
        if lease.run.replayed and passed is None and lease.run.usage.model_calls == 0:
            self._count([], is_wrong=False)  # a procedure's hundredth run teaches nothing else
            self._store.uses.note(lease.run.memories_used)
            return []
        lease.commit()
        attempt = Attempt(lease.run, None if passed is None else "passed" if passed else "failed")
        changed, notes = self._procedures(attempt)
        concluded = _concluded(self._library, changed, [*notes, *_lessons(self._store, attempt)])
        learned = self._remember(attempt, is_last)
        self._count(changed, is_wrong=attempt.refuted)
        return [concluded, *learned]

    def _remember(self, attempt: Attempt, is_last: bool) -> list[ev.Event]:
        run = attempt.run
        if run.replayed:
            self._store.uses.note(run.memories_used[:1])
        if run.is_private or not run.recalled:
            return []
        if attempt.ended_well and not run.replayed:
            self._record_uses(run)
            record_shapes(self._store, ((s.tool, s.value) for s in run.steps if s.ok and s.decided.read_only))
        return [*learn_facts(self._lease, self._store, self._model)] if is_last else []

    def _procedures(self, attempt: Attempt) -> tuple[list[Procedure], list[str]]:
        outcomes = _outcomes(self._library, attempt.run, self._tools)
        outcomes.note_hand_overs()
        if attempt.refuted:
            return outcomes.refute(f"the answer of the run {attempt.run.id} failed its check"), []
        if not attempt.ended_well:
            return [], []
        try:
            offering = self._offering
            return outcomes.learn(confirmed=attempt.confirmed, author=offering.author, near=offering.solved), []
        except (ReplyError, ContextError, ProviderError, StoppedError, PauseError) as error:
            return [], [f"No procedure could be written. {error}"]  # the answer does not depend on this

    def _count(self, written: Sequence[Procedure], *, is_wrong: bool) -> None:
        """With the commit that ends the attempt, so that a resumed run is not counted twice."""
        run, tokens = self._lease.run, self._lease.usage.total_tokens

        def add(transaction: Transaction) -> None:
            account = Account(transaction.connection, self._store.namespace)
            writing = account.writing_in(run.id) if tokens else 0
            entries = list(entries_of(run, tokens - writing, is_wrong=is_wrong))
            account.add(*entries)
            if writing and (ids := [each.id for each in written] or [each.id for each in entries]):
                account.charge_writing(run.id, ids[0])

        self._lease.note(also=add)

    def _record_uses(self, run: Run) -> None:
        texts = {task.id: task.text for task in run.tasks}
        used: dict[str, dict[str, bool]] = {}
        for step in (step for step in run.steps if step.ok and step.tool in self._tools):
            used.setdefault(texts.get(step.decided.task or 0, run.goal), {})[step.tool] = True
        for task, tools in used.items():
            self._tools.record_uses(task, tools)


def give_feedback(store: Store, name: str, verdict: Literal["good", "bad"], note: str | None = None) -> list[str]:
    """The last verdict on a run stands. Returns what was learned from it, in words."""
    if verdict not in ("good", "bad"):
        raise InputError(f"Feedback is good or bad, not {verdict!r}.")
    journal, note = Journal(store), checked_goal(note) if note and note.strip() else None
    with journal.claim(name) as lease:
        run = lease.run
        if run.answered is None and (verdict == "good" or run.status not in ("failed", "stopped")):
            raise InputError(f"The run {run.id} has no answer to judge: it is {run.status}.")
        outcomes = _outcomes(Library(store), run, known_tools(store))
        if verdict == "bad":
            changed = outcomes.refute(f"the run {run.id} was rated bad" + (f": {shorten(note, 200)}" if note else ""))
        else:
            changed = outcomes.confirm()
        concluded = _concluded(
            outcomes.library, changed, [] if run.options.dry_run else _lessons(store, Attempt(run, verdict, note))
        )
        episode = user_episode(run.id, note, f"note-{len(run.events)}") if note else None

        def store_with_it(transaction: Transaction) -> None:
            account = Account(transaction.connection, store.namespace)
            spent = run.usage.total_tokens - account.writing_in(run.id)
            account.correct(entries_of(run, spent, is_wrong=verdict == "bad"))
            if episode:
                store_episode(transaction, episode=episode, group=episode.id)

        lease.commit(ev.Judged(verdict=verdict, note=note), concluded, also=store_with_it)
    return concluded.notes


def _outcomes(library: Library, run: Run, tools: Mapping[str, Tool]) -> Outcomes:
    def stands_alone() -> bool:
        return not (run.thread and Journal(library.store).summaries(limit=1, thread=run.thread, before=run.id))

    return Outcomes(library, run, tools, stands_alone)


def _lessons(store: Store, attempt: Attempt) -> list[str]:
    """The action statistics and the memories that were shown learn from it, too."""
    notes = Lessons(store).learn(attempt)
    if attempt.ended_well:
        store.uses.credit(attempt.run.memories_used)
    record_rewards(store, attempt)
    return notes


def _concluded(library: Library, changed: list[Procedure], notes: list[str]) -> ev.Concluded:
    return ev.Concluded(
        notes=[*(summary(library, each) for each in changed), *notes], procedure=changed[0].id if changed else None
    )
