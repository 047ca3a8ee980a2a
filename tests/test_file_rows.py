from contextlib import closing
from pathlib import Path

import pytest
from openpyxl import Workbook

from pengenuity import InputError
from pengenuity.jobs.batch.rows import Task, load_rows
from pengenuity.runs.expectation import contains

CLEAN = 'id,goal,expect\n1,"Où est Zoë, alors?",café\n2,Second goal,7\n'


def read(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return goals_in(name)


def goals_in(name):
    with closing(load_rows(name, Task())) as rows:
        return [(row.id, row.goal, row.expect) for row in rows]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "sep=;\n ID ; Goal ;EXPECT\n1;Où est Zoë, alors?;café\n;;\n\n2;Second goal;7\n",
        'My goal list, 2026\n\nid\tgoal\texpect\t\n1\tOù est Zoë, alors?\tcafé\t\n2\t"Second goal"\t7',
    ],
)
def test_a_table_as_people_save_it(text, encoding):
    assert read("goals.csv", text, encoding) == read("clean.csv", CLEAN)


def test_a_workbook():
    book = Workbook()
    for row in (
        ["Goals for May"],
        [],
        ["ID", "Goal ", "Expect"],
        [1, "Où est Zoë, alors?", "café"],
        [],
        [2.0, "Second goal", 7],
    ):
        book.active.append(row)
    book.save("goals.xlsx")
    assert goals_in("goals.xlsx") == read("clean.csv", CLEAN)


def test_text_and_json_lines():
    assert read("goals.txt", "One, two\r\n\r\nThree\r\n") == [("1", "One, two", None), ("2", "Three", None)]
    assert read("goals.jsonl", '{"Goal": "One", "id": 9, "expect": 7}\n\n', "utf-16") == [(9, "One", "7")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,expect\nx,y\n", "line 1: there is no column called 'goal'"),
        ("a.csv", 'goal,expect\nx,y\n"open,y\nz,y\n', "line 3: a quote"),
        ("a.csv", "goal,Goal\nx,y\n", "two columns"),
        ("a.csv", "id,goal\n1,x\n1,y\n", "line 3: the id '1' is used twice"),
        ("a.csv", "id,goal\n1,\n", "line 2: The goal is empty"),
        ("a.jsonl", '{"goal": "x"}\n{"goal": \n', "line 2"),
        ("a.txt", "\n", "no goals"),
    ],
)
def test_a_broken_file_is_named_by_line(name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    ("answer", "expect", "passes"),
    [
        ("In  NEW\nyork.", "new york", True),
        ("15", "5", False),
        ("5.5", "5", False),
        ("$5.00", "5", True),
        ("1,500", "500", False),
        ("It is -75.", "75", False),
        ("It is \u2212$75", "75", False),
        ("It is \u221275", "-75", True),
        ("about .5", "5", False),
        ("Room A-75, pages 3-75", "75", True),
        ("Parisian", "Paris", False),
        ("在东京。", "东京", True),
    ],
)
def test_an_expectation_is_met_by_whole_words(answer, expect, passes):
    assert contains(answer, expect) == passes


@pytest.mark.parametrize(("name", "text"), [("goals.csv", CLEAN), ("goals.jsonl", '{"goal": "One"}\n')])
def test_a_code_fence_around_a_file_is_no_part_of_it(name, text):
    assert read(name, f"```csv\n{text}```\n") == read(name, text)
