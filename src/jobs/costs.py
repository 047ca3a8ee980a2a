"""Money and tokens, summed by day, procedure, trigger and model."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Column, ColumnElement, Connection, Select, bindparam, func, select

from ..errors import InputError
from ..formats.dates import read_time
from ..memory.store.store import Store
from ..models.tables import model_requests
from ..procedures.store.library import Library
from ..runs.tables import runs
from ..system import clock

NO_PROCEDURE, NO_TRIGGER, NO_RUN = "(model alone)", "(no trigger)", "(outside runs)"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HOURS = {"h": 1, "d": 24, "w": 168}
_SUMMED = ("input_tokens", "output_tokens", "cached_tokens", "cost")


class Spending(BaseModel):
    name: str
    runs: int = 0
    """Those that began in the period, with or without a request. They are not counted by model."""
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float = 0
    """US dollars, for the requests that had a price."""
    unpriced_calls: int = 0


class Costs(BaseModel):
    total: Spending
    by_day: list[Spending]
    """Oldest first, each named by its ISO date in the user's time zone. The others have the dearest first."""
    by_procedure: list[Spending]
    by_trigger: list[Spending]
    by_model: list[Spending]


def costs(store: Store, since: datetime | None = None) -> Costs:
    """Of all requests, also those that wrote programs or extracted facts outside a run."""
    total, names = Spending(name="total"), _procedure_names(store)
    groups: dict[str, dict[str, Spending]] = {"day": {}, "procedure": {}, "trigger": {}, "model": {}}
    for row in _sums(store, since):
        is_outside = row.pop("is_outside", False)
        labels = {
            "day": row.pop("day"),
            "procedure": names.get(id := row.pop("procedure"), id) or (NO_RUN if is_outside else NO_PROCEDURE),
            "trigger": row.pop("trigger") or (NO_RUN if is_outside else NO_TRIGGER),
            "model": row.pop("model", None),
        }
        lines = [groups[by].setdefault(name, Spending(name=name)) for by, name in labels.items() if name]
        for line in (total, *lines):
            for field, amount in row.items():
                setattr(line, field, getattr(line, field) + (amount or 0))
    return Costs(
        total=total,
        by_day=sorted(groups.pop("day").values(), key=lambda line: line.name),
        **{f"by_{by}": sorted(lines.values(), key=_dearest_first) for by, lines in groups.items()},
    )


def start_of(period: str) -> datetime:
    """A period that ends now, given as its first day or moment, or as its length: `24h`, `7d`, `2w`."""
    if length := re.fullmatch(r"(\d{1,4}) ?([hdw])", period.strip().lower()):
        return clock.now() - timedelta(hours=int(length[1]) * _HOURS[length[2]])
    try:
        return read_time(period)
    except ValueError as error:
        raise InputError(f"--since takes a date, or a length such as 7d. {period!r:.60}: {error}") from None


def _sums(store: Store, since: datetime | None) -> list[dict[str, Any]]:
    def grouped(moment: Column[Any], *more: ColumnElement[Any]) -> Select[Any]:
        keys = (moment.table.c.procedure, moment.table.c.trigger, *more)
        return select(*keys).group_by(*keys)

    requests = model_requests.c
    of_runs = grouped(runs.c.created_at).add_columns(func.count().label("runs"))
    of_requests = grouped(requests.at, requests.model, requests.run.is_(None).label("is_outside")).add_columns(
        func.count().label("model_calls"),
        (func.count() - func.count(requests.cost)).label("unpriced_calls"),
        *(func.sum(requests[name]).label(name) for name in _SUMMED),
    )
    with store.database.read() as connection:
        return [
            *_by_day(connection, store.namespace, of_runs, runs.c.created_at, since or _EPOCH),
            *_by_day(connection, store.namespace, of_requests, requests.at, since or _EPOCH),
        ]


def _by_day(
    connection: Connection, namespace: str, query: Select[Any], moment: Column[Any], start: datetime
) -> Iterator[dict[str, Any]]:
    """One query for each day that has rows, since SQLite knows no time zones."""
    onwards, zone = (moment.table.c.namespace == namespace, moment >= bindparam("start")), clock.zone()
    earliest, of_day = select(func.min(moment)).where(*onwards), query.where(*onwards, moment < bindparam("end"))
    while first := connection.scalar(earliest, {"start": start}):
        day = first.astimezone(zone).date()
        end = datetime.combine(day + timedelta(days=1), time(), zone)
        if end <= first:  # the clocks were put back across midnight
            end = end.replace(fold=1)
        for row in connection.execute(of_day, {"start": start, "end": end}):
            yield {"day": day.isoformat(), **row._asdict()}
        start = end


def _procedure_names(store: Store) -> dict[str, str]:
    return {procedure.id: procedure.name for procedure in Library(store).all()}


def _dearest_first(line: Spending) -> tuple[float, int, str]:
    return -line.cost, -line.input_tokens - line.output_tokens, line.name
