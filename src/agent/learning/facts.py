"""When a run's words and results are read for facts: at once if the user may have told something, or later in bulk."""

from functools import partial

from ...memory.learning.deferring import claim_due, defer
from ...memory.store.store import Store
from ...models.errors import StoppedError
from ...runs import events as ev
from ...runs.execution.budget import PauseError
from ...runs.ownership.lease import Lease
from ...runs.run import Run
from ..keep_mark import KEEP_MARK
from ..run_model import RunModel


def learn_facts(lease: Lease, store: Store, model: RunModel) -> list[ev.Event]:
    run = lease.run
    # A small model is not asked for the mark.
    if not (_has_news(run) or (model.is_small and not run.replayed) or claim_due(store, run.id)):
        lease.note(also=partial(defer, group=run.id))
        return []
    from ...memory.learning.extraction import extract  # a run that a procedure answers does without LangChain

    try:
        learned = extract(store, model.gateway, run.id, model.options())
    except (StoppedError, PauseError) as error:
        return [ev.Learned(pending=str(error))]  # the answer does not depend on this
    return [ev.Learned(facts=[ev.Fact(id=fact.id, text=fact.text) for fact in learned.added], pending=learned.pending)]


def _has_news(run: Run) -> bool:
    """The model has said so, or the user was talking and not only giving work."""
    is_marked = any(isinstance(event, ev.Replied) and KEEP_MARK in str(event.message) for event in run.events)
    is_talk = not (run.steps or run.first_replay) or any(isinstance(event, ev.UserReplied) for event in run.events)
    return is_marked or is_talk
