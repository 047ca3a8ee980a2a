"""What a person does with procedures: write, edit, approve, retire and roll back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...errors import ConflictError, InputError, NotFoundError, did_you_mean
from ...formats.text import compact, shorten
from ...settings.secrets import redact
from ...system import clock
from ...tools.tool import Tool
from ..runtime.linking import Links, link, signatures
from ..runtime.sandbox import check_syntax
from ..runtime.testing import run_test
from ..runtime.trial import Trial
from ..source.edits import is_same_code
from ..source.program import Program, read_source
from ..store.basis import basis_now, documents_read
from ..store.grants import Grants
from ..store.known_tools import known_tools
from ..store.library import Library
from ..store.procedure import BY_HAND, Procedure, Version
from ..store.recording import Recording


@dataclass(frozen=True)
class Seen:
    """What the person had before them. A decision that names nothing applies to whatever stands now."""

    version: int | None = None
    revision: int | None = None

    def require(self, procedure: Procedure) -> None:
        if self.version == 0:
            raise ConflictError(
                f"There is a procedure {procedure.name} already. Edit it, or give this one another name."
            )
        if self.version not in (None, procedure.version):
            raise ConflictError(f"{procedure.name} has been changed since version {self.version}. Read it again.")
        if self.revision not in (None, procedure.revision):
            raise ConflictError(
                f"{procedure.name} has been changed meanwhile, and is {procedure.trust}. Read it again."
            )
        if self.version and self.revision is None and procedure.retired:  # a version does not show when that came
            raise ConflictError(
                f"{procedure.name} is retired: {procedure.reason}. Read it again, and name its revision or no version."
            )


ANY = Seen()
NOTHING = Seen(version=0)
"""The person believes that there is no such procedure."""


def add_procedure(
    library: Library,
    source: str,
    tools: Mapping[str, Tool] | None = None,
    *,
    runbook: str | None = None,
    tests: Sequence[Recording] | None = None,
    replacing: str | None = None,
    seen: Seen = ANY,
    drop_tests: bool = False,
    reason: str = "written by a person",
) -> Procedure:
    """Store trusted source, as the next version of `replacing`, or of the procedure with its name or runbook.

    `tests` replace those that it had. Otherwise it must pass those, or `drop_tests` drops the ones that it fails.
    """
    program, tools = _checked(source, runbook, tools or {}), {**known_tools(library.store), **(tools or {})}
    known = library.get(replacing) if replacing else _holder(library, program.name, runbook)
    if known:
        seen.require(known)
    links = link(program, tools, library)
    if tools:  # with none at hand nothing can be told, and it runs only where all that it names is found
        _require_tools(program, links, tools, known)
    procedure = known.model_copy(deep=True) if known else Procedure(source=program.source, author="person")
    procedure.source, procedure.runbook = program.source, runbook or procedure.runbook
    is_new_code = known is None or not is_same_code(known.source, program.source)
    is_deployed = tests is not None and procedure.author != "person" and not procedure.retired  # built, then taught
    if known and tests is None and known.source != program.source:
        tests = _passed_tests(library, known, program, tools, drop_tests=drop_tests)
    if is_new_code or is_deployed:
        procedure.author, procedure.retired = "person", {}
        procedure.signatures |= signatures(program, tools)
        calls = [call for test in tests or () for call in test.calls]
        procedure.grants.basis.documents |= documents_read(library.store, calls)
        _grant_all(library, procedure)
    return library.save(procedure, reason, tests)


def approve(library: Library, name: str, seen: Seen = ANY, tools: Mapping[str, Tool] | None = None) -> Procedure:
    """Grant all of it, under the tools, rules and documents of today, and lift any retirement."""
    procedure = library.get(name)
    seen.require(procedure)
    if tools:
        _require_tools(procedure.program, link(procedure.program, tools, library), tools, procedure)
        procedure.signatures |= signatures(procedure.program, tools)
    tests = _unrefuted_tests(library, procedure)
    procedure.retired = {}
    _grant_all(library, procedure)
    return library.save(procedure, "approved", tests)


def retire(library: Library, name: str, reason: str | None = None) -> Procedure:
    with library.changing(library.get(name).id) as procedure:
        why = shorten(redact(reason or ""), 500)
        procedure.retired[BY_HAND] = why or f"it was retired by hand on {clock.local_now():%Y-%m-%d}"
    return procedure


def roll_back(library: Library, name: str, number: int | None = None, seen: Seen = ANY) -> Procedure:
    """Make an earlier version, by default the one before, the next one, with the grants that its code had.

    A retired procedure stays so. Tests that it fails are dropped, but not cases that only lack a recording for it.
    """
    procedure = library.get(name)
    seen.require(procedure)
    earlier = {version.number: version for version in library.versions(procedure.id)[:-1]}
    if not earlier:
        raise NotFoundError(f"{procedure.name} has no earlier version.")
    if not (version := earlier.get(max(earlier) if number is None else number)):
        raise NotFoundError(f"The earlier versions of {procedure.name} are 1 to {max(earlier)}, and not {number}.")
    if not _does_the_same(procedure, version):
        last = next(each for each in reversed(earlier.values()) if _does_the_same(each, version))
        procedure.grants = last.grants or Grants(why_none="it is from before a retirement", needs_person=True)
    procedure.source, procedure.author, procedure.runbook = version.source, version.author, version.runbook
    links = link(procedure.program, known_tools(library.store), library)
    trials = [run_test(procedure.program, test, links) for test in library.tests(procedure.id)]
    passed = [trial.recording for trial in trials if not trial.failure or trial.dry_run.unanswered]
    return library.save(procedure, f"rolled back to version {version.number}", passed)


def _does_the_same(one: Procedure | Version, other: Version) -> bool:
    return one.runbook == other.runbook and is_same_code(one.source, other.source)


def _checked(source: str, runbook: str | None, tools: Mapping[str, Tool]) -> Program:
    if not isinstance(source, str):
        raise InputError(f"A procedure is Python source as text, not {type(source).__name__}.")
    if runbook is not None and not (isinstance(runbook, str) and runbook.strip()):
        raise InputError("A runbook is a text, and cannot be empty.")
    if runbook and redact(runbook) != runbook:
        raise InputError("The runbook holds a key or a password. Keep those in the tools.")
    program = read_source(source)
    if line := next((n for n, text in enumerate(program.source.split("\n"), 1) if redact(text) != text), None):
        raise InputError(f"Bad procedure, line {line}: it holds a key or a password. Keep those in the tools.")
    if program.name in tools:
        raise InputError(f"A tool is called {program.name}. Give the procedure another name.")
    check_syntax(program)
    return program


def _holder(library: Library, name: str, runbook: str | None) -> Procedure | None:
    named, for_runbook = library.holder_of(name), library.for_runbook(runbook) if runbook else None
    if named and for_runbook and named.id != for_runbook.id and not for_runbook.retired:
        raise ConflictError(f"This runbook belongs to {for_runbook.name}, and {name} is another procedure.")
    return named or for_runbook


def _require_tools(program: Program, links: Links, tools: Mapping[str, Tool], known: Procedure | None) -> None:
    """A tool that an earlier version has met is known, so an edit needs no tools at hand."""
    if unknown := min(set(links.missing) - {program.name, *(known.signatures if known else ())}, default=None):
        raise InputError(
            f"{program.name} calls {unknown}, which is no tool or usable procedure here.{did_you_mean(unknown, tools)}"
        )


def _grant_all(library: Library, procedure: Procedure) -> None:
    procedure.grants = Grants.of_person(basis_now(library.store, procedure))
    procedure.verified_at = clock.now()


def _unrefuted_tests(library: Library, procedure: Procedure) -> list[Recording]:
    return [test for test in library.tests(procedure.id) if test.run not in procedure.retired]


def _passed_tests(
    library: Library, old: Procedure, program: Program, tools: Mapping[str, Tool], *, drop_tests: bool
) -> list[Recording]:
    passed, old_links, links = [], link(old.program, tools, library), link(program, tools, library)
    for test in _unrefuted_tests(library, old):
        trial, before = run_test(program, test, links), run_test(old.program, test, old_links)
        is_unrecorded = trial.dry_run.unanswered and before.dry_run.unanswered
        if is_unrecorded or not (failure := trial.failure or _other_reads(before, trial)):
            passed.append(trial.recording)
        elif not drop_tests:
            raise InputError(
                f"{program.name} fails its test {shorten(test.goal or compact(test.input), 100)!r}: {failure}. "
                "If the change is meant, drop the test (`--drop-tests` at the terminal)."
            )
    return passed


def _other_reads(before: Trial, after: Trial) -> str | None:
    """A test passes on whatever results it is given, so it says nothing of a read that has changed or gone."""
    gone = [] if before.failure else [read for read in before.reads if read not in after.reads]
    new = [read for read in after.borrowed if read not in before.borrowed]
    differences = [*(f"it now reads {read}" for read in new), *(f"it no longer reads {read}" for read in gone)]
    return "; ".join(differences[:4]) or None
