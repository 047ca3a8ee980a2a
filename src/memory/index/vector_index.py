"""What a vector index must do. It holds only vectors, all of which SQL has too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from ...background import in_thread
from ...errors import InputError, PengenuityError, needs_extra
from ...models.embeddings import Vector
from ...redaction import redact
from ...settings.vectors import VectorSettings
from ...storage.database import Database

T = TypeVar("T")

WRITES_TAKE_LONGER = 10  # times


class IndexUnavailableError(PengenuityError):
    """The index is slow, unreachable or refuses. It may be whole."""


class IndexLostError(PengenuityError):
    """The index does not hold what it was given, and must be filled again."""


class VectorIndex(Protocol):
    """A collection is one namespace's vectors of one kind. An id is `key:chunk`."""

    @property
    def name(self) -> str:
        """Which index this is, and where."""

    def reset(self, collection: str, dimensions: int) -> None:
        """Make the collection exist, and be empty."""

    def apply(self, collection: str, removed: Sequence[str], added: Mapping[str, Vector]) -> bool:
        """Remove, then add. Returns whether a search would now see the changes."""

    def search(self, collections: Sequence[str], vector: Vector, k: int) -> dict[str, float]:
        """The `k` nearest ids of each collection, nearest first, with their cosines."""

    def count(self, collection: str) -> int: ...

    def ping(self) -> None: ...

    def close(self) -> None: ...


def ask_remote(request: Callable[[], T], timeout: float, *, writes: bool) -> T:
    """In a thread, because the clients' own time-outs are minutes long, or missing."""
    seconds = timeout * (WRITES_TAKE_LONGER if writes else 1)
    try:
        return in_thread(request).result(seconds)
    except IndexLostError:
        raise
    except TimeoutError:
        raise IndexUnavailableError(f"no reply within {seconds:g} seconds") from None
    except Exception as error:  # a client raises its own errors, its HTTP library's and JSON's
        raise IndexUnavailableError(redact(str(error))) from error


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
    from .chroma import ChromaServer, EmbeddedChroma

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
