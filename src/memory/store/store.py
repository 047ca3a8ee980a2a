"""One namespace's records. Every write goes through `Transaction`, which keeps history and indexes in step."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from sqlalchemy import ColumnElement, bindparam, select

from ...errors import InputError
from ...settings import Settings
from ...storage.lists import among
from ...storage.schema import AnyRow
from ..index.keywords import KeywordIndex
from ..index.vectors import NamespaceVectors
from ..records import Record, embedded_text
from ..tables.records import records
from .backend import Backend
from .rows import in_namespace, not_found, possible_ids, to_record
from .transaction import BY_IDS, Prepared, Transaction
from .uses import Uses

_LONGEST_NAMESPACE = 500
_OF_KIND = (
    select(records.c.key)
    .where(records.c.namespace == bindparam("namespace"), records.c.kind == bindparam("kind"))
    .limit(bindparam("most"))
)
_OF_TYPE = _OF_KIND.where(records.c.type == bindparam("type"))


class Store:
    def __init__(self, backend: Backend, namespace: str, siblings: "dict[str, Store] | None" = None) -> None:
        self._opened = siblings or {_checked(namespace): self}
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

    def in_namespace(self, namespace: str) -> "Store":
        """Another namespace of the same backend. Each is opened once."""
        return self._opened.get(_checked(namespace)) or self._opened.setdefault(
            namespace, Store(self.backend, namespace, self._opened)
        )

    def every_namespace(self) -> Iterator["Store"]:
        return map(self.in_namespace, self.backend.namespaces())

    def holder_of(self, id: str) -> "Store":
        """This namespace, or else the shared one from which a recall may have brought this memory."""
        for store in (self, *map(self.in_namespace, self.shared)):
            if (record := store.get(id)) and (store is self or record.layer != "working"):
                return store
        return self

    def writable(self, namespace: str | None) -> "Store":
        """This namespace, or one that it was given to write in."""
        if namespace is None or namespace == self.namespace:
            return self
        if self.shared.get(namespace) != "write":
            raise InputError(
                f"The namespace {self.namespace!r} may not write to {namespace!r}. See the setting `shared`."
            )
        return self.in_namespace(namespace)

    def close(self) -> None:
        """Finish what every opened namespace has left to write, and close the backend."""
        with closing(self.backend):
            for finish in self.backend.before_close:
                finish()
            for store in list(self._opened.values()):
                store.uses.settle()
                store.vectors.flush_own_writes()

    def keywords(self, kind: str = "semantic") -> KeywordIndex:
        return self.backend.keywords(self.namespace, kind)

    def prepare(self, drafts: Sequence[Record]) -> list[Prepared]:
        embedded = iter(self.embeddings.embed([text for text in map(embedded_text, drafts) if text]))
        return [Prepared(record, next(embedded) if embedded_text(record) else None) for record in drafts]

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Transaction]:
        with self.database.write(durable=durable) as connection:
            yield Transaction(self.backend, self.namespace, self.vectors, connection)
        self.vectors.flush_if_due()

    def add(self, drafts: Sequence[Record]) -> list[Record]:
        """Embed and store records as they are, all or none."""
        prepared = self.prepare(drafts)
        with self.write() as transaction:
            return transaction.put(prepared)

    def get(self, id: str) -> Record | None:
        """The record with this id, whatever its status."""
        return next(iter(self.get_many([id]).values()), None)

    def get_many(self, ids: Sequence[str]) -> dict[str, Record]:
        """Oldest first."""
        if not (possible := possible_ids(ids)):
            return {}
        with self.database.read() as connection:
            rows = connection.execute(BY_IDS, {"space": self.namespace, "ids": possible}).all()
        return {record.id: record for record in _oldest_first(rows)}

    def require(self, id: str) -> Record:
        if record := self.get(id):
            return record
        raise not_found(id, self.namespace)

    def find(self, *where: ColumnElement[bool], limit: int | None = None) -> list[Record]:
        """The records that meet conditions on the `records` table, oldest first."""
        with self.database.read() as connection:
            return _oldest_first(connection.execute(select(records).where(self.ours, *where).limit(limit)).all())

    def has(self, kind: str, type: str | None = None) -> bool:
        return bool(self.keys_of(kind, type, 1))

    def keys_of(self, kind: str, type: str | None, most: int) -> Sequence[int]:
        values = {"namespace": self.namespace, "kind": kind, "type": type, "most": most}
        with self.database.read() as connection:
            return [row.key for row in connection.execute(_OF_TYPE if type else _OF_KIND, values)]

    def at_keys(self, keys: Sequence[int], *where: ColumnElement[bool]) -> list[Record]:
        """The records in these rows that meet the conditions, in the same order."""
        query = select(records).where(in_namespace(self.namespace), among(records.c.key, "keys"), *where)
        with self.database.read() as connection:
            rows = {row.key: row for row in connection.execute(query, {"keys": keys})}
        return [to_record(rows[key]) for key in keys if key in rows]


def _oldest_first(rows: Sequence[AnyRow]) -> list[Record]:
    return [to_record(row) for row in sorted(rows, key=lambda row: row.key)]


def _checked(namespace: str) -> str:
    if not (isinstance(namespace, str) and 0 < len(namespace) <= _LONGEST_NAMESPACE and namespace.isprintable()):
        raise InputError(f"A namespace is 1 to {_LONGEST_NAMESPACE} printable characters, not {namespace!r:.60}.")
    return namespace
