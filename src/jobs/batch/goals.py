"""The goals of a batch, all checked before any of them runs."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...formats.tables import FileRow, read_rows
from ...formats.text import digest
from ...runs.journal import checked_goal


@dataclass(frozen=True, slots=True)
class BatchGoal:
    key: str
    """Names it from one running of the batch to the next, even if rows were added above it."""
    id: Any
    goal: str
    expect: str | None
    columns: dict[str, Any]
    """The row's other columns, which pass through to the output and never reach the model."""


def load_goals(source: str | PathLike[str] | Iterable[str | Mapping[str, Any]]) -> list[BatchGoal]:
    if isinstance(source, str | PathLike):
        rows = read_rows(Path(source), "goal", ("id", "expect"))
    else:
        listed = enumerate(source, 1)
        rows = [FileRow(f"Goal {n}", dict(item) if isinstance(item, Mapping) else {"goal": item}) for n, item in listed]
    if not rows:
        raise InputError(f"{source if isinstance(source, str | PathLike) else 'The batch'} holds no goals.")
    goals: dict[str, BatchGoal] = {}
    seen: Counter[str] = Counter()
    for number, row in enumerate(rows, 1):
        goal = _goal(row, number, seen)
        if goals.setdefault(_as_text(goal.id), goal) is not goal:
            raise InputError(f"{row.place}: the id {goal.id!r} is used twice.")
    return list(goals.values())


def _goal(row: FileRow, number: int, seen: Counter[str]) -> BatchGoal:
    columns = dict(row.fields)
    id, expect = columns.pop("id", None), columns.get("expect")
    try:
        goal = checked_goal(columns.pop("goal", ""))
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from None
    if isinstance(expect, list | dict) or isinstance(id, list | dict):
        raise InputError(f"{row.place}: `id` and `expect` must each be one text or number.")
    wanted = None if expect is None else _as_text(expect).strip()
    content = digest(id or "", goal, wanted or "", length=32)
    seen[content] += 1
    return BatchGoal(
        f"{content}-{seen[content]}", str(number) if id in (None, "") else id, goal, wanted or None, columns
    )


def _as_text(value: object) -> str:
    """A spreadsheet gives 7 as 7.0."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return whole if isinstance(whole, str) else json.dumps(whole, ensure_ascii=False)
