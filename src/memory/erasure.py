"""The texts of purged memories, and the removal of their copies from other data."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Column, Connection, update

from .records import Record

ERASED = "[erased]"
_SHORTEST = 4  # characters; shorter texts are part of too many others
_STRUCTURE = {"type", "status", "outcome", "decision", "verdict", "kind", "at", "tool", "tools", "reason", "source"}


class Erasure:
    def __init__(self, records: Sequence[Record], texts: Iterable[str]) -> None:
        self.records = records
        self._ids = {record.id for record in records}
        bare = {bare for text in texts if len(bare := text.strip().rstrip(".")) >= _SHORTEST}
        choices = "|".join(map(re.escape, sorted(bare, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{choices})(?![A-Za-z0-9])", re.I) if bare else None

    def applied(self, value: Any) -> Any:
        """Text or JSON data, without the texts."""
        if isinstance(value, dict):
            if "text" in value and str(value.get("id")) in self._ids:  # as it was shown, which may be cut or reflowed
                value = value | {"text": ERASED}
            return {name: item if _is_structure(name, item) else self.applied(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.applied(item) for item in value]
        return self._pattern.sub(ERASED, value) if self._pattern and isinstance(value, str) else value

    def rewrite(self, connection: Connection, namespace: str, *columns: Column[Any]) -> None:
        """Apply it to columns of one table."""
        table, changes = columns[0].table, []
        query = table.select().with_only_columns(*table.primary_key, *columns)
        for row in connection.execute(query.where(table.c.namespace == namespace)).mappings():
            before = {column.name: row[column] for column in columns}
            if (after := self.applied(before)) != before:
                changes.append(([column == row[column] for column in table.primary_key], after))
        for where, values in changes:
            connection.execute(update(table).where(*where).values(values))


def _is_structure(name: str, value: Any) -> bool:
    return name in _STRUCTURE and isinstance(value, str) and " " not in value
