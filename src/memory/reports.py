"""What the store can tell about a memory, and about itself."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import func, select

from .actions import Actions
from .graph import Neighbour, neighbours
from .index.link import IndexStatus
from .lifecycle import all_lifecycles
from .records import MEMORY_KINDS, Record
from .store.store import Store
from .tables.records import history, pending_extractions, records
from .upkeep.priority import Priority, priorities


@dataclass(frozen=True)
class Change:
    at: datetime
    reason: str
    changes: dict[str, list[Any]]
    """For each field, its value before and after."""


@dataclass(frozen=True)
class Provenance:
    """The tool call, the user's words or the file that a memory came from."""

    episode: Record | None
    run: str | None
    goal: str | None
    step: int | None
    tool: str | None
    uri: str | None


@dataclass(frozen=True)
class Explanation:
    memory: Record
    sources: list[Provenance]
    links: list[Neighbour]
    history: list[Change]
    priority: Priority | None


@dataclass
class Learned:
    """What a conversation changed. `restore` brings back what was ended or forgotten."""

    turns: list[Record] = field(default_factory=list)
    """The messages and tool calls that were new."""
    added: list[Record] = field(default_factory=list)
    ended: list[Record] = field(default_factory=list)
    forgotten: list[Record] = field(default_factory=list)
    pending: str | None = None
    """Why some facts are yet to be extracted, which `reflect` does."""


@dataclass(frozen=True)
class Health:
    kind: str
    layer: str
    count: int
    mean_importance: float
    mean_uses: float


@dataclass(frozen=True)
class Stats:
    namespace: str
    active: int
    archived: int
    forgotten: int
    kinds: dict[str, int]
    health: list[Health]
    procedures: dict[str, float]
    """Their count, attempts, successes and success rate."""
    actions: list[dict[str, Any]]
    """The figures of each tool's rewards, best first."""
    runs: int
    documents: int
    pending_extractions: int
    embedder: str | None
    vector_index: IndexStatus


def explain(store: Store, id: str) -> Explanation:
    store.uses.settle()
    record = store.require(id)
    episodes = store.get_many([source.episode for source in record.sources if source.episode])
    changes = select(history).where(history.c.namespace == store.namespace, history.c.id == id)
    run_ids = {source.run for source in record.sources if source.run}
    with store.database.read() as connection:
        past = [
            Change(row.at, row.reason, row.changes) for row in connection.execute(changes.order_by(history.c.number))
        ]
        goals = dict(goal for h in all_lifecycles() for goal in h.goals(connection, store.namespace, run_ids).items())
    sources = [
        Provenance(episodes.get(s.episode or ""), s.run, goals.get(s.run or ""), s.step, s.tool, s.uri)
        for s in record.sources
    ]
    priority = next((priority for _, priority in priorities(store, records.c.id == id)), None)
    created = Change(record.created_at, f"created by the {record.origin}", {})
    return Explanation(record, sources, neighbours(store, record), [created, *past], priority)


def stats(store: Store) -> Stats:
    store.uses.settle()
    by = (records.c.status, records.c.kind, records.c.layer)
    figures = select(*by, func.count(), func.avg(records.c.importance), func.avg(records.c.uses))
    with store.database.read() as connection:
        groups = connection.execute(figures.where(store.ours).group_by(*by).order_by(*by)).all()
        owed = connection.scalar(select(func.count()).where(pending_extractions.c.namespace == store.namespace)) or 0
        theirs: dict[str, Any] = {}
        for lifecycle in all_lifecycles():
            theirs |= lifecycle.figures(connection, store.namespace)
    memories = [group for group in groups if group.kind != "document"]
    health = [Health(k, layer, n, float(i), float(u)) for status, k, layer, n, i, u in memories if status == "active"]
    counts: dict[str, Any] = {
        status: sum(g[3] for g in memories if g.status == status) for status in ("active", "archived", "forgotten")
    }
    embedder = store.embeddings.embedder
    return Stats(
        namespace=store.namespace,
        **counts,
        kinds={kind: sum(entry.count for entry in health if entry.kind == kind) for kind in MEMORY_KINDS},
        health=health,
        **theirs,
        actions=[
            {"action": name, "count": f.count, "mean": f.mean, "variance": f.variance, "best": f.best, "worst": f.worst}
            for name, f in Actions(store).figures().items()
        ],
        documents=sum(group[3] for group in groups if group.kind == "document"),
        pending_extractions=owed,
        embedder=embedder.name if embedder else None,
        vector_index=store.vectors.status(),
    )
