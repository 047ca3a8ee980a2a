import io
import sys
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from pengenuity import InputError
from pengenuity.formats.documents import file_text, html_text
from pengenuity.formats.tables import read_rows
from pengenuity.tools.documents.passages import read_passages
from tests.support.office_files import write_word

ROWS = [["Part", "Bin", "Note"], *([f"part{n}", f"K-{n}", "Dry. Keep cool."] for n in range(100))]


def write_table(path):
    if path.suffix == ".docx":
        write_word(path, "Spare parts", ROWS)
    elif path.suffix == ".xlsx":
        book = Workbook()
        for row in ROWS:
            book.active.append(row)
        book.active["XFD1048576"].font = Font(bold=True)
        book.save(path)
    elif path.suffix == ".html":
        path.write_text("<table>" + "".join("<tr>" + "".join(f"<td><p>{cell}" for cell in row) for row in ROWS))
    else:
        path.write_text("\n".join(map(";".join, ROWS)))
    return path


@pytest.mark.parametrize("kind", ["docx", "xlsx", "html", "csv"])
def test_each_row_of_a_table_stays_whole_under_its_column_names(kind):
    tables = [passage.text.split("\n") for passage in read_passages(write_table(Path(f"parts.{kind}")))]
    tables = [lines for lines in tables if lines != ["Spare parts"]]
    assert {lines[0] for lines in tables} == {"| Part | Bin | Note |"}
    assert {line for lines in tables for line in lines[2:]} == {f"| {' | '.join(row)} |" for row in ROWS[1:]}


def test_a_styled_cell_far_away_adds_no_rows():
    rows = read_rows(write_table(Path("parts.xlsx")), "part")
    assert (len(rows), rows[-1].fields) == (100, {"part": "part99", "Bin": "K-99", "Note": "Dry. Keep cool."})


def test_a_word_file_keeps_its_footer():
    write_word("a.docx", "The well is dry.", footer="Revision 7")
    assert file_text(Path("a.docx").read_bytes(), "a.docx") == "Revision 7\n\nThe well is dry."


def test_markdown_keeps_its_spacing_its_code_and_its_bare_headings():
    Path("a.md").write_text("# Guide\n## C#\n10\u00a0kg\tnet\n## Closed in May ##\n## Code\n```\n# not a heading\n  x")
    assert [(passage.title, passage.text) for passage in read_passages(Path("a.md"))] == [
        ("Guide > C#", "10\u00a0kg\tnet"),
        ("Guide > Closed in May", "Guide > Closed in May"),
        ("Guide > Code", "```\n# not a heading\n  x"),
    ]


def test_a_page_shows_what_a_reader_sees_however_deep_it_is():
    page = "<nav>menu</nav><p hidden>no</p><ol start=3><li>a_b<li><p>c</ol>"
    assert html_text(page)[1].split() == ["3.", "a_b", "4.", "c"]
    assert html_text("<div>" * 5000 + "deep")[1] == "deep"


def test_cells_under_a_rowspan_stay_in_their_columns():
    rows = "<tr><th>Route<th>Ticket<th>Note<tr><td rowspan=2>Harbour<td>adult<td rowspan=2>daily<tr><td>child"
    assert html_text(f"<table>{rows}<tr><td>Isle<td>dog<td>free</table>")[1].splitlines()[2:] == [
        "| Harbour | adult | daily |",
        "| Harbour | child | daily |",
        "| Isle | dog | free |",
    ]


def test_a_formula_with_no_saved_value_is_shown_as_written():
    book, file = Workbook(), io.BytesIO()
    for row in (["a|b", 310], [None, "=B1*2"]):
        book.active.append(row)
    book.save(file)
    lines = file_text(file.getvalue(), "costs.xlsx").splitlines()
    assert (lines[-3], lines[-1]) == (r"| a\|b | 310 |", "|  | =B1*2 (a formula with no saved value) |")


@pytest.mark.parametrize(("name", "module"), [("a.pdf", "pypdf"), ("a.docx", "mammoth"), ("a.xlsx", "openpyxl")])
def test_a_missing_reader_names_its_extra(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"\.\[documents\]"):
        file_text(b"", name)
