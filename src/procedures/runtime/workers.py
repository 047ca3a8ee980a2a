"""The worker processes in which programs run. One that crashes is replaced, and takes nothing else with it."""

import atexit
import os
from dataclasses import dataclass
from functools import cache

import pydantic_monty as monty

from ...errors import PengenuityError
from ...system.forking import never_free_in_a_child


def pool() -> monty.Monty:
    workers = _workers()
    if workers.process != os.getpid():  # Monty's threads are not there, so any use of it would hang
        raise PengenuityError(
            "Procedures cannot run in a process that was forked after one had been run or added. "
            "Fork before that, or use the start method `spawn`."
        )
    return workers.pool


@dataclass(eq=False)
class _Workers:
    pool: monty.Monty
    process: int

    def close(self) -> None:
        if self.process == os.getpid():
            self.pool.__exit__(None, None, None)


@cache
def _workers() -> _Workers:
    workers = _Workers(monty.Monty(max_processes=1024).__enter__(), os.getpid())
    never_free_in_a_child(workers)
    atexit.register(workers.close)
    return workers
