"""A store's connection to its vector index, which is never required: after a failure it is left alone for a while."""

import logging
import time
from dataclasses import dataclass
from typing import Literal

from ...settings.vectors import VectorSettings
from ...storage.database import Database
from .vector_index import IndexLostError, IndexUnavailableError, chosen_index, open_index

logger = logging.getLogger(__name__)

_REST_SECONDS = 15


@dataclass(frozen=True)
class IndexStatus:
    index: str
    mode: Literal["Online", "Standby", "Fallback"]
    """Of the remote index. Standby: none is configured. Fallback: it is unreachable or slow."""
    detail: str
    pending: int
    """Changes that the index has yet to receive."""


class IndexLink:
    def __init__(self, settings: VectorSettings, database: Database) -> None:
        self.settings = settings
        self.index = open_index(settings, database)
        self.is_remote = chosen_index(settings, database.is_sqlite) != "embedded"
        self.trouble: str | None = None
        self._failed_at = 0.0

    @property
    def is_resting(self) -> bool:
        return self.is_remote and self.trouble is not None and time.monotonic() - self._failed_at < _REST_SECONDS

    def failed(self, error: Exception) -> None:
        if self.trouble is None:
            logger.warning(
                "The vector index (%s) is not usable: %s. Searching SQL until it is.", self.index.name, error
            )
        self.trouble, self._failed_at = str(error), time.monotonic()

    def worked(self) -> None:
        self.trouble = None

    def status(self, pending: int) -> IndexStatus:
        if not self.is_remote:
            return IndexStatus(self.index.name, "Standby", self.trouble or "No remote index is configured.", pending)
        if not self.is_resting:
            try:
                self.index.ping()
                self.worked()
            except (IndexUnavailableError, IndexLostError) as error:
                self.failed(error)
        return IndexStatus(self.index.name, "Fallback" if self.trouble else "Online", self.trouble or "", pending)
