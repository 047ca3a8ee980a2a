"""Renews the leases of this process. One thread keeps time for all, since most runs end before their first beat."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache

from ..background import in_thread
from .owners import LEASE_SECONDS

Beat = Callable[[], None]


def beats() -> set[Beat]:
    """Whatever is in this set is called several times in the life of a lease."""
    return _started_in(os.getpid())


@cache
def _started_in(process: int) -> set[Beat]:
    held: set[Beat] = set()
    in_thread(lambda: _keep_time(held))
    return held


def _keep_time(held: set[Beat]) -> None:
    begun: dict[Beat, Future[None]] = {}  # each has a thread, so that one slow database holds up no other
    while True:
        time.sleep(LEASE_SECONDS / 6)
        waiting = {beat: future for beat, future in begun.items() if not future.done()}
        begun = waiting | {beat: in_thread(beat) for beat in held.copy() if beat not in waiting}
