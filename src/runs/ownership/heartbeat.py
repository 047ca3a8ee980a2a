"""Renews the leases of this process. One thread keeps time for all, since most runs end before their first beat."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache

from ...system.background import in_thread
from .owners import LEASE_SECONDS

logger = logging.getLogger(__name__)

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
        begun = {beat: future for beat, future in begun.items() if not future.done()}
        with _reported():  # a process that is out of threads may have one next time
            for beat in held.copy() - begun.keys():
                begun[beat] = in_thread(_reported()(beat))


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001  (nobody waits for a beat, and the next may do better)
        logger.warning("Could not renew the lease of a run: %s", error)
