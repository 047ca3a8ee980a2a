"""The one source of the current time, which simulations replace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

_read: Callable[[], datetime] = partial(datetime.now, UTC)


def now() -> datetime:
    return _read()


@contextmanager
def simulated(read: Callable[[], datetime]) -> Iterator[None]:
    """Make `now` call `read`, in every thread, until the block ends."""
    global _read
    real, _read = _read, read
    try:
        yield
    finally:
        _read = real
