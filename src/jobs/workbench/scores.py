"""How a stored program does on its cases today. They run on their recordings, with no model and no tool."""

from dataclasses import dataclass

from pydantic import JsonValue

from ...agent.runner import Runner
from ...procedures.runbooks.cases import in_order
from ...procedures.runbooks.reports import CaseResult
from ...procedures.runtime.linking import link
from ...procedures.runtime.testing import run_test


@dataclass(frozen=True)
class Score:
    passed: int
    failed: list[CaseResult]
    example: JsonValue
    """The input of the first case."""


def score(runner: Runner, name: str) -> Score:
    procedure = runner.library.get(name)
    program, cases = procedure.program, in_order(runner.library.tests(procedure.id))
    links = link(program, runner.tools, runner.library)
    trials = enumerate((run_test(program, case, links) for case in cases), 1)
    failed = [CaseResult.of(number, trial) for number, trial in trials if trial.failure]
    return Score(len(cases) - len(failed), failed, cases[0].input if cases else None)
