"""Reflection: patterns that recur in recent weighty memories become strategic memories."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from sqlalchemy import or_, select

from ...formats.text import digest, shorten
from ...system import clock
from ..index.keywords import RECORDS
from ..language.words import content_words, stem
from ..records import SUMMARY, Record
from ..store.rows import is_live, to_record
from ..store.store import Store
from ..tables.records import records
from .dedupe import Merge
from .layers import consolidate

Summarise = Callable[[Sequence[str]], str | None]

PATTERN = "pattern"
WATERMARK = "reflected"
_RECENT_DAYS = 30
_WEIGHTY = 0.5
_BATCH = 500
_EVIDENCE = 3
_STABLE_EVIDENCE = 6
_MOST_PATTERNS = 10
_OVERLAP = 0.4  # the share of its words that a memory has in common with the rest of its pattern


@dataclass(frozen=True)
class Reflection:
    read: int
    patterns: list[Record]
    promoted: list[str]
    extracted: list[Record] = field(default_factory=list)
    """Facts from extractions that had been pending."""
    merged: list[Merge] = field(default_factory=list)
    summaries: list[Record] = field(default_factory=list)
    procedures: list[str] = field(default_factory=list)
    """A line for each that a model has written."""


def reflect(store: Store, summarise: Summarise | None = None) -> Reflection:
    with store.database.exclusive("reflect"):
        fresh, earlier, mark = _batch(store)
        fresh_ids = {record.id for record in fresh}
        groups = [(words, group) for words, group in _groups(store, [*earlier, *fresh]) if fresh_ids & group.keys()]
        drafts = [_pattern(store, words, group, summarise) for words, group in groups[:_MOST_PATTERNS]]
        prepared = store.prepare([draft for draft in drafts if draft])
        with store.write() as transaction:
            patterns = transaction.put(prepared, "more evidence")
            for pattern in patterns:
                for id in transaction.get_many(_evidence(pattern)):
                    transaction.link(pattern.id, id, "evidence")
            store.database.set_property(transaction.connection, store.namespace, WATERMARK, json.dumps(mark))
    return Reflection(len(fresh), patterns, consolidate(store))


def _batch(store: Store) -> tuple[list[Record], list[Record], int]:
    """The memories not yet read, and some that were: a pattern may gather one memory a day."""
    weighty = or_(records.c.importance >= _WEIGHTY, records.c.uses > 1)
    recent = records.c.created_at >= clock.days_ago(_RECENT_DAYS)
    # Never its own patterns, which would feed on themselves.
    wanted = (
        records.c.kind.in_(("episodic", "semantic")),
        records.c.origin != "caller",
        records.c.type.is_distinct_from(SUMMARY),
        is_live(),
        weighty,
        recent,
    )
    query = select(records).where(store.ours, *wanted).order_by(records.c.key.desc()).limit(_BATCH)
    with store.database.read() as connection:
        mark = int(store.database.get_property(connection, store.namespace, WATERMARK) or 0)
        rows = connection.execute(query).all()[::-1]
    fresh, earlier = ([to_record(row) for row in rows if (row.key > mark) == is_new] for is_new in (True, False))
    return fresh, earlier, max([mark, *(row.key for row in rows)])


def _groups(store: Store, memories: list[Record]) -> Iterator[tuple[list[str], dict[str, Record]]]:
    """Sets of memories that share most of their telling words, largest first. Each memory joins one."""
    said = {r.id: {stem(w): w for w in content_words(r.text[:500]) if w.isalpha() and len(w) > 2} for r in memories}
    with store.database.read() as connection:
        counts = store.keywords().counts(connection, {RECORDS}.union(*said.values()))
    everyday = {term for term, count in counts.items() if count > max(50, counts[RECORDS] * 0.5)}
    pairs: dict[tuple[str, str], list[Record]] = {}
    for record in memories:
        for pair in combinations(sorted(said[record.id].keys() - everyday)[:25], 2):
            pairs.setdefault(pair, []).append(record)
    taken: set[str] = set()
    for _, holders in sorted(pairs.items(), key=lambda item: (-len(item[1]), item[0])):
        free = [record for record in holders if record.id not in taken]
        if len(free) < _EVIDENCE:
            continue
        tally = Counter(term for record in free for term in said[record.id])
        core = [term for term in said[free[0].id] if tally[term] >= 0.75 * len(free)]
        group = {r.id: r for r in free if len(said[r.id].keys() & core) >= _OVERLAP * len(said[r.id])}
        if len(group) >= _EVIDENCE:
            taken |= group.keys()
            yield [said[free[0].id][term] for term in core[:8]], group


def _pattern(store: Store, words: list[str], group: dict[str, Record], summarise: Summarise | None) -> Record | None:
    id = f"pattern-{digest(*sorted(map(stem, words)))}"
    known = store.get(id)
    if known and known.status == "forgotten":
        return None
    evidence = list(dict.fromkeys([*(_evidence(known) if known else ()), *group]))
    examples = [shorten(record.text, 200) for record in group.values()][-5:]
    summary = summarise(examples) if summarise else None
    details: dict[str, Any] = {"pattern": " ".join(words), "evidence": evidence[-100:], "applies_to": " ".join(words)}
    return Record(
        id=id,
        kind="strategic",
        type=PATTERN,
        origin="agent",
        layer="long" if len(evidence) >= _STABLE_EVIDENCE else "short",
        text=f"Recurs in {len(evidence)} memories: {summary or ' '.join(words)}",
        details=details | {"confidence": len(evidence) / (len(evidence) + _EVIDENCE)},
    )


def _evidence(pattern: Record) -> list[str]:
    evidence: Any = pattern.details.get("evidence", [])
    return list(evidence)
