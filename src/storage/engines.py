"""The engines for SQLite and PostgreSQL, which a forked child never shares with its parent."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from ..errors import InputError, StorageError, needs_extra

DATABASE_FILE = "memory.db"
_BUSY_SECONDS = 120
_FROZEN_SECONDS = 30
_MOST_IDLE = 20

_all: "WeakSet[Connections]" = WeakSet()
_connected: dict[Path, WeakSet[sqlite3.Connection]] = {}
_inherited: set[Path] = set()


class _Connection(sqlite3.Connection):
    """Unlike its base class, it can be referred to weakly."""


class Connections:
    """SQLite's are kept ready here, since a pool's checkout takes longer than most reads. PostgreSQL has its pool."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._room = _MOST_IDLE if engine.name == "sqlite" else 0
        self._idle: list[Connection] = []
        _all.add(self)

    @contextmanager
    def lend(self) -> Iterator[Connection]:
        try:
            connection = self._idle.pop()  # the last one has the warm cache
        except IndexError:
            connection = self._engine.connect()
        try:
            yield connection
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < self._room:
            self._idle.append(connection)
        else:
            connection.close()

    def close_idle(self) -> None:
        with suppress(IndexError):  # until none is left, whatever other threads take meanwhile
            while True:
                self._idle.pop().close()
        self._engine.pool.dispose()

    def abandon(self) -> None:
        self._idle.clear()
        self._engine.dispose(close=False)


def sqlite_engine(directory: Path) -> Engine:
    path = (directory / DATABASE_FILE).resolve()
    if (directory / "chroma").is_dir() and not (path.exists() and path.stat().st_size):
        raise StorageError(
            f"The database {path} is missing or empty, though this folder has held memories. "
            f"Put a backup in its place, or delete {directory / 'chroma'} to start afresh."
        )
    if not path.exists():
        path.touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={
            "timeout": _BUSY_SECONDS,
            "isolation_level": None,
            "factory": _Connection,
            "cached_statements": 300,
        },
        poolclass=NullPool,
    )
    connections = _connected.setdefault(path, WeakSet())

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        if path in _inherited:
            # SQLite would believe that it holds the parent's locks, and could damage the file.
            raise StorageError(
                f"This process was forked while another thread was using {path}, so it cannot use it safely. "
                "Fork before that work begins, or use the start method `spawn`."
            )
        connections.add(connection)
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            with FileLock(directory / "create.lock"):  # SQLite does not wait for this change as it does for others
                connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA cache_size = -16000")

    @event.listens_for(engine, "close")
    def forget(connection: sqlite3.Connection, _: object) -> None:
        connections.discard(connection)

    return engine


def postgres_engine(url: str) -> Engine:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = None
    if address is None or not address.drivername.startswith("postgres"):
        raise InputError("The database URL must be of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    with needs_extra("postgres"):
        return create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            max_overflow=-1,
            # A frozen process must not keep its locks from the others for ever.
            connect_args={
                "connect_timeout": 10,
                "options": f"-c idle_in_transaction_session_timeout={_FROZEN_SECONDS}s",
            },
        )


def _close_idle_connections() -> None:
    for connections in list(_all):
        connections.close_idle()


def _leave_the_parents_connections() -> None:
    _inherited.update(path for path, connections in _connected.items() if connections)
    for connections in _all:
        connections.abandon()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_close_idle_connections, after_in_child=_leave_the_parents_connections)
