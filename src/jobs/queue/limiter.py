"""Keeps a batch within its limits, across all workers, and halts it when no further run could do better."""

import time

from sqlalchemy import case, update

from ...runs import events as ev
from ..tables import lanes
from .lane import Lane, Limits
from .queue import Halt, Queue

_FAILURES_TO_HALT = 5


class Limiter:
    def __init__(self, queue: Queue, lane: Lane, limits: Limits) -> None:
        self._queue, self._lane, self._limits = queue, lane, limits
        self._change = update(lanes).where(lanes.c.id == lane.id)
        self._failures = 0  # in a row, in this process

    def seconds_until_turn(self) -> float:
        """Take the next free moment for a request."""
        if not self._limits.requests_per_minute:
            return 0
        now, gap = time.time(), 60 / self._limits.requests_per_minute
        turn = case((lanes.c.next_request > now, lanes.c.next_request), else_=now)
        taking = self._change.values(next_request=turn + gap).returning(lanes.c.next_request)
        with self._queue.database.write(durable=False) as connection:
            return max(0, float(connection.scalar(taking) or 0) - gap - now)

    def count(self, ended: ev.Ended, tokens: int) -> None:
        """A run has ended or paused, and has spent these tokens."""
        self._failures = self._failures + 1 if ended.status == "interrupted" and not ended.transient else 0
        limit = self._limits.max_total_tokens
        if ended.refused or self._failures >= _FAILURES_TO_HALT:
            self._queue.halt(self._lane, Halt("interrupted", ended.reason or ""))
        elif limit and tokens and self._spend(tokens) >= limit:
            self._queue.halt(self._lane, Halt("stopped", f"The limit of {limit:,} tokens for the batch was reached."))

    def _spend(self, tokens: int) -> int:
        spending = self._change.values(tokens=lanes.c.tokens + tokens).returning(lanes.c.tokens)
        with self._queue.database.write(durable=False) as connection:
            return connection.scalar(spending) or 0
