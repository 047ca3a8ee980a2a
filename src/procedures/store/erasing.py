"""The procedures' part in a purge."""

import re
from collections import defaultdict

from sqlalchemy import Connection, delete, select, update

from ...errors import InputError
from ...memory.erasure import ERASED, Eraser, Erasure
from ..source.edits import is_same_code
from ..source.program import read_source
from ..source.python_text import function_name
from ..tables import procedures, recordings, versions
from .procedure import BY_HAND, Procedure
from .rows import Rows, to_procedure

_EXAMPLE_VALUE = re.compile(r"(?<=\[)[^\[\]\n]+(?=\]\( *\w)")


def erase(connection: Connection, erasure: Erasure) -> None:
    """A test that held a copy goes. A procedure is retired only if it loses part of its code."""
    tested_on = _erase_recordings(connection, erasure)
    for row in connection.execute(select(procedures).filter_by(namespace=erasure.namespace)).all():
        procedure, rows = to_procedure(row), Rows(connection, erasure.namespace, row.id)
        is_learned = procedure.author != "person" and procedure.runbook is None
        eraser = erasure.in_runs(*tested_on[row.id]) if is_learned else erasure
        had_copies = _erase_versions(connection, eraser, namespace=erasure.namespace, id=row.id)
        if (erased := _erased(procedure, eraser)) != procedure:
            erased.revision += 1
            rows.put(erased)
            rows.index(erased)
        if had_copies or erased != procedure:
            is_retired = bool(erased.retired) and not procedure.retired
            erasure.report("procedure", row.id, "retired" if is_retired else "redacted", procedure.name)


def _erase_recordings(connection: Connection, erasure: Erasure) -> dict[str, list[str]]:
    """Returns the runs that each procedure had as its tests."""
    purged = {source.run for record in erasure.records if record.kind == "episodic" for source in record.sources}
    tested_on = defaultdict(list)
    for row in connection.execute(select(recordings).filter_by(namespace=erasure.namespace)).all():
        tested_on[row.id].append(row.run)
        if row.run in purged or erasure.in_runs(row.run).finds(row.data):
            connection.execute(delete(recordings).filter_by(namespace=row.namespace, id=row.id, run=row.run))
            erasure.report("test", f"{row.id}/{row.run}", "deleted", row.data["goal"])
    return tested_on


def _erase_versions(connection: Connection, eraser: Eraser, **key: str) -> bool:
    had_copies = False
    for row in connection.execute(select(versions).filter_by(**key)).all():
        notes = {"reason": row.reason, "runbook": row.runbook, "grants": row.grants}
        if eraser.finds([row.source, notes]):
            erased = eraser.applied(notes) | {"source": _erased_source(row.source, eraser, row.id)}
            connection.execute(update(versions).filter_by(**key, number=row.number).values(erased))
            had_copies = True
    return had_copies


def _erased(procedure: Procedure, eraser: Eraser) -> Procedure:
    erased = procedure.model_copy(deep=True)
    erased.retired, erased.runbook = eraser.applied(erased.retired), eraser.applied(erased.runbook)
    erased.grants.why_none = eraser.applied(erased.grants.why_none)
    erased.failure_points = {eraser.applied(why): times for why, times in erased.failure_points.items()}
    erased.source = _erased_source(procedure.source, eraser, procedure.id)
    if erased.source != procedure.source and not is_same_code(erased.source, procedure.source):
        erased.retired[BY_HAND] = "a purge erased part of its code"
    return erased


def _erased_source(source: str, eraser: Eraser, id: str) -> str:
    """A value in an example keeps its shape, which says what goals the example fits."""
    if not eraser.finds(source):
        return source
    masked = _EXAMPLE_VALUE.sub(lambda value: _masked(value[0]) if eraser.finds(value[0]) else value[0], source)
    erased: str = eraser.applied(masked)
    try:
        read_source(erased)
    except InputError:
        return f'def {function_name(f"erased_{id}")}():\n    """{ERASED}"""\n'
    return erased


def _masked(value: str) -> str:
    return "".join(
        "1" if char.isdigit() else "X" if char.isupper() else "x" if char.isalpha() else char for char in value
    )
