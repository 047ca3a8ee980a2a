"""Facts that change. A fact is superseded only by a rule below, never because another is similar."""

from datetime import timedelta
from typing import Any

from ..system import clock
from .language.claims import SINGLE_VALUED, Claim, are_alike, denied, normal, retracted
from .profile import is_from_tools, is_rule
from .provenance import outdate, undo_outdate
from .records import Record
from .store.rows import claim_key, claim_of, gist, is_live, stated_claim
from .store.transaction import Transaction
from .tables.records import records

_MOST_CONFLICTS = 20
_THE_PRESENT = timedelta(hours=1)  # a fact is dated by its source, which may be a run's length old


def reconcile(transaction: Transaction, record: Record) -> Record:
    """Set a new fact against those that hold. Returns it as it then is."""
    if record.kind != "semantic" or record.origin == "caller":
        return record
    ending, opposed = _contradicted(transaction, record)
    for known in ending:
        older, newer = (known, record) if follows(record, known) else (record, known)
        if _may_end(newer, older):
            supersede(transaction, older, newer)
        else:
            opposed.append(known)
    for known in opposed:
        if not is_from_tools(record) or is_from_tools(known):
            _mark_conflict(transaction, known.id, record.id)
        _mark_conflict(transaction, record.id, known.id)
        transaction.link(record.id, known.id, "contradicts")
    return (transaction.get(record.id) or record) if ending or opposed else record


def reinstate(transaction: Transaction, record: Record) -> None:
    """Make a superseded fact current again. What had replaced it is superseded in turn."""
    details = {name: value for name, value in record.details.items() if name not in ("valid_until", "superseded_by")}
    transaction.change(record.id, "restored", details=details)
    transaction.unlink(record.id, "supersedes")
    undo_outdate(transaction, record)
    successor, seen = record, {record.id}
    while successor.details.get("valid_until") and (id := str(successor.details.get("superseded_by"))) not in seen:
        seen.add(id)
        if (found := transaction.get(id)) is None:
            return
        successor = found
    if successor is not record:
        supersede(transaction, successor, record.model_copy(update={"at": clock.now()}))


def supersede(transaction: Transaction, old: Record, new: Record) -> None:
    """End `old` as of `new`. A message stays, and is marked as outdated."""
    current = transaction.get(old.id) or old
    if current.details.get("valid_until"):
        return
    if old.kind == "semantic":
        is_dated_ahead = new.at > new.updated_at
        ends = new.at if is_dated_ahead else min(new.at, clock.now())
        dates = {"valid_from": old.details.get("valid_from") or min(old.at, ends), "valid_until": ends}
        details = current.details | {name: str(moment) for name, moment in dates.items()} | {"superseded_by": new.id}
        transaction.change(old.id, f"superseded by {new.id}", details=details)
    elif old.kind != "episodic":
        transaction.withdraw({old.id: f"archived: superseded by {new.id}"}, "archived")
    transaction.link(new.id, old.id, "supersedes")
    outdate(transaction, current, new)


def _may_end(new: Record, old: Record) -> bool:
    """What a tool said never overrules the user, and an agent's own note never ends a rule."""
    if is_from_tools(new):
        return is_from_tools(old)
    return not is_rule(old) or new.origin != "agent" or bool(new.sources)


def follows(new: Record, known: Record) -> bool:
    """By when each happened. If the clock has gone back behind `known`, what is said of the present is still later."""
    now = clock.now()
    return known.at <= new.at or (now < known.at <= known.updated_at and new.at > now - _THE_PRESENT)


def _contradicted(transaction: Transaction, record: Record) -> tuple[list[Record], list[Record]]:
    """The facts that `record` ends, and those that it only conflicts with."""
    namespace = transaction.namespace

    def current(condition: Any) -> list[Record]:
        found = transaction.find(condition, is_live(), records.c.origin != "caller", limit=_MOST_CONFLICTS)
        return [other for other in found if other.id != record.id]

    if statement := retracted(record.text):
        return current(records.c.gist == gist(namespace, statement)), []
    if statement := denied(record.text):
        return [], current(records.c.gist == gist(namespace, statement))
    claim, is_stated = claim_of(record), stated_claim(record) is not None
    if claim is None or not (is_stated or claim.announces_change or _is_single_valued(transaction, claim)):
        return [], []
    same_claim = current(records.c.claim == claim_key(namespace, claim))
    values = [(other, known.object) for other in same_claim if (known := claim_of(other))]
    differing = [
        other
        for other, value in values
        if normal(value) != normal(claim.object) and (is_stated or are_alike(value, claim.object))
    ]
    # Two plain sentences may be about two people of one name, so they must say that something changed.
    supersedes = claim.announces_change or (is_stated and _is_single_valued(transaction, claim))
    return (differing, []) if supersedes else ([], differing)


def _is_single_valued(transaction: Transaction, claim: Claim) -> bool:
    return normal(claim.relation) in map(normal, (*SINGLE_VALUED, *transaction.settings.facts.single_valued))


def _mark_conflict(transaction: Transaction, id: str, other: str) -> None:
    if record := transaction.get(id):
        known: Any = record.details.get("contradictions", [])
        marked = list(dict.fromkeys([*known, other]))[-_MOST_CONFLICTS:]
        transaction.change(id, f"conflicts with {other}", details=record.details | {"contradictions": marked})
