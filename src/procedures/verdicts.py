"""What a check or the user's feedback changes. The last verdict on a run stands, however many there were."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from ..errors import ConflictError
from ..system import clock
from ..tools.tool import Tool
from .routing import with_example, without_example
from .runtime.linking import link
from .runtime.testing import run_test
from .store.library import Library
from .store.procedure import Procedure
from .store.recording import LARGEST, Recording
from .store.solved_runs import SolvedRuns
from .trust.confirming import confirm
from .writing.learning import add_test, learn_by_tracing

_ENOUGH_TESTS = 3


def learn_wording(library: Library, procedure: Procedure, recording: Recording) -> Procedure:
    """A capable model chose the procedure for this goal. From now on the wording needs no model."""
    source = with_example(procedure.source, recording.goal, recording.args or {}, recording.now)
    if source and source != procedure.source:
        with suppress(ConflictError):  # the next such goal adds it
            return library.save(procedure.model_copy(update={"source": source}), "learned a wording")
    return procedure


def confirm_replay(
    library: Library, procedure: Procedure, recording: Recording, tools: Mapping[str, Tool], *, is_news: bool
) -> Procedure:
    """A run of the procedure was right. Unless that `is_news`, one with tests enough is verified once a day."""
    is_fresh = procedure.verified_at and abs(clock.now() - procedure.verified_at) < timedelta(days=1)
    is_test = is_news or procedure.trust != "trusted" or library.count_tests(procedure.id) < _ENOUGH_TESTS
    if is_fresh and not is_test:
        return procedure
    trial = run_test(procedure.program, recording, link(procedure.program, tools, library))
    if is_test and not trial.failure and len(recording.model_dump_json()) <= LARGEST:
        with suppress(ConflictError):
            return add_test(library, procedure, trial)
    with library.changing(procedure.id) as current:
        if current.version == procedure.version:
            confirm(library, current, trial)
    return current


def unlearn_wording(library: Library, procedure: Procedure, recording: Recording) -> Procedure:
    source = without_example(procedure.source, recording.goal, recording.now)
    return library.save(procedure.model_copy(update={"source": source}), "took a wording back")


def retire_for(library: Library, procedure: Procedure, run: str, reason: str) -> Procedure:
    with library.changing(procedure.id) as procedure:
        procedure.retired[run] = reason
    return procedure


def withdraw(library: Library, run: str) -> list[Procedure]:
    """A person says that the run was right after all."""
    revived = []
    for known in (each for each in library.retired() if run in each.retired):
        with library.changing(known.id) as procedure:
            procedure.retired.pop(run, None)
        revived.append(procedure)
    return revived


def confirm_model_run(library: Library, recording: Recording, tools: Mapping[str, Tool]) -> list[Procedure]:
    confirmed = []
    for procedure in library.tested_by(recording.run):
        test = next(test for test in library.tests(procedure.id) if test.run == recording.run)
        test.confirmed = True
        confirmed.append(
            add_test(library, procedure, run_test(procedure.program, test, link(procedure.program, tools, library)))
        )
    if not any(procedure.author != "tracer" for procedure in confirmed):
        SolvedRuns(library.store).keep(recording)
    return confirmed or list(filter(None, [learn_by_tracing(library, recording, tools)]))


def refute_model_run(library: Library, run: str, reason: str) -> list[Procedure]:
    """Nothing is written from this run, and what reproduces it is retired."""
    SolvedRuns(library.store).drop([run])
    return [retire_for(library, known, run, reason) for known in library.tested_by(run)]
