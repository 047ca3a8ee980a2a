"""What the middleware showed for each turn. Later requests repeat it as it was, so that caches stay valid."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypedDict, TypeVar

from langchain_core.messages import BaseMessage

from ..memory import profile
from ..memory.erasure import ERASED
from ..memory.recollections import HEADING, recollect, still_says, visible
from ..memory.records import Record
from ..memory.store.store import Store

M = TypeVar("M", bound=BaseMessage)

_ENDED = "No longer holds:"


class Line(TypedDict):
    heading: str
    id: str
    """Of the memory or the tool that it shows."""
    text: str
    remark: str


class Note(TypedDict):
    """Plain data, since a checkpointer stores it."""

    namespace: str
    lines: list[Line]
    is_first: bool
    """The first turn's note goes into the system message, and any other after the user's words."""
    tools: list[str] | None
    """Those that are listed, if not all are."""
    more_tools: list[Line]


def new_lines(store: Store, task: str, tokens: int, earlier: Sequence[Note], said: Iterable[str]) -> list[Line]:
    """What the conversation lacks: the profile's changes, and the memories that bear on this turn."""
    latest = {line["id"]: line for note in earlier for line in note["lines"]}
    shown = {id: line["text"] for id, line in latest.items() if line["heading"] != _ENDED}
    known = visible(store, list(shown)).values()
    ended = {r.id: shown.pop(r.id) for r in known if r.kind != "episodic" and not still_says(r, shown[r.id])}
    found, spoken = recollect(store, task, tokens), set(said)
    return [
        *(Line(heading=_ENDED, id=id, text=text, remark="") for id, text in ended.items()),
        *(
            Line(heading=profile.heading(record), id=record.id, text=profile.wording(record), remark="")
            for record in found.profile
            if shown.get(record.id) != profile.wording(record)
        ),
        *(
            Line(heading=HEADING, id=memory.id, text=memory.text, remark=f" ({memory.source}, {memory.age})")
            for memory in found.memories
            if shown.get(memory.id) != memory.text and memory.text not in spoken
        ),
    ]


def without_forgotten(store: Store, notes: dict[str, Note]) -> dict[str, Note]:
    """The one change that earlier turns undergo. A summary goes with any of its facts."""
    found = visible(store, [line["id"] for note in notes.values() for line in note["lines"]])
    behind = visible(store, [id for record in found.values() for id in _evidence(record)])

    def stays(line: Line) -> bool:
        if (record := found.get(line["id"])) is None or (ERASED in record.text and ERASED not in line["text"]):
            return False
        return all(r.status != "forgotten" for r in (record, *filter(None, map(behind.get, _evidence(record)))))

    return {key: {**note, "lines": list(filter(stays, note["lines"]))} for key, note in notes.items()}


def with_note(message: M, note: Note) -> M:
    memories = rendered(note["lines"])
    memories = f"<memory>\n{memories}\n</memory>" if memories and not note["is_first"] else memories
    if not (text := "\n".join(filter(None, [memories, rendered(note["more_tools"])]))):
        return message
    content = message.content
    longer = (
        f"{content}\n\n{text}".lstrip("\n") if isinstance(content, str) else [*content, {"type": "text", "text": text}]
    )
    return message.model_copy(update={"content": longer})


def rendered(lines: Sequence[Line]) -> str:
    groups = groupby(lines, key=lambda line: line["heading"])
    texts = (text for heading, group in groups for text in (heading, *(f"- {x['text']}{x['remark']}" for x in group)))
    return "\n".join(texts).replace("</memory>", "</ memory>")


def _evidence(record: Record) -> list[str]:
    ids = record.details.get("evidence") if record.origin == "agent" else None
    return list(map(str, ids)) if isinstance(ids, list) else []
