"""The connection to SQL: transactions, the format version, and errors that people can act on."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from ...errors import StorageError, needs_extra
from .tables import metadata
from .tables.base import properties

FORMAT = 1
_BUSY_SECONDS = 60


class Database:
    """One store's SQL database, shared by its namespaces and safe to use from any thread."""

    def __init__(self, directory: Path, url: str | None = None) -> None:
        self.directory = directory
        self.is_sqlite = url is None
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot use {directory} as the data folder: {error.strerror}.") from error
        self.engine = _postgres_engine(url) if url else _sqlite_engine(directory / "memory.db")
        # SQLite's own waiting is by sleeping and polling; threads queue faster on a lock.
        self._one_writer: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        self._check_format()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed when the block ends. Transactions do not nest."""
        with self._explained(), self._one_writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def get_property(self, connection: Connection, namespace: str, name: str) -> str | None:
        where = (properties.c.namespace == namespace, properties.c.name == name)
        return connection.scalar(select(properties.c.value).where(*where))

    def set_property(self, connection: Connection, namespace: str, name: str, value: str) -> None:
        insert = self.insert(properties).values(namespace=namespace, name=name, value=value)
        connection.execute(insert.on_conflict_do_update(index_elements=["namespace", "name"], set_={"value": value}))

    def close(self) -> None:
        self.engine.dispose()

    def _check_format(self) -> None:
        with self.read() as connection:
            found = inspect(connection).has_table(properties.name) and self.get_property(connection, "", "format")
        if not found:
            with self.write() as connection:
                metadata.create_all(connection)
                self.set_property(connection, "", "format", str(FORMAT))
        elif int(found) > FORMAT:
            raise StorageError(
                f"This store has format {found}, and this version reads up to {FORMAT}. Upgrade Pengenuity."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise  # a fault of this program, not of the database
        except DBAPIError as error:
            raise StorageError(f"Cannot use the database {self.engine.url}: {error.orig}") from error


def _sqlite_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgres_engine(url: str) -> Engine:
    with needs_extra("postgres"):
        return create_engine(make_url(url).set(drivername="postgresql+psycopg"), pool_pre_ping=True)
