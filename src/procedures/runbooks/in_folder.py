"""Building and correcting in a runbook's folder, which is then written back."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ..store.recording import Recording
from .building import Builder, Existing, Proposal
from .cases import merged
from .headings import Headings
from .reports import Built
from .skill import SOURCE, Skill, write_program, write_runbook


def propose_for(
    builder: Builder, skill: Skill, more_cases: Sequence[Recording] = (), *, fresh: bool = False
) -> Proposal:
    if not skill.takes_input:
        raise InputError(f"{skill.folder / SOURCE} takes no `input`, so this folder is not a runbook's.")
    existing = Existing(skill.program.source, follows_runbook=not skill.is_stale) if skill.program else None
    name = skill.program.name if skill.program else skill.runbook.name
    headings = Headings(skill.program.source if skill.program else "")
    cases = merged(skill.cases, [_respelt(case, headings) for case in more_cases])
    return builder.propose(skill.runbook.text, cases, name=name, existing=existing, fresh=fresh)


def _respelt(case: Recording, headings: Headings) -> Recording:
    """As a batch would give its row."""
    if not isinstance(row := case.input, dict):
        return case
    return case.model_copy(update={"args": {"input": headings.respelt(row)}})


def propose_correction_for(
    builder: Builder, skill: Skill, note: str | None, run_id: str | None = None, *, relabel: bool = False
) -> Proposal:
    if not (skill.program and skill.takes_input) or skill.is_stale:
        raise InputError(f"{skill.folder} has no program for its runbook. Run `pengenuity build {skill.folder}` first.")
    return builder.propose_correction(
        skill.runbook.text, skill.program.source, skill.cases, note, run_id, relabel=relabel
    )


def keep_in(builder: Builder, skill: Skill, proposal: Proposal) -> Built:
    """The folder comes first, so that what was paid for is not lost if storing it fails."""
    built = proposal.built
    if built.runbook != skill.runbook.text:
        write_runbook(skill.runbook, built.runbook)
    write_program(skill.folder, built.source, proposal.cases, built.runbook)
    return builder.keep(proposal)


def is_folder(name: str) -> bool:
    """Whether a name that may also be a procedure's is that of a folder with a program."""
    return (Path(name) / SOURCE).is_file()
