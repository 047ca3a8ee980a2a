"""More processes for a batch that is bound by the processor. Each takes over a share of its jobs."""

import multiprocessing
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from ...errors import OutageError
from ...memory.internals import store_of
from ...memory.memory import Memory
from ...system.cores import usable_cores
from ..queue.consumer import Consumer, Listener
from ..queue.lane import Lane
from ..queue.queue import Queue
from ..queue.runners import Runners
from .tool_state import keeps_state

_WATCHED_SECONDS = 2
_BUSY = 0.75  # of one core, which is all that Python's threads can use between them
_WORTH_STARTING = 20  # seconds of work left; a process takes a few to start, and slows this one meanwhile
_MOST_PROCESSES = 8


class Helpers:
    def __init__(self, own: Consumer, directory: Path, namespace: str, is_allowed: bool) -> None:
        self._own, self._given, self._jobs = own, (directory, namespace, own.lane), own.jobs
        files = own.lane.sources.files if own.lane.sources else ()
        is_allowed = is_allowed and not any(keeps_state(Path(file)) for file in files)
        self._room = min(usable_cores(), own.jobs, _MOST_PROCESSES) - 1 if is_allowed else 0
        self._share = own.jobs // (self._room + 1)
        self._processes: dict[Connection, BaseProcess] = {}
        self._working: set[Connection] = set()
        self._looked = (time.monotonic(), time.process_time(), 0)
        self._slow_looks = 0

    def supervise(self, settled: int, left: int) -> None:
        """Raises whatever keeps this process from working. Otherwise it shares the jobs out anew."""
        if self._own.done.done():
            self._own.done.result()
        if self._own.fault and not isinstance(self._own.fault, OutageError):
            raise self._own.fault
        self._consider(settled, left)
        self._share_out()

    def _consider(self, settled: int, left: int) -> None:
        """Start them if this process has been busy, and at its pace has long to go."""
        now, spent = time.monotonic(), time.process_time()
        then, spent_then, settled_then = self._looked
        if self._processes or now - then < _WATCHED_SECONDS:
            return
        self._looked = (now, spent, settled)
        pace = (settled - settled_then) / (now - then)
        # The first goals load the libraries, and say nothing of the pace.
        is_busy = settled_then and pace and spent - spent_then > _BUSY * (now - then)
        self._slow_looks = self._slow_looks + 1 if is_busy and left / pace > _WORTH_STARTING else 0
        if self._slow_looks > 1:  # one may be a passing stall, such as Chroma's start
            context = multiprocessing.get_context("spawn")  # neither Monty nor Chroma works in a fork
            for _ in range(self._room):
                ours, theirs = context.Pipe()
                self._processes[ours] = context.Process(target=_help, args=(theirs, *self._given, self._share))
                self._processes[ours].start()
                theirs.close()

    def _share_out(self) -> None:
        """A helper that is ready begins once its share is free."""
        self._working = {pipe for pipe in self._working if self._processes[pipe].is_alive()}
        ready = [pipe for pipe, process in self._processes.items() if process.is_alive() and pipe.poll()]
        self._own.jobs = self._jobs - self._share * len({*self._working, *ready})
        for pipe in ready if len(self._own.in_hand) <= self._own.jobs else ():
            with suppress(EOFError, OSError):  # it has just died, and its share comes back
                pipe.send(pipe.recv())
                self._working.add(pipe)

    def close(self) -> None:
        for pipe in self._processes:
            pipe.close()
        for process in self._processes.values():
            process.join()


def _help(pipe: Connection, directory: Path, namespace: str, lane: Lane, jobs: int) -> None:
    """Until the pipe is closed, as it also is when the batch's own process is killed."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    assert lane.sources
    with Memory(directory, namespace=namespace) as memory, lane.sources.open(memory) as tools:
        try:
            pipe.send("ready")
            pipe.recv()
        except (EOFError, OSError):
            return  # the batch has ended meanwhile
        queue = Queue(store_of(memory).database)
        consumer = Consumer(memory, queue, lane, Runners(memory, tools, None).get, jobs, Listener())
        pipe.poll(None)
        consumer.interrupt()
        consumer.done.result()
