"""A runbook that comes again gets its program unasked: written once, by one run, while the others wait."""

import logging
from collections.abc import Callable
from dataclasses import replace

from pydantic import BaseModel

from ...errors import ConflictError, ProviderError
from ...formats.inputs import runbook_key
from ...memory.profile import standing_rules
from ...memory.store.store import Store
from ...models.errors import ContextError, ReplyError
from ...runs.journal import Journal
from ...runs.run import Run
from ..runtime.linking import link
from ..store.procedure import Procedure
from ..writing.author import Author
from ..writing.from_runbook import FromRunbook
from ..writing.keeping import keep_written
from .cases import load_cases, recorded
from .past_runs import case_from_run

logger = logging.getLogger(__name__)

_MOST_RUNS = 8
_MOST_REQUESTS = 4
_FIRST_PAUSE, _PAUSE_GROWTH = 20, 4  # in inputs


class _Attempts(BaseModel):
    writer: str | None = None
    """The run that is writing, if it is still running."""
    failures: int = 0
    pause: int = 0
    """The inputs that a model is to do before the next attempt."""


def write_if_due(author: Author, run: Run, wait: Callable[[], None]) -> Procedure | None:
    """For a run whose runbook has no procedure. `wait` pauses briefly, and raises if the run is to stop."""
    library, journal = author.library, Journal(author.library.store)
    earlier = [each for each in journal.of_runbook(run.goal, _MOST_RUNS) if _is_example(each)]
    if not earlier:
        return None
    while (attempts := _take_turn(library.store, journal, run)).writer not in (None, run.id):
        wait()
    procedure = library.for_runbook(run.goal)
    if attempts.writer is None:
        return procedure
    is_fair_try = True
    try:
        procedure = procedure or _write(author, run, earlier)
    except (ReplyError, ContextError, ConflictError) as error:
        logger.warning("No program was written for this runbook. %s", error)
    except (ProviderError, KeyboardInterrupt):
        is_fair_try = False
        raise
    finally:
        failures = 0 if procedure else attempts.failures + is_fair_try
        pause = _FIRST_PAUSE * _PAUSE_GROWTH ** (failures - 1) if failures and is_fair_try else 0
        _update(library.store, run, lambda _: _Attempts(failures=failures, pause=pause))
    return procedure


def _is_example(run: Run) -> bool:
    was_steered = any(step.reviewed and step.reviewed.decision != "approve" for step in run.steps)
    is_wrong = run.verdict == "bad" or run.passed is False
    return run.options.learns and not (run.first_replay or was_steered or is_wrong)


def _take_turn(store: Store, journal: Journal, run: Run) -> _Attempts:
    """This run becomes the writer, unless another is, or it is too soon after a failure."""

    def take(attempts: _Attempts) -> _Attempts:
        if attempts.writer and journal.statuses([attempts.writer]).get(attempts.writer) == "running":
            return attempts
        if attempts.pause:
            return _Attempts(failures=attempts.failures, pause=attempts.pause - 1)
        return _Attempts(writer=run.id, failures=attempts.failures)

    return _update(store, run, take)


def _update(store: Store, run: Run, change: Callable[[_Attempts], _Attempts]) -> _Attempts:
    name = f"writing for {runbook_key(run.goal)}"
    with store.write(durable=False) as transaction:
        transaction.take_turn()
        stored = store.database.get_property(transaction.connection, store.namespace, name)
        before = _Attempts.model_validate_json(stored or "{}")
        if (after := change(before)) != before:
            store.database.set_property(transaction.connection, store.namespace, name, after.model_dump_json())
    return after


def _write(author: Author, run: Run, earlier: list[Run]) -> Procedure | None:
    """A run that nobody has checked may be wrong, so the author may set it aside. All others must be reproduced."""
    library = author.library
    cases = [case_from_run(each, confirmed=each.verdict == "good" or bool(each.passed)) for each in reversed(earlier)]
    waiting = load_cases([{"input": run.input}])[0].model_copy(update={"run": run.id})
    task = FromRunbook(
        run.goal,
        dict(enumerate([*cases, waiting], 1)),
        response_schema=run.options.response_schema,
        rules=[rule.text for rule in standing_rules(library.store).values()],
        most_requests=_MOST_REQUESTS,
        cases_at_once=1,  # a run's journal has one writer
    )
    written = author.compose(task)
    if not written or written.faults or any(each.failure and each.recording.confirmed for each in written.trials):
        return None
    links = link(written.program, author.tools, library)
    trials = [
        replace(trial, recording=recorded(case, trial, written.program, links))
        for case, trial in zip(cases, written.trials, strict=False)
        if not trial.failure
    ]
    reason = "written when its runbook came again"
    return keep_written(library, written.program, trials, author.tools, reason=reason, runbook=run.goal)
