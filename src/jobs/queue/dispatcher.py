"""What the queue asks of the engine that hands out its runs."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Protocol

from sqlalchemy import Connection

Work = Callable[[str, str], bool]
"""Given a namespace and a run's id. Returns False if the run is still queued, and must be handed out again."""


class Dispatcher(Protocol):
    def announce(self, connection: Connection, lane: str, namespace: str, run_ids: Sequence[str]) -> None:
        """These runs are joining the lane, in this transaction."""

    def wake(self, lane: str) -> None:
        """That transaction has been committed."""

    def forget(self, connection: Connection, lane: str) -> None:
        """The lane is being removed."""

    def serve(self, lane: str, work: Work, jobs: int, ending: Future[None]) -> None:
        """Hand out the lane's runs, `jobs` at a time, until `ending` is done. Then wait for those in hand."""
