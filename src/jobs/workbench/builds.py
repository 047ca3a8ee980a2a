"""Builds and corrections in the background. They live in this process; only a program that is kept is stored."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from os import sep
from typing import TYPE_CHECKING, Literal

from cachetools import LRUCache
from pydantic import BaseModel, Field

from ...agent.runner import Runner
from ...errors import ConflictError, NotFoundError, PengenuityError
from ...memory.records import new_id
from ...procedures.runbooks.cases import load_cases, merged
from ...procedures.runbooks.corrections import procedure_for
from ...procedures.runbooks.past_runs import case_from_run
from ...procedures.runbooks.reports import Built
from ...procedures.store.recording import Labels, Recording
from ...procedures.trust.decisions import Seen
from ...runs.journal import checked_goal
from ...settings.secrets import conceal, redact
from ...system.background import in_thread
from ...tools.failures import describe
from .files import SentFile, on_disk

if TYPE_CHECKING:
    from ...procedures.runbooks.building import Builder, Proposal

logger = logging.getLogger(__name__)

_REMEMBERED = 50


class Build(BaseModel):
    id: str = Field(default_factory=new_id)
    status: Literal["working", "proposed", "kept", "discarded", "failed"] = "working"
    """A change to a stored program is `proposed`, and waits for a person."""
    progress: list[str] = []
    built: Built | None = None
    error: str | None = None


class _DiscardedError(Exception):
    """Stops the builder at its next step."""


class Job:
    def __init__(self, runner: Runner) -> None:
        self.build = Build()
        self.builder = runner.builder(self._report)
        self._library = runner.library
        self._deciding = threading.Lock()

    def start(self, propose: Callable[["Builder"], "Proposal"]) -> Build:
        in_thread(partial(self._attempt, partial(self._propose, propose)))
        return self.build

    def keep(self, *, relabel: bool = False) -> Build:
        """With `relabel`, the program is taken to be right where cases fail."""
        with self._deciding:
            if self.build.status != "proposed":
                raise ConflictError(f"There is nothing to keep: this build is {self.build.status}.")
            if known := self._proposal.replacing:
                Seen(revision=known.revision).require(self._library.get(known.id))
            self.build.status = "working"
        in_thread(partial(self._attempt, partial(self._store, relabel=relabel)))
        return self.build

    def discard(self) -> Build:
        with self._deciding:
            if self.build.status == "kept" or (self.build.status == "working" and self.build.built):
                raise ConflictError("This build has been kept. Roll its procedure back to undo it.")
            self.build.status = "discarded"
        return self.build

    def _propose(self, propose: Callable[["Builder"], "Proposal"]) -> None:
        self._proposal = proposal = propose(self.builder)
        with self._deciding:
            if self.build.status == "discarded":
                return
            self.build.built = built = proposal.built
            if (known := proposal.replacing) and (built.diff or built.failed or built.runbook != known.runbook):
                self.build.status = "proposed"
                return
        self._store()

    def _store(self, *, relabel: bool = False) -> None:
        self.build.built = self.builder.keep(self.builder.relabel(self._proposal) if relabel else self._proposal)
        self.build.status = "kept"

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except _DiscardedError:
            pass
        except PengenuityError as error:
            self.build.error, self.build.status = redact(str(error)), "failed"
        except Exception as error:
            logger.exception("A build has failed.")
            self.build.error, self.build.status = redact(describe(error)), "failed"

    def _report(self, line: str) -> None:
        if self.build.status == "discarded":
            raise _DiscardedError
        self.build.progress.append(line)


class Builds:
    def __init__(self) -> None:
        self._jobs: LRUCache[tuple[str, str], Job] = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def build(self, runner: Runner, runbook: str, name: str | None, cases: Sequence[Recording]) -> Build:
        """The cases join those that the runbook's procedure has, and replace any that came from the same run."""
        runbook, runs = checked_goal(runbook, "runbook"), {case.run for case in cases if case.calls}
        known = (runner.library.holder_of(name) if name else None) or runner.library.for_runbook(runbook)

        def propose(builder: "Builder") -> "Proposal":
            earlier = [case for case in builder.cases_of(known) if case.run not in runs] if known else []
            return builder.propose(runbook, merged(earlier, cases), name=name)

        return self._add(runner).start(propose)

    def add_case(self, runner: Runner, run_id: str, labels: Labels) -> Build:
        """Make a case of a run, with what would have been right, and build its runbook again."""
        run = runner.journal.load(run_id)
        case = case_from_run(run, confirmed=True)
        case.labels, case.answer = Labels.model_validate(conceal(labels.model_dump(mode="json"))), ""
        known = procedure_for(runner.library, run.goal)
        return self.build(runner, known.runbook if known and known.runbook else run.goal, None, [case])

    def correct(self, runner: Runner, name: str, note: str, run_id: str | None) -> Build:
        id, note = runner.library.get(name).id, checked_goal(note, "correction")
        return self._add(runner).start(lambda builder: builder.propose_correction_of(id, note, run_id))

    def job(self, namespace: str, id: str) -> Job:
        with self._lock:
            if job := self._jobs.get((namespace, id)):
                return job
        raise NotFoundError("This build is gone, as the server has been restarted. What it had kept is stored.")

    def _add(self, runner: Runner) -> Job:
        job = Job(runner)
        with self._lock:
            self._jobs[runner.store.namespace, job.build.id] = job
        return job


def cases_in(file: SentFile, expect: Sequence[str]) -> list[Recording]:
    with on_disk(file.name, file.content) as path:
        cases = load_cases(path, expect)
    return [case.model_copy(update={"place": case.place.removeprefix(f"{path.parent}{sep}")}) for case in cases]
