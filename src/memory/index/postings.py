"""Which records hold a term, from the database's own text search. Scoring is the same for all, and is done above."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from sqlalchemy import Connection, inspect, select, text
from sqlalchemy.exc import OperationalError

from ...formats.text import digest
from ...storage.database import Database, batched
from ..tables.records import records

Entry = tuple[str, str]  # a record's shelf and its terms


def shelf_of(namespace: str, kind: str) -> str:
    """Terms are indexed under their shelf, so that a large namespace costs a small one nothing."""
    return digest(namespace, kind == "document", length=12)


def _tokens(entry: Entry) -> list[str]:
    shelf, terms = entry
    return [shelf + term for term in dict.fromkeys(terms.split())]


class Postings(Protocol):
    def add(self, connection: Connection, entries: Mapping[int, Entry]) -> None: ...

    def remove(self, connection: Connection, entries: Mapping[int, Entry]) -> None: ...

    def holders(self, connection: Connection, shelf: str, terms: Sequence[str], limit: int | None) -> str:
        """The keys of the records that hold all of `terms`, or of the newest, as `joined` gives them."""

    def compact(self, connection: Connection) -> None:
        """Leave no trace of removed entries."""


def open_postings(database: Database) -> Postings:
    with database.read() as connection:
        if database.is_sqlite and not has_fts5(connection):
            return LikePostings(database)
        postings = Fts5Postings() if database.is_sqlite else PostgresPostings()
        if database.get_property(connection, "", "keywords") == "current":
            return postings
    with database.write() as connection:
        database.take_turn(connection, "schema")
        if database.get_property(connection, "", "keywords") != "current":
            _build(connection, postings)
            database.set_property(connection, "", "keywords", "current")
    return postings


def has_fts5(connection: Connection) -> bool:
    try:
        connection.exec_driver_sql("CREATE VIRTUAL TABLE IF NOT EXISTS temp.probe USING fts5(words)")
    except OperationalError as error:
        if "no such module" not in str(error):
            raise
        return False
    return True


def _build(connection: Connection, postings: "Fts5Postings | PostgresPostings") -> None:
    if inspect(connection).has_table("keywords"):
        connection.exec_driver_sql("DROP TABLE keywords")
    for statement in postings.CREATE:
        connection.exec_driver_sql(statement)
    active = select(records.c.key, records.c.namespace, records.c.kind, records.c.terms)
    for rows in batched(connection.execute(active.where(records.c.status == "active"))):
        postings.add(connection, {row.key: (shelf_of(row.namespace, row.kind), row.terms) for row in rows})


class Fts5Postings:
    CREATE = (
        "CREATE VIRTUAL TABLE keywords USING fts5("
        "words, content='', detail=none, columnsize=0, tokenize=\"ascii tokenchars '+#-_=@?'\")",
    )

    def add(self, connection: Connection, entries: Mapping[int, Entry]) -> None:
        self._write(connection, "INSERT INTO keywords (rowid, words) VALUES (?, ?)", entries)

    def remove(self, connection: Connection, entries: Mapping[int, Entry]) -> None:
        self._write(connection, "INSERT INTO keywords (keywords, rowid, words) VALUES ('delete', ?, ?)", entries)

    def holders(self, connection: Connection, shelf: str, terms: Sequence[str], limit: int | None) -> str:
        query = "SELECT rowid FROM keywords WHERE keywords MATCH ?"
        query += f" ORDER BY rowid DESC LIMIT {limit:d}" if limit else ""  # backwards is a third slower
        match = " AND ".join(f'"{shelf}{term}"' for term in terms)
        return connection.exec_driver_sql(f"SELECT group_concat(rowid) FROM ({query})", (match,)).scalar() or ""

    def compact(self, connection: Connection) -> None:
        connection.exec_driver_sql("INSERT INTO keywords (keywords) VALUES ('optimize')")

    def _write(self, connection: Connection, statement: str, entries: Mapping[int, Entry]) -> None:
        rows = [(key, " ".join(_tokens(entry))) for key, entry in entries.items()]
        if rows:
            connection.exec_driver_sql(statement, rows)


class PostgresPostings:
    CREATE = (
        "CREATE TABLE keywords (key bigint NOT NULL, words tsvector NOT NULL)",
        "CREATE INDEX keywords_by_key ON keywords (key)",
        "CREATE INDEX keywords_by_word ON keywords USING gin (words) WITH (fastupdate = off)",
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        "CREATE INDEX IF NOT EXISTS vocabulary_by_trigram ON vocabulary USING gin (term gin_trgm_ops)",
    )
    _TOKENS_IN_A_ROW = 5000  # a tsvector holds at most 1 MB

    def add(self, connection: Connection, entries: Mapping[int, Entry]) -> None:
        rows = [
            {"key": key, "words": tokens}
            for key, entry in entries.items()
            for tokens in batched(_tokens(entry), self._TOKENS_IN_A_ROW)
        ]
        connection.execute(text("INSERT INTO keywords VALUES (:key, array_to_tsvector(CAST(:words AS text[])))"), rows)

    def remove(self, connection: Connection, entries: Mapping[int, Entry]) -> None:
        connection.execute(text("DELETE FROM keywords WHERE key = ANY(:keys)"), {"keys": list(entries)})

    def holders(self, connection: Connection, shelf: str, terms: Sequence[str], limit: int | None) -> str:
        one_term = "SELECT key FROM keywords WHERE words @@ CAST(:term{} AS tsquery)"
        query = " INTERSECT ".join(one_term.format(number) for number in range(len(terms)))
        values = {f"term{number}": f"'{shelf}{term}'" for number, term in enumerate(terms)}
        query = f"SELECT string_agg(CAST(key AS text), ',') FROM ({query} ORDER BY key DESC LIMIT :limit) AS newest"
        return connection.scalar(text(query), {**values, "limit": limit}) or ""

    def compact(self, connection: Connection) -> None:
        """PostgreSQL's own vacuum does this."""


class LikePostings:
    """For an SQLite without FTS5. It reads the records themselves."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, connection: Connection, entries: Mapping[int, Entry]) -> None:
        self._database.set_property(connection, "", "keywords", "stale")  # for the next process that has FTS5

    remove = add

    def holders(self, connection: Connection, shelf: str, terms: Sequence[str], limit: int | None) -> str:
        holds = [records.c.terms.contains(f" {term} ", autoescape=True) for term in terms]
        rows = connection.execute(select(records.c.key, records.c.namespace, records.c.kind).where(*holds))
        keys = sorted((row.key for row in rows if shelf_of(row.namespace, row.kind) == shelf), reverse=True)
        return ",".join(map(str, keys[:limit]))

    def compact(self, connection: Connection) -> None:
        """It keeps nothing of its own."""
