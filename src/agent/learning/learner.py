"""The way in to learning: what an attempt teaches, and what is known before a task."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...memory.store.store import Store
from .experience import Experience, Note
from .lessons import Lessons
from .library import Library
from .procedure import Procedure
from .replay import Replay
from .rewards import record_rewards
from .tracing import trace


@dataclass
class Conclusion:
    procedure: Procedure | None = None
    """The one that the attempt followed or left."""
    notes: list[str] = field(default_factory=list)


class Learner:
    def __init__(self, store: Store) -> None:
        self.library = Library(store)
        self.lessons = Lessons(store)
        self._store = store

    def advice(self, task: str, tools: Collection[str], *, most: int) -> list[Note]:
        """Similar procedures as examples, and the lessons that apply."""
        notes = []
        for procedure in self.library.similar(task, 3 * most):
            asks = [wording for wording in procedure.wordings if not wording.refuted]
            if asks and not procedure.retired and set(procedure.prerequisites) <= set(tools):
                trust = "worked" if procedure.is_confirmed else "seemed to work"
                text = f'For "{procedure.title}" this {trust}: {"; ".join(procedure.lines())}.'
                notes.append(Note(id=procedure.id, kind="procedure", text=text, tools=procedure.prerequisites))
        lessons = [Note(id=hit.id, kind="lesson", text=hit.text) for hit in self.lessons.before(task, most)]
        return [*notes[:most], *lessons]

    def conclude(self, experience: Experience, replay: Replay | None = None) -> Conclusion:
        conclusion = Conclusion()
        traced = trace(experience) if experience.is_instructive else None
        if replay:
            conclusion.procedure = self.library.replayed(replay, experience)
        if traced and (replay is None or experience.replay_stopped):
            if experience.refuted:
                self.library.refute(traced, experience)
            else:
                conclusion.procedure = self.library.add(traced, experience)
                conclusion.notes.append(self.describe(conclusion.procedure))
        conclusion.notes += [f"Lesson {note.id}: {note.text}" for note in self.lessons.learn(experience, traced)]
        if experience.verdict or experience.answer is None:
            self.lessons.follow_up(experience.used, succeeded=experience.confirmed)
        if experience.answer and not experience.refuted:
            self._store.uses.credit(experience.used)
        if experience.verdict != "taught":
            record_rewards(self._store, experience)
        return conclusion

    def describe(self, procedure: Procedure) -> str:
        state = procedure.state(self._store.settings.learning.agreements)
        reason = (
            procedure.obstacle or procedure.doubt or "a check, good feedback or more agreeing runs would confirm it"
        )
        why = "" if state in ("ready", "retired") else f" It is not replayed: {reason}."
        return f"Procedure {procedure.id} ({state}): {'; '.join(procedure.lines())}.{why}"
