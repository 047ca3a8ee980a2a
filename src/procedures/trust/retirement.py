"""A retirement covers the kind of goal, so that writing the same thing again does not get round it."""

from collections.abc import Sequence

from ...formats.inputs import runbook_key
from ..routing import fitting
from ..store.library import Library
from ..store.procedure import Procedure
from ..store.recording import Recording
from ..store.solved_runs import ALIKE, nearest


def retired_for(library: Library, recording: Recording) -> Procedure | None:
    """A retired procedure for this run's goal: it knows the wording, or is much like it and has a tool of the run."""
    if not (retired := library.retired()):
        return None
    alike = {hit.id for hit in nearest(library.store, recording.goal) if hit.relevance >= ALIKE}
    for procedure in (each for each in retired if not each.runbook):
        if fitting(recording.goal, procedure.program, recording.now):
            return procedure
        if procedure.id in alike and procedure.program.calls & recording.functions:
            return procedure
    return None


def covering(library: Library, new: Procedure, tests: Sequence[Recording]) -> Procedure | None:
    """A retired procedure of the same kind as `new`. A wrong guess costs one approval, so this errs towards yes."""
    for old in library.retired():
        if _has_the_runbook(old, new) or _changes_alike(old, new):
            return old
    return next(filter(None, (retired_for(library, test) for test in tests if not new.runbook)), None)


def may_earn_grants(library: Library, procedure: Procedure) -> bool:
    """Whether runs and reviews count for it. A draft of a retired kind may also have been imported, or be older."""
    return procedure.earns_grants and bool(procedure.grants.sites or not covering(library, procedure, ()))


def _has_the_runbook(old: Procedure, new: Procedure) -> bool:
    return bool(old.runbook and new.runbook and runbook_key(old.runbook) == runbook_key(new.runbook))


def _changes_alike(old: Procedure, new: Procedure) -> bool:
    """Words differ from goal to goal, and tools do not: it makes the same changes, with a read more or less."""
    ours, theirs = new.program.calls, old.program.calls
    return bool(old.changing_tools) and old.changing_tools == new.changing_tools and (ours <= theirs or theirs <= ours)
