"""The rows of a batch. All are checked before any runs, and wait in a temporary file, however many there are."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from ...errors import InputError, naming
from ...formats.inputs import checked_input, read_input
from ...formats.labelled_rows import LabelledRow, column_key, read_labelled_rows, split_labels
from ...formats.tables import FileRow, each_row
from ...formats.text import compact, digest
from ...procedures.runbooks.headings import Headings
from ...procedures.starting import call_of
from ...procedures.store.procedure import Procedure
from ...runs.journal import checked_goal
from ...runs.run import ProcedureCall
from ...system.decoding import read_text
from ...system.files import files_in

Source = str | PathLike[str] | Iterable[Any]

_TEXT = ""  # the name of the one cell of a row that is a plain text


class Row(BaseModel):
    id: JsonValue
    goal: str | None = None
    """None with a runbook, which is the goal of every row."""
    input: JsonValue = None
    call: ProcedureCall | None = None
    expect: str | None = None
    labels: dict[str, JsonValue] = {}
    columns: dict[str, JsonValue] = {}
    """What passes through to the output."""
    identity: dict[str, str]
    """The cells by which it can be recognised from one start of the batch to the next."""


@dataclass(frozen=True)
class Task:
    """What is done with each row. With neither a runbook nor a procedure, each row has a goal of its own."""

    runbook: str | None = None
    procedure: Procedure | None = None
    """With a runbook, the one that it has so far."""
    is_call: bool = False
    """The procedure was named, so columns are its arguments. That of a runbook takes `input`, or else the row."""
    labels: Sequence[str] = ()

    @property
    def has_goals(self) -> bool:
        return self.runbook is None and self.procedure is None


class Rows:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.count = 0
        self.columns: dict[str, None] = {}
        """The names of all that pass through, in order."""
        self.identity: set[str] = set()
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115  (until `close`)
        try:
            for row in rows:
                self.count += 1
                self.columns |= dict.fromkeys(row.columns)
                self.identity.update(row.identity)
                print(json.dumps(row.model_dump(exclude_defaults=True)), file=self._file)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Row]:
        self._file.seek(0)
        return (Row.model_validate(json.loads(line)) for line in self._file)

    def close(self) -> None:
        self._file.close()


def load_rows(source: Source, task: Task) -> Rows:
    """From a file, a folder of files, or a list."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    if task.labels and task.has_goals:
        raise InputError("Label columns go with a runbook or a procedure. For goals, use the column `expect`.")
    if isinstance(source, Mapping):
        raise InputError("The rows must be a file, a folder or a list, not one dict.")
    if task.has_goals:
        read = _goal_rows(each_row(path, "goal", ("id", "expect")) if path else _listed(source, "goal"))
    elif path and path.is_dir():
        read = _file_rows(path, task)
    else:
        read = _data_rows(_labelled(path, task) if path else split_labels(_listed(source, _TEXT), task.labels), task)
    rows = Rows(read)
    if not rows.count:
        rows.close()
        raise InputError(f"{path or 'The batch'} holds no {'goals' if task.has_goals else 'rows'}.")
    return rows


def _listed(items: Any, name: str) -> Iterator[FileRow]:
    """What is not a dict is the one cell of its row."""
    for number, item in enumerate(items, 1):
        fields = {str(key): value for key, value in item.items()} if isinstance(item, Mapping) else {name: item}
        yield FileRow(f"{'Goal' if name == 'goal' else 'Row'} {number}", fields)


def _labelled(path: Path, task: Task) -> Iterator[LabelledRow]:
    if task.procedure and task.runbook is None:
        return read_labelled_rows(path, task.labels, list(task.procedure.program.parameters))
    if path.suffix.lower() == ".txt" and not task.labels and "\t" not in (text := read_text(path)):
        lines = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
        return (LabelledRow(f"{path}, line {number}", {_TEXT: line}, {}) for number, line in lines if line)
    return read_labelled_rows(path, task.labels)


def _goal_rows(rows: Iterable[FileRow]) -> Iterator[Row]:
    ids: set[str] = set()
    for number, row in enumerate(rows, 1):
        with naming(row.place):
            goal = checked_goal(row.fields.get("goal", ""))
            columns = _plain({name: value for name, value in row.fields.items() if name != "goal"})
            given, expect = columns.pop("id", None), columns.get("expect")
            if isinstance(expect, list | dict) or isinstance(given, list | dict):
                raise InputError("`id` and `expect` must each be one text or number.")
            id = str(number) if given in (None, "") else given
            if _as_text(id) in ids:
                raise InputError(f"the id {id!r} is used twice.")
        ids.add(_as_text(id))
        wanted = _as_text(expect)
        identity = {"id": str(given or ""), "goal": goal, "expect": wanted}
        yield Row(id=id, goal=goal, expect=wanted or None, columns=columns, identity=identity)


def _data_rows(rows: Iterable[LabelledRow], task: Task) -> Iterator[Row]:
    headings = Headings(task.procedure.source if task.procedure else "")
    for number, row in enumerate(rows, 1):
        with naming(row.place):
            if not row.fields:
                raise InputError("nothing is left of this row but its labels.")
            if task.procedure and task.runbook is None:
                made = _call_row(row.fields, task.procedure)
            else:
                made = _input_row(row.fields, headings, is_call=task.is_call)
        made.columns = {name or "input": value for name, value in _plain(row.fields).items()}
        id_column = next((name for name in made.columns if column_key(name) == "id"), None)
        made.id, made.labels = made.columns.pop(id_column) if id_column else str(number), _plain(row.labels)
        yield made


def _input_row(fields: dict[str, Any], headings: Headings, *, is_call: bool) -> Row:
    cells = headings.respelt(fields)
    whole = cells[_TEXT] if cells.keys() == {_TEXT} else cells
    input = checked_input(cells.get("input", whole) if is_call else whole)
    return Row(id=None, input=input, identity=_identity(fields))


def _call_row(fields: dict[str, Any], procedure: Procedure) -> Row:
    """An empty cell leaves a parameter at its default."""
    cells = {column_key(name): value for name, value in fields.items()}
    parameters = procedure.program.parameters
    given = {name: cells[column_key(name)] for name in parameters if column_key(name) in cells}
    args = {name: value for name, value in given.items() if value != "" or parameters[name].required}
    goal, input, call = call_of(procedure, args, is_row=True)
    identity = _identity({"id": cells.get("id"), **given}) | {f"the procedure {procedure.name}": ""}
    return Row(id=None, goal=goal, input=input, call=call, identity=identity)


def _file_rows(folder: Path, task: Task) -> Iterator[Row]:
    if task.runbook is None or task.labels:
        raise InputError(f"{folder} is a folder. Its files can be the inputs of a runbook, but have no columns.")
    for path in files_in(folder):
        name, input = path.relative_to(folder).as_posix(), read_input(path)
        yield Row(id=name, input=input, identity={"file": name, "content": digest(compact(input), length=32)})


def _identity(cells: dict[str, Any]) -> dict[str, str]:
    return {column_key(name): _as_text(value) for name, value in _plain(cells).items()}


def _plain(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: value if isinstance(value, str) else _jsonable(value) for name, value in cells.items()}


def _jsonable(value: object) -> Any:
    return to_jsonable_python(value, inf_nan_mode="null", fallback=str)


def _as_text(value: object) -> str:
    """A spreadsheet gives 7 as 7.0."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    if whole is None or isinstance(whole, str):
        return (whole or "").strip()
    return json.dumps(whole, ensure_ascii=False)
