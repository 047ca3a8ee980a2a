"""Reading and writing a procedure's rows, inside the caller's transaction."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, String, Table, bindparam, delete, insert, select, update

from ...formats.inputs import runbook_key
from ...storage.schema import AnyRow
from ...system import clock
from ..routing.index import anchor, patterns
from ..tables import procedures, recordings, versions, wordings
from .procedure import Procedure, Version
from .recording import Recording

_OF_RECORD = {"namespace": bindparam("namespace", type_=String), "id": bindparam("id", type_=String)}
_PROCEDURE = select(procedures).filter_by(**_OF_RECORD)
_RECORDINGS = select(recordings.c.data).filter_by(**_OF_RECORD)
_INSERT = {table: insert(table) for table in (procedures, recordings, versions, wordings)}
_DELETE = {table: delete(table).filter_by(**_OF_RECORD) for table in _INSERT}


def to_procedure(row: AnyRow) -> Procedure:
    return Procedure.model_validate(row.data | {"id": row.id})


def _to_row(procedure: Procedure) -> dict[str, Any]:
    return {
        "name": procedure.name,
        "data": procedure.model_dump(mode="json", exclude={"id"}),
        "runbook": procedure.runbook and runbook_key(procedure.runbook),
        "is_retired": bool(procedure.retired),
    }


class Rows:
    """Those that hang on one memory record."""

    def __init__(self, connection: Connection, namespace: str, id: str) -> None:
        self._connection, self._key = connection, {"namespace": namespace, "id": id}

    def procedure(self) -> Procedure | None:
        return next(map(to_procedure, self._connection.execute(_PROCEDURE, self._key).all()), None)

    def versions(self) -> list[Version]:
        rows = self._connection.execute(select(versions).filter_by(**self._key).order_by(versions.c.number))
        return [Version.model_validate(row) for row in rows.mappings()]

    def recordings(self) -> list[Recording]:
        found = (row.data for row in self._connection.execute(_RECORDINGS, self._key))
        return sorted(map(Recording.model_validate, found), key=lambda recording: recording.now)

    def put(self, procedure: Procedure) -> None:
        self._replace(procedures, [_to_row(procedure)])

    def put_next(self, procedure: Procedure, stored: Procedure | None, reason: str, at: datetime | None = None) -> None:
        """In place of `stored`. Another source or runbook makes it the next version."""
        procedure.version, procedure.revision = (stored.version, stored.revision) if stored else (0, 0)
        if stored is None or (stored.source, stored.runbook) != (procedure.source, procedure.runbook):
            if stored:
                self._set_grants(stored.grants.model_dump(mode="json"), number=stored.version)
            procedure.version, procedure.written_at = procedure.version + 1, at or clock.now()
            fields = procedure.model_dump(include={"author", "source", "runbook"})
            self.add_versions([Version(number=procedure.version, at=procedure.written_at, reason=reason, **fields)])
            self.index(procedure)
        if stored is None or _decided_on(stored) != _decided_on(procedure):
            procedure.revision += 1
        self.put(procedure)

    def drop_earlier_grants(self) -> None:
        self._set_grants(None)

    def index(self, procedure: Procedure) -> None:
        self._replace(wordings, [{"pattern": each, "anchor": anchor(each)} for each in patterns(procedure.program)])

    def add_versions(self, added: Sequence[Version]) -> None:
        self._add(versions, [each.model_dump(mode="json") | {"at": each.at} for each in added])

    def put_recordings(self, kept: Iterable[Recording]) -> None:
        by_run = {recording.run: recording.model_dump(mode="json") for recording in kept}
        self._replace(recordings, [{"run": run, "data": data} for run, data in by_run.items()])

    def _set_grants(self, grants: dict[str, Any] | None, **which: int) -> None:
        self._connection.execute(update(versions).filter_by(**self._key, **which).values(grants=grants))

    def _replace(self, table: Table, rows: Sequence[dict[str, Any]]) -> None:
        self._connection.execute(_DELETE[table], self._key)
        self._add(table, rows)

    def _add(self, table: Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(_INSERT[table], [self._key | row for row in rows])


def _decided_on(procedure: Procedure) -> object:
    """What a person who approves, edits or rolls back must have seen."""
    grants = procedure.grants
    return procedure.version, procedure.retired, procedure.reason, grants.sites, grants.basis.documents


def free_name(connection: Connection, namespace: str, name: str, taken: Iterable[str] = ()) -> str:
    """`name`, or else with the first number that no procedure has."""
    stem = name[:58]
    alike = select(procedures.c.name).where(procedures.c.name.startswith(stem, autoescape=True))
    used = {*connection.scalars(alike.where(procedures.c.namespace == namespace)), *taken}
    return next(new for new in [name, *(f"{stem}_{n}" for n in range(2, len(used) + 2))] if new not in used)
