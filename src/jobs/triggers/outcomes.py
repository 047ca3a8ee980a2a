"""What follows when a triggered run has ended or paused: a line in the log, a notice, and perhaps a pause."""

import logging

from sqlalchemy import Connection, select, update

from ...memory.store.store import Store
from ...runs.journal import Journal
from ...runs.run import Run
from ...runs.tables import runs
from ..notices.outbox import announce_run, announce_trigger
from ..notices.wording import is_stopped_by_a_person, trouble_with
from .state import change_state, lock_state
from .trigger import Trigger

logger = logging.getLogger(__name__)

_FAILURES_TO_PAUSE = 5
_MOST_AT_ONCE = 200


def report_outcomes(store: Store) -> None:
    """The commit that ends a run marks it, and the one that stores its notice clears the mark. So none is lost."""
    ours = runs.c.namespace == store.namespace
    with store.database.read() as connection:
        marked = select(runs.c.id, runs.c.unreported).where(ours, runs.c.unreported.is_not(None))
        rows = connection.execute(marked.order_by(runs.c.key).limit(_MOST_AT_ONCE)).all()
    for id, mark in rows:
        run = Journal(store).load(id)
        trouble, is_failure = trouble_with(run), _is_failure(store, run)
        clearing = update(runs).where(ours, runs.c.id == id, runs.c.unreported == mark).values(unreported=None)
        with store.database.write(durable=False) as connection:
            if not connection.execute(clearing.returning(runs.c.id)).all():
                continue
            if trouble:
                logger.warning("The run %s of the trigger %s %s", run.id, run.trigger, trouble)
                announce_run(store, connection, run.id, mark)
            if run.trigger and (is_failure or run.status == "completed"):
                _count(store, connection, run.trigger, is_failure=is_failure)


def _is_failure(store: Store, run: Run) -> bool:
    """An unreadable file, a person's stop and the daily limit say nothing of how the next run would go."""
    if run.status not in ("failed", "stopped", "interrupted") or run.options.refusal or is_stopped_by_a_person(run):
        return False
    return run.trigger in store.settings.triggers and not Trigger(store, run.trigger).is_over_limit()


def _count(store: Store, connection: Connection, trigger: str, *, is_failure: bool) -> None:
    state = lock_state(store, connection, trigger)
    failures = state.failures + 1 if is_failure else 0
    if failures != state.failures:
        change_state(store, connection, trigger, failures=failures)
    if failures >= _FAILURES_TO_PAUSE and not state.paused:
        change_state(store, connection, trigger, paused=f"{failures} runs in a row have failed.")
        news = f"has paused itself after {failures} failures in a row. To go on: pengenuity triggers {trigger} --resume"
        logger.warning("The trigger %s %s", trigger, news)
        announce_trigger(store, connection, trigger, news)
