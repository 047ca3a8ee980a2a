"""Writing a runbook's program, and correcting it. Cases run dry, so only storing the program changes anything."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...errors import ConflictError, InputError, PengenuityError, ProviderError
from ...formats.inputs import runbook_key
from ...formats.text import compact, shorten
from ...memory.profile import standing_rules
from ...models.errors import ContextError, ReplyError
from ...models.gateway import Gateway
from ...models.request import JsonSchema, Purpose
from ...models.usage import Usage
from ...runs.journal import Journal, checked_goal
from ...tools.tool import Tool
from ..runtime.asking import Model
from ..runtime.labels import field_of
from ..runtime.linking import link
from ..runtime.testing import read_now, run_test
from ..runtime.trial import Trial
from ..source.program import read_source
from ..source.python_text import function_name, identifier
from ..store.figures import Entry
from ..store.library import Library
from ..store.procedure import Procedure
from ..store.recording import Labels, Recording
from ..trust.decisions import add_procedure
from ..trust.gate import Gate
from ..trust.review import Plan
from ..writing.author import Author, Written
from ..writing.from_runbook import FromRunbook, failures_text, run_cases
from ..writing.keeping import keep_written
from .cases import in_order, load_cases, recorded, require_known_tools
from .corrections import corrected
from .past_runs import Behaviour, Comparison, case_from_run, compare_runs
from .reports import Built, CaseResult, source_diff

HOLD_OUT_FROM = 20
_HOLD_OUT_EVERY = 5
_UNLABELLED = "No case has a label, so they show only that it does not crash. --expect names a table's label columns."
_CORRECTING = (
    "Make that change, for every input that it concerns, and no other. The cases were labelled before it, so name "
    "those that it contradicts."
)


@dataclass(frozen=True)
class Existing:
    """A program that is there already, in the store or in a folder."""

    source: str
    follows_runbook: bool
    """False if it was written for another text."""


@dataclass(frozen=True)
class Proposal:
    """A program that has been tried on its cases, and that `Builder.keep` can store."""

    built: Built
    trials: list[Trial]
    replacing: Procedure | None
    reason: str

    @property
    def cases(self) -> list[Recording]:
        return [trial.recording for trial in self.trials]


class Builder:
    """For one build or correction. `on_progress` is given a line at each step, and may raise to stop it."""

    def __init__(
        self,
        library: Library,
        tools: Mapping[str, Tool],
        gateway: Gateway,
        *,
        rank: Callable[[str, int], list[str]] | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self._library, self._tools, self._report = library, tools, on_progress or (lambda line: None)
        self._spent, self._purpose = list[Usage](), Purpose()
        self._model = Model(gateway, lambda: {"on_usage": self._spent.append, "purpose": self._purpose})
        self._author = Author(self._write, tools, library, partial(read_now, config=None), rank, self._model.answer)

    def propose(
        self,
        runbook: str,
        cases: Sequence[Recording],
        *,
        name: str | None = None,
        response_schema: JsonSchema | None = None,
        existing: Existing | None = None,
        fresh: bool = False,
    ) -> Proposal:
        """A program that is there already is only rewritten if it fails a case or its runbook has changed."""
        runbook = checked_goal(runbook, "runbook")
        require_known_tools(cases, self._tools)
        known, name = self._to_replace(runbook, name)
        if known and not existing:
            existing = Existing(known.source, runbook_key(known.runbook or "") == runbook_key(runbook))
        cases = cases or (self.cases_of(known) if known else [])
        task = self._task(runbook, cases, name, known, response_schema)
        tried = self._try_existing(task, existing.source) if existing and not fresh else None
        before = existing.source if existing else None
        is_right = bool(existing and existing.follows_runbook and not task.complaints)
        if tried and is_right and not tried.faults:
            self._report("The program follows this runbook and passes its cases, so it stays as it is.")
            return self._proposal(task, tried, {}, known, before, "built from its runbook")
        # A repair is shown whatever fails, so the cases that were left would flatter it.
        held_out = {} if tried else {number: task.cases.pop(number) for number in _held_out(len(cases))}
        if tried:
            failing = {n: trial for n, trial in zip(task.cases, tried.trials, strict=True) if trial.failure}
            change = "" if is_right else "The runbook has changed since, or it has gone wrong: check each rule. "
            task.about_base = f"{change}Change no more than is needed.\n{failures_text(failing) if failing else ''}"
        return self._proposal(task, self._compose(task), held_out, known, before, "built from its runbook")

    def propose_correction(
        self,
        runbook: str,
        source: str,
        cases: Sequence[Recording],
        note: str | None,
        run_id: str | None = None,
        *,
        relabel: bool = False,
    ) -> Proposal:
        """`run_id` names a run that the note is about, which becomes a case with no labels.

        With `relabel` there need be no note, and then the program stays as it is.
        """
        if note is None and not relabel:
            raise InputError('Say what is to change. For example: "Gift cards are never refunded."')
        program = read_source(source)
        known, name = self._to_replace(runbook, program.name)
        if note is None:
            task = self._task(runbook, cases, name, known, None)
            written, reason = task.try_out(self._author, program), "its cases were relabelled"
        else:
            about = f"The user has just added the runbook's last correction: {shorten(note, 2000)}"
            if run_id:
                case = case_from_run(Journal(self._library.store).load(run_id))
                unlabelled = case.model_copy(update={"labels": Labels(), "answer": ""})
                cases = [*(each for each in cases if each.run != case.run), unlabelled]
                did = case.labels.model_dump() if case.labels else None
                about += f"\nIt is about case {len(cases)}, where a run did this: {shorten(compact(did), 2000)}"
            task = self._task(corrected(runbook, note), cases, name, known, None)
            task.base, task.about_base = program.source, f"{about}\n{_CORRECTING}"
            written, reason = self._compose(task), f"corrected: {shorten(note, 200)}"
        proposal = self._proposal(task, written, {}, known, program.source, reason)
        # Before the user has seen the failures, one that the note does not explain may be a fault of the program.
        return self.relabel(proposal, only_contradicted=note is not None) if relabel else proposal

    def propose_correction_of(
        self, name: str, note: str | None, run_id: str | None = None, *, relabel: bool = False
    ) -> Proposal:
        """The same, for a stored procedure."""
        known = self._library.get(name)
        if known.runbook is None:
            raise InputError(
                f"{known.name} has no runbook to correct. Change it with `procedures {known.name} --edit`."
            )
        return self.propose_correction(known.runbook, known.source, self.cases_of(known), note, run_id, relabel=relabel)

    def relabel(self, proposal: Proposal, *, only_contradicted: bool = False) -> Proposal:
        """The user says that the program is right where cases fail, so what it does becomes their labels."""
        program, trials = read_source(proposal.built.source), list(proposal.trials)
        links = link(program, self._tools, self._library)
        for case in proposal.built.failed:
            if case.contradicted or not only_contradicted:
                trials[case.number - 1] = run_test(program, _relabelled(trials[case.number - 1]), links)
        failed = [each for each in proposal.built.failed if trials[each.number - 1].failure]
        built = proposal.built.model_copy(update={"passed": len(trials) - len(failed), "failed": failed})
        return replace(proposal, built=built, trials=trials)

    def keep(self, proposal: Proposal) -> Built:
        """Store it: as a draft, if it fails a case."""
        built, known, program = proposal.built, proposal.replacing, read_source(proposal.built.source)
        if known and (known.source, known.runbook) == (built.source, built.runbook) and _stays(known, built):
            procedure = add_procedure(
                self._library, known.source, self._tools, replacing=known.id, tests=proposal.cases
            )
        else:
            procedure = keep_written(
                self._library,
                program,
                proposal.trials,
                self._tools,
                reason=proposal.reason,
                runbook=built.runbook,
                replacing=known,
                draft=f"it fails {len(built.failed)} of its {len(proposal.trials)} cases" if built.failed else None,
            )
        notes = [*built.notes, *self._earn_grants(procedure, proposal.trials)]
        procedure, usage = self._library.get(procedure.id), self._usage()
        self._library.count(Entry.of_writing(usage.total_tokens, id=procedure.id))
        stored = {"id": procedure.id, "name": procedure.name, "source": procedure.source, "trust": procedure.trust}
        return built.model_copy(update={**stored, "reason": procedure.reason, "notes": notes, "usage": usage})

    def cases_of(self, procedure: Procedure) -> list[Recording]:
        tests = self._library.tests(procedure.id)
        return in_order(test for test in tests if test.labels and test.run not in procedure.retired)

    def try_input(self, source: str, input: object) -> CaseResult:
        """What a program would do with an input, with real reads and no change."""
        return CaseResult.of(1, run_cases(self._author, read_source(source), load_cases([{"input": input}]))[0])

    def _require_author(self) -> None:
        if not self._model.is_capable:
            raise InputError(
                f"Writing a program needs a capable model, and {self._model.gateway.spec or 'this one'} is a small "
                "one. Name another with --model or OPENAI_API_MODEL."
            )

    def _to_replace(self, runbook: str, name: str | None) -> tuple[Procedure | None, str | None]:
        """The procedure that has this runbook or this name, and what the new version is to be called."""
        known = self._library.for_runbook(runbook)
        if name is None:
            return known, known.name if known else None
        name = name if name.isidentifier() and name.isascii() else identifier(name)
        read_source(f"def {name}(input): pass")
        if name in map(function_name, self._tools):
            name += "_runbook"
        holder = self._library.holder_of(name)
        if holder and (holder.runbook is None or (known and known.id != holder.id)):
            raise ConflictError(f"Another procedure is called {name}. Give this one another name.")
        return known or holder, name

    def _task(
        self,
        runbook: str,
        cases: Sequence[Recording],
        name: str | None,
        known: Procedure | None,
        response_schema: JsonSchema | None,
    ) -> FromRunbook:
        rules = [rule.text for rule in standing_rules(self._library.store).values()]
        complaints = list(known.retired.values()) if known else []
        self._purpose = Purpose(procedure=known.id if known else name)
        numbered = dict(enumerate(cases, 1))
        return FromRunbook(runbook, numbered, name, response_schema, rules, complaints, report=self._report)

    def _try_existing(self, task: FromRunbook, source: str) -> Written:
        program = read_source(source)
        self._author.check_runnable(program)
        task.base = program.source
        return task.try_out(self._author, task.named(program))

    def _write(self, conversation: Sequence[tuple[str, str]]) -> str:
        self._report("The model is writing the program.")
        return self._model.write(conversation)

    def _compose(self, task: FromRunbook) -> Written:
        self._require_author()
        if (written := self._author.compose(task)) is None:
            self._library.count(Entry.of_writing(self._usage().total_tokens))
            why = " ".join(task.notes) or task.last_refusal or "The model gave no program."
            raise PengenuityError(f"No program could be written, so nothing was stored. {why}")
        return written

    def _proposal(
        self,
        task: FromRunbook,
        written: Written,
        held_out: Mapping[int, Recording],
        known: Procedure | None,
        before: str | None,
        reason: str,
    ) -> Proposal:
        program, links = written.program, link(written.program, self._tools, self._library)
        if held_out:
            self._report(f"Scoring it on {len(held_out)} cases that the model has not seen.")
        tried = dict(zip(task.cases, written.trials, strict=True)) | task.trials(self._author, program, held_out)
        trials = {
            n: replace(tried[n], recording=recorded(task.given[n], tried[n], program, links)) for n in sorted(tried)
        }
        failed = [
            CaseResult.of(number, trial, held_out=number in held_out, contradicted=number in task.contradicted)
            for number, trial in trials.items()
            if trial.failure
        ]
        is_unlabelled = trials and all(trial.recording.labels == Labels() for trial in trials.values())
        runs = Comparison()
        if known and known.source != program.source:
            self._report("Replaying recent runs.")
            runs = compare_runs(self._library, known.id, program, self._tools, self._author.look_up)
        built = Built(
            id=known.id if known else None,
            name=program.name,
            source=program.source,
            runbook=task.runbook,
            passed=len(trials) - len(failed),
            failed=failed,
            held_out=len(held_out),
            held_out_passed=len(held_out) - sum(each.held_out for each in failed),
            notes=[*task.notes, _UNLABELLED] if is_unlabelled else task.notes,
            diff=source_diff(before, program.source),
            changed=runs.changed,
            compared=runs.compared,
            not_compared=runs.unknown,
            usage=self._usage(),
        )
        return Proposal(built, list(trials.values()), known, reason)

    def _earn_grants(self, procedure: Procedure, trials: Sequence[Trial]) -> list[str]:
        """A label that is only an output says nothing of the changes, so those are reviewed now, and not in runs."""
        needs_person = procedure.grants.needs_person or self._library.store.settings.learning.trust_needs_person
        if needs_person or procedure.retired or procedure.author == "person":
            return []
        gate = Gate(self._library, self._model, self._tools, procedure.id, [procedure.source])
        for number, trial in enumerate(trials, 1):
            run, case = trial.dry_run, trial.recording
            if trial.confirms and any(map(gate.why_not, run.planned)) and self._model.is_capable:
                self._report(f"Reviewing the changes of case {number}, since it has no `effects`.")
                reads = [call for call in run.calls if call.read_only]
                ending = f"It answers: {shorten(compact(run.output), 500)}"
                plan = Plan(procedure.runbook or "", case.now, reads, run.planned, ending, input=case.input)
                try:
                    verdict = gate.review(plan, counts=True)
                except (ProviderError, ReplyError, ContextError) as error:  # the program is stored by now
                    return [f"Its changes could not be reviewed, so that is done in its runs. {error}"]
                if not verdict.go:
                    return [f"A review said no to the changes of case {number}: {verdict.why_not}"]
        return []

    def _usage(self) -> Usage:
        return sum(self._spent, Usage())


def _held_out(count: int) -> range:
    """By place, so that adding cases moves none from one side to the other."""
    return range(_HOLD_OUT_EVERY, count + 1, _HOLD_OUT_EVERY) if count >= HOLD_OUT_FROM else range(0)


def _stays(known: Procedure, built: Built) -> bool:
    """Building again takes nothing from what a person has vouched for."""
    return known.trust == "trusted" and not built.failed and any(g.by == "person" for g in known.grants.sites.values())


def _relabelled(trial: Trial) -> Recording:
    """Only the labels that it had, and of an output only the fields that it named."""
    case, got = trial.recording, Behaviour.of(trial.dry_run)
    if not case.labels or got.stopped:
        return case
    output = None if case.labels.output is None else got.output
    if isinstance(case.labels.output, dict) and isinstance(got.output, dict):
        output = {name: field_of(got.output, name) for name in case.labels.output}
    labels = Labels(output=output, effects=None if case.labels.effects is None else got.effects)
    return case.model_copy(update={"labels": labels})
