"""How a batch went: each row against what was expected of it, and the sums."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pydantic import JsonValue

from ...formats.text import compact, json_or_text, shorten
from ...models.usage import Usage
from ...procedures.runtime.labels import field_of, fits_label
from ...runs.events import Status
from ...runs.expectation import contains
from ...runs.result import RunResult
from ...runs.run import FINAL
from ..queue.queue import Halt
from .rows import Row

_CONFUSIONS_SHOWN = 3
_CONFUSIONS_COUNTED = 1000  # of a field such as an amount, every mistake is another
_VALUE_CHARS = 60


@dataclass
class Confusion:
    expected: str
    got: str
    rows: int


@dataclass
class FieldScore:
    """One label column, over the rows that have ended."""

    right: int
    rows: int
    share: float
    confusions: list[Confusion]
    """The commonest first."""


@dataclass
class BatchSummary:
    """`passed` and `failed` go by `expect` where a row has one, and else by whether it was answered."""

    goals: int
    """How many rows it has."""
    passed: int = 0
    failed: int = 0
    unfinished: int = 0
    """Rows that running the batch again goes on with."""
    replayed: int = 0
    usage: Usage = field(default_factory=Usage)
    status: Status = "completed"
    stop_reason: str | None = None
    done_before: int = 0
    """Rows that an earlier start had ended, and that did not run again."""
    fields: dict[str, FieldScore] = field(default_factory=dict)
    """By label column."""


class Scorer:
    def __init__(self, rows: int) -> None:
        self._summary = BatchSummary(rows, unfinished=rows)
        self._pause: Halt | None = None
        self._right: Counter[str] = Counter()
        self._confusions: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, row: Row, result: RunResult) -> bool | None:
        """Returns whether it is what was expected, or None if nothing was, or it has not ended."""
        summary = self._summary
        summary.usage += result.usage
        if result.status not in (*FINAL, "stopped"):
            self._pause = self._pause or Halt(result.status, result.stop_reason or "")
            return None
        passed = None
        if row.expect:
            passed = result.status in FINAL and contains(result.answer or "", row.expect)
        elif row.labels:
            passed = self._check_labels(row, result)
        succeeded = result.status == "completed" if passed is None else passed
        summary.unfinished -= 1
        summary.passed += succeeded
        summary.failed += not succeeded
        summary.replayed += result.replayed
        return passed

    def finish(self, halt: Halt | None, done_before: int) -> BatchSummary:
        summary, ended = self._summary, self._summary.passed + self._summary.failed
        summary.done_before = done_before
        for name, right in self._right.items():
            commonest = self._confusions[name].most_common(_CONFUSIONS_SHOWN)
            summary.fields[name] = FieldScore(
                right, ended, right / ended, [Confusion(*pair, n) for pair, n in commonest]
            )
        if summary.unfinished:
            cause = halt or self._pause
            summary.status = "interrupted" if cause is None or cause.status in ("queued", "running") else cause.status
            summary.stop_reason = cause.reason if cause else None
        elif summary.failed:
            summary.status = "failed"
        return summary

    def _check_labels(self, row: Row, result: RunResult) -> bool:
        output, passed = _output(result), True
        for name, label in row.labels.items():
            got = output if len(row.labels) == 1 and not isinstance(output, dict) else field_of(output, name)
            is_right = result.status == "completed" and fits_label(label, got)
            self._right[name] += is_right
            if not is_right:
                passed, counted = False, self._confusions[name]
                pair = _shown(label), _shown(got) if result.status == "completed" else f"({result.status})"
                if pair in counted or len(counted) < _CONFUSIONS_COUNTED:
                    counted[pair] += 1
        return passed


def _output(result: RunResult) -> JsonValue:
    """A model that did the row may have answered in JSON."""
    output: JsonValue = result.answer if result.data is None else result.data
    if isinstance(output, str) and output.lstrip().startswith("{"):
        output = json_or_text(output)
    return output


def _shown(value: JsonValue) -> str:
    if value is None or value == "":
        return "(empty)"
    return shorten(value if isinstance(value, str) else compact(value), _VALUE_CHARS)
