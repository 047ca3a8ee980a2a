"""A procedure's rows as one value: out to an export, and in from one."""

import logging
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, select

from ...errors import ConflictError
from ...formats.inputs import runbook_key
from ...memory.records import Record
from ...memory.store.transaction import Transaction
from ..source.edits import is_same_code, renamed
from ..tables import procedures
from .grants import Basis, Grants, is_note
from .library import remember
from .procedure import Procedure, Version
from .recording import Recording
from .rows import Rows, free_name, to_procedure

logger = logging.getLogger(__name__)

_IMPORTED = "it was imported without --trust"


class Packed(BaseModel):
    """A solved run has only its recording."""

    current: Procedure | None = None
    versions: list[Version] = []
    recordings: list[Recording] = []


def packed(connection: Connection, namespace: str, id: str) -> dict[str, Any] | None:
    rows = Rows(connection, namespace, id)
    whole = Packed(current=rows.procedure(), versions=rows.versions(), recordings=rows.recordings())
    return whole.model_dump(mode="json") if whole.current or whole.recordings else None


def unpack(connection: Connection, namespace: str, record: Record, attached: Any, *, trust: bool) -> None:
    whole = _as_imported(attached, trust=trust)
    Rows(connection, namespace, record.id).put_recordings(whole.recordings)
    if whole.current:
        whole.current.id = record.id
        add(connection, namespace, whole.current, whole.versions)


def add(connection: Connection, namespace: str, procedure: Procedure, history: Sequence[Version]) -> None:
    """Under a free name."""
    rows, name = Rows(connection, namespace, procedure.id), free_name(connection, namespace, procedure.name)
    rows.add_versions(history)
    rows.index(procedure)
    last = None
    if history:
        last = procedure.model_copy(update={"version": history[-1].number, "source": history[-1].source})
    if name != procedure.name:
        logger.warning("Another procedure here is called %s, so the file's is called %s.", procedure.name, name)
        procedure.source = renamed(procedure.source, name)
    rows.put_next(procedure, last, "renamed, since its name was taken" if history else "converted from its steps")


def merge(transaction: Transaction, record: Record, attached: Any, *, trust: bool) -> str | None:
    """Bring what is newer in a procedure that is here already, and say what that was. None if it is not here."""
    whole = _as_imported(attached, trust=trust)
    if (theirs := whole.current) is None or (
        ours := _counterpart(transaction, record.id, theirs, whole.versions)
    ) is None:
        return None
    rows, news = Rows(transaction.connection, transaction.namespace, ours.id), []
    merged = ours
    for version in _newer(whole.versions, theirs, ours, rows.versions()):
        merged = _take(rows, merged, version, theirs)
    if merged.version != ours.version:
        news.append(f"version {theirs.version} of the file is now in force")
        rows.put_recordings(whole.recordings)
    elif not _is_same(theirs, ours):
        news.append("the version here is newer than the file's, and stays")
    stored, merged = merged, merged.model_copy(deep=True)
    awaits_trust = not merged.grants.sites and merged.grants.why_none == _IMPORTED
    if awaits_trust and theirs.grants.sites and _is_same(theirs, merged):
        merged.grants = theirs.grants
        news.append("it has the file's grants")
    if theirs.retired.keys() - ours.retired.keys():
        merged.retired = theirs.retired | ours.retired
        news.append("it is retired, as in the file")
    elif ours.retired and not theirs.retired:
        news.append("it stays retired here until a person approves it")
    if merged != ours:
        rows.put_next(merged, stored, "")
        remember(transaction, merged, "imported", (), revives=False)
    return f"{ours.name}: {'; '.join(news)}." if news else ""


def _take(rows: Rows, stored: Procedure, version: Version, theirs: Procedure) -> Procedure:
    """One more wording leaves the grants as they are. Other code brings its own."""
    procedure = stored.model_copy(deep=True)
    procedure.source, procedure.runbook = renamed(version.source, stored.name), version.runbook
    procedure.signatures |= theirs.signatures
    if not _is_same(version, stored):
        grants = theirs.grants if version.number == theirs.version else version.grants
        procedure.author, procedure.grants = version.author, grants or Grants(why_none=_IMPORTED)
    rows.put_next(procedure, stored, f"imported: {version.reason}", at=version.at)
    return procedure


def _as_imported(attached: Any, *, trust: bool) -> Packed:
    """Unless the user trusts the file, nothing in it has a grant, and no run in it counts as confirmed."""
    whole = Packed.model_validate(attached or {})
    for recording in whole.recordings:
        recording.confirmed &= trust
    for holder in filter(None, [whole.current, *whole.versions]):
        if (grants := holder.grants) is None:
            continue
        # A rule or a note of the other store has not been withdrawn, just because this one lacks it.
        grants.basis.documents = {name: each for name, each in grants.basis.documents.items() if not is_note(name)}
        if trust:
            grants.weighed, grants.basis.rules = [*grants.weighed, *grants.basis.rules], []
        else:
            why = grants.why_none if grants.needs_person else _IMPORTED
            basis = Basis(tools=grants.basis.tools, documents=grants.basis.documents)
            holder.grants = Grants(basis=basis, why_none=why, needs_person=grants.needs_person)
    return whole


def _counterpart(
    transaction: Transaction, id: str, theirs: Procedure, their_versions: Sequence[Version]
) -> Procedure | None:
    """The one with this id or runbook, or else one of this name that has had the same code: both were taught it."""
    connection, namespace = transaction.connection, transaction.namespace
    if known := Rows(connection, namespace, id).procedure():
        return known
    here = select(procedures).filter_by(namespace=namespace)
    if theirs.runbook and (row := connection.execute(here.filter_by(runbook=runbook_key(theirs.runbook))).first()):
        return to_procedure(row)
    for row in connection.execute(here.filter_by(name=theirs.name)).all():
        history = Rows(connection, namespace, row.id).versions()
        if any(_is_same(ours, other) for ours in history for other in their_versions):
            return to_procedure(row)
    return None


def _newer(
    their_versions: Sequence[Version], theirs: Procedure, ours: Procedure, our_versions: Sequence[Version]
) -> Sequence[Version]:
    """Raises ConflictError if each store has gone its own way. A wording that one has learned is no such thing."""
    like_ours = [place for place, version in enumerate(their_versions) if _is_same(version, ours)]
    we_had_theirs = any(_is_same(version, theirs) for version in our_versions)
    if not (like_ours or we_had_theirs):
        raise ConflictError(
            f"{ours.name} has been changed both here and in the file, so nothing was imported. "
            "Make the two the same with `teach`, or rename one."
        )
    # If each has had the other's code, one of them has rolled back, and the later word counts.
    if not like_ours or (we_had_theirs and (theirs.written_at, theirs.version) <= (ours.written_at, ours.version)):
        return []
    return their_versions[like_ours[-1] :]


def _is_same(one: Procedure | Version, other: Procedure | Version) -> bool:
    """Names and wordings aside."""
    return one.runbook == other.runbook and is_same_code(renamed(one.source, "f"), renamed(other.source, "f"))
