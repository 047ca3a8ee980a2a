"""Work that goes on behind its caller's back, and that neither an exit nor a fork cuts short."""

import atexit
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from ...background import in_thread
from ...storage import engines  # noqa: F401  (its hook for forks must be older than ours, so that it runs later)

logger = logging.getLogger(__name__)

_under_way: set[Future[None]] = set()


class Errand:
    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._is_due = False
        self._running: Future[None] | None = None

    def start(self) -> None:
        """If it is running, it runs once more."""
        with self._lock:
            self._is_due = True
            if self._running is None:
                self._running = in_thread(self._run)
                _under_way.add(self._running)
                self._running.add_done_callback(_under_way.discard)

    def finish(self) -> None:
        if running := self._running:
            wait([running])

    def _run(self) -> None:
        while self._is_still_due():
            try:
                self._work()
            except Exception as error:  # noqa: BLE001  (nobody waits for it, and it is tried again when it is needed)
                logger.warning("Work in the background was put off: %s", error)

    def _is_still_due(self) -> bool:
        with self._lock:
            is_due, self._is_due = self._is_due, False
            self._running = self._running if is_due else None
            return is_due


def _wait_for_all() -> None:
    wait(_under_way.copy())


atexit.register(_wait_for_all)
if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_wait_for_all)
