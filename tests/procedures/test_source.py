import random
import textwrap
from datetime import date, time

import pytest

from pengenuity import InputError
from pengenuity.procedures.source.program import read_source

SOURCE = '''import re

LIMIT = 3


def tidy(text):
    return re.sub(" +", " ", text)


def book_court(player: str, day: date, at: time, hours: float = 1.5, ground: Literal["clay", "grass"] = "clay"):
    """Book a tennis court.

    Examples:
        Book a court for [Mara](player) on [May 3](day) at [6pm](at)
        [Mara](player) wants the [lawn](ground=grass) [tomorrow](day) at [noon](at)
    """
    free = [court for court in free_courts(day=day, ground=ground) if len(court) < LIMIT]
    return reserve(court=free[0], name=tidy(player)) if free else hand_over("all are taken")
'''


def test_what_a_source_says():
    program = read_source(SOURCE)
    assert (program.name, program.description) == ("book_court", "Book a tennis court.")
    assert program.calls == {"free_courts", "reserve"}
    assert program.examples[1].goal == "Mara wants the lawn tomorrow at noon"
    assert program.schema["required"] == ["player", "day", "at"]
    assert program.schema["properties"]["ground"] == {"enum": ["clay", "grass"], "type": "string", "default": "clay"}


def test_arguments_go_from_json_to_python_and_back():
    program = read_source(SOURCE)
    given = {"player": "Mara", "day": "2031-05-03", "at": "18:30", "hours": 2, "ground": "Grass"}
    typed = {"player": "Mara", "day": date(2031, 5, 3), "at": time(18, 30), "hours": 2.0, "ground": "grass"}
    assert program.check_args(given) == program.check_args(program.to_json(typed)) == typed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"player": None}, "needs player"),
        ({"plyer": "x"}, "Did you mean 'player'"),
        ({"day": "3/4"}, "YYYY-MM-DD"),
        ({"at": "25:00"}, "at must be a time"),
        ({"hours": float("nan")}, "hours must be a number"),
        ({"hours": 10**5000}, "this large"),
        ({"hours": True}, "hours must be a number"),
        ({"ground": ["clay"]}, "one of 'clay', 'grass'"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(InputError, match=message):
        read_source(SOURCE).check_args({"player": "Mara", "day": "2031-05-03", "at": "18:30"} | change)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SOURCE.replace("\n", "\r\n"),
        SOURCE.replace("\n", "\r"),
        SOURCE.replace("    ", "\t"),
        SOURCE.replace("    ", "\xa0" * 4),
        SOURCE.replace("\n", "  \n"),
        textwrap.indent(SOURCE, "    "),
        f"\n```python\n{SOURCE}```\n",
    ],
    ids=["windows", "old mac", "tabs", "from a web page", "trailing spaces", "indented", "fenced"],
)
def test_source_as_people_save_it(saved):
    program, clean = read_source(saved), read_source(SOURCE)
    assert (program.description, program.schema, program.examples) == (clean.description, clean.schema, clean.examples)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LIMIT = 3", "LIMIT = = 3", "line 3"),
        ("LIMIT = 3", "break", "line 3"),
        ("LIMIT = 3", "LIMIT = '\0'", "line 3"),
        ("player: str", "player", "line 10: player needs one of these types"),
        ("player: str", "player: set", "line 10"),
        ("def book", "async def book", "line 10"),
        ('] = "clay"', '] = "sand"', "line 10: ground must be one of"),
        ("[Mara](player) on", "[Mara](playr) on", "line 14: .*Did you mean 'player'"),
        ("[Mara](player) wants", "Mara wants", "line 15: the example gives no player"),
        ("[lawn](ground=grass)", "[lawn](ground)", "line 15: 'lawn' does not read as"),
        ("[May 3]", "[soon]", "line 14: 'soon' does not read as a date"),
        (SOURCE, "x = 1", "line 1: there is no function"),
        ("LIMIT = 3", "LIMIT = " + "-" * 50_000 + "3", "nested too deeply|line 3"),
        ("LIMIT = 3", "#" * 100_000, "at most 100,000"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_source_names_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        read_source(SOURCE.replace(old, new))


def test_no_damage_to_a_source_gives_another_error():
    chance, outcomes = random.Random(1), set()
    for _ in range(500):
        text = SOURCE
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(text))
            scrap = chance.choice([*"[]()=\\\"'\n\t\f*/:,9é\ud800", '"""', "None", "1e999", "{[]: 1}", "9" * 5000, ""])
            text = text[:place] + scrap + text[place + chance.randrange(4) :]
        try:
            outcomes.add(bool(read_source(text).name))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}
