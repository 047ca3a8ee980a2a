"""Lessons: a failure, or a failure and its fix, as a strategic memory whose confidence follows later outcomes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from ...formats.text import digest, shorten
from ...memory.recall import RELEVANT, Search, rank
from ...memory.records import Recollection, Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared, Transaction
from ...procedures.runtime.answers import leaves
from ...runs import events as ev
from ...runs.run import Step
from .attempt import Attempt

LESSON = "lesson"
_DOUBTED = 0.3  # the confidence under which a lesson is no longer offered
_MOST_EVIDENCE = 20
_WRONG = 'An earlier answer to "{}" was wrong.'


@dataclass(frozen=True)
class Lesson:
    """In our own words and the user's. A tool's error is not quoted, since a page could have written it."""

    pattern: str
    fix: str | None = None

    @property
    def id(self) -> str:
        return f"{LESSON}-{digest(self.pattern, length=10)}"


class Lessons:
    def __init__(self, store: Store) -> None:
        self._store = store

    def before(self, task: str, k: int) -> list[Recollection]:
        if not self._store.has("strategic", LESSON):
            return []
        hits = rank(self._store, Search.of(task, k=3 * k, kind="strategic", type=LESSON, min_relevance=RELEVANT))
        return [
            Recollection(id=hit.id, kind="strategic", text=hit.text, age="from earlier runs", source="a lesson")
            for hit in hits
            if _number(hit, "confidence", 0.5) >= _DOUBTED
        ][:k]

    def learn(self, attempt: Attempt) -> list[str]:
        """Returns the lessons in words. A verdict takes the place of the one before it on the same run."""
        run, asked = attempt.run, _without_values(attempt)
        earlier = _earlier_outcome(attempt)
        from_calls = () if run.is_private else _from_calls(attempt)  # they quote the calls' values
        found = dict.fromkeys([*from_calls, *_from_outcome(attempt, asked)])
        shown = [memory.id for memory in run.memories if memory.id.startswith(LESSON)]
        if not (found or shown or earlier is False):
            return []
        with self._store.write() as transaction:
            if attempt.verdict or run.answered is None:
                _follow_up(transaction, shown, succeeded=attempt.confirmed, earlier=earlier)
            if earlier is False and attempt.confirmed:
                _withdraw(transaction, Lesson(_WRONG.format(asked)).id, run.id)
            return [f"Lesson {lesson.id}: {_keep(transaction, lesson, asked, run.id)}" for lesson in found]


def _earlier_outcome(attempt: Attempt) -> bool | None:
    """For feedback, what the same attempt has been counted as so far."""
    run = attempt.run
    if attempt.verdict not in ("good", "bad"):
        return None
    judged = [event.verdict == "good" for event in run.events if isinstance(event, ev.Judged)]
    return judged[-1] if judged else run.passed if run.answered or run.status != "failed" else False


def _follow_up(transaction: Transaction, ids: Sequence[str], *, succeeded: bool, earlier: bool | None) -> None:
    """Lessons that were shown rise or fall with how the attempt went."""
    for record in transaction.get_many(ids).values():
        wins = max(_number(record, "successes") + succeeded - (earlier is True), 0)
        losses = max(_number(record, "failures") + (not succeeded) - (earlier is False), 0)
        figures = {"successes": wins, "failures": losses, "confidence": (wins + 1) / (wins + losses + 2)}
        transaction.change(record.id, "helped" if succeeded else "did not help", details=record.details | figures)


def _withdraw(transaction: Transaction, id: str, run: str) -> None:
    if (known := transaction.get(id)) and known.details.get("evidence") == [run]:
        transaction.delete([id])


def _keep(transaction: Transaction, lesson: Lesson, asked: str, run: str) -> str:
    known = transaction.get(lesson.id)
    before: dict[str, Any] = known.details if known else {"confidence": 0.5, "applies_to": asked}
    fixes = list(dict.fromkeys([*before.get("adaptations", ()), *filter(None, [lesson.fix])]))[-3:]
    evidence = list(dict.fromkeys([*before.get("evidence", ()), run]))[-_MOST_EVIDENCE:]
    details = before | {"pattern": lesson.pattern, "adaptations": fixes, "evidence": evidence}
    text = " ".join([f'For goals like "{details.get("applies_to")}":', lesson.pattern, *fixes[-1:]])
    fields = {"text": text, "details": details, "sources": [Source(run=each) for each in evidence]}
    if known:
        transaction.change(lesson.id, "seen again", **fields)
    else:
        labels = {"id": lesson.id, "kind": "strategic", "type": LESSON, "origin": "agent"}
        transaction.put([Prepared(Record.model_validate(labels | fields), None)])
    return text


def _number(record: Record, name: str, default: float = 0) -> Any:
    return record.details.get(name, default)


def _without_values(attempt: Attempt) -> str:
    """The goal, less what the calls took from it, so that goals of one kind share a lesson."""
    goal = shorten(attempt.run.goal, 200)
    values = {leaf for step in attempt.run.steps for leaf in leaves(step.args) if leaf.strip() and leaf in goal}
    for value in sorted(values, key=len, reverse=True):
        goal = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "...", goal) if 2 * len(value) < len(goal) else goal
    return goal


def _from_calls(attempt: Attempt) -> Iterator[Lesson]:
    steps, start = attempt.run.steps, attempt.run.attempt_start.number
    for failed in (step for step in steps if step.outcome in ("error", "invalid") and not step.is_programs):
        fixed = next((step for step in steps[failed.number :] if step.ok and step.tool == failed.tool), None)
        if fixed is None or fixed.decided.number < start:
            continue
        for name in (name for name, value in fixed.args.items() if failed.args.get(name) != value):
            places = (_place(fixed.args[name], step.value, step.tool) for step in steps[: fixed.number - 1] if step.ok)
            right = next(filter(None, places), f"a value such as {shorten(repr(fixed.args[name]), 60)}")
            yield Lesson(f"{failed.tool} fails with the wrong {name}.", f"Give it {right}.")


def _place(value: JsonValue, within: JsonValue, path: str) -> str | None:
    """Where a result holds a value, as `tool.field`."""
    if within == value:
        return path
    fields = within.items() if isinstance(within, dict) else ()
    return next(
        filter(None, (_place(value, item, f"{path}.{key}") for key, item in fields if key.isidentifier())), None
    )


def _from_outcome(attempt: Attempt, asked: str) -> Iterator[Lesson]:
    wrong, way = _WRONG.format(asked), _way(attempt.steps or attempt.run.steps)
    if attempt.refuted and attempt.note:
        yield Lesson(wrong, f"The user said: {shorten(attempt.note, 500)}")
    elif attempt.refuted:
        yield Lesson(wrong, f"It came from: {way}. Go another way." if way else "Go another way.")
    elif attempt.confirmed and attempt.number > 1 and way:
        yield Lesson(wrong, f"What worked: {way}.")
    elif attempt.run.answered is None:
        tools = ", ".join(dict.fromkeys(step.tool for step in attempt.run.steps if not step.ok))
        yield Lesson(f'An attempt at "{asked}" gave no answer.', f"These tools failed: {tools}." if tools else None)


def _way(steps: Sequence[Step]) -> str:
    return ", then ".join(dict.fromkeys(f"{step.tool}({', '.join(step.args)})" for step in steps if step.ok))
