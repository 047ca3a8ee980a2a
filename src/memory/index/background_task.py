"""Work in the background that neither an exit nor a fork cuts short."""

import atexit
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from weakref import WeakSet

from ...storage import engines  # noqa: F401  (its hook for forks must be older than ours, so that it runs later)
from ...system.background import in_thread

logger = logging.getLogger(__name__)

_all: "WeakSet[BackgroundTask]" = WeakSet()


class BackgroundTask:
    """Runs in rounds, one at a time. All who ask for it during a round share the next."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self.reset()
        _all.add(self)

    def reset(self) -> None:
        """A forked child lacks the thread of a round that began just before the fork."""
        self._lock = threading.Lock()
        self._is_asked_for = False
        self._last: list[Future[None]] = []

    def start(self) -> None:
        with self._lock:
            if not self._is_asked_for:
                self._last = [in_thread(partial(self._run, self._last))]
                self._is_asked_for = True

    def finish(self) -> None:
        """Wait for what has been asked so far, and not for what others ask meanwhile."""
        wait(self._last)

    def _run(self, before: list[Future[None]]) -> None:
        wait(before)
        with self._lock:
            self._is_asked_for = False
        try:
            self._work()
        except Exception as error:  # noqa: BLE001  (nobody waits for it, and it is tried again when it is needed)
            logger.warning("Work in the background was put off: %s", error)


def _for_all(action: Callable[[BackgroundTask], None]) -> None:
    for task in _all.copy():
        action(task)


atexit.register(_for_all, BackgroundTask.finish)
if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(
        before=partial(_for_all, BackgroundTask.finish), after_in_child=partial(_for_all, BackgroundTask.reset)
    )
