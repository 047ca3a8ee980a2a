"""A procedure's rows as one value: out to an export, in from one or from format 1, and without an erased text."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, delete, select

from ...errors import InputError
from ...memory.erasure import ERASED, Erasure
from ...memory.records import Record
from ..source.edits import renamed
from ..source.python_text import function_name
from ..tables import procedures, recordings, versions
from .procedure import BY_HAND, PROCEDURE, Figures, Procedure, Version, signature
from .recording import Cost, Recording
from .rows import Rows, free_name, to_procedure

logger = logging.getLogger(__name__)

IMPORTED = "it was imported"


class Packed(BaseModel):
    """A precedent has only its recording."""

    standing: Procedure | None = None
    versions: list[Version] = []
    recordings: list[Recording] = []


def packed(connection: Connection, namespace: str, id: str) -> dict[str, Any] | None:
    rows = Rows(connection, namespace, id)
    whole = Packed(standing=rows.procedure(), versions=rows.versions(), recordings=rows.recordings())
    return whole.model_dump(mode="json") if whole.standing or whole.recordings else None


def unpack(connection: Connection, namespace: str, record: Record, attached: Any, *, trust: bool) -> None:
    """Unless the user trusts the file, a procedure is a draft, and no run in it counts as confirmed."""
    whole = Packed.model_validate(attached or {})
    if attached is None and record.type == PROCEDURE:
        whole.standing = from_format_1(record.id, record.details)
    for recording in whole.recordings:
        recording.confirmed &= trust
    Rows(connection, namespace, record.id).put_recordings(whole.recordings)
    if procedure := whole.standing:
        procedure.id = record.id
        if not trust:
            procedure.distrust(IMPORTED)
            procedure.sites, procedure.rules = {}, []
        add(connection, namespace, procedure, whole.versions)


def add(connection: Connection, namespace: str, procedure: Procedure, history: list[Version]) -> None:
    rows, name = Rows(connection, namespace, procedure.id), free_name(connection, namespace, procedure.name)
    procedure.version = max((version.number for version in history), default=0)
    rows.add_versions(history)
    if name != procedure.name:
        procedure.source = renamed(procedure.source, name)
    if history and history[-1].source == procedure.source:
        rows.index(procedure)
        rows.put(procedure)
    else:
        rows.put_version(procedure, "renamed, since its name was taken" if history else "converted from its steps")


def from_format_1(id: str, details: Mapping[str, Any], first_run: Sequence[str] | None = None) -> Procedure | None:
    """Format 1 kept a list of steps. A memory without one is a user's own note, and stays just that."""
    from ..format_1 import convert

    if "steps" not in details:
        return None
    if (converted := convert(details, first_run)) is None:
        logger.warning("The steps of %s make no program. It stays a memory, and is not run.", id)
        return None
    attempts, replays = details.get("attempts", 0), details.get("replays", 0)
    procedure = Procedure(
        id=id,
        source=converted.source,
        author="tracer",
        objections={BY_HAND: "it was retired after bad feedback"} if details.get("retired") else {},
        signatures={
            function_name(step["tool"]): signature(step["signature"], read_only=step["read_only"])
            for step in details["steps"]
        },
        unaided=Cost.model_validate(details.get("unaided") or {}),
        failure_points=details.get("failure_points", {}),
        figures=Figures(
            runs=attempts,
            wrong=attempts - details.get("successes", 0),
            seconds=attempts * details.get("mean_duration", 0),
            tokens_saved=replays * (details.get("unaided") or {}).get("tokens", 0),
        ),
    )
    if converted.doubt:
        procedure.distrust(converted.doubt, hold=True)
    return procedure


def erase(connection: Connection, namespace: str, erasure: Erasure) -> None:
    """A recording that held an erased text goes. A procedure that loses part of its code is retired."""
    runs = {source.run for record in erasure.records if record.kind == "episodic" for source in record.sources}
    for row in connection.execute(select(recordings).where(recordings.c.namespace == namespace)).all():
        if row.run in runs or erasure.applied(row.data) != row.data:
            connection.execute(delete(recordings).filter_by(namespace=namespace, id=row.id, run=row.run))
    erasure.rewrite(connection, namespace, versions.c.source, versions.c.reason)
    for row in connection.execute(select(procedures).where(procedures.c.namespace == namespace)).all():
        procedure = to_procedure(row)
        if erasure.applied(row.data) != row.data:
            _erase_from(procedure, erasure)
            rows = Rows(connection, namespace, procedure.id)
            rows.put(procedure)
            rows.index(procedure)


def _erase_from(procedure: Procedure, erasure: Erasure) -> None:
    procedure.doubt, procedure.objections = erasure.applied(procedure.doubt), erasure.applied(procedure.objections)
    procedure.failure_points = {erasure.applied(why): times for why, times in procedure.failure_points.items()}
    if (source := erasure.applied(procedure.source)) != procedure.source:
        name, procedure.source = procedure.name, source
        name = name if erasure.applied(name) == name else function_name(f"erased_{procedure.id}")
        procedure.objections[BY_HAND] = "part of its source was erased"
        try:
            procedure.program  # noqa: B018  (whether it can still be read)
        except InputError:
            procedure.source = f'def {name}():\n    """{ERASED}"""\n'
