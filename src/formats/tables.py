"""Tables as people save them: CSV, TSV, xlsx, JSON Lines, or plain text with one value a line."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import InputError, did_you_mean
from ..system.decoding import decode, read_bytes
from .workbooks import Row, Rows, require_saved_values, sheets

HEADER_WITHIN = 30  # lines
_DELIMITERS = ",;\t|"
LONGEST_CELL = 10_000_000
_FENCED = re.compile(r"(\s*)```\w* *(\n.*\n)```\s*", re.S)


@dataclass(frozen=True)
class FileRow:
    place: str
    """The file and line, for messages."""
    fields: dict[str, Any]


def read_rows(path: Path, main: str, known: Sequence[str] = ()) -> list[FileRow]:
    return list(each_row(path, main, known))


def each_row(path: Path, main: str, known: Sequence[str] = ()) -> Iterator[FileRow]:
    """The rows of a file that has a column `main`. That and the `known` names are read in any case or padding."""
    content, suffix, names = sheets_or_text(path), path.suffix.lower(), (main, *known)
    if not isinstance(content, str):
        return _table(path, _sheet(path, content, main), names)
    if is_json(path, content):
        return json_rows(path, content, names)
    delimiter = _delimiter(content, main)
    first = next((line.strip() for line in _lines(content) if line.strip()), "")
    if suffix in (".csv", ".tsv") or (delimiter and (delimiter in first or heading(first) == main)):
        return _table(path, _cells(path, content, delimiter or ("\t" if suffix == ".tsv" else ",")), names)
    lines = enumerate(_lines(content), 1)
    return (FileRow(f"{path}, line {number}", {main: line.strip()}) for number, line in lines if line.strip())


def sheets_or_text(path: Path) -> dict[str, Rows] | str:
    data = read_bytes(path)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is in Excel's old format, or has a password. Save it as .xlsx or CSV.")
    if not data.startswith(b"PK\x03\x04"):
        return _unfenced(decode(data, str(path)))
    found = sheets(data, str(path))
    require_saved_values(data, str(path))
    for rows in found.values():
        # In a sheet, a cell beyond the last heading is a column with no name, and no sign of a stray separator.
        width = max((len(cells) for _, cells in rows), default=0)
        for _, cells in rows[:HEADER_WITHIN]:
            cells += [""] * (width - len(cells))
    return found


def is_json(path: Path, text: str) -> bool:
    suffix = path.suffix.lower()
    return suffix in (".jsonl", ".ndjson", ".json") or (
        suffix not in (".csv", ".tsv") and bool(re.match(r'\s*{"', text))
    )


def delimited_rows(path: Path, text: str) -> Iterator[Row]:
    """The rows of a CSV or TSV file whose columns are not known. Its separator makes the most rows equally long."""

    def agreement(delimiter: str) -> tuple[int, int]:
        lengths: Counter[int] = Counter()
        with suppress(InputError):  # quotes fit only the right separator
            for _, cells in islice(_cells(path, text, delimiter), HEADER_WITHIN):
                lengths[len(cells)] += len(cells) > 1
        return max(((rows, length) for length, rows in lengths.items() if rows), default=(0, 0))

    return _cells(path, text, max("\t;|,", key=agreement))


def json_rows(path: Path, text: str, names: Sequence[str]) -> Iterator[FileRow]:
    """One object a line. Objects that are spread over lines, or wrapped in one array, are read too."""
    text = _unfenced(text)
    decoder, position, line = json_decoder(strict=False), 0, 1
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
        for item in value if isinstance(value, list) and not start else [value]:
            if not isinstance(item, dict):
                raise InputError(f"{path}, line {line}: expected a JSON object, and found {item!r:.40}.")
            yield _renamed(FileRow(f"{path}, line {line}", item), names)
        line, position = line + text.count("\n", position, end), end


def _unfenced(text: str) -> str:
    """Without the code fence that came with it from a chat. Its lines keep their numbers."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def json_decoder(*, strict: bool) -> json.JSONDecoder:
    """It refuses what Python's would misread: NaN, and a field that is given twice."""
    return json.JSONDecoder(strict=strict, parse_constant=_refuse_constant, object_pairs_hook=_fields_once)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _fields_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        [(twice, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the field {twice!r:.60} is given twice")
    return fields


def heading(cell: object) -> str:
    """A column's name, whatever its case and padding."""
    return str(cell).replace("\ufeff", "").replace("\u200b", "").strip().strip('"').strip().casefold()


def _renamed(row: FileRow, names: Sequence[str]) -> FileRow:
    fields = {heading(key) if heading(key) in names else key: value for key, value in row.fields.items()}
    if len(fields) < len(row.fields):
        raise InputError(f"{row.place}: a field is given twice.")
    return FileRow(row.place, fields)


def _delimiter(text: str, main: str) -> str | None:
    """The one that makes `main` a column of the header."""
    for line in sorted(islice(_lines(text), HEADER_WITHIN), key=lambda line: heading(line) == main):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            if main in map(heading, line.split(delimiter)):
                return delimiter
    return None


def _lines(text: str) -> Iterator[str]:
    """With their ends, and with no copy of the whole."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _cells(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)
    reader, line = csv.reader(_lines(text.rstrip("\x1a")), delimiter=delimiter, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is not closed, or text follows it ({error}).") from None


def _sheet(path: Path, found: dict[str, Rows], main: str) -> Iterator[Row]:
    fitting = [title for title, rows in found.items() if _header(rows, main) is not None]
    if len(fitting) > 1:
        raise InputError(f"{path} has a {main!r} column on several sheets ({', '.join(fitting)}). Keep one.")
    return iter(found[fitting[0]] if fitting else next(iter(found.values()), []))


def _header(rows: Rows, main: str) -> int | None:
    """A title above the header may itself be the one word `main`; then the wider row is the header."""
    found = [place for place, (_, cells) in enumerate(rows[:HEADER_WITHIN]) if main in map(heading, cells)]
    wide = (place for place in found if sum(bool(cell.strip()) for cell in rows[place][1]) > 1)
    return next(wide, found[0]) if found else None


def _table(path: Path, rows: Iterator[Row], names: Sequence[str]) -> Iterator[FileRow]:
    top = list(islice(rows, HEADER_WITHIN))
    start = _header(top, names[0])
    if start is None:
        line, cells = next(((line, cells) for line, cells in top if any(cells)), (1, []))
        hint = did_you_mean(names[0], map(heading, cells)).replace("Did you mean", "Should it be")
        raise InputError(f"{path}, line {line}: there is no column called {names[0]!r}.{hint}")
    return rows_below(path, top[start], chain(top[start + 1 :], rows), names)


def rows_below(path: Path, header_row: Row, rows: Iterable[Row], names: Sequence[str] = ()) -> Iterator[FileRow]:
    """Each row by its headings. Empty rows and repeats of the header are left out."""
    line, cells = header_row
    header = [heading(cell) if heading(cell) in names else cell.strip() for cell in cells]
    if twice := next((name for name, times in Counter(header).items() if name and times > 1), None):
        raise InputError(f"{path}, line {line}: there are two columns called {twice!r}.")
    named = [(n, name) for n, name in enumerate(header) if name]
    repeated_header = [heading(name) for _, name in named]
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} headings. "
                "Put quotes around a text that holds the separator."
            )
        if any(cells) and [name for name in map(heading, cells) if name] != repeated_header:
            unnamed = {f"column {n + 1}": cell for n, cell in enumerate(cells) if cell and not header[n]}
            fields = {name: cells[n] if n < len(cells) else "" for n, name in named}
            yield FileRow(f"{path}, line {line}", fields | unnamed)
