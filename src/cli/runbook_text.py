"""What building, testing and teaching a runbook's program have found, in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..formats.text import compact, shorten

if TYPE_CHECKING:
    from ..procedures.runbooks.deploying import Taught, Tested
    from ..procedures.runbooks.past_runs import Behaviour, ChangedRun
    from ..procedures.runbooks.reports import Built, CaseResult

_MOST_RUNS = 20


def built_text(built: "Built") -> str:
    from ..models.usage import dollars

    total, usage = built.passed + len(built.failed), built.usage
    lines = [built.diff, *map(_failure, built.failed)]
    lines += [f"Note: {note}" for note in built.notes]
    lines.append(changes_text(built.changed, built.compared, built.not_compared))
    lines.append(f"{built.passed} of {total} cases pass." if total else "It has no cases, so nothing has tested it.")
    if built.held_out:
        lines.append(f"Of those that the author never saw: {built.held_out_passed} of {built.held_out}.")
    price = "" if usage.cost is None else f", {dollars(usage.cost)}"
    lines.append(f"Cost: {usage.model_calls} requests, {usage.total_tokens:,} tokens{price}.")
    lines.append(f"{built.name} is stored: {built.trust}." if built.trust else "Nothing has been stored.")
    if built.reason:
        lines.append(f"Why: {built.reason}. To trust it as it is: pengenuity procedures {built.name} --approve")
    return "\n".join(filter(None, lines))


def tested_text(tested: "Tested") -> str:
    total = tested.passed + len(tested.failed)
    summary = [f"{tested.passed} of {total} cases pass."] if total else []
    lines = [*map(_failure, tested.failed), f"{tested.folder}: {' '.join([*summary, *tested.warnings])}"]
    if any("is recorded" in (case.failure or "") for case in tested.failed):
        lines.append("`pengenuity build` records what is missing.")
    return "\n".join(lines)


def taught_text(taught: "Taught") -> str:
    state = f"{taught.action}, {taught.trust}" if taught.trust else f"would be {taught.action}"
    runs = changes_text(taught.runs.changed, taught.runs.compared, taught.runs.unknown)
    return "\n".join(filter(None, [" ".join([f"{taught.name}: {state}.", *taught.warnings]), runs]))


def changes_text(changed: "Sequence[ChangedRun]", compared: int, unknown: int) -> str:
    lines = [f"{len(changed)} of {compared} recent runs would now go differently."] if compared else []
    for run in changed[:_MOST_RUNS]:
        lines.append(f"  {run.run_id}  {shorten(compact(run.input), 100)}")
        lines += [f"    was: {_behaviour(run.before)}", f"    now: {_behaviour(run.after)}"]
    if len(changed) > _MOST_RUNS:
        lines.append(f"  And {len(changed) - _MOST_RUNS} more.")
    if unknown:
        lines.append(f"{unknown} runs could not be replayed, since the program now asks something that they did not.")
    return "\n".join(lines)


def _failure(case: "CaseResult") -> str:
    kind = "contradicts the runbook" if case.contradicted else "fails (held out)" if case.held_out else "fails"
    return f"{case.place} {kind}: {shorten(compact(case.input), 100)}\n  {case.failure}."


def _behaviour(done: "Behaviour") -> str:
    effects = [f"{tool}({', '.join(f'{k}={compact(v)}' for k, v in args.items())})" for tool, args in done.effects]
    return shorten(f"{', '.join(effects) or 'no change'} -> {done.stopped or compact(done.output)}", 300)
