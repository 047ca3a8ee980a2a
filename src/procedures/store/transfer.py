"""A procedure's rows as one value: out to an export, in from one, and without an erased text."""

import logging
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, delete, select

from ...errors import ConflictError, InputError
from ...memory.erasure import ERASED, Erasure
from ...memory.records import Record
from ...memory.store.transaction import Transaction
from ..source.edits import is_same_code, renamed
from ..source.python_text import function_name
from ..tables import procedures, recordings, versions
from .grants import Basis, Grants
from .library import remember
from .procedure import BY_HAND, Procedure, Version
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
        remember(transaction, merged, "imported", ())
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
        if trust:  # a rule of the other store has not been withdrawn, just because this one lacks it
            grants.weighed, grants.basis.rules = [*grants.weighed, *grants.basis.rules], []
        else:
            why = grants.why_none if grants.needs_person else _IMPORTED
            basis = Basis(tools=grants.basis.tools, documents=grants.basis.documents)
            holder.grants = Grants(basis=basis, why_none=why, needs_person=grants.needs_person)
    return whole


def _counterpart(
    transaction: Transaction, id: str, theirs: Procedure, their_versions: Sequence[Version]
) -> Procedure | None:
    """The one with this id, or else one of this name that has had the same code: it was taught in both stores."""
    connection, namespace = transaction.connection, transaction.namespace
    if known := Rows(connection, namespace, id).procedure():
        return known
    for row in connection.execute(select(procedures).filter_by(namespace=namespace, name=theirs.name)).all():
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


def erase(connection: Connection, namespace: str, erasure: Erasure) -> None:
    """A recording that held an erased text goes. A procedure that loses part of its code is retired."""
    runs = {source.run for record in erasure.records if record.kind == "episodic" for source in record.sources}
    for row in connection.execute(select(recordings).where(recordings.c.namespace == namespace)).all():
        if row.run in runs or erasure.applied(row.data) != row.data:
            connection.execute(delete(recordings).filter_by(namespace=namespace, id=row.id, run=row.run))
    erasure.rewrite(connection, namespace, versions.c.source, versions.c.reason, versions.c.runbook, versions.c.grants)
    for row in connection.execute(select(procedures).where(procedures.c.namespace == namespace)).all():
        procedure = to_procedure(row)
        if erasure.applied(row.data) != row.data:
            _erase_from(procedure, erasure)
            rows = Rows(connection, namespace, procedure.id)
            rows.put(procedure)
            rows.index(procedure)


def _erase_from(procedure: Procedure, erasure: Erasure) -> None:
    procedure.retired, procedure.runbook = erasure.applied(procedure.retired), erasure.applied(procedure.runbook)
    procedure.grants.why_none = erasure.applied(procedure.grants.why_none)
    procedure.failure_points = {erasure.applied(why): times for why, times in procedure.failure_points.items()}
    if (source := erasure.applied(procedure.source)) != procedure.source:
        name, procedure.source = procedure.name, source
        name = name if erasure.applied(name) == name else function_name(f"erased_{procedure.id}")
        procedure.retired[BY_HAND] = "part of its source was erased"
        try:
            procedure.program  # noqa: B018  (whether it can still be read)
        except InputError:
            procedure.source = f'def {name}():\n    """{ERASED}"""\n'
