"""What a person does with procedures: write, edit, approve, retire and roll back."""

import logging
from collections.abc import Mapping

from ...errors import ConflictError, InputError, NotFoundError, did_you_mean
from ...formats.text import shorten
from ...memory.profile import standing_rules
from ...settings.secrets import redact
from ...system import clock
from ...tools.tool import Tool
from ..runtime.linking import link
from ..runtime.sandbox import check_syntax
from ..runtime.testing import run_test
from ..source.program import read_source
from ..store.known_tools import known_tools
from ..store.library import Library
from ..store.procedure import BY_HAND, Procedure

logger = logging.getLogger(__name__)


def add_procedure(
    library: Library,
    source: str,
    tools: Mapping[str, Tool] | None = None,
    *,
    replacing: str | None = None,
    version: int | None = None,
    drop_tests: bool = False,
    reason: str = "written by a person",
) -> Procedure:
    """Store trusted source, as the next version of the procedure with its name, or of `replacing`.

    `version` is the one that was edited, or 0 for none. `drop_tests` drops the tests that the source fails.
    """
    if not isinstance(source, str):
        raise InputError(f"A procedure is Python source as text, not {type(source).__name__}.")
    program = read_source(source)
    if line := next((n for n, text in enumerate(program.source.split("\n"), 1) if redact(text) != text), None):
        raise InputError(f"Bad procedure, line {line}: it holds a key or a password. Keep those in the tools.")
    if program.name in (tools or ()):
        raise InputError(f"A tool is called {program.name}. Give the procedure another name.")
    check_syntax(program)
    known = library.get(replacing) if replacing else library.holder_of(program.name)
    if known and version == 0:
        raise ConflictError(f"There is a procedure {known.name} already. Edit it, or give this one another name.")
    if known and version not in (None, known.version):
        raise ConflictError(f"{known.name} has been changed since version {version}. Open it again.")
    links = link(program, tools or {}, library)
    for name in set(links.missing) - {program.name} if tools else ():
        hint = did_you_mean(name, tools or ())
        logger.warning("%s calls %s, which is no tool or procedure here.%s", program.name, name, hint)
    tests = [test for test in library.tests(known.id) if test.run not in known.objections] if known else []
    described = link(program, {**known_tools(library.store), **(tools or {})}, library) if tests else links
    trials = [run_test(program, test, described) for test in tests]
    if (failed := next((trial for trial in trials if trial.failure), None)) and not drop_tests:
        raise InputError(
            f"{program.name} fails its test {shorten(failed.recording.goal, 100)!r}: {failed.failure}. "
            "If the change is meant, drop the test (`--drop-tests` at the terminal)."
        )
    procedure = known or Procedure(source=program.source, author="person")
    procedure.source, procedure.author, procedure.signatures = program.source, "person", links.signatures(program)
    procedure.rules = list(standing_rules(library.store))
    procedure.approve()
    return library.save(procedure, reason, [trial.recording for trial in trials if not trial.failure])


def approve(library: Library, name: str, version: int | None = None) -> Procedure:
    """Trust all of it, under the rules that stand now. `version` is the one that the person has read."""
    procedure = library.get(name)
    if version not in (None, procedure.version):
        raise ConflictError(f"{procedure.name} has been changed since version {version}. Read it again.")
    tests = [test for test in library.tests(procedure.id) if test.run not in procedure.objections]
    procedure.rules = list(standing_rules(library.store))
    procedure.approve()
    return library.save(procedure, "approved", tests)


def retire(library: Library, name: str, reason: str | None = None) -> Procedure:
    with library.changing(library.get(name).id) as procedure:
        why = shorten(redact(reason or ""), 500)
        procedure.objections[BY_HAND] = why or f"it was retired by hand on {clock.local_now():%Y-%m-%d}"
    return procedure


def roll_back(library: Library, name: str, number: int | None = None) -> Procedure:
    """Make an earlier version, by default the one before, the next one. Tests that only later ones pass are dropped."""
    procedure = library.get(name)
    earlier = {version.number: version for version in library.versions(procedure.id)[:-1]}
    if not earlier:
        raise NotFoundError(f"{procedure.name} has no earlier version.")
    if not (version := earlier.get(max(earlier) if number is None else number)):
        raise NotFoundError(f"The earlier versions of {procedure.name} are 1 to {max(earlier)}, and not {number}.")
    program = read_source(version.source)
    links = link(program, known_tools(library.store), library)
    trials = [trial for test in library.tests(procedure.id) if not (trial := run_test(program, test, links)).failure]
    procedure.source, procedure.author, procedure.objections = version.source, version.author, {}
    procedure.sites = None if version.author == "person" else {}
    for trial in (trial for trial in trials if trial.confirms and not procedure.doubt):
        procedure.confirm(trial.sites, trial.recording.calls)
    return library.save(procedure, f"rolled back to version {version.number}", [trial.recording for trial in trials])
