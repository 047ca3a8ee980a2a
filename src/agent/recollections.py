"""The memories that are put before a model: the relevant ones, within a budget, each with its age and source."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from sqlalchemy import and_

from .. import clock
from ..memory.graph import ENTITY
from ..memory.language.names import identifiers
from ..memory.recall import RELEVANT, Search, recall
from ..memory.records import Hit
from ..memory.store.store import Store
from ..memory.tables.records import records
from ..models.usage import estimate_tokens
from ..runs.events import Recollection
from ..text import shorten
from ..tools.choice import TOOL
from .episodes import REQUEST
from .learning.experience import Note
from .learning.lessons import LESSON
from .learning.library import PROCEDURE

_HITS = 8
_LONGEST = 600  # characters of one memory
_UNITS = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))
_TOLD_OTHERWISE = (REQUEST, LESSON, TOOL, PROCEDURE)
_WORTH_TELLING = records.c.type.is_(None) | and_(*(records.c.type != type for type in _TOLD_OTHERWISE))


def relevant(store: Store, task: str, *, except_run: str | None = None) -> Iterator[Recollection]:
    """Facts and patterns first, then earlier events."""
    search = Search.of(task, k=_HITS + _HITS // 2, min_relevance=RELEVANT, where=(_WORTH_TELLING,))
    asked = identifiers(task)
    hits = [hit for hit in recall(store, search, counts_as_use=False) if _adds_something(hit, asked, except_run)]
    extracted = {source.episode for hit in hits for source in hit.sources}
    hits = [hit for hit in hits if hit.id not in extracted or hit.actor != "user"]
    told: set[str] = set()
    for hit in sorted(hits[:_HITS], key=lambda hit: hit.kind == "episodic"):
        if hit.text not in told:
            told.add(hit.text)
            yield _recollection(hit)


def from_advice(notes: Iterable[Note]) -> Iterator[Recollection]:
    for note in notes:
        kind = "procedural" if note.kind == "procedure" else "strategic"
        yield Recollection(id=note.id, kind=kind, text=note.text, age="from earlier runs", source=f"a {note.kind}")


def within_budget(memories: Iterable[Recollection], tokens: int) -> list[Recollection]:
    kept = []
    for memory in memories:
        if (cost := estimate_tokens(f"- {memory.text} ({memory.source}, {memory.age})\n")) <= tokens:
            kept.append(memory)
            tokens -= cost
    return kept


def _adds_something(hit: Hit, asked: Collection[str], except_run: str | None) -> bool:
    if hit.type == ENTITY and hit.text == hit.title:
        return False
    if except_run and hit.sources and all(source.run == except_run for source in hit.sources):
        return False
    # What a tool said of order A17 reads much like a question about order A18, and has nothing to do with it.
    from_tool, named = any(source.tool for source in hit.sources), identifiers(hit.text)
    return not (from_tool and asked and named and named.isdisjoint(asked))


def _recollection(hit: Hit) -> Recollection:
    origin = next((source for source in hit.sources if source.tool), None) if hit.origin == "agent" else None
    plain = {"file": "from a note", "caller": "stored by a program"}.get(hit.origin, f"from {hit.actor or 'the user'}")
    dates = [reason for reason in hit.reasons if reason.startswith(('"', "conflicts"))]
    return Recollection(
        id=hit.id,
        kind=hit.kind,
        text=shorten(f"{hit.title}: {hit.text}" if hit.title else hit.text, _LONGEST),
        age=", ".join([_age(hit.at), *dates]),
        source=f"from {origin.tool}" if origin else "noticed earlier" if hit.kind == "strategic" else plain,
        episode=(origin.episode or hit.id) if origin else None,
    )


def _age(moment: datetime) -> str:
    seconds = (clock.now() - moment).total_seconds()
    for unit, length in _UNITS:
        if (count := int(seconds // length)) >= 1:
            return f"{count} {unit}{'s' * (count > 1)} ago" + f", on {moment.date()}" * (length >= 86_400)
    return "just now"
