"""A limit on requests a minute."""

import time
from threading import Lock


class Pacer:
    """Spaces requests evenly across threads, so that no minute holds more than `per_minute` of them."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next_turn = 0.0
        self._lock = Lock()

    def wait(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._gap
        if turn > now:
            time.sleep(turn - now)
