"""Memories: search, explain, change, and clean up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from heapq import nlargest, nsmallest
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from ...memory import editing
from ...memory.forgetting.report import Forgotten
from ...memory.graph import Neighbour
from ...memory.internals import store_of
from ...memory.lifecycle import Removal
from ...memory.memory import Memory
from ...memory.recall import RELEVANT, Search, browse, recall
from ...memory.records import Hit, Kind, Label, Layer, Record, Status
from ...memory.reports import Explanation, Learned
from ...memory.upkeep.cleanup import cleanup
from ...memory.upkeep.priority import Priority, priorities
from ...settings.section import Share
from ..context import Body, Page, TheMemory, ThePaging, TheService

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
    seen: AwareDatetime | None = None


class Conversation(Body):
    messages: list[dict[str, JsonValue]]
    thread: Label | None = None
    extract: bool = True


class Previewed(Body):
    only: list[str] | None = None


class Found(Page[Hit]):
    matches: bool
    """False if the hits are only the nearest to a query that nothing bears on."""


@dataclass(frozen=True)
class Explained(Explanation):
    namespace: str
    """Another than was asked for, if the memory is shared from there."""


class Ranked(BaseModel):
    memory: Record
    priority: Priority


class Cleaned(Page[Removal]):
    dry_run: bool
    total: int
    ids: list[str]
    """Of all pages."""
    totals: dict[str, int]
    """Of all pages, by action."""
    texts: dict[str, str]


_ALL = Previewed()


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
) -> Found:
    """With `q`, the best hits with their reasons. Without, the newest memories. Looking does not count as use."""
    filters = {"kind": kind, "type": type, "layer": layer, "tags": tag, "since": since, "until": until}
    search = Search.of(q, k=paging.offset + paging.limit + 1, **filters)
    if q.strip() and status == "active":
        best = recall(store_of(memory), search, counts_as_use=False)
        hits = best[paging.offset :]
    else:
        best = hits = browse(store_of(memory), search, status, paging.offset)
    return Found(**dict(Page.of(hits, paging)), matches=any(hit.relevance >= RELEVANT for hit in best))


@router.post("", status_code=201)
def add_memory(new: NewMemory, memory: TheMemory) -> Record:
    """Remember a text."""
    return memory.remember(**dict(new))


@router.post("/learn")
def learn_conversation(conversation: Conversation, memory: TheMemory, service: TheService) -> Learned:
    """Store OpenAI-style messages. Unless `extract` is false, the server's model adds, ends and forgets facts."""
    from ...memory.learning.learn import learn
    from ...memory.learning.messages import heard_in

    gateway = service.runner(memory).gateway if conversation.extract else None
    return learn(store_of(memory), heard_in(conversation.messages, conversation.thread), gateway, conversation.thread)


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
def clean_up(memory: TheMemory, paging: ThePaging, dry_run: bool = False, previewed: Previewed = _ALL) -> Cleaned:
    """Archive what has faded and delete what has long been archived. `dry_run` lists the `ids` to give as `only`."""
    removals = cleanup(store_of(memory), dry_run=dry_run, only=previewed.only)
    page: Any = dict(Page.of(removals[paging.offset :], paging))
    found = store_of(memory).get_many([removal.id for removal in page["items"]])
    texts, ids = {id: record.text[:300] for id, record in found.items()}, [removal.id for removal in removals]
    totals = Counter(str(removal.action) for removal in removals)
    return Cleaned(**page, dry_run=dry_run, total=len(removals), totals=totals, ids=ids, texts=texts)


@router.get("/{id:path}/neighbours")
def list_neighbours(id: str, memory: TheMemory, paging: ThePaging) -> Page[Neighbour]:
    """What a memory is linked to, mentions, or is mentioned by."""
    return Page.of(_holder(memory, id).neighbours(id, paging.offset + paging.limit + 1)[paging.offset :], paging)


@router.post("/{id:path}/archive")
def archive_memory(id: str, memory: TheMemory) -> Record:
    """Take a memory out of recall, as cleanup would."""
    return memory.archive(id)


@router.post("/{id:path}/restore")
def restore_memory(id: str, memory: TheMemory) -> Record:
    """Bring a memory back."""
    return memory.restore(id)


@router.get("/{id:path}")
def explain_memory(id: str, memory: TheMemory) -> Explained:
    """A memory with its sources, links, history and priority."""
    holder = _holder(memory, id)
    return Explained(**vars(holder.why(id)), namespace=holder.namespace)


@router.patch("/{id:path}")
def edit_memory(id: str, edit: Edit, memory: TheMemory) -> Record:
    """Change the fields that are given. `pinned` pins. It is refused unless `seen`, if given, is its `updated_at`."""
    return editing.update(store_of(memory), id, edit.model_dump(exclude_unset=True, exclude={"seen"}), seen=edit.seen)


@router.delete("/{id:path}", status_code=204, responses={200: {"model": Forgotten}})
def forget_memory(id: str, memory: TheMemory, purge: bool = False, dry_run: bool = False) -> Response:
    """Forget a memory, or with `purge` erase it for good. `dry_run` lists all that would go, with totals."""
    gone = memory.forget(id, purge=purge, dry_run=dry_run)
    return JSONResponse(asdict(gone)) if dry_run else Response(status_code=204)


def _holder(memory: Memory, id: str) -> Memory:
    return memory.in_namespace(store_of(memory).holder_of(id).namespace)
