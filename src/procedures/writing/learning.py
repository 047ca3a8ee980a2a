"""What a run that a model solved alone leaves behind: its recording, a traced look-up or a written program."""

import json
from collections.abc import Mapping, Sequence

from ...errors import ConflictError
from ...tools.tool import Tool
from ..routing import route
from ..runtime.linking import link
from ..runtime.testing import run_test
from ..runtime.trial import Trial
from ..source.edits import renamed
from ..source.program import read_source
from ..store.known_tools import note_tools
from ..store.library import Library
from ..store.procedure import BY_HAND, Procedure
from ..store.recording import Recording
from ..store.solved_runs import SolvedRun, SolvedRuns, nearest, solved_among
from ..trust.confirming import confirm
from .attempts import write_from
from .author import Author
from .keeping import keep_written
from .tracer import Traced, trace

_MOST_ALIKE = 6  # solved runs that are kept of one kind
_CONTESTED = "two confirmed runs of its wording went different ways"


def learn_from_model(
    library: Library,
    recording: Recording,
    tools: Mapping[str, Tool],
    author: Author | None,
    *,
    near: Sequence[SolvedRun] | None = None,
) -> Procedure | None:
    """`author` is asked only if the goal has recurred. `near` is what a search found when the run began."""
    solved = SolvedRuns(library.store)
    near = solved_among(nearest(library.store, recording.goal)) if near is None else solved.current(near)
    alike = [each for each in near if each.went_like(recording)]
    declined = any(each.declined for each in alike)
    if author and alike and not declined:
        stored = write_from(author, alike, recording)
        if stored and library.tested_by(recording.run):
            return stored.procedure
        declined, alike = stored is None, [] if stored else alike  # the author may find it to be of another kind
    spare = sorted(alike, key=lambda each: not each.confirmed)[max(_MOST_ALIKE, _agreements(library)) - 1 :]
    solved.keep(recording, declined=declined, instead_of=spare)
    note_tools(library.store, tools)
    if recording.confirmed:
        return learn_by_tracing(library, recording, tools)
    return _learn_by_agreement(library, recording, near, tools) if len(alike) + 1 >= _agreements(library) else None


def learn_by_tracing(library: Library, recording: Recording, tools: Mapping[str, Tool]) -> Procedure | None:
    """From a confirmed run. One that a written procedure reproduces already becomes a test of that procedure."""
    worded = _routed(library, recording)
    usable = [each for each in worded if not each.retired]
    for known in (each for each in usable if each.author != "tracer"):
        if (trial := run_test(known.program, recording, link(known.program, tools, library))).confirms:
            return add_test(library, known, trial)
    if recording.side_effects and not recording.is_taught:
        _contest(library, usable)
        return None
    if not recording.is_taught and any(BY_HAND in each.retired for each in worded):
        return None  # a person wants no procedure for this
    if merged := _merge(library, recording, tools, usable):
        return merged
    if (traced := trace(recording, (), _actions(recording, tools))) is None:
        return None
    if traced.hands_over and not recording.is_taught:
        return None
    if not usable:
        return _keep(library, traced, [recording], tools, None)
    rival = usable[0]
    if rival.author == "tracer" and recording.is_taught and not traced.hands_over:
        return _keep(library, traced, [recording], tools, rival)  # the later one corrects the earlier
    return rival if recording.is_taught else None


def add_test(library: Library, procedure: Procedure, trial: Trial) -> Procedure:
    confirm(library, procedure, trial)
    others = [test for test in library.tests(procedure.id) if test.run != trial.recording.run]
    return library.save(procedure, "confirmed by a run", [*others, trial.recording])


def _contest(library: Library, worded: Sequence[Procedure]) -> None:
    """A goal that has led to a change is no look-up."""
    for look_up in (each for each in worded if each.author == "tracer" and not each.acts):
        with library.changing(look_up.id) as procedure:
            procedure.grants.withhold(_CONTESTED)


def _merge(
    library: Library, recording: Recording, tools: Mapping[str, Tool], worded: Sequence[Procedure]
) -> Procedure | None:
    """The next version of a traced procedure whose runs went the same way as this one."""
    near = worded or library.with_ids([hit.id for hit in nearest(library.store, recording.goal)[:3]])
    for known in (each for each in near if each.author == "tracer" and not each.retired):
        earlier = [test for test in library.tests(known.id) if test.run != recording.run]
        traced = trace(recording, earlier, _actions(recording, tools)) if earlier else None
        if traced and (not traced.hands_over or (worded and not known.grants.sites)):
            return _keep(library, traced, [*earlier, recording], tools, known)
    return None


def _learn_by_agreement(
    library: Library, recording: Recording, near: Sequence[SolvedRun], tools: Mapping[str, Tool]
) -> Procedure | None:
    """From runs that nobody checked: only reads, with different values, and none that went another way."""
    actions = _actions(recording, tools)
    if _routed(library, recording) or not (first := trace(recording, (), actions)):
        return None
    program = read_source(first.source)
    others = SolvedRuns(library.store).recordings(each.id for each in near)
    earlier = [run for run in others if run.run != recording.run and route(run.goal, [program], run.now)]
    if (traced := trace(recording, earlier, actions)) is None or traced.hands_over:
        return None
    if len({json.dumps(args, sort_keys=True) for args in traced.args}) < _agreements(library):
        return None
    return _keep(library, traced, [*earlier, recording], tools, None)


def _keep(
    library: Library, traced: Traced, runs: Sequence[Recording], tools: Mapping[str, Tool], known: Procedure | None
) -> Procedure | None:
    """As the next version of `known`. A program that always hands over keeps its runs for a later author."""
    taken = {name for run in runs for name in run.functions} | set(tools)
    name = known.name if known else library.free_name(read_source(traced.source).name, taken)
    program = read_source(renamed(traced.source, name))
    tests = [run.model_copy(update={"args": args}) for run, args in zip(runs, traced.args, strict=True)]
    draft: str | None
    if traced.hands_over:
        draft, trials = f"it only reads, and leaves the rest to a model: {traced.hands_over}", list(map(Trial, tests))
    else:
        links = link(program, tools, library)
        draft = _CONTESTED if known and known.grants.why_none == _CONTESTED else None  # one more run settles nothing
        trials = [run_test(program, test, links) for test in tests]
    if any(trial.failure for trial in trials):
        return None
    try:
        reason = "traced from a run"
        return keep_written(
            library, program, trials, tools, reason=reason, replacing=known, draft=draft, author="tracer"
        )
    except ConflictError:  # another run has just traced it
        return None


def _routed(library: Library, recording: Recording) -> list[Procedure]:
    goal = recording.goal
    return [each for each in library.worded_like(goal) if route(goal, [each.program], recording.now)]


def _actions(recording: Recording, tools: Mapping[str, Tool]) -> set[str]:
    return {name for name, tool in tools.items() if not tool.read_only} | {each.tool for each in recording.side_effects}


def _agreements(library: Library) -> int:
    return library.store.settings.learning.agreements
