"""What all namespaces of one store share: the database, the embedder and the indexes."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sqlalchemy import select

from ...errors import InputError
from ...models.embeddings import Embedder
from ...settings import Settings, changed_settings, save_settings
from ...storage.database import Database
from ..holdings import all_holdings
from ..index.embeddings import Embeddings
from ..index.link import IndexLink
from ..index.postings import open_postings
from ..tables.records import records
from .store import Store

_LONGEST_NAMESPACE = 500


class Backend:
    def __init__(self, settings: Settings, embedder: Embedder | None) -> None:
        url = settings.database_url
        self.settings = settings
        self.database = Database(settings.directory, url.get_secret_value() if url else None)
        self.embeddings = Embeddings(self.database, embedder)
        self.postings = open_postings(self.database)
        self.before_close: list[Callable[[], None]] = []
        self._link: IndexLink | None = None
        self._stores: dict[str, Store] = {}
        self._lock = threading.RLock()

    def store(self, namespace: str) -> Store:
        if not (isinstance(namespace, str) and 0 < len(namespace) <= _LONGEST_NAMESPACE and namespace.isprintable()):
            raise InputError(f"A namespace is 1 to {_LONGEST_NAMESPACE} printable characters, not {namespace!r:.60}.")
        with self._lock:
            if namespace not in self._stores:
                self._stores[namespace] = Store(self, namespace)
            return self._stores[namespace]

    def stores(self) -> Iterator[Store]:
        """Every namespace that holds something."""
        with self.database.read() as connection:
            names = set(connection.scalars(select(records.c.namespace).distinct()))
            names.update(name for holdings in all_holdings() for name in holdings.namespaces(connection))
        return map(self.store, sorted(names))

    def link(self) -> IndexLink:
        """The vector index that the settings name now."""
        with self._lock:
            if self._link is None or self._link.settings != self.settings.vector_memory:
                old, self._link = self._link, IndexLink(self.settings.vector_memory, self.database)
                if old:
                    old.index.close()
            return self._link

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        """Save dotted `changes` to `config.yaml`, and put them in force. Bad ones change nothing."""
        with self._lock:
            changed = changed_settings(self.settings, changes)
            IndexLink(changed.vector_memory, self.database).index.close()  # refuses an index that cannot be opened
            save_settings(self.settings.directory, changes)
            self.settings = changed

    def close(self) -> None:
        try:
            for finish in self.before_close:
                finish()
            for store in list(self._stores.values()):
                store.uses.settle()
                store.vectors.flush_own_writes()
        finally:
            link, self._link = self._link, None
            if link:
                link.index.close()
            self.database.close()
