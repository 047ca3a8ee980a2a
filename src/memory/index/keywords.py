"""The keyword index, kept in the same transaction as the records."""

import re
from collections.abc import Mapping

from sqlalchemy import DDL, Connection, event, text

from ..records import Record, searchable_text
from ..store.database import Database
from ..store.tables import metadata

_CREATE = "CREATE VIRTUAL TABLE IF NOT EXISTS keywords USING fts5(words, tokenize='porter unicode61')"
event.listen(metadata, "after_create", DDL(_CREATE).execute_if(dialect="sqlite"))  # type: ignore[no-untyped-call]


class KeywordIndex:
    def __init__(self, database: Database, namespace: str) -> None:
        self._namespace = namespace

    def add(self, connection: Connection, added: Mapping[int, Record]) -> None:
        rows = [{"key": key, "words": searchable_text(record)} for key, record in added.items()]
        connection.execute(text("INSERT INTO keywords (rowid, words) VALUES (:key, :words)"), rows)

    def remove(self, connection: Connection, removed: Mapping[int, Record]) -> None:
        connection.execute(text("DELETE FROM keywords WHERE rowid = :key"), [{"key": key} for key in removed])

    def search(self, connection: Connection, query: str, k: int) -> dict[int, float]:
        words = re.findall(r"[^\W_]+", query)[:64]
        if not words:
            return {}
        found = connection.execute(
            text(
                "SELECT key, -rank FROM keywords JOIN records ON key = keywords.rowid "
                "WHERE keywords MATCH :match AND namespace = :namespace ORDER BY rank LIMIT :k"
            ),
            {"match": " OR ".join(f'"{word}"' for word in words), "namespace": self._namespace, "k": k},
        )
        return {key: score for key, score in found}
