"""What the middleware showed for each turn. Later requests repeat it as it was, so that caches stay valid."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypedDict, TypeVar

from langchain_core.messages import BaseMessage

from ..memory import profile
from ..memory.erasure import ERASED
from ..memory.recollections import HEADING, holds, recollect
from ..memory.records import Record
from ..memory.store.store import Store

M = TypeVar("M", bound=BaseMessage)

_ENDED = "No longer holds:"


class Line(TypedDict):
    heading: str
    id: str
    """Of the memory that it shows."""
    text: str


class Note(TypedDict):
    """Plain data, since a checkpointer stores it."""

    namespace: str
    lines: list[Line]
    is_first: bool
    """The first turn's note goes into the system message, and any other after the user's words."""
    tools: list[str] | None


def new_lines(store: Store, task: str, tokens: int, earlier: Sequence[Note], said: Iterable[str]) -> list[Line]:
    """What the conversation lacks: the profile's changes, and the memories that bear on this turn."""
    latest = {line["id"]: line for note in earlier for line in note["lines"]}
    standing = {id: line["text"] for id, line in latest.items() if line["heading"] != _ENDED}
    ended = [r.id for r in _records(store, list(standing)).values() if not holds(r) and r.kind != "episodic"]
    found, spoken = recollect(store, task, tokens), set(said)
    return [
        *(Line(heading=_ENDED, id=id, text=standing[id]) for id in ended),
        *(
            Line(heading=profile.heading(record), id=record.id, text=profile.line(record))
            for record in found.profile
            if standing.get(record.id) != profile.line(record)
        ),
        *(
            Line(heading=HEADING, id=memory.id, text=memory.line)
            for memory in found.memories
            if not standing.get(memory.id, "").startswith(f"- {memory.text}") and memory.text not in spoken
        ),
    ]


def without_forgotten(store: Store, notes: dict[str, Note]) -> dict[str, Note]:
    """The one change that earlier turns undergo."""
    found = _records(store, [line["id"] for note in notes.values() for line in note["lines"]])

    def stays(line: Line) -> bool:
        record = found.get(line["id"])
        return (
            record is not None
            and record.status != "forgotten"
            and (ERASED in line["text"] or ERASED not in record.text)
        )

    return {key: {**note, "lines": list(filter(stays, note["lines"]))} for key, note in notes.items()}


def with_note(message: M, note: Note) -> M:
    if not (text := "\n".join(_rendered(note["lines"]))):
        return message
    text, content = text if note["is_first"] else f"<memory>\n{text}\n</memory>", message.content
    longer = (
        f"{content}\n\n{text}".lstrip("\n") if isinstance(content, str) else [*content, {"type": "text", "text": text}]
    )
    return message.model_copy(update={"content": longer})


def _rendered(lines: Sequence[Line]) -> Iterator[str]:
    for heading, group in groupby(lines, key=lambda line: line["heading"]):
        yield heading
        yield from (line["text"].replace("</memory>", "") for line in group)


def _records(store: Store, ids: Sequence[str]) -> dict[str, Record]:
    stores = [*map(store.in_namespace, store.shared), store]
    return {id: record for each in stores for id, record in each.get_many(ids).items()}
