"""What a run that a model solved alone leaves behind: a precedent, a traced procedure or a written one."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...errors import ConflictError
from ...tools.tool import Tool
from ..routing import route
from ..runtime.linking import link
from ..runtime.testing import Trial, run_test
from ..source.edits import renamed
from ..source.program import read_source
from ..source.python_text import function_name
from ..store.known_tools import note_tools
from ..store.library import Library
from ..store.procedure import BY_HAND, Procedure, signatures_of
from ..store.recording import Recording
from ..store.solved_runs import Precedent, Precedents, nearest, precedents_among
from .attempts import write_from
from .author import Author
from .tracer import Traced, trace

_MOST_ALIKE = 6  # precedents that are kept of one kind
_CONTESTED = "two confirmed runs of its wording went different ways"


def learn_from_model(
    library: Library,
    recording: Recording,
    tools: Mapping[str, Tool],
    author: Author | None,
    *,
    near: Sequence[Precedent] | None = None,
) -> Procedure | None:
    """`author` is asked only if the goal has recurred. `near` is what a search found when the run began."""
    precedents = Precedents(library.store)
    near = precedents_among(nearest(library.store, recording.goal)) if near is None else precedents.current(near)
    alike = [each for each in near if each.went_like(recording)]
    declined = any(each.declined for each in alike)
    if author and alike and not declined:
        stored = write_from(author, alike, recording)
        if stored and library.tested_by(recording.run):
            return stored.procedure
        declined, alike = stored is None, [] if stored else alike  # the author may find it to be of another kind
    spare = sorted(alike, key=lambda each: not each.confirmed)[max(_MOST_ALIKE, _agreements(library)) - 1 :]
    precedents.keep(recording, declined=declined, instead_of=spare)
    note_tools(library.store, tools)
    if recording.confirmed:
        return learn_by_tracing(library, recording, tools)
    return _learn_by_agreement(library, recording, near, tools) if len(alike) + 1 >= _agreements(library) else None


def learn_by_tracing(library: Library, recording: Recording, tools: Mapping[str, Tool]) -> Procedure | None:
    """From a confirmed run. One that a written procedure reproduces already becomes a test of that procedure."""
    worded = _routed(library, recording)
    if not recording.is_taught and any(BY_HAND in each.objections for each in worded):
        return None  # a person has retired this, and a passed check does not overrule that
    for known in (each for each in worded if each.author != "tracer"):
        if (trial := run_test(known.program, recording, link(known.program, tools, library))).confirms:
            return add_test(library, known, trial)
    if merged := _merge(library, recording, tools, worded):
        return merged
    if (traced := trace(recording, (), _actions(recording, tools))) is None:
        return None
    rival = next((each for each in worded if each.state != "retired"), None)
    if rival is None:
        is_useful = recording.is_taught or not traced.hands_over
        return _store(library, traced, [recording], tools, None) if is_useful else None
    if rival.author == "tracer" and _is_contested(library, rival, recording):
        with library.changing(rival.id) as rival:
            rival.distrust(_CONTESTED, hold=True)
    elif rival.author == "tracer" and not traced.hands_over and (recording.is_taught or rival.is_held):
        return _store(library, traced, [recording], tools, rival)  # the later one corrects the earlier
    return rival if recording.is_taught else None


def _is_contested(library: Library, traced: Procedure, recording: Recording) -> bool:
    """Whether a run that its trace cannot take in shows that the wording leaves a choice of what to change."""
    changes = {frozenset(call.tool for call in run.side_effects) for run in (*library.tests(traced.id), recording)}
    return len(changes) > 1 or (traced.acts and traced.verified_at is not None)


def _merge(
    library: Library, recording: Recording, tools: Mapping[str, Tool], worded: Sequence[Procedure]
) -> Procedure | None:
    """The next version of a traced procedure whose runs went the same way as this one."""
    near = worded or library.with_ids([hit.id for hit in nearest(library.store, recording.goal)[:3]])
    for known in (each for each in near if each.author == "tracer" and (worded or each.state != "retired")):
        earlier = [test for test in library.tests(known.id) if test.run not in {recording.run, *known.objections}]
        is_revived = known.state == "retired"
        traced = trace(recording, earlier, _actions(recording, tools)) if earlier or is_revived else None
        if traced and is_revived and earlier and known.acts and not recording.is_taught:
            return known  # one more run that went the old way shows nothing about the one that went wrong
        if traced and (not traced.hands_over or (worded and known.is_held)):
            return _store(library, traced, [*earlier, recording], tools, known)
    return None


def add_test(library: Library, procedure: Procedure, trial: Trial) -> Procedure:
    procedure.objections.pop(trial.recording.run, None)
    if trial.confirms:
        procedure.confirm(trial.sites, trial.recording.calls)
    others = [test for test in library.tests(procedure.id) if test.run != trial.recording.run]
    return library.save(procedure, "confirmed by a run", [*others, trial.recording])


def _learn_by_agreement(
    library: Library, recording: Recording, near: Sequence[Precedent], tools: Mapping[str, Tool]
) -> Procedure | None:
    """From runs that nobody checked: only reads, with different values, and none that went another way."""
    actions = _actions(recording, tools)
    if recording.side_effects or _routed(library, recording) or not (first := trace(recording, (), actions)):
        return None
    program = read_source(first.source)
    others = Precedents(library.store).recordings(each.id for each in near)
    earlier = [run for run in others if run.run != recording.run and route(run.goal, [program], run.now)]
    if (traced := trace(recording, earlier, actions)) is None or traced.hands_over:
        return None
    if len({json.dumps(args, sort_keys=True) for args in traced.args}) < _agreements(library):
        return None
    return _store(library, traced, [*earlier, recording], tools, None)


def _store(
    library: Library, traced: Traced, runs: Sequence[Recording], tools: Mapping[str, Tool], known: Procedure | None
) -> Procedure | None:
    """As the next version of `known`. A program that always hands over keeps its runs for a later author."""
    taken = {function_name(call.tool) for run in runs for call in run.calls} | set(tools)
    name = known.name if known else library.free_name(read_source(traced.source).name, taken)
    program = read_source(renamed(traced.source, name))
    tests = [run.model_copy(update={"args": args}) for run, args in zip(runs, traced.args, strict=True)]
    links = link(program, tools, library)
    if not traced.hands_over and any(run_test(program, test, links).failure for test in tests):
        return None
    procedure = Procedure(
        source=program.source,
        author="tracer",
        signatures=signatures_of(call for call in runs[-1].calls if function_name(call.tool) in program.calls),
        unaided=next((run.cost for run in runs if run.cost.tokens), runs[0].cost),
        **(known.lineage if known else {}),
    )
    if known and known.doubt == _CONTESTED:  # one more good run settles nothing
        procedure.distrust(_CONTESTED, hold=True)
    elif traced.hands_over:
        procedure.distrust(f"it only reads, and leaves the rest to a model: {traced.hands_over}", hold=True)
    else:
        procedure.confirm()
    with suppress(ConflictError):  # another run has just traced it
        return library.save(procedure, "traced from a run", tests)
    return None


def _routed(library: Library, recording: Recording) -> list[Procedure]:
    goal = recording.goal
    return [each for each in library.worded_like(goal) if route(goal, [each.program], recording.now)]


def _actions(recording: Recording, tools: Mapping[str, Tool]) -> set[str]:
    return {name for name, tool in tools.items() if not tool.read_only} | {each.tool for each in recording.side_effects}


def _agreements(library: Library) -> int:
    return library.store.settings.learning.agreements
