"""Rows whose columns are not known beforehand, and some of which are labels: what the answer should be."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from ..errors import InputError, did_you_mean
from .tables import HEADER_WITHIN, FileRow, delimited_rows, heading, is_json, json_rows, rows_below, sheets_or_text
from .workbooks import Row, Rows

_TOTAL = re.compile(r"(grand |sub[- ]?)?totals?:?|sum:?", re.I)
_WORD = re.compile(r"[^\W\d]{4}")
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(r"[^\w]{1,3}|[(\[]\D{1,12}[)\]]")  # $, %, a dash, (kg) or [EUR]


@dataclass(frozen=True)
class LabelledRow(FileRow):
    labels: dict[str, Any]
    """By the names that were asked for. They are not among the `fields`."""


def read_labelled_rows(path: Path, labels: Sequence[str] = (), known: Sequence[str] = ()) -> Iterator[LabelledRow]:
    """From CSV, TSV, xlsx or JSON Lines. The `labels`, and any other `known` columns, help to find the header."""
    content, names = sheets_or_text(path), {column_key(name) for name in (*labels, *known)}
    if isinstance(content, str) and is_json(path, content):
        return split_labels(json_rows(path, content, ()), labels)
    rows = delimited_rows(path, content) if isinstance(content, str) else iter(_sheet(path, content, names))
    top = list(islice((row for row in rows if _filled(row)), HEADER_WITHIN))
    if not top:
        return iter(())
    header = _named_header(top, names) or _header(path, top)
    below = top[top.index(header) + 1 :]
    if below and not _named_header([header], names) and all(_is_like(header[1], row[1]) for row in below[:2]):
        raise InputError(f"{path}, line {header[0]}: this looks like data. Put the columns' names above it.")
    may_be_cut = isinstance(content, str) and not content.endswith("\n")
    body = rows_below(path, header, _whole(path, header, chain(below, rows), may_be_cut=may_be_cut))
    return split_labels(_only_data(body), labels)


def split_labels(rows: Iterable[FileRow], labels: Sequence[str]) -> Iterator[LabelledRow]:
    for row in rows:
        fields, found = dict(row.fields), {}
        for label in labels:
            columns = [name for name in fields if column_key(name) == column_key(label)]
            if not columns:
                hint = did_you_mean(label, map(str, row.fields)) or f" It has: {', '.join(map(str, row.fields)):.300}."
                raise InputError(f"{row.place}: there is no label column called {label!r}.{hint}")
            if len(columns) > 1:
                raise InputError(f"{row.place}: there are two columns called {label!r}.")
            found[label] = fields.pop(columns[0])
        yield LabelledRow(row.place, fields, found)


@lru_cache(maxsize=1000)
def column_key(name: str) -> str:
    """The same for `Order ID` and `order_id`."""
    return re.sub(r"[\s_-]+", "", heading(name))


def _only_data(rows: Iterable[FileRow]) -> Iterator[FileRow]:
    """Every row is acted on, so one of totals or of units is neither taken nor dropped on a guess."""
    for number, row in enumerate(rows):
        cells = [cell for cell in row.fields.values() if cell]
        if cells and _TOTAL.fullmatch(cells[0]) and len(cells) > 1 and not any(map(_WORD.search, cells[1:])):
            raise InputError(f"{row.place}: this is a row of totals ({cells[0]}), and no input. Delete it.")
        if not number and len(row.fields) > 1 and cells and all(map(_UNIT.fullmatch, cells)):
            raise InputError(f"{row.place}: this is a row of units ({', '.join(cells):.60}), and no input. Delete it.")
        yield row


def _whole(path: Path, header: Row, rows: Iterable[Row], *, may_be_cut: bool) -> Iterator[Row]:
    """A note below the table is no row, and a last line that was cut off may have lost an amount's digits."""
    above = last = header
    for row in filter(_filled, rows):
        above, last = last, row
        is_alone = len(_filled(row)) == 1 < len(_filled(above)) and len(row[1][_filled(row)[0]].split()) > 1
        if is_alone and _stands_apart(above, row):
            raise InputError(f"{path}, line {row[0]}: this is a note below the table, and no input. Delete it.")
        yield row
    if may_be_cut and above is not header and len(last[1]) < len(header[1]) == len(above[1]):
        raise InputError(
            f"{path}, line {last[0]}: the file ends after {len(last[1])} of {len(header[1])} cells, as if it were "
            "cut off. If it is whole, end that line."
        )


def _is_like(header: list[str], below: list[str]) -> bool:
    """Whether their numbers, dates and codes have the same forms in the same columns. Years may be headings."""
    forms = [[_form(cell) for cell in cells] for cells in (header, below)]
    return forms[0] == forms[1] and any(_form(cell) and not _YEAR.fullmatch(cell.strip()) for cell in header)


def _form(cell: str) -> str:
    form = re.sub(r"\d+([.,]\d+)?", "9", re.sub(r"[^\W\d]+", "a", cell.strip()))
    return form if "9" in form else ""


def _sheet(path: Path, found: dict[str, Rows], names: set[str]) -> Rows:
    tables = [title for title, rows in found.items() if rows]
    tables = [title for title in tables if _named_header(found[title][:HEADER_WITHIN], names)] or tables
    tables = [title for title in tables if any(len(_filled(row)) > 1 for row in found[title])] or tables
    if len(tables) > 1:
        raise InputError(f"{path} has rows on several sheets ({', '.join(tables)}). Keep one.")
    return found[tables[0]] if tables else []


def _named_header(top: Rows, names: set[str]) -> Row | None:
    """The fullest of the rows that hold the most of these names. A title may be one of them."""

    def fit(row: Row) -> tuple[int, int]:
        return len(names.intersection(map(column_key, row[1]))), len(_filled(row))

    best = max(top, key=fit)
    return best if fit(best)[0] else None


def _header(path: Path, top: Rows) -> Row:
    """The first row that is no title. A title is narrower than its table, or stands apart from it."""
    widths = Counter(_filled(row)[-1] + 1 for row in top)
    width = max(widths, key=lambda width: (width > 1 and widths[width] > 1, widths[width], width))
    is_spaced = len(top) > 2 and all(_stands_apart(row, below) for row, below in pairwise(top))
    for row, below in pairwise(top):
        is_narrow, is_apart = _filled(row)[-1] + 1 < width, _stands_apart(row, below) and not is_spaced
        if is_narrow and (is_apart or len(_filled(row)) == 1 or 2 * len(_filled(row)) < width):
            continue
        if is_apart and _has_digits(row) and not _has_digits(below):
            continue
        if (is_narrow or is_apart) and not _has_digits(below):
            raise InputError(
                f"{path}: either line {row[0]} or line {below[0]} could be the header. "
                "Put the header first, give every column a heading, and leave no empty line below it."
            )
        return row
    return top[-1]


def _filled(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row[1]) if cell.strip()]


def _stands_apart(row: Row, below: Row) -> bool:
    return below[0] > row[0] + 1 + sum(cell.count("\n") for cell in row[1])


def _has_digits(row: Row) -> bool:
    return any(character.isdigit() for cell in row[1] for character in cell)
