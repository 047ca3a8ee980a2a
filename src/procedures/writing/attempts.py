"""When a capable model is asked for a program, and what it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ...errors import ConflictError
from ...memory.profile import standing_rules
from ..runtime.linking import link
from ..runtime.testing import run_test
from ..store.basis import has_read_anew, is_outdated
from ..store.procedure import Procedure
from ..store.recording import Arguments, Recording
from ..store.solved_runs import SolvedRun, SolvedRuns, nearest, solved_among
from ..trust.retirement import retired_for
from .author import Author, Written
from .from_runs import FromRuns
from .keeping import keep_written

_MOST_RUNS = 3


@dataclass(frozen=True)
class Stored:
    procedure: Procedure
    waiting_args: Arguments | None = None


def write_for(author: Author, solved: str, goal: str, now: datetime) -> Stored | None:
    """A program for a goal that has not been run, from an earlier run of its kind."""
    return _write(author, SolvedRuns(author.library.store).recordings([solved]), waiting=(goal, now))


def write_from(author: Author, earlier: Sequence[SolvedRun], recording: Recording) -> Stored | None:
    """A program for a run that has just ended, and for the earlier ones that went like it."""
    chosen = sorted(earlier, key=lambda each: not each.confirmed)[: _MOST_RUNS - 1]
    return _write(author, [*SolvedRuns(author.library.store).recordings(each.id for each in chosen), recording])


def extend(author: Author, procedure: Procedure, reason: str, recording: Recording) -> Stored | None:
    """A next version that also does what a model did after the procedure had handed over."""
    library = author.library
    if not has_read_anew(library.store, procedure, recording):
        return None
    if procedure.author == "tracer":
        stored = _write(author, [*library.tests(procedure.id)[-_MOST_RUNS + 1 :], recording])
    else:
        stored = _write(author, [recording], base=procedure, hand_over=reason)
    if stored is None:
        hand_overs = library.figures(procedure.id).hand_overs
        with library.changing(procedure.id) as unchanged:
            unchanged.next_rewrite = 2 * hand_overs + 2
    return stored


def write_ahead(author: Author, most: int) -> Iterator[Procedure]:
    """Programs for the solved runs that were confirmed or have recurred, before the next such goal comes."""
    store, done = author.library.store, set[str]()
    for solved in reversed(SolvedRuns(store).all()):
        if not most or solved.declined or solved.id in done or set(solved.tools) - author.tools.keys():
            continue
        near = solved_among(nearest(store, solved.goal))
        alike = (each for each in near if each.uses(solved.tools, solved.side_effects))
        kin = [solved, *(each for each in alike if each.id != solved.id)]
        if solved.confirmed or len(kin) > 1:
            most -= 1
            done |= {each.id for each in kin}
            if stored := _write(author, SolvedRuns(store).recordings(each.id for each in kin[:_MOST_RUNS])):
                yield stored.procedure


def _write(
    author: Author,
    runs: Sequence[Recording],
    *,
    waiting: tuple[str, datetime] | None = None,
    base: Procedure | None = None,
    hand_over: str | None = None,
) -> Stored | None:
    library, solved = author.library, SolvedRuns(author.library.store)
    if outdated := [run.run for run in runs if is_outdated(library.store, run)]:
        solved.drop(outdated)
    if not (runs := [run for run in runs if run.run not in outdated]):  # or another run has just written from them
        return None
    task = _task(author, runs, waiting, base, hand_over)
    if (written := author.compose(task)) is None:
        solved.decline(run.run for run in runs)
        return None
    replacing = task.base if written.is_rewrite else _traced_from(author, written)
    if replacing and replacing.retired:
        replacing = None  # it stays retired, and this is a draft beside it
    # What a rewrite does in a case that was handed over is new, even where the call itself is an old one.
    new_cases = [each for each in written.trials if hand_over and each.recording.run == runs[-1].run]
    unproven = {site for each in new_cases if not each.confirms for site in each.sites}
    trials = [replace(trial, sites=trial.sites - unproven) for trial in written.trials]
    reason = f"extended after a hand-over: {hand_over}" if hand_over else "written from recorded runs"
    try:
        procedure = keep_written(library, written.program, trials, author.tools, reason=reason, replacing=replacing)
    except ConflictError:  # another run has written it meanwhile
        return None
    solved.drop(trial.recording.run for trial in trials)
    return Stored(procedure, written.waiting_args)


def _task(
    author: Author,
    runs: Sequence[Recording],
    waiting: tuple[str, datetime] | None,
    base: Procedure | None,
    hand_over: str | None,
) -> FromRuns:
    """After a bad verdict, the retired procedure is the one to mend, on the tests that the verdict left alone."""
    library, store = author.library, author.library.store
    near = library.with_ids([hit.id for hit in nearest(store, runs[-1].goal)[:3]])
    retired = retired_for(library, runs[-1])
    base = base or _of_the_same_tools(author, runs[-1], near) or retired
    complaints = list(dict.fromkeys(why for each in [retired, *near] if each for why in each.retired.values()))
    spared = {*(run.run for run in runs), *(base.retired if base else ())}
    tests = [test for test in library.tests(base.id) if test.run not in spared] if base else []
    tests = [test for test in tests if not is_outdated(store, test)]
    rules = [rule.text for rule in standing_rules(store).values()]
    return FromRuns(runs, rules, waiting, base, tests, hand_over, complaints, must_extend=bool(base and base.retired))


def _of_the_same_tools(author: Author, run: Recording, near: Sequence[Procedure]) -> Procedure | None:
    """The nearest of a model's procedures that could have made this run, had it known the case."""
    used = {call.tool for call in run.calls if call.ok}
    for procedure in (each for each in near if each.author == "model" and not (each.retired or each.runbook)):
        if used == {tool.name for tool in link(procedure.program, author.tools, author.library).tools.values()}:
            return procedure
    return None


def _traced_from(author: Author, written: Written) -> Procedure | None:
    """The traced procedure that this one takes the place of. Its tests become this one's."""
    library, runs = author.library, {trial.recording.run for trial in written.trials}
    for traced in (each for run in sorted(runs) for each in library.tested_by(run) if each.author == "tracer"):
        links = link(written.program, author.tools, library)
        others = [test for test in library.tests(traced.id) if test.run not in runs]
        trials = [run_test(written.program, test, links) for test in others]
        if not any(trial.failure for trial in trials):
            written.trials.extend(trials)
            return traced
    return None
