"""A batch's output: one line for each row, in input order, as JSON Lines, CSV or TSV."""

import csv
import json
import re
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from ...errors import InputError, StorageError
from ...formats.tables import LONGEST_CELL
from ...runs.events import Status
from ...runs.result import RunResult
from ...system.files import replacing
from .rows import Row

Line = dict[str, Any]

_COST = ("model_calls", "input_tokens", "output_tokens", "cost")
_OUTCOME = ("status", "answer", "passed", "replayed", "stop_reason", "run_id", *_COST)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LOG_DROPPED = "It was done earlier, and a cleanup has dropped its log since."
_NO_DETAILS = {"replayed": False, "usage": {}, "seconds": 0, "passed": None, "waiting_for": None} | {
    name: [] for name in ("steps", "memories_used", "tasks", "sources", "warnings")
}


def checked_output(output: Path, source: Path | None) -> Path:
    path = output.resolve()
    if output.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"The output is JSON Lines, CSV or TSV, so it cannot be called {output.name}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {output}: it is not an ordinary file.")
    if source and source.exists() and path.exists() and path.samefile(source):
        raise InputError(f"The output would overwrite {source}. Give it another name.")
    if source and source.resolve() in path.parents:
        raise InputError(f"The output would become one of the inputs in {source}. Put it elsewhere.")
    return path


def first_run_in(path: Path) -> str | None:
    with closing(_lines_of(path)) as lines:
        return next((line["run_id"] for line in lines), None)


class Output:
    """New JSON Lines grow as rows end. A table, whose columns depend on all rows, is written on `finish`.

    So is an output that holds results already, since it may be all that is left of some.
    """

    def __init__(self, path: Path, columns: Iterable[str], labels: Sequence[str], *, has_goals: bool) -> None:
        self._path, self._columns, self._delimiter = path, list(columns), _delimiter_of(path)
        self._first = ("id", "goal") if has_goals else ("id",)
        self._expected = {name: f"expected_{name}" for name in labels}
        self._own = {*self._first, *_OUTCOME, *self._expected.values()}
        self._fields: dict[str, None] = {}
        with self._writing():
            path.open("a").close()
            self._is_direct = not self._delimiter and not path.stat().st_size
            self._file: TextIO = (
                path.open("w", encoding="utf-8") if self._is_direct else tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
            )

    def add(self, row: Row, result: RunResult, passed: bool | None) -> None:
        first = {"id": row.id, "goal": row.goal}
        line: Line = {name: first[name] for name in self._first} | result.model_dump(mode="json") | {"passed": passed}
        line |= {self._expected[name]: label for name, label in row.labels.items()}
        if self._delimiter:
            fields = line["data"] if isinstance(line["data"], dict) else {}
            self._fields |= dict.fromkeys(fields)
            own = {name: value for name, value in (line | line["usage"]).items() if name in self._own}
            line = {"own": own, "fields": fields, "columns": row.columns}
        else:
            line |= {self._input_names[name]: value for name, value in row.columns.items()}
        with self._writing():
            print(json.dumps(line), file=self._file, flush=self._is_direct)

    def earlier_result(self, run_id: str, status: Status) -> RunResult:
        """Of a run whose log is gone: what the last output said of it, or else only how it ended."""
        bare = _NO_DETAILS | {"run_id": run_id, "status": status, "answer": None, "stop_reason": _LOG_DROPPED}
        line = json.loads(self._earlier_lines.get(run_id, "{}"))
        with suppress(ValueError):  # somebody has edited it
            if line.get("status") in ("completed", "failed", "stopped"):
                return RunResult.model_validate(bare | (self._from_cells(line) if self._delimiter else line))
        return RunResult.model_validate(bare)

    def finish(self) -> None:
        if self._is_direct:
            return
        self._file.seek(0)
        # A table has a byte-order mark, or Excel misreads every accent.
        encoding = "utf-8-sig" if self._delimiter else "utf-8"
        with replacing(self._path, encoding, private=False) as file:
            if self._delimiter:
                csv.writer(file, delimiter=self._delimiter).writerows(map(_cell, row) for row in self._table())
            else:
                shutil.copyfileobj(self._file, file)

    def close(self) -> None:
        with suppress(OSError):  # a full disk, which `add` has reported
            self._file.close()

    def _table(self) -> Iterator[list[Any]]:
        fields = _apart(self._fields, self._own, "data_")
        columns = _apart(self._columns, {*self._own, *RunResult.model_fields, *fields.values()}, "input_")
        own = [*self._first, *_OUTCOME]
        yield [*own, *fields.values(), *self._expected.values(), *columns.values()]
        for line in map(json.loads, self._file):
            yield [
                *map(line["own"].get, own),
                *map(line["fields"].get, fields),
                *map(line["own"].get, self._expected.values()),
                *map(line["columns"].get, columns),
            ]

    @cached_property
    def _input_names(self) -> dict[str, str]:
        return _apart(self._columns, {*self._own, *RunResult.model_fields}, "input_")

    @cached_property
    def _earlier_lines(self) -> dict[str, str]:
        return {} if self._is_direct else {line["run_id"]: json.dumps(line) for line in _lines_of(self._path)}

    def _from_cells(self, cells: Line) -> Line:
        """Whatever is neither the run's nor the row's own is a field of the answer."""
        given = {f"input_{name}" if f"input_{name}" in cells.keys() - _COST else name for name in self._columns}
        fields = {name: cell for name, cell in cells.items() if name not in self._own and name not in given}
        result = {name: cells[name] for name in ("status", "answer", "replayed", "stop_reason") if cells.get(name)}
        data = {name.removeprefix("data_") if name[5:] in self._own else name: cell for name, cell in fields.items()}
        return {
            "stop_reason": None,
            **result,
            "usage": {name: cells[name] for name in _COST if cells.get(name)},
            "data": data or None,
        }

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot write {self._path}: {error.strerror}.") from error


def _apart(names: Iterable[str], taken: set[str], prefix: str) -> dict[str, str]:
    """A heading for each name: itself, or with the prefix if it is taken."""
    headings = {name: name for name in names}
    for name in headings:
        while headings[name] in taken or (headings[name] != name and headings[name] in headings):
            headings[name] = prefix + headings[name]
    return headings


def _delimiter_of(path: Path) -> str | None:
    return {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())


def _lines_of(path: Path) -> Generator[Line, None, None]:
    """Those that are a run's result. The file may be anything, or have been cut off or saved by a spreadsheet."""
    if not path.is_file():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file, suppress(ValueError, csv.Error):
        lines: Iterable[Any] = map(json.loads, file)
        if _delimiter_of(path):
            delimiter = max(",;\t", key=file.readline().count)
            file.seek(0)
            csv.field_size_limit(LONGEST_CELL)
            lines = csv.DictReader(file, delimiter=delimiter, restkey="")
        yield from (line for line in lines if isinstance(line, dict) and line.get("run_id") and "replayed" in line)


def _cell(value: Any) -> str:
    """A spreadsheet runs what looks like a formula, unless an apostrophe comes first."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
