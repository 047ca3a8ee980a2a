"""A capable model writes a program from recorded runs, and repairs it when a test fails."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ...errors import InputError, did_you_mean
from ...tools.tool import Tool
from ..routing import route, with_example
from ..runtime.asking import Conversation
from ..runtime.linking import link
from ..runtime.sandbox import check_syntax
from ..runtime.showing import calls_text, moment_text, prompt, tool_text
from ..runtime.testing import LookUp, Trial, run_test
from ..source.program import Program, read_source
from ..source.python_text import function_name
from ..store.library import Library
from ..store.procedure import Procedure
from ..store.recording import Arguments, Recording
from .copied import copied_output

_REPAIRS = 2
_RESULT_CHARS = 5000  # for each run
_TOOLS_IN_FULL = 30
_TOOLS_NAMED = 150
_BLOCK = re.compile(r"^```(\w*)[ \t]*\n(.*?)^```", re.M | re.S)


@dataclass(frozen=True)
class Commission:
    """What the author is given."""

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


@dataclass(frozen=True)
class Written:
    """Source that has passed its tests."""

    program: Program
    trials: list[Trial]
    is_rewrite: bool
    waiting_args: Arguments | None = None


@dataclass(frozen=True)
class Author:
    write: Callable[[Conversation], str]
    tools: Mapping[str, Tool]
    library: Library
    look_up: LookUp | None = None
    rank: Callable[[str, int], list[str]] | None = None
    """The names of the tools that best fit a goal."""

    def compose(self, commission: Commission) -> Written | None:
        conversation = [("system", prompt("author")), ("user", self._brief(commission))]
        for _ in range(_REPAIRS + 1):
            reply = self.write(conversation)
            blocks = {language.lower() or "python": text for language, text in _BLOCK.findall(reply)}
            if not (source := blocks.get("python") or blocks.get("py")):
                return None
            try:
                return self._accept(commission, source, _arguments(blocks.get("json", "{}")))
            except InputError as error:
                advice = "Mend the cause, for the whole kind of goal, and give both blocks again. Or reply NONE."
                conversation += [("assistant", reply), ("user", f"{error}\n\n{advice}")]
        return None

    def _brief(self, commission: Commission) -> str:
        used = {call.tool for run in commission.runs for call in run.calls}
        is_crowded = self.rank and len(self.tools) > _TOOLS_IN_FULL
        fitting = self.rank(commission.runs[-1].goal, _TOOLS_NAMED) if self.rank and is_crowded else []
        names = dict.fromkeys([*sorted(used), *fitting, *self.tools])
        tools = [self.tools[name] for name in names if name in self.tools][:_TOOLS_NAMED]
        listed = (tool_text(tool, in_full=place < _TOOLS_IN_FULL) for place, tool in enumerate(tools))
        parts = ["Tools (those that ACT have side effects):\n" + "\n".join(sorted(listed))]
        if commission.rules:
            rules = "\n".join(f"- {rule}" for rule in commission.rules)
            parts.append(f"The user's rules. Hand over where the code cannot keep one:\n{rules}")
        parts += [f"An earlier procedure for a goal like these was retired: {why}" for why in commission.complaints]
        parts += [f"Goal {number}{_run_text(run)}" for number, run in enumerate(commission.runs, 1)]
        if commission.waiting:
            goal, now = commission.waiting
            parts.append(f"Goal {len(commission.runs) + 1}, on {moment_text(now)}, not run yet: {goal}")
        if base := commission.base:
            task = (
                f"This procedure began the last run and handed over ({commission.hand_over}). Extend it to such cases,"
                " unless they need a model or a person."
                if commission.hand_over
                else "If this procedure is for the same kind of goal, extend it. Otherwise write one with another name."
            )
            keep = "To extend it, keep its name, parameters, examples and reads: its earlier tests must still pass."
            parts.append(f"{task} {keep}\n```python\n{base.source}```")
        return "\n\n".join(parts)

    def _accept(self, commission: Commission, source: str, given: Mapping[str, Arguments | None]) -> Written:
        """Raises InputError, worded for the author."""
        program, base = read_source(source), commission.base
        is_rewrite = base is not None and base.name == program.name
        runs = {
            f"goal {number}": run.model_copy(update={"args": given.get(str(number))})
            for number, run in enumerate(commission.runs, 1)
            if given.get(str(number), {}) is not None
        }
        if not runs:
            raise InputError("A procedure needs at least one recorded run of its kind.")
        for run in runs.values():
            program = _knowing(program, run.goal, run.args, run.now)
        waiting_args = None
        if commission.waiting and (args := given.get(str(len(commission.runs) + 1))) is not None:
            program = _knowing(program, commission.waiting[0], args, commission.waiting[1])
            waiting_args = program.to_json(args)
        if is_rewrite:
            runs |= {f"an earlier goal{_run_text(test)}\nThere": test for test in commission.base_tests}
        self._check_code(program, commission, [*commission.runs, *commission.base_tests])
        links = link(program, self.tools, self.library)
        trials = {name: run_test(program, run, links, self.look_up) for name, run in runs.items()}
        if failed := [
            f"The test failed on {name}: {trial.failure}." for name, trial in trials.items() if trial.failure
        ]:
            raise InputError("\n".join(failed[:3]))
        return Written(program, list(trials.values()), is_rewrite, waiting_args)

    def _check_code(self, program: Program, commission: Commission, runs: Sequence[Recording]) -> None:
        known = {function_name(name) for name in self.tools}
        if program.name in known:
            raise InputError(f"A tool is called {program.name}. Give the procedure another name.")
        if unknown := min(program.calls - known, default=None):
            raise InputError(f"There is no tool {unknown}.{did_you_mean(unknown, known)}")
        check_syntax(program)
        vouched = [
            *commission.rules,
            *commission.complaints,
            *map(tool_text, self.tools.values()),
            *(commission.waiting or ())[:1],
        ]
        if copied := copied_output(program, runs, [*vouched, commission.base.source if commission.base else ""]):
            raise InputError(f"The source holds {copied!r}, which only a tool's result said. That is never allowed.")


def _run_text(run: Recording) -> str:
    verdict = "confirmed as right" if run.confirmed else "not checked"
    calls = calls_text(run.calls, _RESULT_CHARS)
    return f", on {moment_text(run.now)}, {verdict}: {run.goal}\n{calls}\nAnswer: {run.answer[:1500]}"


def _arguments(block: str) -> dict[str, Arguments | None]:
    try:
        given = json.loads(block)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The json block cannot be read: {error}.") from None
    if not isinstance(given, dict) or not all(isinstance(args, dict | None) for args in given.values()):
        raise InputError("The json block must give each goal's number its arguments, or null.")
    return given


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
