"""A batch's output, one line for each goal in input order, and its summary."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from ...errors import InputError, StorageError
from ...models.usage import Usage
from ...runs.events import Status
from ...runs.result import RunResult
from .expectation import contains
from .goals import BatchGoal

_COST = ("model_calls", "input_tokens", "output_tokens")
_COLUMNS = ("id", "goal", "status", "answer", "passed", "replayed", "stop_reason", "run_id", *_COST)
_YIELDING = {"question", "planned"}  # to a column of the input that has the same name, which earlier releases passed on
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass
class BatchSummary:
    """`passed` and `failed` go by `expect` where a goal has one, and else by whether it was answered."""

    goals: int
    passed: int = 0
    failed: int = 0
    unfinished: int = 0
    """Goals that running the batch again goes on with."""
    replayed: int = 0
    usage: Usage = field(default_factory=Usage)
    status: Status = "completed"
    stop_reason: str | None = None


class Report:
    def __init__(self, path: Path, goals: Sequence[BatchGoal]) -> None:
        if path.suffix.lower() in (".xlsx", ".xls"):
            raise InputError(f"The output is JSON Lines, CSV or TSV, so it cannot be called {path.name}.")
        self.summary = BatchSummary(len(goals), unfinished=len(goals))
        self._path = path
        self._paused: dict[Status, str | None] = {}
        self._delimiter = {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())
        own = {*_COLUMNS, *RunResult.model_fields} - _YIELDING
        names = dict.fromkeys(name for goal in goals for name in goal.columns)
        self._renamed = {name: f"input_{name}" if name in own else name for name in names}
        try:  # with a byte-order mark, or Excel misreads every accent
            self._file: TextIO = path.open("w", encoding="utf-8-sig" if self._delimiter else "utf-8", newline="")
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
        if self._delimiter:
            self._write_cells([*_COLUMNS, *self._renamed.values()])

    def add(self, goal: BatchGoal, result: RunResult) -> None:
        passed = contains(result.answer or "", goal.expect) if goal.expect else None
        given = {self._renamed[name]: value for name, value in goal.columns.items()}
        line = {"id": goal.id, "goal": goal.goal, **result.model_dump(mode="json"), "passed": passed, **given}
        try:
            if self._delimiter:
                self._write_cells([(line | line["usage"]).get(name) for name in (*_COLUMNS, *self._renamed.values())])
            else:
                self._file.write(json.dumps(line) + "\n")
            self._file.flush()
        except OSError as error:
            raise StorageError(f"Cannot write {self._path}: {error.strerror}.") from error
        self._count(result, result.status == "completed" if passed is None else passed)

    def close(self) -> None:
        self._file.close()

    def finish(self, halt_status: Status | None, halt_reason: str | None) -> BatchSummary:
        summary = self.summary
        if summary.unfinished:
            paused = next(iter(self._paused.items()), ("interrupted", None))
            summary.status, summary.stop_reason = (halt_status, halt_reason) if halt_status else paused
        elif summary.failed:
            summary.status = "failed"
        return summary

    def _count(self, result: RunResult, succeeded: bool) -> None:
        summary = self.summary
        summary.usage += result.usage
        if result.status in ("waiting", "interrupted"):
            self._paused[result.status] = result.stop_reason
            return
        summary.unfinished -= 1
        summary.passed += succeeded
        summary.failed += not succeeded
        summary.replayed += result.replayed

    def _write_cells(self, values: Sequence[Any]) -> None:
        csv.writer(self._file, delimiter=self._delimiter or ",").writerow(map(_cell, values))


def _cell(value: Any) -> str:
    """A spreadsheet runs what looks like a formula, unless an apostrophe comes first."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
