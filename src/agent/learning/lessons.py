"""Lessons: a failure, or a failure and its fix, as a strategic memory whose confidence follows later outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...memory.recall import RELEVANT, Search, rank
from ...memory.records import Hit, Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared
from ...text import digest, shorten
from .experience import Experience, Note
from .origins import Tracer
from .procedure import Procedure
from .sources import Known, Result, describe
from .wording import without_values

LESSON = "lesson"
_DOUBTED = 0.3  # the confidence under which a lesson is no longer offered
_MOST_EVIDENCE = 20


@dataclass(frozen=True)
class Lesson:
    """In our own words and the user's. A tool's error is not quoted, since a page could have written it."""

    pattern: str
    fix: str | None = None


class Lessons:
    def __init__(self, store: Store) -> None:
        self._store = store

    def before(self, task: str, k: int) -> list[Hit]:
        if not self._store.has("strategic", LESSON):
            return []
        hits = rank(
            self._store, Search.of(without_values(task), k=3 * k, kind="strategic", type=LESSON, min_relevance=RELEVANT)
        )
        return [hit for hit in hits if _number(hit, "confidence", 0.5) >= _DOUBTED][:k]

    def learn(self, experience: Experience, traced: Procedure | None) -> list[Note]:
        asked = shorten(without_values(experience.goal), 200)
        found = [*_from_calls(experience), *_from_outcome(experience, traced, asked)]
        return [self._keep(lesson, asked, experience) for lesson in dict.fromkeys(found)]

    def follow_up(self, ids: Sequence[str], *, succeeded: bool) -> None:
        """Lessons that were shown rise or fall with how the attempt went."""
        if not ids:
            return
        with self._store.write() as transaction:
            for record in transaction.get_many(ids).values():
                if record.type == LESSON:
                    wins, losses = (
                        _number(record, "successes") + succeeded,
                        _number(record, "failures") + (not succeeded),
                    )
                    figures = {"successes": wins, "failures": losses, "confidence": (wins + 1) / (wins + losses + 2)}
                    transaction.change(
                        record.id, "helped" if succeeded else "did not help", details=record.details | figures
                    )

    def _keep(self, lesson: Lesson, asked: str, experience: Experience) -> Note:
        id = f"{LESSON}-{digest(lesson.pattern, length=10)}"
        with self._store.write() as transaction:
            known = transaction.get(id)
            before: dict[str, Any] = known.details if known else {"confidence": 0.5, "applies_to": asked}
            fixes = list(dict.fromkeys([*before.get("adaptations", ()), *filter(None, [lesson.fix])]))[-3:]
            evidence = list(dict.fromkeys([*before.get("evidence", ()), experience.run_id]))[-_MOST_EVIDENCE:]
            details = before | {"pattern": lesson.pattern, "adaptations": fixes, "evidence": evidence}
            text = " ".join([f'For goals like "{details.get("applies_to")}":', lesson.pattern, *fixes[-1:]])
            fields = {"text": text, "details": details, "sources": [Source(run=run) for run in evidence]}
            if known:
                transaction.change(id, "seen again", **fields)
            else:
                labels = {"id": id, "kind": "strategic", "type": LESSON, "origin": "agent"}
                transaction.put([Prepared(Record.model_validate(labels | fields), None)])
        return Note(id=id, kind="lesson", text=text)


def _number(record: Record, name: str, default: float = 0) -> Any:
    return record.details.get(name, default)


def _from_calls(experience: Experience) -> Iterator[Lesson]:
    calls = experience.calls
    tracer, names = Tracer(experience.goal, calls), Known((), [call.tool for call in calls])
    for step, failed in enumerate(calls):
        fixed = next((n for n, call in enumerate(calls) if n > step and call.ok and call.tool == failed.tool), None)
        if failed.ok or fixed is None or step < experience.earlier_calls > fixed:
            continue
        for name, value in calls[fixed].args.items():
            if failed.args.get(name) != value:
                origin = tracer.in_results(value, fixed, name)[:1]
                simple = origin and isinstance(origin[0], Result) and all(isinstance(w, str) for w in origin[0].path)
                right = describe(origin, names) if simple else f"a value such as {shorten(repr(value), 60)}"
                yield Lesson(f"{failed.tool} fails with the wrong {name}.", f"Give it {right}.")


def _from_outcome(experience: Experience, traced: Procedure | None, asked: str) -> Iterator[Lesson]:
    wrong = f'An earlier answer to "{asked}" was wrong.'
    if experience.refuted:
        way = f" It came from: {'; '.join(traced.lines())}." if traced else ""
        yield Lesson(
            wrong,
            f"The user said: {shorten(experience.note, 500)}" if experience.note else f"{way} Go another way.".strip(),
        )
    elif experience.confirmed and experience.attempt > 1 and traced:
        yield Lesson(wrong, f"What worked: {'; '.join(traced.lines())}.")
    elif experience.answer is None:
        tools = ", ".join(dict.fromkeys(call.tool for call in experience.calls if not call.ok))
        yield Lesson(f'An attempt at "{asked}" gave no answer.', f"These tools failed: {tools}." if tools else None)
