"""Reading and writing a procedure's rows, inside the caller's transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, String, Table, bindparam, delete, insert, select

from ...storage.schema import AnyRow
from ...system import clock
from ..routing import patterns
from ..tables import procedures, recordings, versions, wordings
from .procedure import Figures, Procedure, Version
from .recording import Recording

_OF_RECORD = {"namespace": bindparam("namespace", type_=String), "id": bindparam("id", type_=String)}
_PROCEDURE = select(procedures).filter_by(**_OF_RECORD)
_RECORDINGS = select(recordings.c.data).filter_by(**_OF_RECORD)
_INSERT = {table: insert(table) for table in (procedures, recordings, versions, wordings)}
_DELETE = {table: delete(table).filter_by(**_OF_RECORD) for table in _INSERT}


def to_procedure(row: AnyRow) -> Procedure:
    figures = {name: getattr(row, name) for name in Figures.model_fields}
    return Procedure.model_validate(row.data | {"id": row.id, "figures": figures})


def to_row(procedure: Procedure) -> dict[str, Any]:
    data = procedure.model_dump(mode="json", exclude={"id", "figures"})
    return {"name": procedure.name, "data": data, **procedure.figures.model_dump()}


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
        self._replace(procedures, [to_row(procedure)])

    def put_version(self, procedure: Procedure, reason: str) -> None:
        """Its source is new."""
        procedure.version += 1
        fields = procedure.model_dump(include={"author", "source"})
        self.add_versions([Version(number=procedure.version, at=clock.now(), reason=reason, **fields)])
        self.index(procedure)
        self.put(procedure)

    def index(self, procedure: Procedure) -> None:
        self._replace(wordings, [{"pattern": pattern} for pattern in patterns(procedure.program)])

    def add_versions(self, added: Sequence[Version]) -> None:
        self._add(versions, [version.model_dump() for version in added])

    def put_recordings(self, kept: Iterable[Recording]) -> None:
        by_run = {recording.run: recording.model_dump(mode="json") for recording in kept}
        self._replace(recordings, [{"run": run, "data": data} for run, data in by_run.items()])

    def _replace(self, table: Table, rows: Sequence[dict[str, Any]]) -> None:
        self._connection.execute(_DELETE[table], self._key)
        self._add(table, rows)

    def _add(self, table: Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(_INSERT[table], [self._key | row for row in rows])


def free_name(connection: Connection, namespace: str, name: str, taken: Iterable[str] = ()) -> str:
    """`name`, or else with the first number that no procedure has."""
    stem = name[:58]
    alike = select(procedures.c.name).where(procedures.c.name.startswith(stem, autoescape=True))
    used = {*connection.scalars(alike.where(procedures.c.namespace == namespace)), *taken}
    return next(new for new in [name, *(f"{stem}_{n}" for n in range(2, len(used) + 2))] if new not in used)
