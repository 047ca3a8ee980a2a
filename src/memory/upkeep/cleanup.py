"""Retention: archive what has faded, delete what has long been archived, and trim the run logs."""

from collections.abc import Collection, Iterator

from sqlalchemy import select

from ...storage.database import batched
from ...storage.schema import AnyRow
from ...system import clock
from ..language.words import terms
from ..lifecycle import Removal, all_lifecycles
from ..records import ENTITY, Record
from ..store.rows import aliases_of
from ..store.store import Store
from ..tables.records import history, links, records
from .layers import consolidate
from .priority import priorities, protection

_BATCH = 200
_DAYS_AFTER_RESTORE = 30
_VERSIONS = select(records.c.id, records.c.updated_at, records.c.last_used_at, records.c.uses)


def cleanup(store: Store, *, dry_run: bool, only: Collection[str] | None = None) -> list[Removal]:
    """`only` holds the ids of a preview: nothing else goes, nor does what has since earned its stay."""
    store.uses.settle()
    with store.database.read() as connection:
        planned_on = {row.id: _version(row) for row in connection.execute(_VERSIONS.where(store.ours))}
    plan = [*_to_archive(store), *_to_delete(store), *_logs_to_drop(store)]
    if only is not None:
        previewed = set(only)
        plan = [removal for removal in plan if removal.id in previewed]
    if dry_run:
        return plan
    consolidate(store)
    done: list[Removal] = []
    for batch in batched(plan, _BATCH):
        with store.write() as transaction:
            current = transaction.get_many(removal.id for removal in batch if removal.action != "drop log")
            # What was used, pinned or restored since the plan was made stays.
            touched = {id for id, r in current.items() if _version(r) != planned_on.get(id)}
            batch = [removal for removal in batch if removal.id not in touched]
            transaction.withdraw({r.id: f"archived: {r.reason}" for r in batch if r.action == "archive"}, "archived")
            transaction.delete(removal.id for removal in batch if removal.action == "delete")
            for lifecycle in reversed(all_lifecycles()):  # what rests on a log goes before it
                lifecycle.drop_logs(
                    transaction.connection, store.namespace, [r.id for r in batch if r.action == "drop log"]
                )
        done += batch
    return done


def _version(memory: AnyRow | Record) -> tuple[object, ...]:
    return memory.updated_at, memory.last_used_at, memory.uses


def _to_archive(store: Store) -> Iterator[Removal]:
    rules, now = store.settings.retention, clock.now()
    kept, protected, spared = [], 0, _restored_lately(store) | _entities_in_use(store)
    for row, priority in priorities(store):
        expired = row.expires_at is not None and row.expires_at <= now
        if row.origin == "caller":
            if expired:
                yield Removal(row.id, "delete", "its TTL ran out")
        elif priority.protection or (row.id in spared and not expired):
            protected += 1
        elif expired and not (
            row.layer == "working" and (row.uses or row.importance >= store.settings.layers.important)
        ):
            yield Removal(row.id, "archive", "it expired")
        elif priority.idle_days > rules.max_age_days:
            yield Removal(row.id, "archive", f"unused for {priority.idle_days:.0f} days")
        elif priority.score < rules.min_score:
            yield Removal(row.id, "archive", f"its priority, {priority.score:.3f}, is under {rules.min_score}")
        else:
            # Or a flood of new memories, each with full recency, would push out those that are needed now and then.
            has_claim = row.uses > 0 or priority.idle_days < 1
            kept.append((has_claim, round(priority.score, 3), row.importance, row.key, row.id))
    for _, score, *_, id in sorted(kept)[: max(0, len(kept) + protected - rules.max_entries)]:
        yield Removal(id, "archive", f"over the limit of {rules.max_entries:,} memories, with priority {score:.3f}")


def _restored_lately(store: Store) -> set[str]:
    """Whatever rule took them would take them again at once."""
    lately = (history.c.reason.startswith("restored"), history.c.at > clock.days_ago(_DAYS_AFTER_RESTORE))
    with store.database.read() as connection:
        return set(connection.scalars(select(history.c.id).where(history.c.namespace == store.namespace, *lately)))


def _entities_in_use(store: Store) -> set[str]:
    """Those that an active memory is linked to or mentions. The graph needs them, though nobody recalls them."""
    entities = store.find(records.c.kind == "semantic", records.c.type == ENTITY, records.c.status == "active")
    found: set[str] = set()
    with store.database.read() as connection:
        for here, there in ((links.c.source, links.c.target), (links.c.target, links.c.source)):
            other_end = (records.c.namespace == links.c.namespace, records.c.id == there, records.c.status == "active")
            linked = select(here).where(links.c.namespace == store.namespace, links.c.type != "source", *other_end)
            found.update(connection.scalars(linked))
        for entity in (entity for entity in entities if entity.id not in found):
            names = filter(None, map(terms, (entity.title or entity.text, *aliases_of(entity))))
            if any(len(store.keywords().holders(connection, name, 2)) > 1 for name in names):  # one is the entity
                found.add(entity.id)
    return found.intersection(entity.id for entity in entities)


def _to_delete(store: Store) -> Iterator[Removal]:
    days = store.settings.retention.archive_days
    stale = (records.c.status != "active", records.c.updated_at < clock.days_ago(days))
    names = ("id", "status", "pinned", "explicit", "type", "origin", "kind")
    merged = select(links.c.target).where(links.c.namespace == store.namespace, links.c.type == "merged")
    with store.database.read() as connection:
        copies = set(connection.scalars(merged))
        rows = connection.execute(select(*(records.c[name] for name in names)).where(store.ours, *stale)).all()
    for row in rows:
        if row.status == "forgotten" or row.id in copies or not protection(row):
            yield Removal(row.id, "delete", f"{row.status} for over {days:g} days")


def _logs_to_drop(store: Store) -> Iterator[Removal]:
    with store.database.read() as connection:
        for lifecycle in all_lifecycles():
            yield from lifecycle.expired(connection, store.namespace, store.settings.retention)
