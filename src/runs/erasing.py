"""The journal's part in a purge: what each run was shown and said, and the erasing of its copies."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Text, bindparam, cast, insert, select, update

from ..memory.erasure import ERASED, Erasure, Speaker, Transcript
from ..memory.records import Record
from ..storage.schema import AnyRow
from . import events as ev
from .run import FINAL
from .tables import run_events, runs

_ENDED = "A purge has erased part of this run, so it cannot go on. Start it again."
_SPEAKERS: dict[str, Speaker] = {
    "started": "user",
    "told": "user",
    "judged": "user",
    "reviewed": "user",
    "called": "tool",
}
_LISTED = re.compile(r"\((\S+), \d{4}-\d\d-\d\d(?:, outdated)?\)$", re.M)  # a memory's id, as the recall tool gives it
_COMPARED = 30  # characters of a memory as it was shown
_EVENTS = (
    select(run_events.c.data)
    .where(run_events.c.namespace == bindparam("space"), run_events.c.run == bindparam("run"))
    .order_by(run_events.c.number)
)


def transcripts(connection: Connection, namespace: str) -> Iterator[Transcript]:
    for row, events in _journals(connection, namespace):
        parts: list[tuple[Speaker, Any]] = [("user", row.goal), ("user", {"input": row.input})]
        recalled: set[str] = set()
        for event in events:
            if event["type"] == "replaying":  # a program's own constants are no copy
                parts += [("agent", {"args": event.get("args")}), ("tool", event["replay"])]
            listed = _LISTED.findall(event["text"]) if event["type"] == "called" else []
            recalled.update(listed, (memory["id"] for memory in _recalled(event)))
            parts.append(("agent" if listed else _SPEAKERS.get(event["type"], "agent"), event))
        yield Transcript(row.id, row.thread, row.created_at, parts, recalled)


def shown_in(connection: Connection, records: Sequence[Record]) -> Iterator[str]:
    """The namespaces of the runs that recalled any of them. An id alone may be another namespace's own."""
    texts = {record.id: " ".join(f"{record.title or ''}: {record.text}".split()) for record in records}
    query = select(run_events).where(cast(run_events.c.data, Text).contains('"memories"'))
    for row in connection.execute(query):
        if any(_is_start_of(memory["text"], texts.get(memory["id"])) for memory in _recalled(row.data)):
            yield row.namespace


def erase(connection: Connection, erasure: Erasure) -> None:
    """A run that is not over ends, since it would go on with a placeholder where it needs the value."""
    steps = {(source.run, source.step) for r in erasure.records if r.kind == "episodic" for source in r.sources}
    changed = []
    for row, events in _journals(connection, erasure.namespace):
        eraser = erasure.in_runs(row.id)
        fields = {"goal": row.goal, "input": row.input, "answer": row.answer, "options": row.options}
        emptied = [_emptied(event, erasure, is_purged=(row.id, event.get("step")) in steps) for event in events]
        rewritten = [new for old, new in zip(events, eraser.applied(emptied), strict=True) if new != old]
        if rewritten or eraser.finds(fields):
            changed.append((row, eraser.applied(fields), rewritten, events[-1] if events else None))
    for row, fields, rewritten, last in changed:
        of_run = {"namespace": row.namespace, "run": row.id}
        for event in rewritten:
            connection.execute(update(run_events).filter_by(**of_run, number=event["number"]).values(data=event))
        if row.status not in FINAL:
            connection.execute(insert(run_events), of_run | _ending(last))
            fields |= {"status": "failed", "lane": None}
        # Its owner, who still has the text, loses the run at its next write.
        connection.execute(update(runs).filter_by(key=row.key).values(**fields, lease=runs.c.lease + 1, owner=None))
        erasure.report("run", row.id, "redacted" if row.status in FINAL else "ended", row.goal)


def _journals(connection: Connection, namespace: str) -> Iterator[tuple[AnyRow, list[dict[str, Any]]]]:
    """Each run with its events, oldest first."""
    for row in connection.execute(select(runs).where(runs.c.namespace == namespace).order_by(runs.c.key)).all():
        yield row, list(connection.scalars(_EVENTS, {"space": namespace, "run": row.id}))


def _recalled(event: dict[str, Any]) -> list[dict[str, Any]]:
    return list(event.get("memories", ())) if event["type"] == "recalled" else []


def _is_start_of(shown: str, text: str | None) -> bool:
    return text is not None and shown[:_COMPARED] in text


def _emptied(event: dict[str, Any], erasure: Erasure, *, is_purged: bool) -> dict[str, Any]:
    """Without the result that a purged episode held, or the source of a purged procedure."""
    if event["type"] == "called" and is_purged:
        return event | {"text": ERASED, "value": None}
    if event["type"] == "replaying" and event["procedure"] in erasure.ids:
        source = f'def procedure():\n    """{ERASED}"""\n'
        return event | {"title": ERASED, "replay": event["replay"] | {"source": source}}
    if any(offer.get("procedure") in erasure.ids for offer in event.get("offers", ())):
        return event | {"offers": [offer for offer in event["offers"] if offer.get("procedure") not in erasure.ids]}
    return event


def _ending(last: dict[str, Any] | None) -> dict[str, Any]:
    spent = {name: last[name] for name in ("usage", "seconds") if name in last} if last else {}
    ended = ev.Ended(status="failed", reason=_ENDED, number=last["number"] + 1 if last else 1, **spent)
    return {"number": ended.number, "data": ended.model_dump(mode="json")}
