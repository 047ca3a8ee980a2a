"""The part of the tools' recorded uses in export, erasing and reindexing."""

from sqlalchemy import Connection, delete, select, update

from ..memory.erasure import Erasure
from ..memory.lifecycle import Lifecycle
from ..storage.lists import among
from .tables import tool_shapes, tool_uses
from .uses import as_recorded


class ToolLifecycle(Lifecycle):
    exported = (tool_uses,)
    local_columns = ("vector",)

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        uses = connection.execute(select(tool_uses.c.key, tool_uses.c.query).where(tool_uses.c.namespace == namespace))
        goals = {as_recorded(record.text) for record in erasure.records}
        quoting = {key: query for key, query in uses if query in goals or erasure.finds(query)}
        connection.execute(delete(tool_uses).where(among(tool_uses.c.key, "keys")), {"keys": list(quoting)})
        for key, query in quoting.items():
            erasure.report("tool use", str(key), "deleted", query)
        connection.execute(delete(tool_shapes).filter_by(namespace=namespace))  # a field's name may have been data

    def discard_vectors(self, connection: Connection) -> None:
        connection.execute(update(tool_uses).values(vector=None))


LIFECYCLE = ToolLifecycle()
