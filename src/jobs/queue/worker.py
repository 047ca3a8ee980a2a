"""Keeps a consumer on each lane whose tools this process has."""

import logging
import threading
import time
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import replace

from ...errors import InputError, OutageError, PengenuityError
from ...memory.memory import Memory
from ...system.background import in_thread
from .consumer import Consumer, Listener
from .lane import Lane
from .queue import Queue
from .runners import Runners

logger = logging.getLogger(__name__)

_LOOKING_SECONDS = 0.5
_REOPENING_SECONDS = 60


class Worker:
    """`own` is the lane of its own tools. One that `takes_batches` and was given no tools opens those of each lane."""

    def __init__(
        self,
        memory: Memory,
        queue: Queue,
        own: Lane,
        runners: Runners,
        listener: Listener,
        *,
        jobs: int,
        takes_batches: bool,
    ) -> None:
        self._memory, self._queue, self._own, self._runners, self._listener = memory, queue, own, runners, listener
        self._jobs, self._takes_batches = jobs, takes_batches
        self._consumers = {own.id: Consumer(memory, queue, own, runners.get, jobs, listener)}
        self._finishing: list[Consumer] = []
        self._declined_at: dict[str, float] = {}
        self._stopping = threading.Event()
        self._watching = in_thread(self._watch)

    def close(self) -> None:
        """Waits for the calls in hand. Their runs stay queued."""
        self._stopping.set()
        self._consumers[self._own.id].interrupt()
        wait([self._watching])
        consumers = [*self._consumers.values(), *self._finishing]
        for consumer in consumers:
            consumer.interrupt()
        wait([consumer.done for consumer in consumers])

    def problem(self) -> str | None:
        """Why it takes no runs, if it does not."""
        consumers = list(self._consumers.values())
        for thread in (self._watching, *(consumer.done for consumer in consumers)):
            if thread.done():
                return f"It has stopped: {thread.exception() or 'it is closing'}"
        return next((str(consumer.fault) for consumer in consumers if consumer.fault), None)

    def _watch(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow({lane.id: lane for lane in self._queue.busy_lanes()})
            except OutageError as error:
                logger.debug("The consumers report this: %s", error)
            except PengenuityError as error:
                logger.warning("Cannot look for queued runs: %s", error)
            self._stopping.wait(_LOOKING_SECONDS)

    def _follow(self, busy: dict[str, Lane]) -> None:
        self._finishing = [consumer for consumer in self._finishing if not consumer.done.done()]
        for consumer in list(self._consumers.values()):
            if consumer.lane.batch and consumer.lane.id not in busy:
                self._finishing.append(self._consumers.pop(consumer.lane.id))
                consumer.finish()
        self._declined_at = {id: moment for id, moment in self._declined_at.items() if id in busy}
        for lane in filter(self._is_worth_trying, busy.values()):
            try:
                self._consumers[lane.id] = self._join(lane)
            except PengenuityError as error:
                if lane.id not in self._declined_at:
                    logger.warning("Some queued runs are left to other workers. %s", error)
                self._declined_at[lane.id] = time.monotonic()

    def _is_worth_trying(self, lane: Lane) -> bool:
        if lane.id in self._consumers or (lane.batch and not (self._takes_batches and lane.sources)):
            return False
        return lane.id not in self._declined_at or time.monotonic() > self._declined_at[lane.id] + _REOPENING_SECONDS

    def _join(self, lane: Lane) -> Consumer:
        jobs = lane.limits.jobs if lane.limits else self._jobs
        listener = replace(self._listener, drafts=None) if lane.batch else self._listener
        with ExitStack() as stack:
            consumer = Consumer(self._memory, self._queue, lane, self._runners_for(lane, stack).get, jobs, listener)
            opened = stack.pop_all()
        consumer.done.add_done_callback(lambda _: opened.close())
        return consumer

    def _runners_for(self, lane: Lane, stack: ExitStack) -> Runners:
        """A run gets the tools that it was queued with, and no others."""
        own, tools = self._own.sources, self._runners.tools
        if lane.sources and lane.sources == own and not lane.batch:
            return self._runners  # the same files, as they are since a restart
        if lane.sources and own and own.is_default and self._takes_batches:
            tools = stack.enter_context(lane.sources.open(self._memory))
        if lacking := sorted(set(lane.tools) - {tool.name for tool in tools}):
            raise InputError(f"They need tools that this process lacks: {', '.join(lacking)}.")
        return Runners(self._memory, [tool for tool in tools if tool.name in lane.tools], self._runners.model)
