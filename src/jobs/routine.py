"""Background work that is done again and again, and outlasts its own failures."""

import logging
import threading
from collections.abc import Callable

from ..system.background import in_thread
from ..tools.failures import describe

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


class Routine:
    """Calls `step` twice a second, in a thread of its own, until it is closed."""

    def __init__(self, name: str, step: Callable[[], None]) -> None:
        self.problem: str | None = None
        """Why the latest step failed."""
        self._name, self._step = name, step
        self._closing = threading.Event()
        self._done = in_thread(self._repeat)

    def close(self) -> None:
        """Waits for the step in hand."""
        self._closing.set()
        self._done.result()

    def _repeat(self) -> None:
        while not self._closing.is_set():
            try:
                self._step()
                self.problem = None
            except Exception as error:  # noqa: BLE001  (logged, and shown by /healthz)
                problem = describe(error)
                if problem != self.problem:
                    logger.warning("%s failed, and will be tried again: %s", self._name, problem)
                self.problem = problem
            self._closing.wait(_PAUSE_SECONDS)
