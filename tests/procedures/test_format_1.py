from datetime import UTC, datetime

import pytest

from pengenuity.procedures.routing import route
from pengenuity.procedures.runtime.host import Finished
from pengenuity.procedures.runtime.sandbox import run_program
from pengenuity.procedures.source.program import read_source
from pengenuity.upgrades.step_lists import convert, convert_replay
from tests.support import hosts

NOW = datetime(2031, 11, 5, tzinfo=UTC)
WORDING = {
    "parts": ["On ", 0, ", seat ", 1, " [guests] of ", 2],
    "example": ["4 March 2030", "2", "Ada"],
    "confirmed": True,
}
TABLES = [
    {"room": "Ada", "fee": 30, "note": "Ask for desk D-4, upstairs."},
    {"room": "Bo", "fee": 10, "note": "Ask for desk D-7."},
]


def slot(number, form="same"):
    return {"source": "goal", "slot": number, "form": form}


def result(*path):
    return {"source": "result", "step": 0, "path": list(path)}


def fixed(value):
    return {"source": "constant", "value": value}


def step(tool, read_only=True, **args):
    return {
        "tool": tool,
        "signature": "s",
        "read_only": read_only,
        "args": {name: [each] for name, each in args.items()},
    }


def details(answer, *later, **changes):
    path = {"source": "text", "parts": [[fixed("/hosts/")], [slot(2, "lower")]]}
    party = {"source": "object", "names": ["sizes"], "parts": [[{"source": "list", "parts": [[slot(1, "number")]]}]]}
    steps = [step("list-tables", day=slot(0, "date"), path=path, party=party), *later]
    return {"slots": ["date", "count", "host"], "steps": steps, "answer": answer, "wordings": [WORDING]} | changes


@pytest.mark.parametrize(
    ("answer", "end"),
    [
        ([result({"by": "position", "position": -1}, "fee")], "10"),
        ([result({"by": "greatest", "field": "fee"}, "room")], "Ada"),
        ([result({"by": "equal", "field": "room", "value": slot(2)}, "fee")], "10"),
        ([result({"by": "least", "field": "fee"}, "note", {"after": "desk ", "shape": "code"})], "D-7"),
        ([result({"by": "position", "position": 0}, {"by": "key", "value": fixed("fee")})], "30"),
        ([result({"by": "only"}, "fee")], "handed over"),
        ([result({"by": "least", "field": "fee"}, "fee"), result({"by": "position"}, "fee")], "handed over"),
        (None, "asked"),
    ],
)
def test_a_list_of_steps_does_the_same_as_source(answer, end):
    converted = convert(details(answer))
    found = route("On 2031-05-17, seat 12 [guests] of Bo", [read_source(converted.source)], NOW)
    host = hosts.Noting(lambda request: TABLES)
    state = run_program(found.program, found.program.to_json(found.args), NOW, host)
    assert host.requests[0].args == {"day": "2031-05-17", "path": "/hosts/bo", "party": {"sizes": [12]}}
    assert end == (
        state.answer if isinstance(state, Finished) else "asked" if state.reason == hosts.ASKED else "handed over"
    )
    assert converted.doubt is None


def test_what_was_not_replayed_is_not_trusted():
    assert convert(details(None, wordings=[WORDING | {"confirmed": False}])).doubt
    assert convert(details(None, wordings=[WORDING | {"confirmed": False, "agreeing": list("abc")}])).doubt is None
    for change in ({"obstacle": "its goal has a condition"}, {"wordings": [WORDING | {"refuted": True}]}):
        converted = convert(details(None, **change))
        assert converted.doubt
        assert read_source(converted.source).examples == ()


@pytest.mark.parametrize("change", [{"slots": []}, {"steps": "none"}, {"wordings": []}, {"answer": [{"source": "x"}]}])
def test_steps_that_do_not_fit_together_make_no_program(change):
    assert convert(details(None) | change) is None


def test_a_paused_replay_keeps_its_values():
    replay = {"procedure": details(None), "wording": WORDING, "values": ["May 3, 2031", "1,200.5", "Li Wei"]}
    source, args = convert_replay(replay)
    assert list(read_source(source).to_json(args).values()) == ["2031-05-03", 1200.5, "Li Wei"]
