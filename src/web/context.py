"""What the routes share: paging, the service that queues runs, and the parts of a request's namespace."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict

from ..agent.runner import Runner
from ..jobs.service import Service
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..procedures.store.library import Library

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


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _memory(
    service: "TheService", namespace: Annotated[str | None, Query(description="Default: the server's own.")] = None
) -> Memory:
    return service.memory.in_namespace(namespace) if namespace else service.memory


def _library(memory: "TheMemory") -> Library:
    return Library(store_of(memory))


def _runner(service: "TheService", memory: "TheMemory") -> Runner:
    return service.runner(memory)


TheService = Annotated[Service, Depends(_service)]
TheMemory = Annotated[Memory, Depends(_memory)]
TheLibrary = Annotated[Library, Depends(_library)]
TheRunner = Annotated[Runner, Depends(_runner)]
ThePaging = Annotated[Paging, Depends()]
