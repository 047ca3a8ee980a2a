"""A confirmed run that a version reproduces grants the call sites that it reached."""

from ...system import clock
from ..runtime.trial import Trial
from ..store.basis import basis_now
from ..store.grants import ANSWER
from ..store.library import Library
from ..store.procedure import Procedure, signatures_of
from .retirement import may_earn_grants


def confirm(library: Library, procedure: Procedure, trial: Trial) -> None:
    then = signatures_of(trial.recording.calls)
    had_other_tools = any(procedure.signatures.get(name, known) != known for name, known in then.items())
    if trial.confirms and not had_other_tools:
        procedure.verified_at = clock.now()
        if may_earn_grants(library, procedure):
            procedure.grants.give([*trial.sites, ANSWER], "confirmed run", basis_now(library.store, procedure))
