"""One namespace's records. Every write goes through `Transaction`, which keeps history and indexes in step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Select, bindparam, select

from ...errors import NotFoundError
from ...settings import Settings
from ...storage.lists import among
from ...text import storable
from ..index.keywords import KeywordIndex
from ..index.postings import shelf_of
from ..index.vectors import NamespaceVectors
from ..records import Record, embedded_text
from ..tables.records import records
from .rows import in_namespace, to_record
from .transaction import BY_IDS, Prepared, Transaction
from .uses import Uses

if TYPE_CHECKING:
    from .backend import Backend

_ANY = (
    select(records.c.key)
    .where(*(records.c[name] == bindparam(name) for name in ("namespace", "kind", "type")))
    .limit(1)
)


class Store:
    def __init__(self, backend: "Backend", namespace: str) -> None:
        self.backend = backend
        self.namespace = namespace
        self.database = backend.database
        self.embeddings = backend.embeddings
        self.vectors = NamespaceVectors(self.database, namespace, self.embeddings, backend.link)
        self.uses = Uses(self.database, namespace)
        self.ours = records.c.namespace == namespace

    @property
    def settings(self) -> Settings:
        return self.backend.settings

    @property
    def shared(self) -> dict[str, str]:
        """The other namespaces that this one was given. They go with the namespace that the store was opened in."""
        given = self.settings.shared if self.namespace == self.settings.namespace else {}
        return {name: access for name, access in given.items() if name != self.namespace}

    def keywords(self, kind: str = "semantic") -> KeywordIndex:
        return KeywordIndex(self.database, self.backend.postings, shelf_of(self.namespace, kind))

    def prepare(self, drafts: Sequence[Record]) -> list[Prepared]:
        embedded = iter(self.embeddings.embed([text for text in map(embedded_text, drafts) if text]))
        return [Prepared(record, next(embedded) if embedded_text(record) else None) for record in drafts]

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.database.write() as connection:
            yield Transaction(self, connection)
        self.vectors.flush_if_due()

    def add(self, drafts: Sequence[Record]) -> list[Record]:
        """Embed and store records as they are, all or none."""
        prepared = self.prepare(drafts)
        with self.write() as transaction:
            return transaction.put(prepared)

    def get(self, id: str) -> Record | None:
        """The record with this id, whatever its status."""
        return self.get_many([id]).get(id)

    def get_many(self, ids: Sequence[str]) -> dict[str, Record]:
        """Oldest first."""
        possible = [id for id in ids if isinstance(id, str) and id == storable(id)]
        return {record.id: record for record in self._select(BY_IDS, ids=possible)} if possible else {}

    def require(self, id: str) -> Record:
        if record := self.get(id):
            return record
        raise self.not_found(id)

    def not_found(self, id: str) -> NotFoundError:
        return NotFoundError(f"There is no memory {id!r} in the namespace {self.namespace!r}.")

    def find(self, *where: ColumnElement[bool], limit: int | None = None) -> list[Record]:
        """The records that meet conditions on the `records` table, oldest first."""
        return self._select(select(records).where(self.ours, *where).limit(limit))

    def _select(self, query: Select[*tuple[Any, ...]], **values: Any) -> list[Record]:
        with self.database.read() as connection:
            rows = connection.execute(query, {"space": self.namespace, **values}).all()
        return [to_record(row) for row in sorted(rows, key=lambda row: row.key)]

    def has(self, kind: str, type: str) -> bool:
        with self.database.read() as connection:
            return connection.scalar(_ANY, {"namespace": self.namespace, "kind": kind, "type": type}) is not None

    def at_keys(self, keys: Sequence[int], *where: ColumnElement[bool]) -> list[Record]:
        """The records in these rows that meet the conditions, in the same order."""
        query = select(records).where(in_namespace(self.namespace), among(records.c.key, "keys"), *where)
        with self.database.read() as connection:
            rows = {row.key: row for row in connection.execute(query, {"keys": keys})}
        return [to_record(rows[key]) for key in keys if key in rows]
