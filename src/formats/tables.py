"""Tables as people save them: CSV, TSV, xlsx, JSON Lines, or plain text with one value a line."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, did_you_mean
from ..system.decoding import decode, read_bytes
from .workbooks import Rows, sheets

_HEADER_WITHIN = 30  # lines
_DELIMITERS = ",;\t|"
_LONGEST_CELL = 10_000_000
_FENCED = re.compile(r"(\s*)```\w* *(\n.*\n)```\s*", re.S)


@dataclass(frozen=True)
class FileRow:
    place: str
    """The file and line, for messages."""
    fields: dict[str, Any]


def read_rows(path: Path, main: str, known: Sequence[str] = ()) -> list[FileRow]:
    """The rows of a file that has a column `main`. That and the `known` names are read in any case or padding."""
    data, suffix, names = read_bytes(path), path.suffix.lower(), (main, *known)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is in Excel's old format, or has a password. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        return _table(path, _sheet(path, data, main), names)
    text = _unfenced(decode(data, str(path)))
    if suffix in (".jsonl", ".ndjson", ".json") or (suffix not in (".csv", ".tsv") and text.lstrip().startswith('{"')):
        return list(json_rows(path, text, names))
    delimiter = _delimiter(text, main)
    first = text.strip().partition("\n")[0]
    if suffix in (".csv", ".tsv") or (delimiter and (delimiter in first or _name(first) == main)):
        return _table(path, _cells(path, text, delimiter or ("\t" if suffix == ".tsv" else ",")), names)
    lines = enumerate(text.split("\n"), 1)
    return [FileRow(f"{path}, line {number}", {main: line.strip()}) for number, line in lines if line.strip()]


def delimited_rows(path: Path, text: str) -> Rows:
    """The rows of a CSV or TSV file whose columns are not known. The separator is the one that most lines have."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]

    def agreement(delimiter: str) -> int:
        return max(Counter(line.count(delimiter) for line in lines if delimiter in line).values(), default=0)

    return _cells(path, text, max("\t;|,", key=agreement))


def json_rows(path: Path, text: str, names: Sequence[str]) -> Iterator[FileRow]:
    """One object a line. Objects that are spread over lines, or wrapped in one array, are read too."""
    text = _unfenced(text)
    decoder, position, line = json.JSONDecoder(strict=False, parse_constant=_refuse_constant), 0, 1
    while True:
        start = position
        while position < len(text) and (text[position].isspace() or text[position] in ",\ufeff\x1a"):
            position += 1
        if position == len(text):
            return
        line += text.count("\n", start, position)
        try:
            value, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: this is not JSON ({getattr(error, 'msg', error)}).") from None
        for item in value if isinstance(value, list) and line == 1 else [value]:
            if not isinstance(item, dict):
                raise InputError(f"{path}, line {line}: expected a JSON object, and found {item!r:.40}.")
            yield _renamed(FileRow(f"{path}, line {line}", item), names)
        line, position = line + text.count("\n", position, end), end


def _unfenced(text: str) -> str:
    """Without the code fence that came with it from a chat. Its lines keep their numbers."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _name(cell: object) -> str:
    return str(cell).replace("\ufeff", "").replace("\u200b", "").strip().strip('"').strip().casefold()


def _renamed(row: FileRow, names: Sequence[str]) -> FileRow:
    fields = {_name(key) if _name(key) in names else key: value for key, value in row.fields.items()}
    if len(fields) < len(row.fields):
        raise InputError(f"{row.place}: a field is given twice.")
    return FileRow(row.place, fields)


def _delimiter(text: str, main: str) -> str | None:
    """The one that makes `main` a column of the header."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    for line in sorted(lines, key=lambda line: _name(line) == main):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            if main in map(_name, line.split(delimiter)):
                return delimiter
    return None


def _cells(path: Path, text: str, delimiter: str) -> Rows:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(io.StringIO(text.rstrip("\x1a")), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is not closed, or text follows it ({error}).") from None
    return rows


def _sheet(path: Path, data: bytes, main: str) -> Rows:
    found = sheets(data, str(path))
    fitting = [title for title, rows in found.items() if _header(rows, main) is not None]
    if len(fitting) > 1:
        raise InputError(f"{path} has a {main!r} column on several sheets ({', '.join(fitting)}). Keep one.")
    rows = found[fitting[0]] if fitting else next(iter(found.values()), [])
    # In a sheet, a cell beyond the last heading is a column with no name, and no sign of a stray separator.
    width = max((len(cells) for _, cells in rows), default=0)
    for _, cells in rows[:_HEADER_WITHIN]:
        cells += [""] * (width - len(cells))
    return rows


def _header(rows: Rows, main: str) -> int | None:
    """A title above the header may itself be the one word `main`; then the wider row is the header."""
    found = [place for place, (_, cells) in enumerate(rows[:_HEADER_WITHIN]) if main in map(_name, cells)]
    wide = (place for place in found if sum(bool(cell.strip()) for cell in rows[place][1]) > 1)
    return next(wide, found[0]) if found else None


def _table(path: Path, rows: Rows, names: Sequence[str]) -> list[FileRow]:
    start = _header(rows, names[0])
    if start is None:
        line, cells = next(((line, cells) for line, cells in rows if any(cells)), (1, []))
        hint = did_you_mean(names[0], map(_name, cells)).replace("Did you mean", "Should it be")
        raise InputError(f"{path}, line {line}: there is no column called {names[0]!r}.{hint}")
    line, cells = rows[start]
    header = [_name(cell) if _name(cell) in names else cell.strip() for cell in cells]
    if twice := next((name for name, times in Counter(header).items() if name and times > 1), None):
        raise InputError(f"{path}, line {line}: there are two columns called {twice!r}.")
    return list(_body(path, header, rows[start + 1 :]))


def _body(path: Path, header: list[str], rows: Rows) -> Iterator[FileRow]:
    named = [(n, name) for n, name in enumerate(header) if name]
    repeated_header = [_name(name) for _, name in named]
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} headings. "
                "Put quotes around a text that holds the separator."
            )
        if any(cells) and [name for name in map(_name, cells) if name] != repeated_header:
            unnamed = {f"column {n + 1}": cell for n, cell in enumerate(cells) if cell and not header[n]}
            fields = {name: cells[n] if n < len(cells) else "" for n, name in named}
            yield FileRow(f"{path}, line {line}", fields | unnamed)
