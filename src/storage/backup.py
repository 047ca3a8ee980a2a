"""Consistent copies of a whole SQLite store."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection

from ..system.files import drafting
from .schema import INDEXED

_BEFORE_MIGRATION = "memory.format-{}.db"


def copy_database(connection: Connection, path: Path) -> None:
    """Others may write meanwhile. To restore, put the copy in a data folder as `memory.db`."""
    with drafting(path) as draft, closing(sqlite3.connect(draft)) as copy:
        source: sqlite3.Connection = connection.connection.dbapi_connection  # type: ignore[assignment]
        source.backup(copy)
        # Whatever index the copy is later opened beside has moved on, so the copy must not trust it.
        copy.execute("DELETE FROM properties WHERE name = ?", (INDEXED,))
        copy.commit()
        copy.execute("PRAGMA journal_mode = DELETE")


def keep_old_format(connection: Connection, directory: Path, format: int) -> None:
    for leftover in directory.glob(f".{'[0-9a-f]' * 12}.tmp*"):  # of a copy that was killed
        leftover.unlink(missing_ok=True)
    copy_database(connection, directory / _BEFORE_MIGRATION.format(format))


def old_formats(directory: Path) -> list[Path]:
    """The copies that were made before migrations."""
    return sorted(directory.glob(_BEFORE_MIGRATION.format("*")))
