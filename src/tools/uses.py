"""What each tool has been used for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, delete, select

from ..formats.text import digest, storable
from ..settings.secrets import redact
from .tables import tool_uses

if TYPE_CHECKING:
    from ..memory.store.store import Store

USES_KEPT = 100  # for each tool
QUERY_CHARS = 1000

_OF_TOOL = select(tool_uses.c.key).where(*(tool_uses.c[name] == bindparam(name) for name in ("namespace", "tool")))
_SAME = _OF_TOOL.where(tool_uses.c.id == bindparam("id"))
_OLDEST = _OF_TOOL.where(tool_uses.c.id != bindparam("id")).order_by(tool_uses.c.key.desc()).offset(USES_KEPT - 1)
_MAKE_ROOM = delete(tool_uses).where(tool_uses.c.key.in_(_SAME) | tool_uses.c.key.in_(_OLDEST))


def as_recorded(query: str) -> str:
    return storable(redact(query)[:QUERY_CHARS])


def record_uses(store: "Store", query: str, served: Mapping[str, bool]) -> None:
    """The query's embedding waits for the next ranking, which an agent with few tools never needs."""
    text = as_recorded(query)
    rows = [
        {"namespace": store.namespace, "id": digest(name, text), "tool": name, "ok": ok, "query": text}
        for name, ok in served.items()
    ]
    if rows:
        with store.database.write(durable=False) as connection:
            connection.execute(_MAKE_ROOM, rows)
            connection.execute(store.database.upsert(tool_uses), rows)
