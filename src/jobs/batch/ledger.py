"""A batch's state in SQL, which the command that started it and every worker share."""

import time
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from sqlalchemy import case, func, select, update

from ...memory.records import new_id
from ...runs import events as ev
from ...runs.journal import new_run
from ...runs.run import RunOptions
from ...runs.tables import runs
from ...storage.database import AnyRow, Database
from ...storage.lists import among
from ...validation import validated
from ..tables import batch_goals, batches
from .expectation import seal
from .goals import BatchGoal

_FAILURES_TO_HALT = 5
_ENDED = ("completed", "failed", "stopped")


class BatchOptions(BaseModel):
    run: RunOptions
    jobs: int = Field(4, ge=1, le=256)
    requests_per_minute: PositiveFloat | None = None
    max_total_tokens: PositiveInt | None = None


def batch_options(run: RunOptions, **given: Any) -> BatchOptions:
    return validated(BatchOptions, {"run": run, **given}, "A batch")


class Ledger:
    def __init__(self, database: Database, batch: str, round: str) -> None:
        self.batch, self.round = batch, round
        self._database = database
        self._current = (batches.c.id == batch, batches.c.round == round)
        self._ours = batch_goals.c.batch == batch
        self._settled = (self._ours, batch_goals.c.settled_in == round)

    @classmethod
    def begin(cls, database: Database, namespace: str, batch: str, options: BatchOptions) -> "Ledger":
        """A new round. What an earlier one left in the queue is void."""
        fresh = {"round": uuid4().hex[:12], "options": options.model_dump(mode="json"), "tokens": 0, "next_request": 0}
        fresh |= {"provider_failures": 0, "halt_status": None, "halt_reason": None}
        with database.write() as connection:
            connection.execute(database.upsert(batches, *fresh), {"id": batch, "namespace": namespace, **fresh})
        return cls(database, batch, str(fresh["round"]))

    def state(self) -> AnyRow | None:
        """None once a later round has begun."""
        with self._database.read() as connection:
            return connection.execute(select(batches).where(*self._current)).first()

    def enter(self, namespace: str, goals: Sequence[BatchGoal], options: RunOptions, *, retry: bool) -> dict[str, bool]:
        """Each goal's run, in order, and whether it has yet to end."""
        keys = [goal.key for goal in goals]
        of_run = (runs.c.namespace == namespace) & (runs.c.id == batch_goals.c.run)
        known = select(batch_goals.c.goal, runs.c.id, runs.c.status).join(runs, of_run)
        entered = {}
        with self._database.write() as connection:
            before = {
                row.goal: row for row in connection.execute(known.where(self._ours, batch_goals.c.goal.in_(keys)))
            }
            for key, goal in zip(keys, goals, strict=True):
                row = before.get(key)
                is_new = row is None or (retry and row.status in ("failed", "stopped"))
                run = new_id() if is_new or row is None else row.id
                entered[run] = is_new or (row is not None and row.status not in _ENDED)
                if is_new:
                    connection.execute(runs.insert(), new_run(namespace, run, goal.goal, options))
                entry = {"run": run, "settled_in": None if entered[run] else self.round}
                entry["expectation"] = seal(goal.expect) if goal.expect else None
                place = {"batch": self.batch, "goal": key, "namespace": namespace}
                connection.execute(self._database.upsert(batch_goals, *entry), place | entry)
        return entered

    def goal_of(self, run: str) -> AnyRow | None:
        with self._database.read() as connection:
            return connection.execute(select(batch_goals).where(self._ours, batch_goals.c.run == run)).first()

    def settle(self, run: str, ended: ev.Ended | None, tokens: int, limit: int | None) -> None:
        """Note that a run has ended or paused, and halt the batch if no other could do better."""
        failed = ended is not None and ended.status == "interrupted"
        failures = batches.c.provider_failures + 1 if failed else 0
        counting = update(batches).values(tokens=batches.c.tokens + tokens, provider_failures=failures)
        with self._database.write() as connection:
            state = connection.execute(counting.where(*self._current).returning(batches)).first()
            halting = update(batches).where(*self._current, batches.c.halt_status.is_(None))
            if state and ended and (ended.refused or state.provider_failures >= _FAILURES_TO_HALT):
                connection.execute(halting.values(halt_status="interrupted", halt_reason=ended.reason))
            elif state and limit and state.tokens >= limit:
                reason = f"The limit of {limit:,} tokens for the batch was reached."
                connection.execute(halting.values(halt_status="stopped", halt_reason=reason))
            if state:
                settling = update(batch_goals).where(self._ours, batch_goals.c.run == run)
                connection.execute(settling.values(settled_in=self.round))

    def halt(self, reason: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                update(batches).where(*self._current).values(halt_status="interrupted", halt_reason=reason)
            )

    def settled(self, ids: Sequence[str]) -> set[str]:
        query = select(batch_goals.c.run).where(*self._settled, among(batch_goals.c.run, "ids"))
        with self._database.read() as connection:
            return set(connection.scalars(query, {"ids": ids}))

    def count_settled(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(*self._settled)) or 0

    def seconds_until_turn(self, per_minute: float) -> float:
        """Take the next free moment for a request. Every worker's requests count."""
        now, gap = time.time(), 60 / per_minute
        turn = case((batches.c.next_request > now, batches.c.next_request), else_=now)
        taking = update(batches).where(*self._current).values(next_request=turn + gap).returning(batches.c.next_request)
        with self._database.write() as connection:
            return max(0, float(connection.scalar(taking) or 0) - gap - now)
