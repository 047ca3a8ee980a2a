"""Merging true duplicates. Two texts are one only if they say the same words; being similar is never enough."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from ...formats.text import digest
from ...storage.database import batched
from ...storage.schema import AnyRow
from ..language.periods import relative_periods
from ..language.words import fold
from ..records import Record
from ..store.rows import is_live
from ..store.store import Store
from ..store.transaction import Transaction
from ..tables.records import links, records
from .priority import protection

_TOKEN = re.compile(r"[-−]?\.?\d+(?:[.,:/-]\d+)*|\w+|[^\w\s.,;:!'\"’“”()\[\]*`–—-]")
_SHORT_FORMS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "'re": " are",
    "&": " and ",
}
_SHORT_FORMS |= {"'m": " am", "'ll": " will", "'ve": " have", "it's": "it is", "that's": "that is"}
_FILLER = re.compile(r"^\W*(note|fyi|reminder|btw|by the way|remember|please note|for the record)( that|\s*[:,])\s*")
_ARTICLE = re.compile(r"\b[Tt]he\b|(?<![\w-])an?(?= \w)|^An?(?= [a-z])")  # but "Gate A" keeps its name
_COLUMNS = ("id", "kind", "type", "title", "actor", "thread", "at", "text", "details")


@dataclass(frozen=True)
class Merge:
    kept: str
    merged: list[str]


def dedupe(store: Store, *, dry_run: bool) -> list[Merge]:
    store.uses.settle()
    ours = (records.c.origin.in_(("user", "agent")), records.c.kind.in_(("semantic", "episodic")), is_live())
    query = select(*(records.c[name] for name in _COLUMNS)).where(store.ours, *ours).order_by(records.c.key)
    groups = defaultdict(list)
    with store.database.read() as connection:
        for row in connection.execute(query):
            if not row.details.get("distinct"):
                groups[_identity(row)].append(row.id)
    merges = [Merge(ids[0], ids[1:]) for ids in groups.values() if len(ids) > 1]
    if dry_run:
        return [_planned(list(store.get_many([merge.kept, *merge.merged]).values())) for merge in merges]
    done = []
    for batch in batched(merges, 50):
        with store.write() as transaction:
            done += [_merge(transaction, [merge.kept, *merge.merged]) for merge in batch]
    return [merge for merge in done if merge.merged]


def unmerge(transaction: Transaction, copy: Record) -> None:
    """Take back from the memory that absorbed `copy` what it gained. The two are not merged again."""
    details = dict(copy.details)
    merge: Any = details.pop("merged")
    if kept := transaction.get(merge["into"]):
        transaction.change(
            kept.id,
            f"unmerged from {copy.id}",
            uses=max(0, kept.uses - copy.uses),
            successes=max(0, kept.successes - copy.successes),
            tags=[tag for tag in kept.tags if tag not in merge["tags"]],
            sources=[source for source in kept.sources if source.model_dump() not in merge["sources"]],
        )
    transaction.unlink(copy.id, "merged")
    transaction.change(copy.id, "unmerged", details=details | {"distinct": True})


def same_words(text: str) -> str:
    """`text` without what cannot change its meaning: case, spacing, punctuation, articles and short forms."""
    plain = _FILLER.sub("", fold(_ARTICLE.sub(" ", " ".join(text.split()))).replace("’", "'"))
    for short, long in _SHORT_FORMS.items():
        plain = plain.replace(short, long)
    return " ".join(_TOKEN.findall(plain))


def _identity(memory: AnyRow | Record) -> str:
    # An event is the same only at the same time, and "yesterday" only on the same day.
    event = (memory.thread, memory.at if memory.thread else memory.at.date()) if memory.kind == "episodic" else None
    days = [period.labels for period in relative_periods(memory.text, memory.at.date())]
    return digest(memory.kind, memory.type, memory.title, memory.actor, event, days, same_words(memory.text), length=32)


def _planned(group: list[Record]) -> Merge:
    """The first is kept, unless another is protected. Protected ones are never merged away."""
    kept = min(group, key=lambda record: not protection(record))
    same = [r for r in group if r is not kept and r.status == "active" and _identity(r) == _identity(kept)]
    return Merge(kept.id, [record.id for record in same if not protection(record) and kept.status == "active"])


def _merge(transaction: Transaction, ids: list[str]) -> Merge:
    group = transaction.get_many(ids)
    if not group:
        return Merge(ids[0], [])
    merge = _planned([group[id] for id in ids if id in group])
    absorb(transaction, group[merge.kept], [group[id] for id in merge.merged])
    return merge


def absorb(transaction: Transaction, kept: Record, copies: list[Record]) -> None:
    """Archive `copies`, and give what they had to `kept`."""
    for copy in copies:
        tags = [tag for tag in copy.tags if tag not in kept.tags]
        sources = [source for source in copy.sources if source not in kept.sources]
        kept = transaction.change(
            kept.id,
            f"absorbed {copy.id}",
            tags=[*kept.tags, *tags],
            sources=[*kept.sources, *sources],
            uses=kept.uses + copy.uses,
            successes=kept.successes + copy.successes,
            importance=max(kept.importance, copy.importance),
            metadata=copy.metadata | kept.metadata,
            last_used_at=max(kept.last_used_at or kept.created_at, copy.last_used_at or copy.created_at),
            expires_at=kept.expires_at and copy.expires_at and max(kept.expires_at, copy.expires_at),
            layer=max(kept.layer, copy.layer, key=("working", "short", "long").index),
        )
        _share_links(transaction, copy.id, kept.id)
        gained = {"into": kept.id, "tags": tags, "sources": [source.model_dump() for source in sources]}
        transaction.change(
            copy.id, f"merged into {kept.id}", status="archived", details=copy.details | {"merged": gained}
        )
        transaction.link(kept.id, copy.id, "merged")


def _share_links(transaction: Transaction, copy: str, kept: str) -> None:
    touching = (links.c.source == copy) | (links.c.target == copy)
    query = select(links).where(links.c.namespace == transaction.namespace, touching, links.c.type != "merged")
    for row in transaction.connection.execute(query).all():
        ends = [kept if end == copy else end for end in (row.source, row.target)]
        if ends[0] != ends[1]:
            transaction.link(ends[0], ends[1], row.type)
