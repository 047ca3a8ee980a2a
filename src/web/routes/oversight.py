"""What needs a person, and what it all costs."""

from typing import Annotated

from fastapi import APIRouter, Query

from ...jobs.attention import Attention, attention, runs_in_need
from ...jobs.costs import Costs, costs, start_of
from ...memory.internals import store_of
from ..context import Page, TheMemory, ThePaging, TheService
from .runs import RunDetail, get_run
from .triggers import list_triggers

router = APIRouter(tags=["Attention and costs"])


@router.get("/attention")
def get_attention(memory: TheMemory, service: TheService) -> Attention:
    """How much needs a person, with the drafts, and the triggers that are paused or held up."""
    return attention(store_of(memory), list_triggers(memory, service))


@router.get("/attention/runs")
def list_runs_in_need(memory: TheMemory, paging: ThePaging) -> Page[RunDetail]:
    """Those that wait, and then those that have lately failed or paused."""
    ids = runs_in_need(store_of(memory), paging.offset + paging.limit + 1)[paging.offset :]
    return Page.of([get_run(id, memory) for id in ids], paging)


@router.get("/costs")
def get_costs(
    memory: TheMemory, since: Annotated[str | None, Query(description="A date, or a length such as `7d`.")] = None
) -> Costs:
    """Money and tokens by day, procedure, trigger and model."""
    return costs(store_of(memory), start_of(since) if since else None)
