"""The procedures' part in export, import, erasing and reports. Every delete loads this, so it imports late."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from ..memory.erasure import Erasure
from ..memory.lifecycle import Lifecycle
from ..memory.records import Record
from ..memory.store.transaction import Transaction
from ..memory.tables.records import records
from ..storage.lists import among
from .tables import figures, procedures, recordings, versions, wordings

_DELETE = [
    delete(table).where(table.c.namespace == bindparam("space"), among(table.c.id, "ids"))
    for table in (procedures, versions, wordings, recordings, figures)
]


class ProcedureLifecycle(Lifecycle):
    exported = (figures,)
    attachment = "procedure"

    def attached(self, connection: Connection, namespace: str, record: Record) -> Any:
        from .store.transfer import packed

        return packed(connection, namespace, record.id) if record.kind == "procedural" else None

    def adopt(self, connection: Connection, namespace: str, record: Record, attached: Any, *, trust: bool) -> None:
        from .store.transfer import unpack

        if record.kind == "procedural":
            unpack(connection, namespace, record, attached, trust=trust)

    def merge(self, transaction: Transaction, record: Record, attached: Any, *, trust: bool) -> str | None:
        from .store.transfer import merge

        return merge(transaction, record, attached, trust=trust) if record.kind == "procedural" else None

    def delete(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        for statement in _DELETE:
            connection.execute(statement, {"space": namespace, "ids": ids})

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        from .store.erasing import erase

        erase(connection, erasure)

    def figures(self, connection: Connection, namespace: str) -> dict[str, Any]:
        from .store.figures import Account

        active = select(records.c.id).filter_by(namespace=namespace, status="active", kind="procedural")
        ids = connection.scalars(
            select(procedures.c.id).filter_by(namespace=namespace).where(procedures.c.id.in_(active))
        ).all()
        sums = [each for id, each in Account(connection, namespace).sums().items() if id in ids]
        count, attempts = len(ids), sum(each.runs for each in sums)
        successes = sum(each.successes for each in sums)
        rate = successes / (attempts or 1)
        return {"procedures": {"count": count, "attempts": attempts, "successes": successes, "success_rate": rate}}


LIFECYCLE = ProcedureLifecycle()
