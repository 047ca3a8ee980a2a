"""What goals have cost over time, and what procedures have saved once their writing is paid for."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil

from sqlalchemy import insert, select

from ...memory.records import new_id
from ...memory.store.store import Store
from ...memory.store.transaction import Transaction
from ...runs.journal import Journal, RunSummary
from ...storage.database import batched
from ...storage.schema import AnyRow
from ...system import clock
from ..tables import writing_costs

_MOST_RUNS = 5000
_MOST_PERIODS = 30


@dataclass(frozen=True)
class Period:
    """Goals that followed one another."""

    first_at: datetime
    last_at: datetime
    goals: int
    solved: int
    """Completed, with no call rejected, and not rated bad."""
    by_procedures: int
    """Of those solved."""
    unmeasured: int
    """Of those, the ones that no model has done alone. They claim no saving."""
    tokens: int
    """All that was spent, on failures and on writing too."""
    writing_tokens: int
    tokens_saved: int
    """Against a model alone, less writing, and less all that a procedure's unsolved runs spent."""


@dataclass(frozen=True)
class Savings:
    total: Period | None
    periods: list[Period]


def note_writing(transaction: Transaction, tokens: int, run: str | None = None) -> None:
    entry = {"namespace": transaction.namespace, "id": new_id(), "at": clock.now(), "run": run, "tokens": tokens}
    transaction.connection.execute(insert(writing_costs), entry)


def savings(store: Store) -> Savings:
    """Of the latest runs that have ended. A dry run does no goal."""
    latest = Journal(store).summaries(limit=_MOST_RUNS)
    ended = [run for run in reversed(latest) if run.status in ("completed", "failed", "stopped") and not run.dry_run]
    if not ended:
        return Savings(None, [])
    groups = list(batched(ended, ceil(len(ended) / _MOST_PERIODS)))
    starts = [group[0].created_at for group in groups]
    places = {run.run_id: place for place, group in enumerate(groups) for run in group}
    with store.database.read() as connection:
        costs = connection.execute(select(writing_costs).where(writing_costs.c.namespace == store.namespace)).all()
    written: list[list[AnyRow]] = [[] for _ in groups]
    for cost in costs:
        if (place := places.get(cost.run, -1) if cost.run else bisect_right(starts, cost.at) - 1) >= 0:
            written[place].append(cost)
    return Savings(_period(ended, [cost for each in written for cost in each]), list(map(_period, groups, written)))


def _period(runs: Sequence[RunSummary], written: Sequence[AnyRow]) -> Period:
    by_procedures = [run for run in runs if run.is_solved and run.replayed]
    measured = {run.run_id: run for run in runs if run.tokens_before}
    gained = sum(run.tokens_before * run.is_solved - run.usage.total_tokens for run in measured.values())
    return Period(
        first_at=runs[0].created_at,
        last_at=runs[-1].created_at,
        goals=len(runs),
        solved=sum(run.is_solved for run in runs),
        by_procedures=len(by_procedures),
        unmeasured=sum(not run.tokens_before for run in by_procedures),
        # A run's usage includes the writing that it did.
        tokens=sum(run.usage.total_tokens for run in runs) + sum(cost.tokens for cost in written if not cost.run),
        writing_tokens=sum(cost.tokens for cost in written),
        tokens_saved=gained - sum(cost.tokens for cost in written if cost.run not in measured),
    )
