"""Action statistics: recent decisions in a bounded buffer, summed into running figures for each action."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import BigInteger, bindparam, delete, func, literal, literal_column, select, type_coerce

from ..formats.text import digest
from ..storage.schema import AnyRow
from ..system import clock
from .store.namespaced import Namespaced
from .tables.actions import action_statistics, decisions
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


_IS_BUFFERED = decisions.c.namespace == bindparam("space")
_IS_SUMMED = action_statistics.c.namespace == bindparam("space")
_DECISION = (decisions.c.action, decisions.c.reward)
_MINUTE = type_coerce(decisions.c.at, BigInteger) // literal_column("60000000", BigInteger)
_BUFFERED = select(*_DECISION, func.max(decisions.c.at), func.count()).where(_IS_BUFFERED).group_by(*_DECISION, _MINUTE)
_COUNT = select(func.count()).where(_IS_BUFFERED)
_SUMMED = select(*(action_statistics.c[name] for name in ("action", *asdict(Figures())))).where(_IS_SUMMED)


class Actions:
    def __init__(self, store: Namespaced) -> None:
        self._store = store
        self._ours = {"space": store.namespace}
        self._agent = digest(store.database.id, store.namespace)

    def record(self, rewards: Mapping[str, tuple[str, float]]) -> None:
        """Buffer decisions by their ids. One that is given again, after feedback, replaces its reward."""
        if not rewards:
            return
        place = {"namespace": self._store.namespace, "at": clock.now()}
        rows = [place | {"id": id, "action": action, "reward": reward} for id, (action, reward) in rewards.items()]
        with self._store.database.write(durable=False) as connection:
            connection.execute(self._store.database.upsert(decisions, "reward"), rows)
            buffered = connection.scalar(_COUNT, self._ours) or 0
        if buffered > self._store.settings.learning.buffer_size:
            self.flush()

    def flush(self) -> None:
        """Empty the buffer into this agent's running figures."""
        own = (_IS_SUMMED, action_statistics.c.agent == self._agent)
        taking = delete(decisions).where(_IS_BUFFERED).returning(*_DECISION, decisions.c.at, literal(1))
        with self._store.database.write() as connection:
            self._store.database.take_turn(connection, self._store.namespace)
            taken = connection.execute(taking, self._ours).all()
            totals = self._sum(connection.execute(_SUMMED.where(*own), self._ours).all(), taken)
            connection.execute(delete(action_statistics).where(*own), self._ours)
            for action, figures in totals.items():
                row = {"namespace": self._store.namespace, "agent": self._agent, "action": action}
                connection.execute(action_statistics.insert(), row | asdict(figures))

    def figures(self) -> dict[str, Figures]:
        """Of every agent whose figures are here, and of the buffer. The best action comes first."""
        with self._store.database.read() as connection:
            totals = self._sum(*(connection.execute(query, self._ours).all() for query in (_SUMMED, _BUFFERED)))
        return dict(sorted(totals.items(), key=lambda item: (-item[1].mean, -item[1].count)))

    def _sum(self, summed: Sequence[AnyRow], buffered: Sequence[AnyRow]) -> dict[str, Figures]:
        totals: dict[str, Figures] = defaultdict(Figures)
        for action, *figures in summed:
            totals[action] += Figures(*figures)
        now, curve = clock.now(), self._store.settings.forgetting
        for action, reward, at, count in buffered:
            weight = max(retention(curve, days_since(at, now)), _LEAST_WEIGHT)
            totals[action] += Figures(count, count * weight, reward, 0, reward, reward)
        return totals
