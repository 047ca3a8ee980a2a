"""Use reinforces a memory: it restarts its forgetting curve, and flattens it."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Connection, bindparam, case, update

from ...storage.database import Database
from ...system import clock
from ..tables.records import records

_SLOWER_BY_USE = 0.95
_SLOWER_BY_SUCCESS = 0.8
_SLOWEST = 0.1
_SETTLE_SECONDS = 30

_RATE = records.c.decay_rate * bindparam("slower")
_REINFORCE = (
    update(records)
    .where(records.c.namespace == bindparam("space"), records.c.id == bindparam("used"))
    .values(
        uses=records.c.uses + bindparam("times"),
        successes=records.c.successes + bindparam("won"),
        last_used_at=bindparam("when"),
        decay_rate=case((_RATE < _SLOWEST, records.c.decay_rate), else_=_RATE),
    )
)


class Uses:
    """Recalls are counted in the process and written together, so that reading does not wait for the disk."""

    def __init__(self, database: Database, namespace: str) -> None:
        self._database = database
        self._namespace = namespace
        self._counts: Counter[str] = Counter()
        self._last: dict[str, datetime] = {}
        self._since: float | None = None
        self._lock = threading.Lock()

    def note(self, ids: Iterable[str], times: int = 1) -> None:
        """With `times` at 0, it only restarts their curves."""
        now = clock.now()
        with self._lock:
            for id in ids:
                self._counts[id] += times
                self._last[id] = now
            self._since = since = self._since or time.monotonic()
        if time.monotonic() - since > _SETTLE_SECONDS:
            self.settle()

    def settle(self) -> None:
        with self._lock:
            counts, last = self._counts, self._last
            self._counts, self._last, self._since = Counter(), {}, None
        if counts:
            with self._database.write(durable=False) as connection:
                self._write(connection, {id: (times, 0, last[id]) for id, times in counts.items()})

    def credit(self, ids: Iterable[str]) -> None:
        """These memories served a run that succeeded."""
        if credited := dict.fromkeys(ids, (0, 1, clock.now())):
            with self._database.write(durable=False) as connection:
                self._write(connection, credited)

    def _write(self, connection: Connection, changes: Mapping[str, tuple[int, int, datetime]]) -> None:
        self._database.take_turn(connection, self._namespace)
        rows = [
            {"space": self._namespace, "used": id, "times": times, "won": won, "when": when}
            | {"slower": _SLOWER_BY_SUCCESS if won else _SLOWER_BY_USE if times else 1}
            for id, (times, won, when) in changes.items()
        ]
        if rows:
            connection.execute(_REINFORCE, rows)
