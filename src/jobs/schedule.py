"""When recurring work is next due. That moment is in the store, so all processes agree, and a restart keeps it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, select, update

from ..errors import InputError
from ..storage.database import Database
from ..system import clock
from .tables import schedules

_INTERVAL = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_CRON_NAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


@dataclass(frozen=True)
class Every:
    interval: timedelta

    @classmethod
    def read(cls, text: str) -> "Every":
        match = _INTERVAL.fullmatch(text.strip().lower())
        if not match or (seconds := float(match[1]) * _SECONDS[match[2][0]]) < 1:
            raise InputError(f"{text!r:.60} is no interval of a second or more, such as 30s, 15m or 2h.")
        return cls(timedelta(seconds=seconds))

    def __str__(self) -> str:
        return f"every {self.interval}"

    def next(self, last: datetime, now: datetime) -> datetime:
        """In step with the last, so that lateness does not add up."""
        return last + ((now - last) // self.interval + 1) * self.interval


@dataclass(frozen=True)
class Cron:
    expression: str

    @classmethod
    def read(cls, text: str) -> "Cron":
        from cronsim import CronSimError

        cron = cls(_CRON_NAMES.get(text.strip().lower(), " ".join(text.split())))
        try:
            cron.next(clock.now(), clock.now())
        except (CronSimError, StopIteration) as error:
            raise InputError(f"{text!r:.60} is no cron expression: {str(error) or 'it never comes'}.") from None
        return cron

    def __str__(self) -> str:
        return f"{self.expression} in {clock.zone()}"

    def next(self, last: datetime, now: datetime) -> datetime:
        from cronsim import CronSim

        # Within an hour that the clocks repeat, cronsim may begin with a time from its first pass.
        moments = (moment.astimezone(UTC) for moment in CronSim(self.expression, now.astimezone(clock.zone())))
        return next(moment for moment in moments if moment > now)


class Schedule:
    """One whose timing is changed begins afresh, and has missed nothing."""

    def __init__(self, database: Database, namespace: str, name: str, timing: Every | Cron) -> None:
        self._database, self._timing = database, timing
        self._name = {"namespace": namespace, "name": name}
        self._key = self._name | {"timing": str(timing)}

    def begin(self, *, at_once: bool = False) -> None:
        """Go on from where it was. If it is new, it is first due `at_once`, or else when its timing says."""
        now = clock.now()
        with self._database.write() as connection:
            self._database.take_turn(connection, "schedules")
            connection.execute(delete(schedules).filter_by(**self._name).where(schedules.c.timing != str(self._timing)))
            first = now if at_once else self._timing.next(now, now)
            connection.execute(self._database.upsert(schedules), self._key | {"due_at": first})

    def next_at(self) -> datetime:
        with self._database.read() as connection:
            moment: datetime | None = connection.scalar(select(schedules.c.due_at).filter_by(**self._key))
        return moment or self._timing.next(clock.now(), clock.now())

    def due(self) -> datetime | None:
        """The earliest moment that has come, and has not been passed."""
        with self._database.read() as connection:
            row = connection.execute(select(schedules).filter_by(**self._name)).first()
        if row is None:  # its namespace was erased
            self.begin()
        elif row.timing != str(self._timing):
            raise InputError(f"A later process has changed its schedule to {row.timing}. Start this one again.")
        return row.due_at if row and row.due_at <= clock.now() else None

    def advance(self, due: datetime) -> bool:
        """Move on past this moment and all that were missed since. Of several processes, one is told True."""
        statement = (
            update(schedules).filter_by(**self._key, due_at=due).values(due_at=self._timing.next(due, clock.now()))
        )
        with self._database.write() as connection:
            return bool(connection.execute(statement.returning(schedules.c.name)).all())
