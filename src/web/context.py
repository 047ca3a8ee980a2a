"""What the routes share: the memory of a request's namespace, and the runs that this server drives."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from ..agent.runner import Runner
from ..errors import InputError
from ..memory.memory import Memory
from ..runs.run import RunOptions

logger = logging.getLogger(__name__)

T = TypeVar("T")

_AT_ONCE = 4  # runs; more wait as `queued`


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


class Service:
    def __init__(self, memory: Memory, tools: Sequence[BaseTool], options: RunOptions) -> None:
        self.memory, self.tools, self.options = memory, tools, options
        self._runners: dict[str, Runner] = {}
        self._driven: list[tuple[str, Runner]] = []  # a run is here twice if it is resumed while its index is flushed
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(_AT_ONCE)

    def runner(self, memory: Memory) -> Runner:
        with self._lock:
            if memory.namespace not in self._runners:
                self._runners[memory.namespace] = Runner(memory, self.tools, self.options.model)
            return self._runners[memory.namespace]

    def drives(self, run_id: str) -> bool:
        return any(id == run_id for id, _ in self._driven)

    def start(self, memory: Memory, run_id: str) -> None:
        """Drive a run in the background, with this server's tools and no standing approval."""
        runner = self.runner(memory)
        kept = runner.journal.load(run_id).options.model_dump(
            include={"use_memory", "isolated", "response_schema", "plan", "dry_run"}
        )
        with self._lock:
            self._driven.append((run_id, runner))
        threading.Thread(
            target=self._drive, args=(runner, run_id, self.options.model_copy(update=kept)), daemon=True
        ).start()

    def stop_all(self) -> None:
        for run_id, runner in list(self._driven):
            with suppress(InputError):  # it has just ended by itself
                runner.journal.request_stop(run_id)

    def _drive(self, runner: Runner, run_id: str, options: RunOptions) -> None:
        try:
            with self._slots:
                runner.drive(run_id, options=options)
        except Exception as error:  # noqa: BLE001  (nobody waits on this thread; the run shows as interrupted)
            logger.error("The run %s was interrupted: %s", run_id, error)
        finally:
            self._driven.remove((run_id, runner))


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _memory(
    service: "TheService", namespace: Annotated[str | None, Query(description="Default: the server's own.")] = None
) -> Memory:
    return service.memory.in_namespace(namespace) if namespace else service.memory


TheService = Annotated[Service, Depends(_service)]
TheMemory = Annotated[Memory, Depends(_memory)]
ThePaging = Annotated[Paging, Depends()]
