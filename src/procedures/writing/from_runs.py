"""The author's task for a kind of goal: a program that reproduces some recorded runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ...errors import InputError
from ..routing import route, with_example
from ..runtime.linking import link
from ..runtime.showing import calls_text, moment_text
from ..runtime.testing import run_test
from ..source.program import Program, read_source
from ..store.procedure import Procedure
from ..store.recording import Arguments, RecordedCall, Recording
from .author import Author, Reply, Written

_RESULT_CHARS = 5000  # for each run
_NEAREST_TOOLS = 6
_CALLS_OF_A_TOOL = 2
_MOST_SNIPPETS = 4


@dataclass(frozen=True)
class FromRuns:
    runs: Sequence[Recording]
    rules: Sequence[str] = ()
    waiting: tuple[str, datetime] | None = None
    """A goal that has not been run yet, and its clock."""
    base: Procedure | None = None
    """A procedure that a model wrote, which may be of this kind."""
    base_tests: Sequence[Recording] = ()
    hand_over: str | None = None
    """Why `base` handed the last run over."""
    complaints: Sequence[str] = ()
    """Why earlier procedures for such goals were retired."""
    must_extend: bool = False
    """The tests of `base` must pass, whatever the new program is called."""
    instructions: str = "from_runs"
    most_requests: int = 3

    def brief(self, author: Author) -> str:
        used = {call.tool for run in self.runs for call in run.calls}
        parts = author.background(self.runs[-1].goal, used, _NEAREST_TOOLS, self.rules, self.complaints)
        parts += [f"Goal {number}{_run_text(run)}" for number, run in enumerate(self.runs, 1)]
        if self.waiting:
            goal, now = self.waiting
            parts.append(f"Goal {len(self.runs) + 1}, on {moment_text(now)}, not run yet: {goal}")
        if self.base:
            task = (
                f"This procedure began the last run and handed over ({self.hand_over}). Extend it to such cases,"
                " unless they need a model or a person."
                if self.hand_over
                else "This procedure was for such goals, and is retired. Mend what was wrong with it."
                if self.must_extend
                else "If this procedure is for the same kind of goal, extend it. Otherwise write one with another name."
            )
            keep = "To extend it, keep its name, parameters, examples and reads: its earlier tests must still pass."
            parts.append(f"{task} {keep}\n```python\n{self.base.source}```")
        return "\n\n".join(parts)

    def examine(self, author: Author, reply: Reply) -> Written | None:
        if reply.source is None:
            return None
        program, given, base = read_source(reply.source), reply.data, self.base
        if not all(isinstance(args, dict | None) for args in given.values()):
            raise InputError("The json block must give each goal's number its arguments, or null.")
        is_rewrite = base is not None and (self.must_extend or base.name == program.name)
        runs = {
            f"goal {number}": run.model_copy(update={"args": given.get(str(number))})
            for number, run in enumerate(self.runs, 1)
            if given.get(str(number), {}) is not None
        }
        if not runs:
            raise InputError("A procedure needs at least one recorded run of its kind.")
        for run in runs.values():
            program = _knowing(program, run.goal, run.args, run.now)
        waiting_args = None
        if self.waiting and (args := given.get(str(len(self.runs) + 1))) is not None:
            program = _knowing(program, self.waiting[0], args, self.waiting[1])
            waiting_args = program.to_json(args)
        if is_rewrite:
            runs |= {f"an earlier goal{_run_text(test)}\nThere": test for test in self.base_tests}
        vouched = [*self.rules, *self.complaints, *(self.waiting or ())[:1], base.source if base else ""]
        author.check(program, [*self.runs, *self.base_tests], vouched)
        links = link(program, author.tools, author.library)
        trials = {name: run_test(program, run, links, author.look_up) for name, run in runs.items()}
        if failed := [f"The test failed on {name}: {each.failure}." for name, each in trials.items() if each.failure]:
            advice = "Mend the cause, for the whole kind of goal, and give both blocks again. Or reply NONE."
            raise InputError("\n".join([*failed[:3], "", advice]))
        return Written(program, list(trials.values()), is_rewrite, waiting_args)


def _run_text(run: Recording) -> str:
    verdict = "confirmed as right" if run.confirmed else "not checked"
    calls = _code_text(run) if run.snippets else calls_text(run.calls, _RESULT_CHARS)
    return f", on {moment_text(run.now)}, {verdict}: {run.goal}\n{calls}\nAnswer: {run.answer[:1500]}"


def _code_text(run: Recording) -> str:
    """The code says what was done, so a few calls of each tool are enough to show what the results are like."""
    by_kind: dict[tuple[str, bool], list[RecordedCall]] = {}
    for call in run.calls:
        by_kind.setdefault((call.tool, call.ok), []).append(call)
    samples = [call for calls in by_kind.values() for call in calls[:_CALLS_OF_A_TOOL]]
    blocks = [f"```python\n{source.strip()}\n```" for source in run.snippets[-_MOST_SNIPPETS:]]
    heading = f"{len(samples)} of its {len(run.calls):,} calls:"
    return "\n".join(["It ran this code. Start from it.", *blocks, heading, calls_text(samples, _RESULT_CHARS)])


def _knowing(program: Program, goal: str, args: Arguments | None, now: datetime) -> Program:
    """The program with this goal among its examples, where it can be. Its examples must not misread it."""
    if args is None:
        return program
    if not (found := route(goal, [program], now)):
        return read_source(with_example(program.source, goal, args, now) or program.source)
    meant = program.check_args(args)
    for name, parameter in program.parameters.items():
        if (read := found.args.get(name, parameter.default)) != meant.get(name, parameter.default):
            raise InputError(f"In {goal!r} the examples read {name} as {read!s}, and you gave {meant.get(name)!s}.")
    return program
