"""The database's own upkeep."""

from .database import Database


def optimise(database: Database) -> None:
    """PostgreSQL's autovacuum does its own."""
    if database.is_sqlite:
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA optimize")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


def damage(database: Database) -> str | None:
    """What SQLite's own check finds wrong."""
    if not database.is_sqlite:
        return None
    with database.read() as connection:
        verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    return None if verdict == "ok" else str(verdict)
