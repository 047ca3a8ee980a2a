"""A confirmed run that a version reproduces grants the call sites that it reached."""

from ...system import clock
from ..runtime.testing import Trial
from ..store.grants import ANSWER, Basis
from ..store.procedure import Procedure, signatures_of


def confirm(procedure: Procedure, trial: Trial, now: Basis) -> None:
    then = signatures_of(trial.recording.calls)
    had_other_tools = any(now.tools.get(name, known) != known for name, known in then.items())
    if trial.confirms and not had_other_tools:
        procedure.verified_at = clock.now()
        if procedure.earns_grants:
            procedure.grants.give([*trial.sites, ANSWER], "confirmed run", now)
