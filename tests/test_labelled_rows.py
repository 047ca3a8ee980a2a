from pathlib import Path

import pytest
from openpyxl import Workbook

from pengenuity import InputError
from pengenuity.formats.labelled_rows import read_labelled_rows

ROWS = [{"order": "A48", "note": "late, again", "due": "5"}, {"order": "A9", "note": "", "due": "7"}]


def read(text, labels=(), name="rows.csv"):
    Path(name).write_text(text)
    return list(read_labelled_rows(Path(name), labels))


@pytest.mark.parametrize(
    "text",
    [
        'order,note,due\nA48,"late, again",5\nA9,,7\n',
        "sep=;\nRefunds, by order\n\norder;note;due\nA48;late, again;5\n;;\nA9;;7",
        'Refunds,May 2026,\n,,\norder,note,due\nA48,"late, again",5\nA9,,7\n',
        "order\tnote\tdue\n\nA48\tlate, again\t5\nA9\t\t7\n",
        "order|note|due\n\nA48|late, again|5\n\nA9||7\n\n",
    ],
)
def test_the_header_is_found_without_knowing_its_names(text):
    assert [row.fields for row in read(text)] == ROWS


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("name,2025,2026\nAnn,1,2\nBo,3,4", {"name": "Bo", "2025": "3", "2026": "4"}),
        ("order,q1,note\nA1,5,late\nA2,6\n", {"order": "A2", "q1": "6", "note": ""}),
        ("order,note\nA1,late\n\nA2\n", {"order": "A2", "note": ""}),
    ],
)
def test_headings_may_hold_numbers_and_a_typed_row_may_stop_early(text, last):
    assert read(text)[-1].fields == last


def test_a_json_field_that_is_given_twice_is_refused():
    with pytest.raises(InputError, match=r"line 2: .*'due' is given twice"):
        read('{"order": "A1"}\n{"due": 1, "due": 900}', name="rows.jsonl")


def test_a_json_list_may_begin_on_any_line():
    assert [row.fields for row in read('\n[\n{"n": 1}, {"n": 2}]', name="rows.json")] == [{"n": 1}, {"n": 2}]


def test_labels_are_split_off_however_they_are_spelt():
    [row] = read("Due date\norder,Due Date \nA48,5\n", ["due_date"])
    assert (row.place, row.fields, row.labels) == ("rows.csv, line 3", {"order": "A48"}, {"due_date": "5"})
    [row] = read('{"order": 48, "ok": true}', ["OK"], "rows.jsonl")
    assert (row.fields, row.labels) == ({"order": 48}, {"OK": True})


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        ("order,decison\nA1,x\n", ["decision"], "line 2: there is no label column called 'decision'. Did you mean"),
        ("order,due\nA1,5\nA2,5,6\n", [], "line 3: 3 cells under 2 headings"),
        ("order,due\nA1,5\nA2,6\nTotal,11\n", [], "line 4: this is a row of totals"),
        ("order,due,weight\n,$,(kg)\nA1,5,2\n", [], "line 2: this is a row of units"),
        ("A1,5.50,late\nA22,7,\n", [], "line 1: this looks like data"),
        ("A1\nA2\nA3\n", [], "line 1: this looks like data"),
        ("order,due\nA1,5\n\nExported on 3 May\n", [], "line 4: this is a note below the table"),
        ("order,due,currency\nA1,5,EUR\nA2,73", [], "line 3: the file ends after 2 of 3 cells"),
        ("Messages\n\ntext\nHello\n", [], "either line 1 or line 3"),
    ],
)
def test_what_cannot_be_read_is_named(text, labels, message):
    with pytest.raises(InputError, match=message):
        read(text, labels)


def test_a_workbook_is_read_unless_a_formula_has_no_value():
    book = Workbook()
    for row in (["Refunds"], ["order", "note", "due"], ["A48", "late, again", 5], [], ["A9", None, 7.0]):
        book.active.append(row)
    book.create_sheet("Notes").append(["Sent by accounts"])
    book.save("rows.xlsx")
    assert [row.fields for row in read_labelled_rows(Path("rows.xlsx"))] == ROWS
    book.active.append(["A10", "", "=5+7"])
    book.save("rows.xlsx")
    with pytest.raises(InputError, match="Sheet!C6: its formula has no saved value"):
        read_labelled_rows(Path("rows.xlsx"))
