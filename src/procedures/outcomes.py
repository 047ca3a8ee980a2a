"""What a finished attempt, and any later verdict on it, means for the procedures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from ..formats.text import compact, shorten
from ..runs import events as ev
from ..runs.result import warnings_of
from ..runs.run import Run, Step
from ..system import clock
from ..tools.tool import Tool
from . import verdicts
from .replay import recorded
from .runbooks.past_runs import case_from_run
from .source.program import INPUT
from .starting import Pinned
from .store.basis import documents_read, notes_shown
from .store.figures import Entry
from .store.library import Library
from .store.procedure import Procedure
from .store.recording import Cost, RecordedCall, Recording
from .store.solved_runs import SolvedRun
from .writing.attempts import extend
from .writing.author import Author
from .writing.learning import learn_from_model

_MOST_FAILURE_POINTS = 20


@dataclass
class Replay:
    """One procedure's part in an attempt."""

    began: ev.Replaying
    steps: list[Step] = field(default_factory=list)
    ended: ev.Event | None = None
    was_reviewed: bool = False

    @property
    def answered(self) -> bool:
        return isinstance(self.ended, ev.Answered)

    @property
    def is_to_blame(self) -> bool:
        """One that only read and then handed over has no part in a wrong answer."""
        return not isinstance(self.ended, ev.HandedOver) or any(s.ok and not s.decided.read_only for s in self.steps)


def replays_of(run: Run) -> list[Replay]:
    """Those of the last attempt."""
    replays: list[Replay] = []
    for event in run.events[run.attempt_start.number :]:
        if isinstance(event, ev.Replaying):
            replays.append(Replay(event))
        elif replays and not (last := replays[-1]).ended:
            if isinstance(event, ev.Decided) and not event.is_rehearsal:
                last.steps.append(run.steps[event.step - 1])
            last.was_reviewed |= isinstance(event, ev.PlanReviewed | ev.Reviewed)
            last.ended = event if isinstance(event, ev.Answered | ev.HandedOver | ev.Returned) else None
    return replays


def entries_of(run: Run, spent: int, *, is_wrong: bool) -> Iterator[Entry]:
    """What the last attempt adds to the figures. The tokens `spent` on it count against its first procedure."""
    is_solved = run.answered is not None and not is_wrong and not any(s.outcome == "rejected" for s in run.steps)
    for place, replay in enumerate(replays_of(run)):
        began, ended = replay.began, replay.ended or run.events[-1]
        is_measured = began.tokens_before and began.final and not place
        yield Entry(
            entry=f"{run.id} {began.number}",
            id=began.procedure,
            run=run.id,
            runs=1,
            hand_overs=not isinstance(ended, ev.Answered | ev.Returned),
            wrong=is_wrong and replay.answered,
            seconds=ended.seconds - began.seconds,
            tokens_saved=((began.tokens_before if is_solved else 0) - spent) if is_measured else 0,
        )


@dataclass(frozen=True)
class Outcomes:
    library: Library
    run: Run
    tools: Mapping[str, Tool]
    stands_alone: Callable[[], bool]
    """False if its goal may lean on earlier ones of a thread."""

    def learn(
        self, *, confirmed: bool, author: Callable[[], Author | None], near: Sequence[SolvedRun] | None
    ) -> list[Procedure]:
        """From an attempt that ended well. `author` gives none if the model is small. Returns what has changed."""
        replays = replays_of(self.run)
        if replays and replays[-1].answered:
            is_chosen = bool(replays[-1].began.call_id) and author() is not None
            return self._answered(replays[-1], confirmed=confirmed, is_chosen=is_chosen, is_news=False)
        if (recording := self._recording(confirmed=confirmed)) is None:
            return []
        if not replays:
            return list(filter(None, [learn_from_model(self.library, recording, self.tools, author(), near=near)]))
        first, known = replays[0], self._procedure(replays[0])
        if not (known and first.began.final and isinstance(first.ended, ev.HandedOver)):
            return []
        is_due = (
            known.author != "person"
            and not known.retired
            and self.library.figures(known.id).hand_overs >= known.next_rewrite
        )
        if is_due and (writer := author()) and (stored := extend(writer, known, first.ended.reason, recording)):
            return [stored.procedure]
        return verdicts.confirm_model_run(self.library, recording, self.tools) if confirmed else []

    def note_hand_overs(self) -> None:
        for replay in replays_of(self.run):
            if isinstance(replay.ended, ev.HandedOver) and self._procedure(replay):
                point = shorten(f"step {len(replay.steps)}: {replay.ended.reason}", 150)
                with self.library.changing(replay.began.procedure) as procedure:
                    points = procedure.failure_points | {point: procedure.failure_points.get(point, 0) + 1}
                    procedure.failure_points = dict(list(points.items())[-_MOST_FAILURE_POINTS:])

    def confirm(self) -> list[Procedure]:
        """The user says that the answer was right. That undoes what calling it wrong has done."""
        replays = replays_of(self.run)
        changed = {procedure.id: procedure for procedure in verdicts.withdraw(self.library, self.run.id)}
        if self.run.options.dry_run:
            learned = []
        elif replays and replays[-1].answered:
            is_chosen = bool(replays[-1].began.call_id)
            learned = self._answered(replays[-1], confirmed=True, is_chosen=is_chosen, is_news=True)
        else:
            recording = self._recording(confirmed=True)
            learned = verdicts.confirm_model_run(self.library, recording, self.tools) if recording else []
        return list((changed | {procedure.id: procedure for procedure in learned}).values())

    def refute(self, reason: str) -> list[Procedure]:
        changed = {each.id: each for each in self._refute_replays(reason)}
        changed |= {each.id: each for each in verdicts.refute_model_run(self.library, self.run.id, reason)}
        return list(changed.values())

    def _refute_replays(self, reason: str) -> Iterator[Procedure]:
        for replay in replays_of(self.run):
            if replay.is_to_blame and (known := self._procedure(replay)):
                known = verdicts.retire_for(self.library, known, self.run.id, reason)
                if replay.answered and replay.began.call_id and not self.run.options.dry_run:
                    known = verdicts.unlearn_wording(self.library, known, self._test(replay, confirmed=False))
                yield known

    def _answered(self, replay: Replay, *, confirmed: bool, is_chosen: bool, is_news: bool) -> list[Procedure]:
        if not (confirmed or is_chosen) or (known := self._procedure(replay)) is None:
            return []
        procedure, test, before = known, self._test(replay, confirmed=confirmed), (known.version, known.trust)
        if is_chosen and self.stands_alone():
            procedure = verdicts.learn_wording(self.library, procedure, test)
        if confirmed:
            procedure = verdicts.confirm_replay(
                self.library, procedure, test, self.tools, is_news=is_news or replay.was_reviewed
            )
        return [procedure] if is_news or (procedure.version, procedure.trust) != before else []

    def _procedure(self, replay: Replay) -> Procedure | None:
        return next(iter(self.library.with_ids([replay.began.procedure])), None)

    def _test(self, replay: Replay, *, confirmed: bool) -> Recording:
        pinned, run = Pinned.of(replay.began), self.run
        if run.input is not None or (replay.began.final and list(pinned.args) == [INPUT]):
            return case_from_run(run, confirmed=confirmed)
        calls, answer = [recorded(step) for step in replay.steps], run.answered.answer if run.answered else ""
        fields = {"args": pinned.args, "calls": calls, "answer": answer, "confirmed": confirmed}
        return Recording.model_validate({"run": run.id, "goal": run.goal, "now": pinned.now, **fields})

    def _recording(self, *, confirmed: bool) -> Recording | None:
        """None unless the goal's own words led to these calls, and every change went as the model meant it."""
        run, start = self.run, self.run.attempt_start.number
        steps = [step for step in run.steps if step.outcome != "invalid" and not step.decided.is_rehearsal]
        was_steered = any(step.reviewed and step.reviewed.decision != "approve" for step in steps)
        was_steered |= any(isinstance(event, ev.UserReplied) for event in run.events)
        lost_a_change = any(not step.ok and not step.decided.read_only for step in steps) and bool(warnings_of(run))
        changed_earlier = any(step.decided.number < start and not step.decided.read_only for step in steps)
        steps = [step for step in steps if step.decided.number > start] or steps
        if not (run.answered and run.remembers and any(step.ok for step in steps)) or run.options.procedure:
            return None
        if was_steered or lost_a_change or changed_earlier or not self.stands_alone():
            return None
        usage, calls, snippets = run.answered.usage, [recorded(step) for step in steps], _snippets(run)
        store = self.library.store
        if snippets:
            calls = _without_repeated_reads(calls)
        return Recording(
            run=run.id,
            goal=run.goal,
            now=run.events[0].at.astimezone(clock.zone()),
            calls=calls,
            snippets=snippets,
            documents=documents_read(store, calls) | notes_shown(store, run.goal, calls, run.memories),
            answer=run.answered.answer,
            confirmed=confirmed,
            cost=Cost(model_calls=usage.model_calls, tokens=usage.total_tokens),
        )


def _snippets(run: Run) -> list[str]:
    events = run.events[run.attempt_start.number :]
    sources = [event.source for event in events if isinstance(event, ev.CodeStarted)]
    return list(compress(sources, (event.ok for event in events if isinstance(event, ev.CodeEnded))))


def _without_repeated_reads(calls: Sequence[RecordedCall]) -> list[RecordedCall]:
    """Code reads a record as often as it needs it. A test answers again with the last result, so one is enough."""
    keys = [compact([call.tool, call.args]) for call in calls]
    first = dict(reversed(list(zip(keys, calls, strict=True))))
    changing = {key for key, call in zip(keys, calls, strict=True) if call != first[key]}
    return [
        call
        for key, call in zip(keys, calls, strict=True)
        if call is first[key] or key in changing or not call.read_only
    ]
