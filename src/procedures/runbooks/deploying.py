"""Testing procedures' folders on their recordings, and putting them into a store."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...errors import InputError, PengenuityError, did_you_mean, naming
from ...tools.tool import Tool
from ..runtime.dry_run import LookUp
from ..runtime.linking import Links, link
from ..runtime.sandbox import check_syntax
from ..runtime.testing import read_now, run_test
from ..runtime.trial import Trial
from ..source.program import Program
from ..store.library import Library
from ..store.procedure import Procedure
from ..trust.decisions import add_procedure, retire
from ..writing.keeping import keep_written
from .corrections import corrections_since
from .folder import PAGE
from .past_runs import Comparison, compare_runs
from .reports import CaseResult
from .skill import SOURCE, Skill, read_skill, skill_folders

_STALE = "the runbook has changed since the program was built"
_HOMES = "procedure folders"


class Tested(BaseModel):
    folder: Path
    passed: int
    failed: list[CaseResult]
    warnings: list[str]


class Taught(BaseModel):
    name: str
    folder: Path | None
    action: Literal["added", "updated", "unchanged", "retired"]
    trust: str | None = None
    """None after a dry run."""
    warnings: list[str] = []
    runs: Comparison = Comparison()


@dataclass(frozen=True)
class _Checked:
    skill: Skill
    program: Program
    trials: list[Trial]

    @property
    def runbook(self) -> str | None:
        return self.skill.runbook.text if self.skill.takes_input else None

    @property
    def result(self) -> Tested:
        failed = [CaseResult.of(number, trial) for number, trial in enumerate(self.trials, 1) if trial.failure]
        warnings = [] if self.trials else ["It has no cases."]
        if self.skill.is_stale:
            advice = f"Run `build`, or delete the last line of {SOURCE} if the program follows it."
            warnings.append(f"{_STALE.capitalize()}. {advice}")
        return Tested(folder=self.skill.folder, passed=len(self.trials) - len(failed), failed=failed, warnings=warnings)


def check_folders(roots: Iterable[Path]) -> list[Tested]:
    """With no model, tool or store. A root is a procedure's folder, or holds some."""
    skills = [skill for root in roots for skill in _skills_in(root)]
    programs = {skill.program.name: skill.program for skill in skills if skill.program}
    results = []
    for skill in skills:
        if skill.program:
            links = Links({}, _as_procedures(programs, but=skill.program.name), [])
            results.append(_check(skill, skill.program, links, None).result)
        else:
            results.append(Tested(folder=skill.folder, passed=0, failed=[], warnings=[f"It has no {SOURCE}."]))
    return results


def teach_folders(
    library: Library, tools: Mapping[str, Tool], root: Path, *, dry_run: bool = False, prune: bool = False
) -> list[Taught]:
    """Nothing is stored unless every folder passes its cases. `prune` retires what was taught from here and is gone."""
    skills = _skills_in(root, may_be_empty=prune)
    checked = _check_all(library, tools, skills)
    if failures := [f"{case.place}: {case.failure}." for each in checked for case in each.result.failed]:
        raise PengenuityError("\n".join(["Nothing was taught, since cases fail.", *failures]))
    homes, taught, present = _homes(library), [], {}
    for each in checked:
        known = library.holder_of(each.program.name) or (library.for_runbook(each.runbook) if each.runbook else None)
        taught.append(_preview(library, tools, each, known))
        if procedure := known if dry_run else _store(library, tools, each, known):
            present[procedure.id] = _home(each.skill.folder)
        if procedure and not dry_run:
            taught[-1].trust = procedure.trust
            taught[-1].warnings += [f"It is not trusted: {procedure.reason}."] if procedure.reason else []
    gone = [id for id, home in homes.items() if id not in present and Path(home).is_relative_to(_home(root))]
    for procedure in library.with_ids(gone) if prune else ():
        if not procedure.retired:
            taught.append(Taught(name=procedure.name, folder=None, action="retired"))
            if not dry_run:
                taught[-1].trust = retire(library, procedure.id, f"its folder has left {root}").trust
    if not dry_run:
        _note_homes(library, present)
    return taught


def _skills_in(root: Path, *, may_be_empty: bool = False) -> list[Skill]:
    skills = [read_skill(folder) for folder in skill_folders(root)]
    if not (skills or may_be_empty):
        raise InputError(f"Neither {root} nor a folder in it has a {PAGE}.")
    if skills and not any(skill.program for skill in skills):
        raise InputError(f"{skills[0].folder} has no {SOURCE}. `pengenuity build {skills[0].folder}` writes it.")
    return skills


def _check_all(library: Library, tools: Mapping[str, Tool], skills: Sequence[Skill]) -> list[_Checked]:
    """Those that others call come first."""
    programs = {skill.program.name: skill.program for skill in skills if skill.program}
    checked, holders = [], dict[str, Path]()
    for skill in skills:
        if not (program := skill.program):
            continue
        for what, mark in (("procedure's name", program.name), ("runbook", " ".join(skill.runbook.text.split()))):
            if (other := holders.setdefault(mark, skill.folder)) != skill.folder:
                raise InputError(f"{other} and {skill.folder} have the same {what}.")
        called = [each for each in programs.values() if each is program or each.name in _reached(program, programs)]
        found = [link(each, tools, library) for each in called]
        if unknown := min({name for links in found for name in links.missing} - programs.keys(), default=None):
            hint = did_you_mean(unknown, tools) or " Name its file with --tools."
            raise InputError(f"{skill.folder / SOURCE}: there is no tool or procedure {unknown}.{hint}")
        stored = {name: each for links in found for name, each in links.procedures.items()}
        used = {name: tool for links in found for name, tool in links.tools.items()}
        links = Links(used, stored | _as_procedures(programs, but=program.name), [])
        checked.append(_check(skill, program, links, partial(read_now, config=None)))
    return sorted(checked, key=lambda each: len(_reached(each.program, programs)))


def _reached(program: Program, programs: Mapping[str, Program]) -> set[str]:
    names = list(program.calls & programs.keys())
    for name in names:  # grows as it is walked
        names += (programs[name].calls & programs.keys()) - set(names)
    return set(names)


def _as_procedures(programs: Mapping[str, Program], but: str) -> dict[str, Procedure]:
    return {name: Procedure(source=each.source, author="person") for name, each in programs.items() if name != but}


def _check(skill: Skill, program: Program, links: Links, look_up: LookUp | None) -> _Checked:
    with naming(skill.folder / SOURCE):
        check_syntax(program)
    return _Checked(skill, program, [run_test(program, case, links, look_up) for case in skill.cases])


def _preview(library: Library, tools: Mapping[str, Tool], each: _Checked, known: Procedure | None) -> Taught:
    taught = Taught(name=each.program.name, folder=each.skill.folder, action="added", warnings=each.result.warnings)
    if known:
        is_same_source = known.source.strip() == each.program.source.strip()
        taught.action = "unchanged" if is_same_source and known.runbook == each.runbook else "updated"
        if not is_same_source:
            taught.runs = compare_runs(library, known.id, each.program, tools, partial(read_now, config=None))
        if lost := corrections_since(each.runbook or "", known.runbook or ""):
            taught.warnings.append(f"The folder lacks corrections that the stored runbook had:\n{lost}")
    return taught


def _store(library: Library, tools: Mapping[str, Tool], each: _Checked, known: Procedure | None) -> Procedure:
    program, runbook, reason = each.program, each.runbook, f"taught from {each.skill.folder}"
    if each.skill.is_stale:
        return keep_written(
            library, program, each.trials, tools, reason=reason, runbook=runbook, replacing=known, draft=_STALE
        )
    tests = [trial.recording for trial in each.trials]
    with naming(each.skill.folder / SOURCE):
        return add_procedure(library, program.source, tools, runbook=runbook, tests=tests, reason=reason)


def _home(folder: Path) -> str:
    """The same in every checkout of one repository."""
    path = folder.resolve()
    repository = next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
    return (path.relative_to(repository.parent) if repository else path).as_posix()


def _homes(library: Library) -> dict[str, str]:
    """The folder that each procedure was last taught from, by its id."""
    store = library.store
    with store.database.read() as connection:
        return dict(json.loads(store.database.get_property(connection, store.namespace, _HOMES) or "{}"))


def _note_homes(library: Library, homes: Mapping[str, str]) -> None:
    store, text = library.store, json.dumps(_homes(library) | dict(homes))
    with store.database.write() as connection:
        store.database.set_property(connection, store.namespace, _HOMES, text)
