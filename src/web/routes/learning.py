"""What the agent has learned: procedures, what they save, and lessons."""

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import PositiveInt

from ...agent.learning.lessons import LESSON
from ...memory.internals import store_of
from ...memory.recall import Search, browse
from ...memory.records import Hit
from ...procedures.starting import direct_call
from ...procedures.store import overview
from ...procedures.store.overview import ProcedureDetail, ProcedureView
from ...procedures.store.savings import Savings, savings
from ...procedures.trust import decisions
from ...runs.events import Arguments
from ..context import Body, Page, TheLibrary, TheMemory, ThePaging, TheRunner, TheService
from ..highlighting import highlighted
from .runs import RunDetail, get_run

router = APIRouter(tags=["Learning"])


@dataclass(frozen=True)
class Shown(ProcedureDetail):
    highlighted: list[list[tuple[str, str]]]


class Source(Body):
    source: str


class Decision(Body):
    """Refused if the procedure has changed since the `version` or `revision` that it names."""

    version: PositiveInt | None = None
    revision: int | None = None

    @property
    def seen(self) -> decisions.Seen:
        return decisions.Seen(self.version, self.revision)


class Rewrite(Decision, Source):
    drop_tests: bool = False


class Retirement(Body):
    reason: str | None = None


class RollBack(Decision):
    to: PositiveInt


class Call(Body):
    args: Arguments
    dry_run: bool = False


@router.get("/procedures")
def list_procedures(library: TheLibrary, paging: ThePaging, archived: bool = False) -> Page[ProcedureView]:
    """With their source, trust and figures, the most tried first."""
    return Page.of(overview.list_procedures(library, archived=archived)[paging.offset :], paging)


@router.post("/procedures", status_code=201)
def add_procedure(new: Source, library: TheLibrary, runner: TheRunner) -> Shown:
    """Store source as a trusted procedure. Its name must be free."""
    return get_procedure(decisions.add_procedure(library, new.source, runner.tools, seen=decisions.NOTHING).id, library)


@router.get("/procedures/{name}")
def get_procedure(name: str, library: TheLibrary) -> Shown:
    """One by its name or id, with its tests and versions."""
    detail = overview.describe_procedure(library, name)
    return Shown(**vars(detail), highlighted=highlighted(detail.source))


@router.put("/procedures/{name}")
def edit_procedure(name: str, edit: Rewrite, library: TheLibrary, runner: TheRunner) -> Shown:
    """Store a trusted new version, if it passes the tests. The same source changes nothing."""
    edited = decisions.add_procedure(
        library, edit.source, runner.tools, replacing=name, seen=edit.seen, drop_tests=edit.drop_tests
    )
    return get_procedure(edited.id, library)


@router.post("/procedures/{name}/approve")
def approve_procedure(name: str, approval: Decision, library: TheLibrary) -> Shown:
    """Let it run unattended."""
    return get_procedure(decisions.approve(library, name, approval.seen).id, library)


@router.post("/procedures/{name}/retire")
def retire_procedure(name: str, retirement: Retirement, library: TheLibrary) -> Shown:
    """Keep it from running."""
    return get_procedure(decisions.retire(library, name, retirement.reason).id, library)


@router.post("/procedures/{name}/roll-back")
def roll_back_procedure(name: str, back: RollBack, library: TheLibrary) -> Shown:
    """Make an earlier version the next one."""
    return get_procedure(decisions.roll_back(library, name, back.to, back.seen).id, library)


@router.post("/procedures/{name}/runs", status_code=202)
def run_procedure(name: str, call: Call, memory: TheMemory, runner: TheRunner, service: TheService) -> RunDetail:
    """Run it with these arguments, in the background."""
    goal, input, procedure = direct_call(runner.library, name, call.args, runner.tools)
    options = service.options.model_copy(update={"dry_run": call.dry_run, "procedure": procedure})
    return get_run(service.start(memory, runner.journal.draft(goal, options, input=input)).run_id, memory)


@router.get("/savings")
def get_savings(memory: TheMemory) -> Savings:
    """Tokens and solved goals over time, and what procedures have saved, net of writing them."""
    return savings(store_of(memory))


@router.get("/lessons")
def list_lessons(memory: TheMemory, paging: ThePaging) -> Page[Hit]:
    """Newest first. `details` holds each one's confidence and evidence."""
    search = Search.of("", k=paging.offset + paging.limit + 1, kind="strategic", type=LESSON)
    return Page.of(browse(store_of(memory), search, "active", paging.offset), paging)
