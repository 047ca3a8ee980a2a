"""Procedures as the command line and the web app show them."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff
from typing import Any

from ...memory.profile import standing_rules
from ..source.program import parse, procedure_in
from .library import Library
from .procedure import GO_AHEADS, NEW_RULE, Author, Procedure, State, Version
from .recording import Recording

_FIRST_RELEASE = {"trusted": "ready", "draft": "candidate", "retired": "retired"}


@dataclass(frozen=True)
class ProcedureView:
    id: str
    name: str
    title: str
    description: str
    trust: State
    state: str
    """`trust` in the first release's words: `ready`, `candidate` or `retired`."""
    obstacle: str | None
    """Why it is not trusted."""
    author: Author
    version: int
    source: str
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
    replays: int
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
    tests: list[Recording]
    changes: list[Change]
    proven: list[str] | None
    """The tools that it may call unattended at some place in its code. None if that holds for all of the code."""


def list_procedures(library: Library) -> list[ProcedureView]:
    """The most used first."""
    rules = standing_rules(library.store).keys()
    return sorted((view(procedure, rules) for procedure in library.all()), key=lambda each: -each.attempts)


def describe_procedure(library: Library, name: str) -> ProcedureDetail:
    procedure = library.get(name)
    versions = library.versions(procedure.id)
    changes = [Change(new, _diff(old, new)) for old, new in zip([None, *versions], versions, strict=False)]
    sites = procedure.sites
    proven = None if sites is None else sorted({site.split("#")[0] for site in sites if sites[site] >= GO_AHEADS})
    summary = view(procedure, standing_rules(library.store).keys())
    return ProcedureDetail(**vars(summary), tests=library.tests(procedure.id), changes=changes, proven=proven)


def view(procedure: Procedure, rules: Collection[str] = ()) -> ProcedureView:
    program, figures, trust, reason = procedure.program, procedure.figures, procedure.state, procedure.reason
    if trust == "trusted" and procedure.acts and set(rules) - set(procedure.rules):
        trust, reason = "draft", NEW_RULE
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
        state=_FIRST_RELEASE[trust],
        obstacle=reason and f"It is {'a draft' if trust == 'draft' else trust}: {reason.rstrip('.')}.",
        parameters=program.schema,
        wordings=wordings,
        steps=_body(program.source),
        prerequisites=sorted(program.calls),
        attempts=figures.runs,
        successes=figures.successes,
        success_rate=figures.successes / (figures.runs or 1),
        replays=figures.runs,
        hand_overs=figures.hand_overs,
        tokens_saved=figures.tokens_saved,
        mean_duration=figures.seconds / (figures.runs or 1),
        **procedure.model_dump(include={"id", "author", "version", "source", "verified_at", "failure_points"}),
    )


def summary(procedure: Procedure) -> str:
    """One line, for what a run or a demonstration has taught."""
    reason = f" It is not run unattended: {procedure.reason.rstrip('.')}." if procedure.reason else ""
    return f"Procedure {procedure.name} ({procedure.id}), version {procedure.version}: {procedure.state}.{reason}"


def _body(source: str) -> list[str]:
    function = procedure_in(parse(source))
    first = function.body[0]
    start = first.lineno - 1 if ast.get_docstring(function) is None else first.end_lineno
    return [line[first.col_offset :] for line in source.split("\n")[start : function.end_lineno] if line.strip()]


def _diff(old: Version | None, new: Version) -> str:
    before, after = (old.source if old else "").splitlines(True), new.source.splitlines(True)
    return "".join(unified_diff(before, after, f"version {new.number - 1}", f"version {new.number}"))
