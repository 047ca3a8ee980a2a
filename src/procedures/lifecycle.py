"""The procedures' part in export, import, erasing and reports. Every delete loads this, so it imports late."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select

from ..memory.erasure import Erasure
from ..memory.lifecycle import Lifecycle
from ..memory.records import Record
from ..memory.tables.records import records
from ..storage.lists import among
from .tables import procedures, recordings, versions, wordings, writing_costs

_DELETE = [
    delete(table).where(table.c.namespace == bindparam("space"), among(table.c.id, "ids"))
    for table in (procedures, versions, wordings, recordings)
]


class ProcedureLifecycle(Lifecycle):
    exported = (writing_costs,)
    attachment = "procedure"

    def attached(self, connection: Connection, namespace: str, record: Record) -> Any:
        from .store.transfer import packed

        return packed(connection, namespace, record.id) if record.kind == "procedural" else None

    def adopt(self, connection: Connection, namespace: str, record: Record, attached: Any, *, trust: bool) -> None:
        from .store.transfer import unpack

        if record.kind == "procedural":
            unpack(connection, namespace, record, attached, trust=trust)

    def delete(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        for statement in _DELETE:
            connection.execute(statement, {"space": namespace, "ids": ids})

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        from .store.transfer import erase

        erase(connection, namespace, erasure)

    def figures(self, connection: Connection, namespace: str) -> dict[str, Any]:
        columns = procedures.c
        active = select(records.c.id).where(records.c.namespace == namespace, records.c.status == "active")
        sums = (func.coalesce(func.sum(each), 0) for each in (columns.runs, columns.hand_overs + columns.wrong))
        ours = columns.namespace == namespace, columns.id.in_(active.where(records.c.kind == "procedural"))
        count, attempts, failures = map(int, connection.execute(select(func.count(), *sums).where(*ours)).one())
        successes = max(attempts - failures, 0)
        rate = successes / (attempts or 1)
        return {"procedures": {"count": count, "attempts": attempts, "successes": successes, "success_rate": rate}}


LIFECYCLE = ProcedureLifecycle()
