"""What all namespaces of one store share: the database, the embedder and the indexes."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import select

from ...models.embeddings import Embedder
from ...settings import Settings, changed_settings, save_settings
from ...storage.database import Database
from ..index.embeddings import Embeddings
from ..index.keywords import KeywordIndex
from ..index.link import IndexLink
from ..index.postings import open_postings, shelf_of
from ..lifecycle import all_lifecycles
from ..tables.records import records


class Backend:
    def __init__(self, settings: Settings, embedder: Embedder | None) -> None:
        url = settings.database_url
        self.settings = settings
        self.database = Database(settings.directory, url.get_secret_value() if url else None)
        self.embeddings = Embeddings(self.database, embedder)
        self.postings = open_postings(self.database)
        self.before_close: list[Callable[[], None]] = []
        self._links: dict[int, IndexLink] = {}
        self._lock = threading.RLock()

    def namespaces(self) -> list[str]:
        """Every one that holds something."""
        with self.database.read() as connection:
            names = set(connection.scalars(select(records.c.namespace).distinct()))
            names.update(name for lifecycle in all_lifecycles() for name in lifecycle.namespaces(connection))
        return sorted(names)

    def keywords(self, namespace: str, kind: str) -> KeywordIndex:
        return KeywordIndex(self.database, self.postings, shelf_of(namespace, kind))

    def link(self) -> IndexLink:
        """The vector index that the settings name now. A forked child makes its own connection to it."""
        with self._lock:
            link = self._links.get(os.getpid())
            if link is None or link.settings != self.settings.vector_memory:
                self._links[os.getpid()] = IndexLink(self.settings.vector_memory, self.database)
                if link:
                    link.index.close()
            return self._links[os.getpid()]

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        """Save dotted `changes` to `config.yaml`, and put them in force. Bad ones change nothing."""
        with self._lock:
            changed = changed_settings(self.settings, changes)
            IndexLink(changed.vector_memory, self.database).index.close()  # refuses an index that cannot be opened
            save_settings(self.settings.directory, changes)
            self.settings = changed

    def close(self) -> None:
        if link := self._links.pop(os.getpid(), None):
            link.index.close()
        self.database.close()
