"""What goals have cost over time, and what procedures have saved once their writing is paid for."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import ceil

from ...memory.store.store import Store
from ...runs.journal import Journal, RunSummary
from ...storage.database import batched
from .figures import Account, Entry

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
    """Its `tokens_saved` and `writing_tokens` are of all time, and so outlast the runs that cleanup drops."""
    periods: list[Period]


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
        account = Account(connection, store.namespace)
        entries, sums = account.since(starts[0]), account.sums().values()
    grouped: list[list[Entry]] = [[] for _ in groups]
    for entry in entries:
        grouped[places.get(entry.run or "", bisect_right(starts, entry.at) - 1)].append(entry)
    saved, writing = sum(each.tokens_saved for each in sums), sum(each.writing_tokens for each in sums)
    total = replace(_period(ended, entries), tokens_saved=saved, writing_tokens=writing)
    return Savings(total, list(map(_period, groups, grouped)))


def _period(runs: Sequence[RunSummary], entries: Sequence[Entry]) -> Period:
    by_procedures = [run for run in runs if run.is_solved and run.replayed]
    written_ahead = sum(entry.writing_tokens for entry in entries if not entry.run)  # a run's usage has its own
    return Period(
        first_at=runs[0].created_at,
        last_at=runs[-1].created_at,
        goals=len(runs),
        solved=sum(run.is_solved for run in runs),
        by_procedures=len(by_procedures),
        unmeasured=sum(not run.tokens_before for run in by_procedures),
        tokens=sum(run.usage.total_tokens for run in runs) + written_ahead,
        writing_tokens=sum(entry.writing_tokens for entry in entries),
        tokens_saved=sum(entry.tokens_saved for entry in entries),
    )
