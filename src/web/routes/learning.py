"""What the agent has learned."""

from fastapi import APIRouter

from ...agent.learning.lessons import LESSON
from ...agent.learning.library import Library
from ...agent.learning.overview import ProcedureView, view
from ...memory.handle import settings_of, store_of
from ...memory.recall import Search, browse
from ...memory.records import Hit
from ..context import Page, TheMemory, ThePaging

router = APIRouter(tags=["Learning"])


@router.get("/procedures")
def list_procedures(memory: TheMemory, paging: ThePaging) -> Page[ProcedureView]:
    """As readable steps with success rates, the most tried first."""
    found = sorted(Library(store_of(memory)).all(), key=lambda procedure: -procedure.attempts)
    return Page.of([view(procedure, settings_of(memory)) for procedure in found[paging.offset :]], paging)


@router.get("/lessons")
def list_lessons(memory: TheMemory, paging: ThePaging) -> Page[Hit]:
    """Newest first. `details` holds each one's confidence and evidence."""
    search = Search.of("", k=paging.offset + paging.limit + 1, kind="strategic", type=LESSON)
    return Page.of(browse(store_of(memory), search, "active", paging.offset), paging)
