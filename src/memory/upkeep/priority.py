"""How much a memory is worth keeping, from 0 to 1."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, func, select

from ...settings.upkeep import ForgettingSettings
from ...storage.schema import AnyRow
from ...system import clock
from ..records import EXCEPTIONAL_TYPES
from ..store.store import Store
from ..tables.records import links, records

_FULL_USES, _FULL_SUCCESSES, _FULL_LINKS = 20, 10, 10
_COLUMNS = """key id type kind layer origin pinned explicit importance uses successes decay_rate last_used_at created_at
expires_at"""


@dataclass(frozen=True, slots=True)
class Priority:
    id: str
    score: float
    parts: dict[str, float]
    """Recency, frequency, impact, explicit and centrality, each from 0 to 1."""
    idle_days: float
    protection: str | None
    """Why cleanup leaves it alone, if it does."""


def retention(settings: ForgettingSettings, days: float) -> float:
    """What is left after `days` on the forgetting curve."""
    days = max(days, 0)
    if settings.curve == "power":
        return float((1 + days) ** -settings.alpha)
    if settings.curve == "linear":
        return max(0, 1 - days / settings.horizon_days)
    return math.exp(-days * math.log(2) / settings.half_life_days)


def days_since(moment: datetime, now: datetime) -> float:
    return (now - moment).total_seconds() / 86_400


def protection(memory: Any) -> str | None:
    if memory.pinned or memory.explicit:
        return "pinned" if memory.pinned else "explicit"
    if memory.type in EXCEPTIONAL_TYPES:
        return "exceptional"
    if memory.origin in ("file", "caller"):
        return f"belongs to its {memory.origin}"
    return "registered tool" if memory.kind == "procedural" and memory.type == "tool" else None


def priorities(store: Store, *where: ColumnElement[bool]) -> Iterator[tuple[AnyRow, Priority]]:
    """Of the active memories, without reading their texts."""
    store.uses.settle()
    settings, now = store.settings, clock.now()
    weights = dict(settings.priority)
    total = sum(weights.values()) or 1
    active = (store.ours, records.c.status == "active", records.c.kind != "document", *where)
    degrees: Counter[str] = Counter()
    with store.database.read() as connection:
        for end in (links.c.source, links.c.target):
            counted = select(end, func.count()).where(links.c.namespace == store.namespace).group_by(end)
            degrees.update(dict(connection.execute(counted).all()))
        rows = connection.execute(select(*(records.c[name] for name in _COLUMNS.split())).where(*active)).all()
    for row in rows:
        idle = days_since(row.last_used_at or row.created_at, now)
        parts = {
            "recency": retention(settings.forgetting, idle * row.decay_rate),
            "frequency": _saturated(row.uses, _FULL_USES),
            "impact": _saturated(row.successes, _FULL_SUCCESSES),
            "explicit": float(row.explicit or row.pinned),
            "centrality": _saturated(degrees[row.id], _FULL_LINKS),
        }
        score = sum(weights[name] * part for name, part in parts.items()) / total
        yield row, Priority(row.id, score, parts, idle, protection(row))


def _saturated(count: int, full: int) -> float:
    return min(1, math.log1p(count) / math.log1p(full))
