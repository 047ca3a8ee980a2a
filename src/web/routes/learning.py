"""What the agent has learned."""

from fastapi import APIRouter

from ...agent.lessons import LESSON
from ...memory.handle import store_of
from ...memory.recall import Search, browse
from ...memory.records import Hit
from ...procedures import overview
from ...procedures.library import Library
from ...procedures.overview import ProcedureView
from ..context import Page, TheMemory, ThePaging

router = APIRouter(tags=["Learning"])


@router.get("/procedures")
def list_procedures(memory: TheMemory, paging: ThePaging) -> Page[ProcedureView]:
    """As readable steps with success rates, the most tried first."""
    return Page.of(overview.list_procedures(Library(store_of(memory)))[paging.offset :], paging)


@router.get("/lessons")
def list_lessons(memory: TheMemory, paging: ThePaging) -> Page[Hit]:
    """Newest first. `details` holds each one's confidence and evidence."""
    search = Search.of("", k=paging.offset + paging.limit + 1, kind="strategic", type=LESSON)
    return Page.of(browse(store_of(memory), search, "active", paging.offset), paging)
