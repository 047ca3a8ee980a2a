"""What a vector index must do. It holds only vectors, all of which SQL has too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from ...errors import PengenuityError
from ...models.embeddings import Vector
from ...settings.secrets import redact
from ...system.background import in_thread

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
