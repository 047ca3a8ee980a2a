"""What the routes share: paging, the memory of a request's namespace, and the queue of this server's runs."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict

from ..jobs.run_queue import RunQueue
from ..memory.memory import Memory

T = TypeVar("T")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Page(BaseModel, Generic[T]):
    items: list[T]
    offset: int
    more: bool

    @classmethod
    def of(cls, from_offset: Sequence[T], paging: "Paging") -> "Page[T]":
        """`from_offset` holds at least one more than the limit, if there is one more."""
        return cls(items=list(from_offset[: paging.limit]), offset=paging.offset, more=len(from_offset) > paging.limit)


class Paging:
    def __init__(
        self, limit: Annotated[int, Query(ge=1, le=200)] = 20, offset: Annotated[int, Query(ge=0, le=10**9)] = 0
    ) -> None:
        self.limit, self.offset = limit, offset


def _queue(request: Request) -> RunQueue:
    queue: RunQueue = request.app.state.queue
    return queue


def _memory(
    queue: "TheQueue", namespace: Annotated[str | None, Query(description="Default: the server's own.")] = None
) -> Memory:
    return queue.memory.in_namespace(namespace) if namespace else queue.memory


TheQueue = Annotated[RunQueue, Depends(_queue)]
TheMemory = Annotated[Memory, Depends(_memory)]
ThePaging = Annotated[Paging, Depends()]
