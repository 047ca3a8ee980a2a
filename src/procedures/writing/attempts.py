"""When a capable model is asked for a program, and how far what it writes is trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from ...errors import ConflictError
from ...memory.profile import standing_rules
from ..runtime.linking import link
from ..runtime.testing import run_test
from ..source.edits import renamed
from ..store.procedure import Procedure
from ..store.recording import Arguments, Cost, Recording
from ..store.solved_runs import Precedent, Precedents, nearest, precedents_among
from .author import Author, Written
from .from_runs import FromRuns

UNCONFIRMED = "it has not reproduced a confirmed run yet"
_MOST_RUNS = 3


@dataclass(frozen=True)
class Stored:
    procedure: Procedure
    waiting_args: Arguments | None = None


def write_for(author: Author, precedent: str, goal: str, now: datetime) -> Stored | None:
    """A program for a goal that has not been run, from an earlier run of its kind."""
    return _write(author, Precedents(author.library.store).recordings([precedent]), waiting=(goal, now))


def write_from(author: Author, earlier: Sequence[Precedent], recording: Recording) -> Stored | None:
    """A program for a run that has just ended, and for the earlier ones that went like it."""
    chosen = sorted(earlier, key=lambda each: not each.confirmed)[: _MOST_RUNS - 1]
    return _write(author, [*Precedents(author.library.store).recordings(each.id for each in chosen), recording])


def extend(author: Author, procedure: Procedure, reason: str, recording: Recording) -> Stored | None:
    """A next version that also does what a model did after the procedure had handed over."""
    library = author.library
    if procedure.author == "tracer":
        stored = _write(author, [*library.tests(procedure.id)[-_MOST_RUNS + 1 :], recording])
    else:
        stored = _write(author, [recording], base=procedure, hand_over=reason)
    if stored is None:
        with library.changing(procedure.id) as unchanged:
            unchanged.next_rewrite = 2 * unchanged.figures.hand_overs + 2
    return stored


def write_ahead(author: Author, most: int) -> Iterator[Procedure]:
    """Programs for the precedents that were confirmed or have recurred, before the next such goal comes."""
    store, done = author.library.store, set[str]()
    for precedent in reversed(Precedents(store).all()):
        if not most or precedent.declined or precedent.id in done or set(precedent.tools) - author.tools.keys():
            continue
        near = precedents_among(nearest(store, precedent.goal))
        alike = (each for each in near if each.uses(precedent.tools, precedent.side_effects))
        kin = [precedent, *(each for each in alike if each.id != precedent.id)]
        if precedent.confirmed or len(kin) > 1:
            most -= 1
            done |= {each.id for each in kin}
            if stored := _write(author, Precedents(store).recordings(each.id for each in kin[:_MOST_RUNS])):
                yield stored.procedure


def _write(
    author: Author,
    runs: Sequence[Recording],
    *,
    waiting: tuple[str, datetime] | None = None,
    base: Procedure | None = None,
    hand_over: str | None = None,
) -> Stored | None:
    library, rules = author.library, standing_rules(author.library.store)
    if not runs:  # another run has just written from them
        return None
    near = library.with_ids([hit.id for hit in nearest(library.store, runs[-1].goal)[:3]])
    base = base or _of_the_same_tools(author, runs[-1], near)
    complaints = [why for each in near for why in each.objections.values()]
    tests = [test for test in library.tests(base.id) if test.run not in {run.run for run in runs}] if base else []
    commission = FromRuns(runs, [rule.text for rule in rules.values()], waiting, base, tests, hand_over, complaints)
    precedents = Precedents(library.store)
    if (written := author.compose(commission)) is None:
        precedents.decline(run.run for run in runs)
        return None
    procedure = _procedure(author, written, commission)
    procedure.rules = list(rules)
    reason = f"extended after a hand-over: {hand_over}" if hand_over else "written from recorded runs"
    try:
        library.save(procedure, reason, [trial.recording for trial in written.trials])
    except ConflictError:  # another run has written it meanwhile
        return None
    precedents.drop(trial.recording.run for trial in written.trials)
    return Stored(procedure, written.waiting_args)


def _of_the_same_tools(author: Author, run: Recording, near: Sequence[Procedure]) -> Procedure | None:
    """The nearest of a model's procedures that could have made this run, had it known the case."""
    used = {call.tool for call in run.calls if call.ok}
    for procedure in (each for each in near if each.author == "model" and each.state != "retired"):
        if used == {tool.name for tool in link(procedure.program, author.tools, author.library).tools.values()}:
            return procedure
    return None


def _procedure(author: Author, written: Written, commission: FromRuns) -> Procedure:
    """What is stored. It inherits no trust: that comes from the confirmed runs which this very code reproduces."""
    library, program, trials = author.library, written.program, written.trials
    known = commission.base if written.is_rewrite else _traced_from(author, written)
    name = program.name if known and known.name == program.name else library.free_name(program.name)
    costs = [trial.recording.cost for trial in trials if trial.recording.cost.tokens]
    procedure = Procedure(
        source=renamed(program.source, name) if name != program.name else program.source,
        author="model",
        doubt=UNCONFIRMED,
        sites={},
        signatures=link(program, author.tools, library).signatures(program),
        unaided=known.unaided if known and known.unaided.tokens else next(iter(costs), Cost()),
        **(known.lineage if known else {}),
    )
    # What a rewrite does in a case that was handed over is new, even where the call itself is an old one.
    new_case = commission.runs[-1].run if commission.hand_over else None
    added = {site for each in trials if each.recording.run == new_case and not each.confirms for site in each.sites}
    for trial in (trial for trial in trials if trial.confirms):
        procedure.confirm(trial.sites - added, trial.recording.calls)
    return procedure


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
