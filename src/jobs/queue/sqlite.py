"""Dispatch on SQLite: threads take the oldest free runs from the journal's own table."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import Future, wait
from functools import partial

from sqlalchemy import Connection, bindparam, select

from ...errors import StorageError
from ...runs.ownership.owners import is_held
from ...runs.tables import runs
from ...storage.database import Database
from ...storage.schema import AnyRow
from ...system.background import in_thread
from .dispatcher import Work

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2  # for what other processes queue; this one's runs start at once
_TAKEOVER_SECONDS = 1
_IN_LANE = select(runs.c.namespace, runs.c.id, runs.c.owner, runs.c.lease_until).where(runs.c.lane == bindparam("lane"))
_FREE = _IN_LANE.where(runs.c.owner.is_(None)).order_by(runs.c.key).limit(bindparam("most"))
_OWNED = _IN_LANE.where(runs.c.owner.is_not(None))


class SqliteDispatcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._news: dict[str, threading.Event] = {}
        self._next_takeover: dict[str, float] = defaultdict(float)

    def announce(self, connection: Connection, lane: str, namespace: str, run_ids: Sequence[str]) -> None:
        """A run's own row is all that it takes."""

    def forget(self, connection: Connection, lane: str) -> None:
        """Nothing is kept beside the runs."""

    def wake(self, lane: str) -> None:
        if news := self._news.get(lane):
            news.set()

    def serve(self, lane: str, work: Work, jobs: int, ending: Future[None]) -> None:
        news = self._news[lane] = threading.Event()
        ending.add_done_callback(lambda _: news.set())
        in_hand: dict[tuple[str, str], Future[bool]] = {}
        while not ending.done():
            in_hand = {run: working for run, working in in_hand.items() if not working.done()}
            for run in self._next_runs(lane, jobs - len(in_hand), in_hand):
                in_hand[run] = in_thread(partial(work, *run))
                in_hand[run].add_done_callback(lambda _: news.set())
            news.wait(_POLL_SECONDS)
            news.clear()
        wait(in_hand.values())

    def _next_runs(self, lane: str, most: int, in_hand: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
        """Two processes may pick the same one, and then only one gets its lease."""
        if most <= 0:
            return []
        try:
            with self._database.read() as connection:
                free = connection.execute(_FREE, {"lane": lane, "most": most + len(in_hand)}).all()
                rows = [*self._abandoned(connection, lane), *free]
        except StorageError as error:
            logger.warning("Cannot look for queued runs: %s", error)
            time.sleep(_TAKEOVER_SECONDS)
            return []
        return [run for row in rows if (run := (row.namespace, row.id)) not in in_hand][:most]

    def _abandoned(self, connection: Connection, lane: str) -> list[AnyRow]:
        if time.monotonic() < self._next_takeover[lane]:
            return []
        found = [row for row in connection.execute(_OWNED, {"lane": lane}) if not is_held(row)]
        self._next_takeover[lane] = 0 if found else time.monotonic() + _TAKEOVER_SECONDS
        return found
