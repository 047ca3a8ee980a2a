"""`Memory`, the public face of one namespace of a store."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from .. import clock
from ..errors import InputError
from ..models.embeddings import load_embedder
from ..settings import load_settings
from .index.vectors import Vectors
from .recall.ranking import recall
from .records import Hit, Kind, Layer, Record, make_record
from .store.database import Database
from .store.store import Store

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


class Memory:
    """Procedural, semantic and episodic memories in a folder. Arguments left out come from the settings."""

    def __init__(
        self,
        directory: str | PathLike[str] | None = None,
        namespace: str | None = None,
        embeddings: "str | Embeddings | None" = None,
        database_url: str | None = None,
    ) -> None:
        self._settings = load_settings({"directory": directory, "namespace": namespace, "database_url": database_url})
        self._embedder = load_embedder(self._settings.embeddings if embeddings is None else embeddings, self._settings)
        url = self._settings.database_url
        self._database = Database(self._settings.directory, url.get_secret_value() if url else None)
        self._stores: dict[str, Store] = {}
        self._store = self._open(self._settings.namespace)
        self._kind: Kind | None = None

    @property
    def namespace(self) -> str:
        return self._store.namespace

    @property
    def procedural(self) -> Self:
        """The same calls, for tools and procedures only."""
        return self._view(_kind="procedural")

    @property
    def semantic(self) -> Self:
        """The same calls, for concepts and facts only."""
        return self._view(_kind="semantic")

    @property
    def episodic(self) -> Self:
        """The same calls, for events only."""
        return self._view(_kind="episodic")

    def in_namespace(self, namespace: str) -> Self:
        """Another namespace of the same store, sharing this one's connections and embedder."""
        return self._view(_store=self._open(namespace))

    def remember(
        self,
        text: str,
        kind: Kind | None = None,
        *,
        id: str | None = None,
        title: str | None = None,
        type: str | None = None,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        layer: Layer | None = None,
        ttl: float | timedelta | None = None,
        actor: str | None = None,
        thread: str | None = None,
        at: datetime | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> Record:
        """Store a text, replacing the memory with the same `id` if there is one. `ttl` is in seconds."""
        fields = {"text": text, "kind": kind, "id": id, "title": title, "type": type, "tags": tags}
        fields |= {"importance": importance, "layer": layer, "ttl": ttl, "actor": actor, "thread": thread}
        return self._store.add([self._draft(fields | {"at": at, "metadata": metadata, "details": details})])[0]

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> list[Record]:
        """Store many texts, all or none. Each item holds the arguments of `remember`."""
        return self._store.add([self._draft(item) for item in items])

    def recall(self, query: str, k: int = 10, kind: Kind | None = None, tags: Sequence[str] | None = None) -> list[Hit]:
        """The `k` memories that best match any string."""
        return recall(self._store, query, k, kind or self._kind, tags)

    def get(self, id: str) -> Record | None:
        """The memory with this id, or `None` if there is none or it was forgotten."""
        record = self._store.get(id)
        return record if record and record.status != "forgotten" and self._kind in (None, record.kind) else None

    def update(self, id: str, **fields: Any) -> Record:
        """Change fields of a memory. The old values stay in its history."""
        with self._store.write() as transaction:
            return transaction.change(id, **fields)

    def forget(self, id: str) -> None:
        """Take a memory out of recall."""
        with self._store.write() as transaction:
            transaction.change(id, "forgotten", status="forgotten")

    def close(self) -> None:
        """Bring the indexes up to date and let go of the store."""
        while self._stores:
            _, store = self._stores.popitem()
            store.vectors.flush()
            store.vectors.close()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, namespace: str) -> Store:
        if namespace not in self._stores:
            self._stores[namespace] = Store(
                self._database, namespace, Vectors(self._database, namespace, self._embedder)
            )
        return self._stores[namespace]

    def _view(self, **attributes: object) -> Self:
        view = copy.copy(self)
        vars(view).update(attributes)
        return view

    def _draft(self, arguments: Mapping[str, Any]) -> Record:
        fields = {name: value for name, value in arguments.items() if value is not None}
        if (ttl := fields.pop("ttl", None)) is not None:
            fields["expires_at"] = clock.now() + (ttl if isinstance(ttl, timedelta) else timedelta(seconds=ttl))
        record = make_record({"kind": self._kind or "semantic"} | fields)
        if not record.text.strip():
            raise InputError("There is nothing to remember: the text is empty.")
        return record
