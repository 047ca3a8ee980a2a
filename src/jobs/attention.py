"""What needs a person: runs that wait or have lately failed or paused, drafts, and triggers that do not fire."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..memory.store.store import Store
from ..procedures.store.library import Library
from ..procedures.store.overview import trust_of
from ..runs.journal import Journal, RunFilter
from ..system import clock
from .triggers.trigger import TriggerOverview

RECENT_DAYS = 14


@dataclass(frozen=True)
class Draft:
    id: str
    name: str
    reason: str | None
    has_runbook: bool


@dataclass(frozen=True)
class Attention:
    count: int
    """Of all that is below."""
    runs: int
    drafts: list[Draft]
    triggers: list[TriggerOverview]


def attention(store: Store, triggers: Iterable[TriggerOverview]) -> Attention:
    library, journal = Library(store), Journal(store)
    runs = sum(journal.count(**which) for which in _kinds_of_run())
    judged = ((procedure, *trust_of(library, procedure)) for procedure in library.all())
    drafts = [Draft(each.id, each.name, why, bool(each.runbook)) for each, trust, why in judged if trust == "draft"]
    halted = [trigger for trigger in triggers if trigger.paused or trigger.problem]
    return Attention(runs + len(drafts) + len(halted), runs, drafts, halted)


def runs_in_need(store: Store, most: int) -> list[str]:
    """Their ids. Those that wait come first, and within each kind the newest."""
    ids: list[str] = []
    for which in _kinds_of_run():
        ids += [run.run_id for run in Journal(store).summaries(limit=most - len(ids), **which)]
    return ids


def _kinds_of_run() -> list[RunFilter]:
    lately = clock.days_ago(RECENT_DAYS)
    return [
        RunFilter(status="waiting"),
        RunFilter(status="failed", since=lately, undismissed=True),
        RunFilter(status="stopped", since=lately),
        RunFilter(status="interrupted", since=lately),
    ]
