"""A batch's state in SQL, which the command that started it and every worker share."""

import time
from collections.abc import Collection, Sequence
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from sqlalchemy import bindparam, case, exists, func, select, update

from ...runs import events as ev
from ...runs.journal import Journal
from ...runs.run import RunOptions
from ...settings.validation import validated
from ...storage.database import Database
from ...storage.lists import among
from ...storage.schema import AnyRow
from ..tables import batch_goals, batches, workers
from .expectation import seal
from .goals import BatchGoal

ENDED = ("completed", "failed", "stopped")
_FAILURES_TO_HALT = 5
_CURRENT = (batches.c.id == bindparam("this_batch"), batches.c.round == bindparam("this_round"))
_OURS = batch_goals.c.batch == bindparam("this_batch")
_IS_QUEUED = batch_goals.c.place.is_not(None)
_IS_SETTLED = batch_goals.c.settled_in == bindparam("this_round")
_AMONG_RUNS = among(batch_goals.c.run, "runs")
_STATE = select(batches).where(*_CURRENT)
_CHANGE_STATE = update(batches).where(*_CURRENT)
_HALT = _CHANGE_STATE.where(batches.c.halt_status.is_(None))
_COUNT = _CHANGE_STATE.returning(batches.c.tokens, batches.c.provider_failures).values(
    tokens=batches.c.tokens + bindparam("spent"),
    provider_failures=(batches.c.provider_failures + 1) * bindparam("failed"),
)
_FREE = (
    select(batch_goals.c.run, batch_goals.c.expectation)
    .where(_OURS, _IS_QUEUED, ~_AMONG_RUNS, exists().where(*_CURRENT, batches.c.halt_status.is_(None)))
    .where(~exists().where(workers.c.id == batch_goals.c.worker, workers.c.id != bindparam("taker")))
    .order_by(batch_goals.c.place)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True, of=batch_goals)
)
_CHANGE_GOALS = update(batch_goals).where(_OURS, _AMONG_RUNS)
_SETTLED = select(batch_goals.c.run).where(_OURS, _IS_SETTLED, _AMONG_RUNS)
_COUNT_SETTLED = select(func.count()).where(_OURS, _IS_SETTLED)


class BatchOptions(BaseModel):
    run: RunOptions
    jobs: int = Field(4, ge=1, le=256)
    requests_per_minute: PositiveFloat | None = None
    max_total_tokens: PositiveInt | None = None


def batch_options(run: RunOptions, **given: Any) -> BatchOptions:
    return validated(BatchOptions, {"run": run, **given}, "A batch")


class Ledger:
    """One round of a batch: from one start of its command to the next."""

    def __init__(self, database: Database, namespace: str, batch: str, round: str, options: BatchOptions) -> None:
        self.namespace, self.batch, self.round, self.options = namespace, batch, round, options
        self._database = database
        self._this = {"this_batch": batch, "this_round": round}

    @classmethod
    def begin(cls, database: Database, namespace: str, batch: str, options: BatchOptions) -> "Ledger":
        """What an earlier round left in the queue is void."""
        fresh = {"round": uuid4().hex[:12], "options": options.model_dump(mode="json"), "tokens": 0, "next_request": 0}
        fresh |= {"provider_failures": 0, "halt_status": None, "halt_reason": None}
        with database.write() as connection:
            connection.execute(database.upsert(batches, *fresh), {"id": batch, "namespace": namespace, **fresh})
            connection.execute(update(batch_goals).where(_OURS, _IS_QUEUED), {"this_batch": batch, "place": None})
        return cls(database, namespace, batch, str(fresh["round"]), options)

    @classmethod
    def open_to_all(cls, database: Database) -> list["Ledger"]:
        """The batches that have goals left. Not those whose tools are Python objects, which only one process has."""
        has_goals = exists().where(batch_goals.c.batch == batches.c.id, _IS_QUEUED)
        with database.read() as connection:
            rows = connection.execute(select(batches).where(batches.c.halt_status.is_(None), has_goals)).all()
        found = (cls(database, r.namespace, r.id, r.round, BatchOptions.model_validate(r.options)) for r in rows)
        return [ledger for ledger in found if ledger.options.run.sources is not None]

    def state(self) -> AnyRow | None:
        """None once a later round has begun."""
        with self._database.read() as connection:
            return next(iter(connection.execute(_STATE, self._this).all()), None)

    def enter(self, journal: Journal, goals: Sequence[BatchGoal], first_place: int, *, retry: bool) -> list[str]:
        """Queue the goals that have yet to end. Returns each goal's run."""
        known = select(batch_goals.c.goal, batch_goals.c.run).where(_OURS, among(batch_goals.c.goal, "keys"))
        with self._database.read() as connection:
            runs = dict(connection.execute(known, self._this | {"keys": [goal.key for goal in goals]}).all())
        statuses = journal.statuses(list(runs.values()))
        again = (None, "failed", "stopped") if retry else (None,)
        new = {goal.key: goal.goal for goal in goals if statuses.get(runs.get(goal.key, "")) in again}
        with self._database.write() as connection:
            runs |= zip(new, journal.queue(connection, list(new.values()), self.options.run), strict=True)
            rows = [
                {"batch": self.batch, "goal": goal.key, "namespace": self.namespace, "run": runs[goal.key]}
                | {"expectation": seal(goal.expect) if goal.expect else None, "worker": None}
                | (self._settled if statuses.get(runs[goal.key]) in ENDED else {"place": place, "settled_in": None})
                for place, goal in enumerate(goals, first_place)
            ]
            connection.execute(self._database.upsert(batch_goals, "run", "expectation", "worker", *self._settled), rows)
        return [runs[goal.key] for goal in goals]

    def take(self, worker: str, most: int, in_hand: Collection[str]) -> Sequence[AnyRow]:
        """The first free goals. Those that this worker took before and does not have `in_hand` come again."""
        with self._database.write(durable=False) as connection:
            free = connection.execute(_FREE, self._this | {"taker": worker, "most": most, "runs": in_hand}).all()
            if free:
                connection.execute(_CHANGE_GOALS, self._goals([row.run for row in free]) | {"worker": worker})
        return free

    def settle(self, run: str, ended: ev.Ended | None, tokens: int) -> None:
        """Note that a run has ended or paused, and halt the batch if no other could do better."""
        failed, limit = ended is not None and ended.status == "interrupted", self.options.max_total_tokens
        with self._database.write(durable=False) as connection:
            counted = connection.execute(_COUNT, self._this | {"spent": tokens, "failed": int(failed)}).all()
            if not counted:
                return
            [state] = counted
            if ended and (ended.refused or state.provider_failures >= _FAILURES_TO_HALT):
                connection.execute(_HALT, self._this | {"halt_status": "interrupted", "halt_reason": ended.reason})
            elif limit and state.tokens >= limit:
                reason = f"The limit of {limit:,} tokens for the batch was reached."
                connection.execute(_HALT, self._this | {"halt_status": "stopped", "halt_reason": reason})
            connection.execute(_CHANGE_GOALS, self._goals([run]) | self._settled)

    def halt(self, reason: str) -> None:
        with self._database.write() as connection:
            connection.execute(_CHANGE_STATE, self._this | {"halt_status": "interrupted", "halt_reason": reason})

    def settled(self, runs: Sequence[str]) -> set[str]:
        with self._database.read() as connection:
            return {row.run for row in connection.execute(_SETTLED, self._this | {"runs": runs})}

    def count_settled(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(_COUNT_SETTLED, self._this) or 0

    def seconds_until_turn(self) -> float:
        """Take the next free moment for a request. Every worker's requests count."""
        if not self.options.requests_per_minute:
            return 0
        now, gap = time.time(), 60 / self.options.requests_per_minute
        turn = case((batches.c.next_request > now, batches.c.next_request), else_=now)
        taking = _CHANGE_STATE.values(next_request=turn + gap).returning(batches.c.next_request)
        with self._database.write(durable=False) as connection:
            return max(0, float(connection.scalar(taking, self._this) or 0) - gap - now)

    @property
    def _settled(self) -> dict[str, object]:
        return {"place": None, "settled_in": self.round}

    def _goals(self, runs: Sequence[str]) -> dict[str, object]:
        return {"this_batch": self.batch, "runs": runs}
