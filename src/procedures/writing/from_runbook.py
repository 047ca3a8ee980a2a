"""The author's task for a runbook: a program that applies it to any input, and is tried on some cases."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...errors import InputError
from ...formats.text import compact, cut, shorten
from ...models.request import JsonSchema
from ..runtime.answers import agree
from ..runtime.dry_run import ASK_MODEL, run_dry
from ..runtime.host import Finished
from ..runtime.linking import Links, link
from ..runtime.showing import calls_text, ending_text, moment_text
from ..runtime.testing import run_test
from ..runtime.trial import Trial
from ..source.edits import renamed
from ..source.program import Program, read_source
from ..store.recording import RecordedCall, Recording
from .author import Author, Findings, Reply, Written
from .samples import samples_text
from .unchecked import unchecked_argument

_LOOK = "look"
_MOST_LOOKS = 2
_NEAREST_TOOLS = 30
_CASES_LOOKED_AT = 40
_FAILURES_IN_FULL = 4
_MOST_NOTES = 12
# In characters. With the repairs, they fit a context of 32,000 tokens.
_CASES_ROOM, _CASE_ROOM, _SAMPLES_ROOM, _FAILURES_ROOM = 14_000, 4000, 12_000, 12_000


@dataclass
class FromRunbook:
    runbook: str
    cases: dict[int, Recording]
    """Those that the author may see, by their numbers. Their recordings grow as programs are tried."""
    name: str | None = None
    response_schema: JsonSchema | None = None
    rules: Sequence[str] = ()
    complaints: Sequence[str] = ()
    base: str | None = None
    """A program to begin with."""
    about_base: str = ""
    """What is to be done with it."""
    report: Callable[[str], None] = lambda progress: None
    instructions: str = "from_runbook"
    most_requests: int = 7
    cases_at_once: int = 4
    notes: list[str] = field(default_factory=list, init=False)
    contradicted: set[int] = field(default_factory=set, init=False)
    """The cases whose labels, as the author says, cannot be right."""
    last_refusal: str | None = field(default=None, init=False)
    _looks: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.given = dict(self.cases)

    def brief(self, author: Author) -> str:
        cases = self.cases.values()
        used = {call.tool for case in cases for call in case.calls}
        used |= {tool for case in cases if case.labels for tool, _ in case.labels.effects or ()}
        parts = author.background(self.runbook, used, _NEAREST_TOOLS, self.rules, self.complaints)
        parts.append(f"<runbook>\n{self.runbook}\n</runbook>")
        if self.response_schema:
            parts.append(f"What it returns must fit this JSON Schema: {compact(self.response_schema)}")
        parts.append(self._cases_text())
        if samples := samples_text((call for case in cases for call in case.calls), _SAMPLES_ROOM):
            parts.append(f"Real results of reads:\n{samples}")
        if self.base:
            parts.append(f"The program so far:\n```python\n{self.base}```\n{self.about_base}")
        return "\n\n".join(parts)

    def examine(self, author: Author, reply: Reply) -> Written | Findings | None:
        self._note(reply)
        if reply.source is None:
            return None
        try:
            program = read_source(reply.source)
            if list(program.parameters) != ["input"] or program.examples:
                raise InputError("The last function has the one parameter `input`, and its docstring no examples.")
            if program.name == _LOOK:
                return self._look(author, program)
            program = self.named(program)
            author.check_runnable(program)
            written = self.try_out(author, program)
            vouched = [self.runbook, *self.rules, *self.complaints, self.base or "", compact(self.response_schema)]
            author.check(program, list(self.cases.values()), vouched)
            self._require_checks(written, link(program, author.tools, author.library))
        except InputError as error:
            self.last_refusal = str(error)
            self.report(f"Sent back to the model: {shorten(str(error), 200)}")
            raise
        return written

    def named(self, program: Program) -> Program:
        return read_source(renamed(program.source, self.name or program.name).lstrip("\n"))

    def trials(self, author: Author, program: Program, cases: Mapping[int, Recording]) -> dict[int, Trial]:
        trials = run_cases(author, program, list(cases.values()), self.cases_at_once)
        acts = link(program, author.tools, author.library).has_side_effects
        for trial in trials:
            trial.failure = trial.failure or self._misfit(trial) or (None if acts else _other_answer(trial))
        return dict(zip(cases, trials, strict=True))

    def try_out(self, author: Author, program: Program) -> Written:
        trials = self.trials(author, program, self.cases)
        self.cases = {number: trial.recording for number, trial in trials.items()}
        failed = {number: trial for number, trial in trials.items() if trial.failure}
        if trials:
            self.report(f"{len(trials) - len(failed)} of {len(trials)} cases pass.")
        faults = {number: trial for number, trial in failed.items() if number not in self.contradicted}
        return Written(program, list(trials.values()), faults=failures_text(faults) if faults else None)

    def _note(self, reply: Reply) -> None:
        if isinstance(notes := reply.data.get("notes"), list):
            self.notes = [shorten(str(note), 600) for note in notes[:_MOST_NOTES]]
        if isinstance(numbers := reply.data.get("contradicted"), list):
            self.contradicted = {number for number in self.cases if str(number) in map(str, numbers)}

    def _look(self, author: Author, program: Program) -> Findings:
        self._looks += 1
        if self._looks > _MOST_LOOKS or not self.cases:
            raise InputError("There is nothing more to look at. Write the program, and hand over on any surprise.")
        author.check_runnable(program)
        self.report("Reading real records for the model.")
        links, calls, lines = link(program, author.tools, author.library), list[RecordedCall](), []
        for number, case in list(self.cases.items())[:_CASES_LOOKED_AT]:
            run = run_dry(program, case, links, author.look_up)
            self.cases[number] = case.model_copy(update={"calls": [*case.calls, *run.fetched]})
            calls += run.calls
            if (said := ending_text(run) or run.output) is not None:
                room = _CASE_ROOM // min(len(self.cases), _CASES_LOOKED_AT)
                lines.append(f"Case {number}: {shorten(said if isinstance(said, str) else compact(said), room)}")
        samples = samples_text(calls, _SAMPLES_ROOM) or "none"
        return Findings("\n".join([f"Real results of reads:\n{samples}", "", *lines]).strip())

    def _cases_text(self) -> str:
        """Where there is no room for all, the first of each label goes before the second of any."""
        if not self.cases:
            return "There are no cases, so say in the notes what form of input you expect."
        times, turn = Counter[str](), {}
        for number, case in self.cases.items():
            effects = sorted(tool for tool, _ in case.labels.effects or ()) if case.labels else []
            kind = compact([effects, case.labels and case.labels.output])
            times[kind] += 1
            turn[number] = times[kind]
        shown, room = {}, _CASES_ROOM
        for number in sorted(turn, key=lambda number: turn[number]):
            if room > 0:
                shown[number] = _case_text(number, self.cases[number])
                room -= len(shown[number])
        heading = f"Cases ({len(shown)} of {len(self.cases)}). `output` and `effects` are labels, where they are given:"
        return "\n".join([heading, *(shown[number] for number in sorted(shown))])

    def _misfit(self, trial: Trial) -> str | None:
        if not (self.response_schema and isinstance(trial.dry_run.ending, Finished)):
            return None
        from jsonschema import Draft202012Validator

        error = next(Draft202012Validator(self.response_schema).iter_errors(trial.dry_run.output), None)
        return error and f"what it returned does not fit the schema: {shorten(error.message, 300)}"

    def _require_checks(self, written: Written, links: Links) -> None:
        for trial in written.trials[:_CASES_LOOKED_AT]:
            if argument := unchecked_argument(written.program, trial, links):
                advice = f"The program passes on {argument} as ask_model gave it. Check it against the records first."
                raise InputError("\n\n".join(filter(None, [advice, written.faults])))


def run_cases(author: Author, program: Program, cases: Sequence[Recording], at_once: int = 1) -> list[Trial]:
    """With real reads and replies where their recordings have none. Only waiting for a model is done side by side."""
    links = link(program, author.tools, author.library)

    def run(case: Recording) -> Trial:
        return run_test(program, case, links, author.look_up, author.ask)

    if at_once == 1 or ASK_MODEL not in program.source:
        return [run(case) for case in cases]
    pool = ThreadPoolExecutor(at_once)
    try:
        return list(pool.map(run, cases))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _other_answer(trial: Trial) -> str | None:
    """A program that only reads has nothing to be judged by but the answer of the run that its case was made from."""
    case, ending = trial.recording, trial.dry_run.ending
    if not (case.answer and isinstance(ending, Finished)):
        return None
    if agree(ending.answer, case.model_copy(update={"goal": compact(case.input)})):
        return None
    return f"it answered {shorten(ending.answer, 300)!r}, and the run {shorten(case.answer, 300)!r}"


def _case_text(number: int, case: Recording) -> str:
    fields = {"input": case.input, **(case.labels.model_dump() if case.labels else {})}
    fields["answer"] = case.answer or None
    said = " ".join(f"{name}={cut(compact(value), _CASE_ROOM)}" for name, value in fields.items() if value is not None)
    when = f", on {moment_text(case.now)}" if case.has_clock else ""
    unsure = " (a model did this, and nobody has checked it)" if case.cost.model_calls and not case.confirmed else ""
    return f"Case {number}{when}: {said}{unsure}"


def failures_text(failed: Mapping[int, Trial]) -> str:
    """The first few with all that they read and were told."""
    parts = [f"Cases that fail: {len(failed)}."]
    in_full = list(failed)[:_FAILURES_IN_FULL]
    for number in in_full:
        trial = failed[number]
        calls = [_without_prompt(call) for call in trial.dry_run.calls]
        made = calls_text(calls, _FAILURES_ROOM // len(in_full))
        parts.append(f"{_case_text(number, trial.recording)}\n{cut(made, _FAILURES_ROOM)}\nFailure: {trial.failure}")
    others = [number for number in failed if number not in in_full][: 3 * _FAILURES_IN_FULL]
    parts += [f"{shorten(_case_text(n, failed[n].recording), 400)}\nFailure: {failed[n].failure}" for n in others]
    parts.append(
        "Find the cause of each, and mend it for every input of its kind. Give both blocks again, in full. If only "
        "labels are wrong, give the json block alone."
    )
    return "\n\n".join(parts)


def _without_prompt(call: RecordedCall) -> RecordedCall:
    """The author has the question in its own source."""
    if call.tool != ASK_MODEL:
        return call
    return call.model_copy(update={"args": {"prompt": shorten(str(call.args.get("prompt")), 50)}})
