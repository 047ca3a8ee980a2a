"""A consistent copy of the whole store."""

import sqlite3
from contextlib import closing
from pathlib import Path

from ...errors import InputError
from ...files import drafting
from ...storage.database import DATABASE_FILE, Database
from ..index.embeddings import INDEXED


def backup(database: Database, path: Path) -> None:
    """Others may write meanwhile. To restore, put the copy in a data folder as `memory.db`."""
    if not database.is_sqlite:
        raise InputError("A PostgreSQL store is backed up with pg_dump. `pengenuity export` works for one namespace.")
    if path.resolve() == (database.directory / DATABASE_FILE).resolve():
        raise InputError(f"{path} is the database itself.")
    with drafting(path) as draft, database.read() as connection, closing(sqlite3.connect(draft)) as copy:
        source: sqlite3.Connection = connection.connection.dbapi_connection  # type: ignore[assignment]
        source.backup(copy)
        # Whatever index the copy is later opened beside has moved on, so the copy must not trust it.
        copy.execute("DELETE FROM properties WHERE name = ?", (INDEXED,))
        copy.commit()
        copy.execute("PRAGMA journal_mode = DELETE")
