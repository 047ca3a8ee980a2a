"""Memories: search, explain, change, and clean up."""

from collections.abc import Iterable
from datetime import datetime
from heapq import nlargest, nsmallest
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, JsonValue

from ...memory.graph import Neighbour
from ...memory.handle import store_of
from ...memory.holdings import Removal
from ...memory.recall import Search, browse, recall
from ...memory.records import Hit, Kind, Label, Layer, Record, Status
from ...memory.reports import Explanation
from ...memory.upkeep.priority import Priority, priorities
from ...settings.section import Share
from ..context import Page, TheMemory, ThePaging
from .runs import Body

router = APIRouter(prefix="/memory", tags=["Memory"])


class Changes(Body):
    text: str | None = None
    title: str | None = None
    type: Label | None = None
    tags: list[Label] | None = None
    importance: Share | None = None
    layer: Layer | None = None
    metadata: dict[str, JsonValue] | None = None


class NewMemory(Changes):
    text: str = Field(min_length=1)
    kind: Kind = "semantic"
    at: datetime | None = None


class Edit(Changes):
    pinned: bool | None = None


class Ranked(BaseModel):
    memory: Record
    priority: Priority


class Cleaned(Page[Removal]):
    dry_run: bool
    total: int
    texts: dict[str, str]


@router.get("")
def search_memories(
    memory: TheMemory,
    paging: ThePaging,
    q: str = "",
    kind: Kind | None = None,
    type: str | None = None,
    layer: Layer | None = None,
    tag: Annotated[list[str] | None, Query()] = None,
    since: Annotated[str | None, Query(description="An ISO date or time.")] = None,
    until: Annotated[str | None, Query(description="The same. A date takes in all of its day.")] = None,
    status: Status = "active",
) -> Page[Hit]:
    """With `q`, the best hits with their reasons. Without, the newest memories. Looking does not count as use."""
    filters = {"kind": kind, "type": type, "layer": layer, "tags": tag, "since": since, "until": until}
    search = Search.of(q, k=paging.offset + paging.limit + 1, **filters)
    if q.strip() and status == "active":
        return Page.of(recall(store_of(memory), search, counts_as_use=False)[paging.offset :], paging)
    return Page.of(browse(store_of(memory), search, status, paging.offset), paging)


@router.post("", status_code=201)
def add_memory(new: NewMemory, memory: TheMemory) -> Record:
    """Remember a text."""
    return memory.remember(**dict(new))


@router.get("/priorities")
def list_priorities(
    memory: TheMemory, paging: ThePaging, order: Literal["highest", "lowest"] = "highest"
) -> Page[Ranked]:
    """Active memories by priority, with its five parts."""
    every: Iterable[Priority] = (priority for _, priority in priorities(store_of(memory)))
    pick = nlargest if order == "highest" else nsmallest
    shown = pick(paging.offset + paging.limit + 1, every, key=lambda priority: priority.score)[paging.offset :]
    found = store_of(memory).get_many([priority.id for priority in shown])
    return Page.of([Ranked(memory=found[p.id], priority=p) for p in shown if p.id in found], paging)


@router.post("/cleanup")
def clean_up(memory: TheMemory, paging: ThePaging, dry_run: bool = False) -> Cleaned:
    """Archive what has faded and delete what has long been archived, or with `dry_run` only list it."""
    removals = memory.cleanup(dry_run=dry_run)
    page: Any = dict(Page.of(removals[paging.offset :], paging))
    found = store_of(memory).get_many([removal.id for removal in page["items"]])
    return Cleaned(**page, dry_run=dry_run, total=len(removals), texts={id: r.text[:300] for id, r in found.items()})


@router.get("/{id:path}/neighbours")
def list_neighbours(id: str, memory: TheMemory, paging: ThePaging) -> Page[Neighbour]:
    """What a memory is linked to, mentions, or is mentioned by."""
    return Page.of(memory.neighbours(id, paging.offset + paging.limit + 1)[paging.offset :], paging)


@router.post("/{id:path}/archive")
def archive_memory(id: str, memory: TheMemory) -> Record:
    """Take a memory out of recall, as cleanup would."""
    return memory.archive(id)


@router.post("/{id:path}/restore")
def restore_memory(id: str, memory: TheMemory) -> Record:
    """Bring a memory back."""
    return memory.restore(id)


@router.get("/{id:path}")
def explain_memory(id: str, memory: TheMemory) -> Explanation:
    """A memory with its sources, links, history and priority."""
    return memory.why(id)


@router.patch("/{id:path}")
def edit_memory(id: str, edit: Edit, memory: TheMemory) -> Record:
    """Change the fields that are given. `pinned` pins and unpins."""
    return memory.update(store_of(memory).require(id).id, **edit.model_dump(exclude_unset=True))


@router.delete("/{id:path}", status_code=204)
def forget_memory(id: str, memory: TheMemory, purge: bool = False) -> None:
    """Forget a memory, or with `purge` erase it for good."""
    memory.forget(id, purge=purge)
