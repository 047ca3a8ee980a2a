"""Storing a program that no person wrote. It inherits no grant: those come from the runs that this code reproduces."""

from collections.abc import Mapping, Sequence

from ...formats.text import compact
from ...memory.profile import standing_rules
from ...memory.store.store import Store
from ...tools.tool import Tool
from ..runtime.linking import signatures
from ..runtime.showing import call_text
from ..runtime.trial import Trial
from ..source.edits import is_same_code, renamed
from ..source.program import Program
from ..store.basis import READ_FILE, basis_now, documents_read, file_read
from ..store.grants import ANSWER, FILE, NOTE, Basis, Grants
from ..store.library import Library
from ..store.procedure import Author, Procedure, signatures_of
from ..trust.confirming import confirm
from ..trust.retirement import covering

_DEMONSTRATED = "it repeats a demonstration's changes without knowing why they were right"


def keep_written(
    library: Library,
    program: Program,
    trials: Sequence[Trial],
    tools: Mapping[str, Tool],
    *,
    reason: str,
    runbook: str | None = None,
    replacing: Procedure | None = None,
    draft: str | None = None,
    author: Author = "model",
) -> Procedure:
    """As a new procedure or the next version of one, with the trials as its tests. Raises ConflictError in a race.

    `draft` is a reason to give it no grants until a person does. A retired procedure stays retired.
    """
    store, tests = library.store, [trial.recording for trial in trials]
    calls = [call for test in tests for call in test.calls]
    name = program.name if replacing and replacing.name == program.name else library.free_name(program.name)
    source = renamed(program.source, name) if name != program.name else program.source
    procedure = replacing.model_copy(deep=True) if replacing else Procedure(source=source, author=author)
    procedure.source, procedure.runbook = source, runbook or procedure.runbook
    if not procedure.unaided.tokens:
        procedure.unaided = next((test.cost for test in tests if test.cost.tokens), procedure.unaided)
    procedure.signatures |= {name: known for name, known in signatures_of(calls).items() if name in program.calls}
    procedure.signatures |= signatures(program, tools)
    basis = Basis(tools=procedure.signatures)
    if author == "model":  # the tracer is shown no rules
        basis.rules = list(standing_rules(store))
    if author == "model" or procedure.acts:  # a traced look-up reads its documents again
        basis.documents = _documents_behind(store, procedure, trials)
    if not (replacing and _keeps_its_grants(store, replacing, procedure, author, draft)):
        procedure.author, procedure.grants, procedure.next_rewrite = author, Grants(basis=basis), 0
        if not procedure.retired and (retired := covering(library, procedure, tests)):
            draft = f"{retired.name}, for such goals, is retired: {retired.reason}"
        if author == "tracer" and procedure.acts:
            draft = draft or _DEMONSTRATED
        if draft:
            procedure.grants.withhold(draft)
    if author == "tracer" and procedure.earns_grants and not any(test.confirmed for test in tests):
        procedure.grants.give([ANSWER], "agreeing runs", basis_now(store, procedure))
    for trial in trials:
        confirm(library, procedure, trial)
    return library.save(procedure, reason, tests)


def _documents_behind(store: Store, procedure: Procedure, trials: Sequence[Trial]) -> dict[str, str]:
    """Each test is also marked with its files, so that a rewrite need not pass one whose file has changed."""
    earlier = basis_now(store, procedure).documents
    documents = {name: version for name, version in earlier.items() if not name.startswith((FILE, NOTE))}
    for trial in trials:
        test = trial.recording
        test.documents = _files_taken_as_read(store, trial) | ({} if test.labels else test.documents)
        documents |= test.documents | documents_read(store, test.calls)
    return documents


def _files_taken_as_read(store: Store, trial: Trial) -> dict[str, str]:
    """Those that the run read and the program neither reads nor writes, so what they said may be in its code."""
    test, versions = trial.recording, dict[str, str]()
    made = [call_text(call.tool, call.args) for call in (*trial.dry_run.calls, *test.side_effects)] + trial.reads
    for call in (call for call in test.calls if call.tool == READ_FILE and call.ok):
        if not any(f"path={compact(call.args.get('path'))}" in each for each in made):
            versions |= file_read(store, call, is_case=bool(test.labels))
    return versions


def _keeps_its_grants(store: Store, old: Procedure, new: Procedure, author: Author, draft: str | None) -> bool:
    """The same code again neither gives nor takes, unless a model has now written it under other conditions."""
    if draft or old.runbook != new.runbook or not is_same_code(old.source, new.source):
        return False
    return author == "tracer" or not old.grants.lacking(ANSWER, basis_now(store, new))
