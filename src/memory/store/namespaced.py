"""The little that most parts of the memory need. A `Store` offers it, and so does a `Transaction`."""

from typing import Protocol

from ...settings import Settings
from ...storage.database import Database


class Namespaced(Protocol):
    database: Database
    namespace: str

    @property
    def settings(self) -> Settings: ...
