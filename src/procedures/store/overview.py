"""Procedures as the command line and the web app show them."""

import ast
from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff
from typing import Any

from ..source.program import parse, procedure_in
from .basis import basis_now
from .figures import Account, Figures
from .grants import ANSWER, Grant
from .library import Library
from .procedure import Author, Procedure, Trust, Version
from .recording import Recording


@dataclass(frozen=True)
class ProcedureView:
    id: str
    name: str
    title: str
    description: str
    trust: Trust
    reason: str | None
    """Why it is not trusted."""
    archived: bool
    author: Author
    version: int
    revision: int
    """What a decision names, to be refused if the procedure has changed since."""
    source: str
    runbook: str | None
    parameters: dict[str, Any]
    """As a JSON schema."""
    wordings: list[str]
    steps: list[str]
    """The lines of its function."""
    prerequisites: list[str]
    verified_at: datetime | None
    attempts: int
    successes: int
    success_rate: float
    hand_overs: int
    tokens_saved: int
    mean_duration: float
    failure_points: dict[str, int]


@dataclass(frozen=True)
class Change:
    version: Version
    diff: str
    """Against the version before."""


@dataclass(frozen=True)
class ProcedureDetail(ProcedureView):
    acts: bool
    """Whether it calls a tool that has side effects."""
    tests: list[Recording]
    changes: list[Change]
    grants: dict[str, Grant]
    """By call site, such as `refund#1`. `*` is all of them, and `return` the answer."""


def list_procedures(library: Library, *, archived: bool = False) -> list[ProcedureView]:
    """The most used first."""
    with library.store.database.read() as connection:
        sums = Account(connection, library.store.namespace).sums()
    found = library.archived() if archived else library.all()
    views = (_view(library, each, sums.get(each.id, Figures()), archived=archived) for each in found)
    return sorted(views, key=lambda each: -each.attempts)


def describe_procedure(library: Library, name: str) -> ProcedureDetail:
    """Also one that is archived."""
    archived = next((each for each in library.archived() if name in (each.id, each.name)), None)
    procedure = archived or library.get(name)
    versions = library.versions(procedure.id)
    return ProcedureDetail(
        **vars(_view(library, procedure, library.figures(procedure.id), archived=bool(archived))),
        acts=procedure.acts,
        tests=library.tests(procedure.id),
        changes=[Change(new, _diff(old, new)) for old, new in zip([None, *versions], versions, strict=False)],
        grants=procedure.grants.sites,
    )


def summary(library: Library, procedure: Procedure) -> str:
    """One line, for what a run, a demonstration or a decision has led to."""
    trust, reason = trust_of(library, procedure)
    line = f"Procedure {procedure.name} ({procedure.id}), version {procedure.version}: {trust}."
    if not reason:
        return line
    how = f"Read it, and then: pengenuity procedures {procedure.name} --approve"
    return f"{line} It is not run unattended: {reason.rstrip('.')}. {how}"


def trust_of(library: Library, procedure: Procedure) -> tuple[Trust, str | None]:
    """With the reason why it is not trusted, under the rules and documents of today."""
    if procedure.retired:
        return "retired", procedure.reason
    now = basis_now(library.store, procedure)
    if not procedure.acts:  # few rules bear on a look-up
        now.rules = procedure.grants.basis.rules
    reason = procedure.grants.lacking(ANSWER, now)
    return "draft" if reason else "trusted", reason


def _view(library: Library, procedure: Procedure, figures: Figures, *, archived: bool) -> ProcedureView:
    program, (trust, reason) = procedure.program, trust_of(library, procedure)
    wordings = [
        "".join(f"{words}<{mark.parameter}>" for words, mark in zip(each.words, each.marks, strict=False))
        + each.words[-1]
        for each in program.examples
    ]
    return ProcedureView(
        name=program.name,
        title=next(iter(wordings), program.description.partition("\n")[0]),
        description=program.description,
        trust=trust,
        reason=reason,
        archived=archived,
        parameters=program.schema,
        wordings=wordings,
        steps=_body(program.source),
        prerequisites=sorted(program.calls),
        attempts=figures.runs,
        successes=figures.successes,
        success_rate=figures.successes / (figures.runs or 1),
        hand_overs=figures.hand_overs,
        tokens_saved=figures.tokens_saved,
        mean_duration=figures.seconds / (figures.runs or 1),
        **procedure.model_dump(
            include={"id", "author", "version", "revision", "source", "runbook", "verified_at", "failure_points"}
        ),
    )


def _body(source: str) -> list[str]:
    function = procedure_in(parse(source))
    first = function.body[0]
    start = first.lineno - 1 if ast.get_docstring(function) is None else first.end_lineno
    return [line[first.col_offset :] for line in source.split("\n")[start : function.end_lineno] if line.strip()]


def _diff(old: Version | None, new: Version) -> str:
    before, after = (old.source if old else "").splitlines(True), new.source.splitlines(True)
    return "".join(unified_diff(before, after, f"version {new.number - 1}", f"version {new.number}"))
