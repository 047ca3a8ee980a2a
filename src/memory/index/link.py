"""A store's connection to its vector index, which is never required: after a failure it is left alone for a while."""

import logging
import time
from dataclasses import dataclass
from typing import Literal

from ...errors import InputError, needs_extra
from ...settings.vectors import VectorSettings
from ...storage.database import Database
from .chroma import ChromaServer, EmbeddedChroma
from .vector_index import IndexLostError, IndexUnavailableError, VectorIndex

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


def chosen_index(settings: VectorSettings, is_sqlite: bool) -> str:
    """The kind of index to use. One that is named but not configured gives way to the default."""
    configured = {
        "upstash": bool(settings.upstash_url and settings.upstash_token),
        "chroma": bool(settings.chroma_url),
        "pgvector": not is_sqlite,
        "embedded": True,
    }
    if settings.index == "pgvector" and is_sqlite:
        raise InputError("vector_memory.index is pgvector, which needs PostgreSQL. Set AGENT_DATABASE_URL.")
    return settings.index if configured.get(settings.index) else next(name for name in configured if configured[name])


def open_index(settings: VectorSettings, database: Database) -> VectorIndex:
    match chosen_index(settings, database.is_sqlite):
        case "upstash":
            with needs_extra("upstash"):
                from .upstash import Upstash

            return Upstash(settings)
        case "chroma":
            return ChromaServer(str(settings.chroma_url), settings.timeout)
        case "pgvector":
            from .pgvector import PgVector

            return PgVector(database, settings.timeout)
    return EmbeddedChroma(database.directory / "chroma", settings.timeout)
