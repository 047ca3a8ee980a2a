"""Action statistics: recent decisions in a bounded buffer, folded into running figures for each action."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import Connection, delete, func, select

from .. import clock
from ..text import digest
from .store.store import Store
from .store.tables.actions import action_statistics, decisions
from .upkeep.priority import days_since, retention

_LEAST_WEIGHT = 1e-6


@dataclass(frozen=True)
class Figures:
    """Of an action's rewards, each weighted by the forgetting curve. Add two with `+`."""

    count: int = 0
    weight: float = 0
    mean: float = 0
    squares: float = 0
    best: float = -math.inf
    worst: float = math.inf

    @property
    def variance(self) -> float:
        return self.squares / self.weight if self.weight else 0

    def __add__(self, other: "Figures") -> "Figures":
        """Welford's update, in the form that also merges two sets."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0
        squares = self.squares + other.squares + gap * gap * self.weight * share
        extremes = max(self.best, other.best), min(self.worst, other.worst)
        return Figures(self.count + other.count, weight, self.mean + gap * share, squares, *extremes)


class Actions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._buffered = decisions.c.namespace == store.namespace
        self._folded = action_statistics.c.namespace == store.namespace
        self._agent = digest(store.database.id, store.namespace)

    def record(self, rewards: Mapping[str, tuple[str, float]]) -> None:
        """Buffer decisions by their ids. One that is given again, after feedback, replaces its reward."""
        database, place = self._store.database, {"namespace": self._store.namespace, "at": clock.now()}
        adding = database.insert(decisions)
        adding = adding.on_conflict_do_update(["namespace", "id"], set_={"reward": adding.excluded.reward})  # type: ignore[arg-type]
        with database.write() as connection:
            rows = [place | {"id": id, "action": action, "reward": reward} for id, (action, reward) in rewards.items()]
            connection.execute(adding, rows)
            buffered = connection.scalar(select(func.count()).where(self._buffered)) or 0
        if buffered > self._store.settings.learning.buffer_size:
            self.fold()

    def fold(self) -> None:
        """Empty the buffer into this agent's running figures."""
        own = (self._folded, action_statistics.c.agent == self._agent)
        with self._store.database.write() as connection:
            self._store.database.take_turn(connection, self._store.namespace)
            taken = connection.execute(delete(decisions).where(self._buffered).returning(decisions)).all()
            totals = self._sum(connection, taken, *own)
            connection.execute(delete(action_statistics).where(*own))
            for action, figures in totals.items():
                row = {"namespace": self._store.namespace, "agent": self._agent, "action": action}
                connection.execute(action_statistics.insert(), row | asdict(figures))

    def figures(self) -> dict[str, Figures]:
        """Of every agent whose figures are here, and of the buffer. The best action comes first."""
        with self._store.database.read() as connection:
            recent = connection.execute(select(decisions).where(self._buffered)).all()
            totals = self._sum(connection, recent, self._folded)
        return dict(sorted(totals.items(), key=lambda item: (-item[1].mean, -item[1].count)))

    def _sum(self, connection: Connection, recent: Any, *where: Any) -> dict[str, Figures]:
        totals: dict[str, Figures] = {}
        for row in connection.execute(select(action_statistics).where(*where)):
            figures = Figures(*(row._mapping[field.name] for field in fields(Figures)))
            totals[row.action] = totals.get(row.action, Figures()) + figures
        now, curve = clock.now(), self._store.settings.forgetting
        for row in recent:
            weight = max(retention(curve, days_since(row.at, now)), _LEAST_WEIGHT)
            one = Figures(1, weight, row.reward, 0, row.reward, row.reward)
            totals[row.action] = totals.get(row.action, Figures()) + one
        return totals
