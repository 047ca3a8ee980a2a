"""The cells of an .xlsx file, at a cost that follows what is written in it and not how far its styles reach."""

import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from datetime import date
from itertools import chain
from typing import Any

from ..errors import InputError, needs_extra

Row = tuple[int, list[str]]
"""Its number and its cells."""
Rows = list[Row]

_MAX_UNPACKED_BYTES = 200_000_000
_FORMULA = re.compile(rb"<(\w+:)?f[ >]")


def sheets(data: bytes, name: str) -> dict[str, Rows]:
    """The rows that are not empty, by the title of their sheet. A formula with no saved value is given as written."""
    with needs_extra("documents"):
        from openpyxl import load_workbook

    try:
        check_unpacked_size(data)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, which are not read
            found = {}
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # they count empty cells that have a style
                rows = enumerate(sheet.iter_rows(values_only=True), 1)
                found[sheet.title] = {number: cells for number, row in rows if row and (cells := _filled(row))}
        for title, cell in _unsaved_formulas(data):
            cells = found[title].setdefault(cell.row, [])
            cells += [""] * (cell.column - len(cells))
            cells[cell.column - 1] = f"{getattr(cell.value, 'text', cell.value)} (a formula with no saved value)"
    except Exception as error:  # a damaged workbook raises whatever its zip or XML reader does
        raise InputError(f"{name} cannot be read as an .xlsx file: {error}") from error
    return {title: sorted(rows.items()) for title, rows in found.items()}


def require_saved_values(data: bytes, name: str) -> None:
    """For a table whose cells are acted on, where a formula is no use in place of its value."""
    if unsaved := _unsaved_formulas(data):
        title, cell = unsaved[0]
        raise InputError(
            f"{name}, cell {title}!{cell.coordinate}: its formula has no saved value. "
            "Open the file in a spreadsheet program, and save it."
        )


def _unsaved_formulas(data: bytes) -> list[tuple[str, Any]]:
    """The cells that no spreadsheet program has worked out, each with the title of its sheet."""
    with needs_extra("documents"):
        from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(_FORMULA.search(archive.read(part)) for part in archive.namelist() if "worksheets/" in part):
            return []
    found = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        books = [load_workbook(io.BytesIO(data), read_only=True, data_only=saved) for saved in (False, True)]
        for written, saved in zip(*(book.worksheets for book in books), strict=True):
            written.reset_dimensions()
            saved.reset_dimensions()
            for cell, value in zip(chain.from_iterable(written), chain.from_iterable(saved), strict=True):
                if cell.data_type == "f" and value.data_type == "n" and value.value is None:
                    found.append((written.title, cell))
    return found


def check_unpacked_size(office_file: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(office_file)) as archive:
        if sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")) > _MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than {_MAX_UNPACKED_BYTES:,} bytes")


def _filled(row: Sequence[Any]) -> list[str]:
    """The cells up to the last that has a value."""
    cells: list[str] = []
    left = len(row) - row.count(None)
    while left:
        cell = row[len(cells)]
        left -= cell is not None
        cells.append(_as_text(cell))
    return cells


def _as_text(cell: Any) -> str:
    """A cell as it would be in a CSV file."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    return "" if cell is None else str(cell)
