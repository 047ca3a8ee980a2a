"""The connection to SQL: transactions, locks, the format version, and errors that people can act on."""

import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

from filelock import FileLock
from sqlalchemy import (
    Connection,
    Insert,
    Table,
    bindparam,
    func,
    inspect,
    select,
)
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, OperationalError

from ..errors import InputError, OutageError, StorageError
from ..formats.text import digest
from ..settings.loading import CONFIG_FILE
from .backup import copy_database, keep_old_format
from .engines import DATABASE_FILE, Connections, postgres_engine, sqlite_engine
from .schema import FORMAT, properties, upgrades, whole_schema

T = TypeVar("T")

_PROPERTY = select(properties.c.value).where(
    properties.c.namespace == bindparam("namespace"), properties.c.name == bindparam("name")
)
_PAST_A_LIMIT = "54"  # a class of PostgreSQL's errors, such as a key that is too long for its index
_ADVICE = {
    "malformed": "It is damaged. Put a backup in its place; nothing was changed.",
    "not a database": "It is damaged. Put a backup in its place; nothing was changed.",
    "is full": "The disk is full. Free some space and try again; what was stored before is safe.",
    "I/O error": "The disk may be full. What was stored before is safe.",
    "readonly": "The folder cannot be written.",
    "unable to open": "Check that the folder can be written.",
}


def batched(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """As `itertools.batched` of Python 3.12, in lists."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


class Database:
    """One store's SQL database, shared by its namespaces and safe to use from any thread."""

    def __init__(self, directory: Path, url: str | None = None) -> None:
        self.directory = directory
        self.is_sqlite = url is None
        try:
            _make_private(directory)
            self.engine = postgres_engine(url) if url else sqlite_engine(directory)
        except OSError as error:
            raise StorageError(f"Cannot use {directory} as the data folder: {error.strerror}.") from error
        self._connections = Connections(self.engine)
        # SQLite's own waiting is by sleeping and polling; threads queue faster on a lock. A forked child needs its own.
        self._one_writer: dict[int, AbstractContextManager[Any]] = defaultdict(
            threading.RLock if self.is_sqlite else nullcontext
        )
        self.id = self._open()
        """Tells this store's vectors from another's in a shared index."""

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self._connections.lend() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """A transaction, committed when the block ends. Transactions do not nest.

        One that is not `durable` outlives a killed process, and a power cut only once a durable one has followed it.
        """
        with self._one_writer[os.getpid()], self.read() as connection, connection.begin():
            if self.is_sqlite:
                _begin(connection, durable)
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see one moment, whatever others write meanwhile."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self.take_long(connection)
            yield connection

    def take_long(self, connection: Connection) -> None:
        """This transaction may pause for long between statements, and is not frozen."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def take_turn(self, connection: Connection, subject: str) -> None:
        """Wait until no other transaction is changing `subject`. SQLite has only one writer anyway."""
        if not self.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_lock_number(subject))))

    @contextmanager
    def exclusive(self, job: str) -> Iterator[None]:
        """One process at a time does `job`, which may span many transactions."""
        if self.is_sqlite:
            with self._explained(), FileLock(self.directory / f"{job}.lock"):
                yield
        else:
            # Polled, and outside a transaction: either kind of waiting would block others' CREATE INDEX CONCURRENTLY.
            with self.read() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                while not connection.scalar(select(func.pg_try_advisory_lock(_lock_number(f"job {job}")))):
                    time.sleep(0.02)
                try:
                    yield
                finally:
                    connection.execute(select(func.pg_advisory_unlock(_lock_number(f"job {job}"))))

    def upsert(self, table: Table, *replaced: str) -> Insert:
        """An INSERT which, where the row exists, replaces only these columns."""
        return _upsert(self.engine.name, table, replaced)

    def get_property(self, connection: Connection, namespace: str, name: str) -> str | None:
        value: str | None = connection.scalar(_PROPERTY, {"namespace": namespace, "name": name})
        return value

    def set_property(self, connection: Connection, namespace: str, name: str, value: str) -> None:
        connection.execute(self.upsert(properties, "value"), {"namespace": namespace, "name": name, "value": value})

    def backup(self, path: Path) -> None:
        if not self.is_sqlite:
            raise InputError(
                "A PostgreSQL store is backed up with pg_dump. `pengenuity export` works for one namespace."
            )
        if path.resolve() == (self.directory / DATABASE_FILE).resolve():
            raise InputError(f"{path} is the database itself.")
        with self.read() as connection:
            copy_database(connection, path)

    def close(self) -> None:
        self._connections.close_idle()

    def _open(self) -> str:
        found = self._format()
        if found is None:
            self._create()
        elif found < FORMAT:
            self._migrate()
        with self.read() as connection:
            return self.get_property(connection, "", "id") or ""

    def _format(self) -> int | None:
        with self.read() as connection:
            found = inspect(connection).has_table(properties.name) and self.get_property(connection, "", "format")
        if found and int(found) > FORMAT:
            raise StorageError(
                f"This store has format {found}, and this version reads up to {FORMAT}. Upgrade Pengenuity."
            )
        return int(found) if found else None

    def _migrate(self) -> None:
        with self.exclusive("migrate"), self.write() as connection:
            found = self._format() or FORMAT
            if found == FORMAT:
                return  # another process was first
            if self.is_sqlite:
                with self.read() as reading:  # SQLite does not copy through a connection that is writing
                    keep_old_format(reading, self.directory, found)
            self.take_long(connection)
            upgrades().upgrade_store(connection, found)
            self.set_property(connection, "", "format", str(FORMAT))

    def _create(self) -> None:
        with self.write() as connection:
            self.take_turn(connection, "schema")
            whole_schema().create_all(connection)
            if not self.get_property(connection, "", "format"):
                self.set_property(connection, "", "format", str(FORMAT))
                self.set_property(connection, "", "id", uuid4().hex)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, sqlite3.IntegrityError):
            raise  # a fault of this program, not of the database
        except (DataError, sqlite3.DataError, UnicodeEncodeError) as error:
            raise InputError(f"The database cannot hold this: {getattr(error, 'orig', error)}.") from error
        except (DBAPIError, sqlite3.DatabaseError) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            if str(getattr(getattr(error, "orig", None), "sqlstate", "")).startswith(_PAST_A_LIMIT):
                raise InputError(f"The database cannot hold this: {cause}.") from error
            advice = next((advice for sign, advice in _ADVICE.items() if sign in cause), "")
            place = self.engine.url.database if self.is_sqlite else self.engine.url
            kind = OutageError if not self.is_sqlite and isinstance(error, OperationalError) else StorageError
            raise kind(f"Cannot use the database {place}: {cause}. {advice}".rstrip()) from error


@cache
def _upsert(dialect: str, table: Table, replaced: tuple[str, ...]) -> Insert:
    adding = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)  # only the one in use is loaded
    if not replaced:
        return cast(Insert, adding.on_conflict_do_nothing())
    new = {name: adding.excluded[name] for name in replaced}
    return cast(Insert, adding.on_conflict_do_update(index_elements=list(table.primary_key), set_=new))


def _begin(connection: Connection, durable: bool) -> None:
    if connection.info.get("durable") != durable:
        connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        connection.info["durable"] = durable
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _lock_number(subject: str) -> int:
    return int(digest(subject, length=15), 16)


def _make_private(directory: Path) -> None:
    """Also a folder that the user made for it. One that holds other things is theirs, and is left as it is."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if directory.stat().st_mode & 0o077 and all(entry.name == CONFIG_FILE for entry in directory.iterdir()):
        with suppress(PermissionError):  # another user's, such as a container's volume
            directory.chmod(directory.stat().st_mode & 0o700)
