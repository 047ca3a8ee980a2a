"""pgvector as the vector index, in the store's own PostgreSQL database."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from ...models.embeddings import Vector
from ...storage.database import Database
from .vector_index import WRITES_TAKE_LONGER, IndexLostError, IndexUnavailableError

_HNSW_DIMENSIONS = 2000  # larger vectors cannot be indexed, and are scanned
_UNDEFINED_TABLE = "42P01"


class PgVector:
    """One table for each collection, so that each has its own graph. Their names are ours, never users' text."""

    name = "pgvector"

    def __init__(self, database: Database, timeout: float) -> None:
        self._database = database
        self._timeout = timeout

    def reset(self, collection: str, dimensions: int) -> None:
        with self._connected(writes=True) as connection:
            self._database.take_turn(connection, "schema")
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
            connection.exec_driver_sql(f'DROP TABLE IF EXISTS "{collection}"')
            connection.exec_driver_sql(f'CREATE TABLE "{collection}" (id text PRIMARY KEY, v vector({dimensions}))')
            if dimensions <= _HNSW_DIMENSIONS:
                connection.exec_driver_sql(f'CREATE INDEX ON "{collection}" USING hnsw (v vector_cosine_ops)')

    def apply(self, collection: str, removed: Sequence[str], added: Mapping[str, Vector]) -> bool:
        with self._connected(writes=True) as connection:
            connection.execute(text(f'DELETE FROM "{collection}" WHERE id = ANY(:ids)'), {"ids": [*removed, *added]})
            if added:
                rows = [{"id": id, "v": json.dumps(vector.tolist())} for id, vector in added.items()]
                connection.execute(text(f'INSERT INTO "{collection}" VALUES (:id, CAST(:v AS vector))'), rows)
        return True

    def search(self, collections: Sequence[str], vector: Vector, k: int) -> dict[str, float]:
        query = 'SELECT id, v <=> CAST(:v AS vector) AS distance FROM "{}" ORDER BY distance LIMIT :k'
        values = {"v": json.dumps(vector.tolist()), "k": k}
        with self._connected() as connection:
            connection.exec_driver_sql(f"SET LOCAL hnsw.ef_search = {min(max(k, 100), 1000)}")
            rows = (row for name in collections for row in connection.execute(text(query.format(name)), values))
            return {id: 1 - distance for id, distance in rows}

    def count(self, collection: str) -> int:
        with self._connected() as connection:
            return int(connection.exec_driver_sql(f'SELECT count(*) FROM "{collection}"').scalar_one())

    def ping(self) -> None:
        with self._connected() as connection:
            if not connection.exec_driver_sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").first():
                raise IndexUnavailableError("the server does not have the pgvector extension")

    def close(self) -> None:
        """The connections are the database's."""

    @contextmanager
    def _connected(self, *, writes: bool = False) -> Iterator[Connection]:
        try:
            with self._database.engine.begin() as connection:
                milliseconds = round(1000 * self._timeout * (WRITES_TAKE_LONGER if writes else 1))
                connection.exec_driver_sql(f"SET LOCAL statement_timeout = {milliseconds}")
                yield connection
        except DBAPIError as error:
            lost = getattr(error.orig, "sqlstate", None) == _UNDEFINED_TABLE
            raise (IndexLostError if lost else IndexUnavailableError)(str(error.orig).partition("\n")[0]) from error
