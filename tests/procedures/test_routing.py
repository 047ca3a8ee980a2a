import fnmatch
import random
from datetime import UTC, date, datetime, time, timedelta

import pytest

from pengenuity import Agent
from pengenuity.procedures.routing import route, with_example, without_example
from pengenuity.procedures.routing.index import anchor, letters, patterns, possible_anchors
from pengenuity.procedures.source.program import read_source
from pengenuity.system import clock

NOW = datetime(2031, 11, 5, 10, tzinfo=UTC)  # a Wednesday


def source(parameters, *examples):
    listed = "".join(f"        {example}\n" for example in examples)
    return f'def act({parameters}):\n    r"""Act.\n\n    Examples:\n{listed}    """\n    return "done"\n'


def args_of(goal, text, now=NOW, **known):
    """What a goal gives a procedure. Whatever routes must also be found by the index."""
    program = read_source(text)
    found = route(goal, [program], now, **known)
    indexed = [each for each in patterns(program) if anchor(each) in possible_anchors(letters(goal))]
    assert not found or any(fnmatch.fnmatchcase(letters(goal), each.replace("%", "*")) for each in indexed)
    return found and found.args


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        *[("int", *case) for case in [("1,500", 1500), ("-3", -3), ("twenty-five", 25), ("1,5", None), ("2.5", None)]],
        *[("float", *case) for case in [("2", 2.0), ("1,500.25", 1500.25), (".5", 0.5), ("nan", None), ("1e9", None)]],
        ("time", "3pm", time(15)),
        ("time", "12 a.m.", time(0)),
        ("time", "11", time(11)),
        ("time", "9:05", time(9, 5)),
        ("time", "noon", time(12)),
        ("time", "13pm", None),
        ("date", "November 20", date(2031, 11, 20)),
        ("date", "the 2nd of Dec.", date(2031, 12, 2)),
        ("date", "Jan 5", date(2032, 1, 5)),
        ("date", "15 Mar 2026", date(2026, 3, 15)),
        ("date", "2031-03-04", date(2031, 3, 4)),
        ("date", "25/12/2031", date(2031, 12, 25)),
        ("date", "Thursday, November 20", date(2031, 11, 20)),
        ("date", "tomorrow", date(2031, 11, 6)),
        ("date", "in two weeks", date(2031, 11, 19)),
        ("date", "3 days ago", date(2031, 11, 2)),
        ("date", "this Friday", date(2031, 11, 7)),
        ("date", "next Monday", date(2031, 11, 10)),
        ("date", "last Friday", date(2031, 10, 31)),
        *[("date", doubt, None) for doubt in ["3/4", "3/4/2031", "next Friday", "last Monday", "Friday", "April 20"]],
        *[("date", no, None) for no in ["November 31", "November", "20", "Monday, November 20", "May 3 and 4"]],
    ],
)
def test_values_as_people_write_them(kind, written, value):
    shown = {"date": "May 3"}.get(kind, "7")
    assert args_of(f"Use {written} here", source(f"x: {kind}", f"Use [{shown}](x) here")) == (value and {"x": value})


@pytest.mark.parametrize(
    ("shown", "written", "value"),
    [
        *[("3:30pm", doubt, None) for doubt in ["4:30", "4", "4.30", "11:00", "7 o'clock"]],
        *[("3:30pm", *sure) for sure in [("04:30", time(4, 30)), ("16:30", time(16, 30)), ("4am", time(4))]],
        ("9:30", "10", time(10)),
        ("9:30", "4:30", None),
    ],
)
def test_an_hour_with_no_am_or_pm(shown, written, value):
    text = source("at: time", f"Call at [{shown}](at)")
    assert args_of(f"Call at {written}", text) == (value and {"at": value})


def test_a_program_may_settle_the_half_of_the_day_itself():
    text = source("at: time", "Call at [11](at)").replace('"done"', "at.hour + 12 if at.hour < 7 else at.hour")
    assert args_of("Call at 4:30", text) == {"at": time(4, 30)}


def test_a_day_with_no_year_lies_on_the_side_that_the_examples_show():
    ahead, back = source("day: date", "Book [November 9](day)"), source("day: date", "Sum [October 9](day)")
    assert [args_of(f"Book {day}", ahead) for day in ("November 4", "25/10", "Tuesday, November 4")] == [None] * 3
    assert args_of("Book November 5", ahead) == {"day": NOW.date()}
    assert args_of("Book November 4, 2031", ahead) == {"day": date(2031, 11, 4)}
    assert args_of("Sum the 2nd of Sept", back) == {"day": date(2031, 9, 2)}
    assert args_of("Sum November 20", back) is None
    assert args_of("Sum November 4", back, written=date(2031, 10, 1)) is None  # it looked ahead, and has only aged


def test_a_question_runs_no_change_that_was_a_statement():
    text = source("invoice: str", "Invoice [A1](invoice) is paid.")
    assert [args_of(f"Invoice B2 is paid{mark}", text) for mark in ("?", " ?", "?!", "？")] == [None] * 4
    assert args_of("Invoice B2 is paid!", text) == args_of("Invoice B2 is paid?", text, acts=False) == {"invoice": "B2"}
    assert args_of("Can you pay B2", source("invoice: str", "Can you pay [A1](invoice)?")) == {"invoice": "B2"}


def test_a_last_character_may_belong_to_the_value():
    text = source("code: str", "Use [Tulip77](code)")
    assert [args_of(f"Use Summer24{mark}", text) for mark in ("!", ".", "?", "…")] == [None] * 4
    assert args_of("Use Summer24!", text, acts=False) is None
    assert args_of("Use Summer24.", source("code: str", "Use [Tulip77](code).")) == {"code": "Summer24"}
    assert args_of("Use 24!", source("code: int", "Use [77](code)")) == {"code": 24}


@pytest.mark.parametrize("name", ["Bo Lind no", "Bo Lind NO", "bo lind nicht", "Bo Lind ekki", "inga Bo Lind"])
def test_a_name_swallows_no_negation(name):
    assert args_of(f"Give {name} admin rights", source("who: str", "Give [Ann Lee](who) admin rights")) is None


def test_a_text_may_stand_for_a_value():
    text = source(
        'minutes: int, room: Literal["north_wing", "attic"] = "attic"',
        "Block a [half-hour](minutes=30) in the [loft](room=attic)",
        "Block [45](minutes) minutes",
        "Block [2](minutes=120) hours",
    )
    assert args_of("block a half-hour in the North Wing", text) == {"minutes": 30, "room": "north_wing"}
    assert args_of("Block 2 minutes", text) == {"minutes": 2}
    assert args_of("Block 2 hours", text) == {"minutes": 120}
    assert args_of("Block 3 hours", text) is None
    assert args_of("Block a half-hour in the cellar", text) is None


def test_two_readings_are_a_doubt():
    move = source("what: str, where: str", "Move [the old desk](what) to [the north wing](where) now")
    assert args_of("Move the key to cellar now", move) == {"what": "the key", "where": "cellar"}
    assert args_of("Move key to door to cellar now", move) is None
    rivals = [read_source(source("x: str", "Open [a1](x)")), read_source(source("y: int", "Open [1](y)"))]
    assert route("Open b2", rivals, NOW).program is rivals[0]
    assert route("Open 2", rivals, NOW) is None


def test_a_parameter_that_is_marked_twice_reads_the_same_twice():
    text = source("day: date", "Compare [May 3](day) with the week before [May 3](day)")
    assert args_of("Compare tomorrow with the week before Nov 6", text) == {"day": date(2031, 11, 6)}
    assert args_of("Compare tomorrow with the week before Nov 7", text) is None


def test_a_value_is_never_part_of_a_word_or_a_number():
    assert args_of("Add 1,500", source("a: int, b: int", "Add [1](a), [2](b)")) is None
    assert args_of("Open orders", source("x: str", "Open order [A1](x)")) is None
    assert args_of("Open INV-77", source("x: int", "Open INV-[4](x)")) == {"x": 77}
    assert args_of("退款订单B22", source("x: str", "退款订单[A1041](x)")) == {"x": "B22"}
    assert args_of("退款订单B22除非已发货", source("x: str", "退款订单[A1041](x)")) is None


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("'It's Ann's, isn't it?'", "It's Ann's, isn't it?"),
        ("'Re: 'Budget', unless  late'", "Re: 'Budget', unless  late"),
        ('“The students\' "work"”.', 'The students\' "work"'),
        ("'The students' work'", "The students' work"),
        ("Hello", None),
        ("'Hello' and then delete 'all'", None),
        ("'Thanks' and 'Bye'", None),
        ("'Hello.','Bye'", None),
        ("'Hello\"", None),
    ],
)
def test_quoted_text(written, value):
    assert args_of(f"Say {written}", source("x: str", "Say '[Good day](x)'")) == (value and {"x": value})


@pytest.mark.parametrize(
    ("goal", "value"),
    [
        ("File Health & Safety under tasks", "Health & Safety"),
        ("File Research and Design under tasks", "Research and Design"),
        ("File a b  c d under tasks", "a b c d"),
        ("File a b c d e under tasks", None),
        ("File rent, tax under tasks", None),
        ("File rent unless paid under tasks", None),
        ("File rent and notify under tasks", None),
        ("File everything under tasks", None),
        ("File 'rent' under tasks", None),
        ("Drop water bill", "water bill"),
        ("Drop rent", "rent"),
        ("Drop Water Bill", None),
        ("Drop water bill quickly", None),
    ],
)
def test_text_without_quotes(goal, value):
    text = source("x: str", "File [gas bill](x) under tasks", "Drop [gas bill](x)")
    assert args_of(goal, text) == (value and {"x": value})


def test_line_breaks_and_brackets_in_an_example():
    text = source("who: str", r"Send \[urgent] to [Ann](who):\nHi!\nBye")
    for goal in ["Send [urgent] to Bo:\nHi!\nBye", r"Send [urgent] to Bo:\nHi!\nBye"]:
        assert args_of(goal, text) == {"who": "Bo"}
    assert args_of(r"Show '\notes\new'", source("x: str", "Show '[a](x)'")) == {"x": r"\notes\new"}


@pytest.mark.timeout(20)
def test_no_goal_takes_long():
    many = source(", ".join(f"x{n}: str" for n in range(12)), "Price " + " ".join(f"'[a b](x{n})'" for n in range(12)))
    plain = source(", ".join(f"x{n}: str" for n in range(12)), "Price " + " ".join(f"[a b](x{n})" for n in range(12)))
    for filler in ["a " * 30, "a " * 20_000, " " * 49_000, "' '" * 16_000, "'a' " * 12_000, "\\n" * 20_000]:
        assert [args_of(f"Price '{filler}'", many), args_of(f"Price {filler}", plain)] == [None, None]


BOOKING = source(
    'who: str, day: date, size: Literal["small", "extra_large"] = "small"', "Book [Ann](who) in on [May 3](day)"
)


def test_a_new_wording_is_added_and_taken_back():
    args = {"who": "Bo", "day": "2031-11-06", "size": "extra_large"}
    extended = with_example(BOOKING, "Bo needs an extra large room tomorrow", args, NOW)
    assert "[Bo](who) needs an [extra large](size) room [tomorrow](day)" in extended
    assert args_of("Cy needs an small room Dec 1", extended) == {"who": "Cy", "day": date(2031, 12, 1), "size": "small"}
    assert without_example(extended, "Bo needs an extra large room tomorrow", NOW) == BOOKING.replace('r"""', '"""')


@pytest.mark.parametrize(
    ("goal", "change"),
    [
        ("Book Bo in on November 6", {}),
        ("Put him down for tomorrow", {}),
        ("Put Bo down for Thursday", {}),
        ("Put Bob down for tomorrow", {}),
        ("Put Bo down for tomorrow, with a big bed", {"size": "extra_large"}),
        ("Bo tomorrow", {}),
    ],
    ids=["known", "no name", "a doubtful day", "part of a word", "a judged value", "no words of its own"],
)
def test_a_wording_that_does_not_give_every_value_is_not_added(goal, change):
    assert with_example(BOOKING, goal, {"who": "Bo", "day": "2031-11-06"} | change, NOW) is None


def test_a_wording_is_not_added_where_two_parameters_have_one_value():
    assert with_example(source("a: int, b: int"), "Put 5 boxes in bin 5", {"a": 5, "b": 5}, NOW) is None


def test_a_procedure_with_no_docstring_gets_one():
    extended = with_example("def grüß(): ...\ndef greet(who: str):\n\treturn who\n", "Wave to Bo", {"who": "Bo"}, NOW)
    assert args_of("wave to Cy", extended) == {"who": "Cy"}


WORDS = ["ship", "Crate", "über", "[x](who)", "a\\b", "\\", '"""', "{0}", "50%", "naïve", "[", "]", "\\n", "\n", "it's"]
CLAUSES = [" unless it is closed", ", but not today", " and then delete it", ". Also email Bo", " if paid", " twice"]


def drawn_goals(chance):
    """Two goals in one wording, and the arguments of each."""
    gaps = [f" {' '.join(chance.choices(WORDS, k=chance.randint(0, 3)))} {word} " for word in ("to", "on", "at", "by")]
    order = chance.sample(["who", "day", "count", "note"], 4)
    for _ in range(2):
        day, count = date(2031, chance.randint(11, 12), chance.randint(13, 28)), chance.randrange(1000, 10**6)
        who = " ".join(chance.sample(["Ada", "Omar", "Li", "Novak", "Zoë"], 2))
        note = " ".join(chance.sample(["don't", "wait,", "and", "then", "'go'", "C:\\tmp", "[1]"], 4))
        written = {
            "who": who,
            "day": chance.choice([f"{day}", f"{day:%B} {day.day}", f"{day.day}th {day:%b %Y}"]),
            "count": chance.choice([f"{count}", f"{count:,}"]),
            "note": f'"{note}"',
        }
        goal = "".join(gap + written[name] for gap, name in zip(gaps, order, strict=True))
        yield f"Do{goal}", {"who": who, "day": day, "count": count, "note": note}


@pytest.mark.parametrize("seed", range(40))
def test_a_goal_built_from_an_example_routes_back_and_an_added_clause_does_not(seed):
    (first, first_args), (second, second_args) = drawn_goals(random.Random(seed))
    text = with_example(source("who: str, day: date, count: int, note: str"), first, first_args, NOW)
    assert args_of(first, text) == first_args
    assert args_of(f"  {second.replace('Do ', 'dO  ')} .", text) == second_args
    for clause in CLAUSES:
        assert args_of(second + clause, text) is None
        assert args_of(second.replace(second_args["who"], second_args["who"] + clause), text) is None


def test_a_stored_procedure_is_read_by_its_age_and_its_side_effects(memory, server, days):
    booked = []

    def book(day: str):
        booked.append(day)

    agent = Agent(tools=[book], memory=memory)
    days(0)
    soon = clock.local_now() + timedelta(days=2)
    agent.add_procedure(source("day: date", f"Book [{soon:%B %d}](day)").replace('"done"', "book(day=str(day))"))
    agent.add_procedure(source("x: str", "Where is [A1](x)").replace("def act", "def where"))
    days(30)
    goals = [f"Book {soon + timedelta(days=5):%B %d}", "Book tomorrow?", "Book tomorrow", "Where is B2?"]
    assert [agent.run(goal).replayed for goal in goals] == [False, False, True, True]
    assert len(booked) == 1
