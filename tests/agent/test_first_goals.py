"""A goal of a new kind pays for no request, and no tool, that it does not need."""

from hypothesis import given
from hypothesis import strategies as st

from pengenuity import Agent, AgentTool
from pengenuity.agent.answer_stream import AnswerStream
from tests.support.chat_server import call
from tests.support.scripts import in_order, solver

WARD = call("get_ward", patient_id="P-3")
RULE = {"text": "Always name the floor.", "quote": "always name the floor", "kind": "rule"}


def extractions(server):
    return [request for request in server.requests if request.wants("facts")]


def test_goals_that_only_give_work_are_read_for_facts_together(agent, memory, server):
    steps = solver(WARD, "Birch")
    server.script(lambda request: {"facts": ["Patient P-3 is in Birch"]} if request.wants("facts") else steps)
    assert agent.run("Look up P-3, try 0").usage.model_calls == 2
    for number in range(1, 16):
        agent.run(f"Look up P-3, try {number}")
    [bulk] = extractions(server)
    assert all(f"try {number}\n" in bulk.text for number in range(16))
    assert [hit.text for hit in memory.semantic.recall("Birch")] == ["Patient P-3 is in Birch"]
    assert memory.stats().pending_extractions == 0


def test_a_rule_that_the_model_marks_stands_at_once(agent, memory, server):
    server.script(solver(WARD, "Birch", facts=[RULE]))
    assert agent.run("Look up P-3, and from now on always name the floor").answer == "Birch"
    assert "Always name the floor." in memory.profile()


@given(st.lists(st.integers(0, 30), max_size=8))
def test_the_mark_is_never_streamed(cuts):
    text, tokens = " 1 < 2, <k> <keep/>\n", []
    stream = AnswerStream(tokens.append)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        stream.write(text[start:end])
    stream.finish("1 < 2, <k>")
    assert "".join(token.text for token in tokens) == "1 < 2, <k>"


def test_writing_a_program_is_on_offer_only_for_the_first_move(agent, server):
    server.script(in_order(WARD, "Birch", call("find_patient", name="Li Wei"), "P-3"))
    agent.run("Which ward is P-3 in?")
    agent.run("Which ward is Li Wei in?")
    offered = ["do_like_earlier" in request.tools for request in server.requests if request.tools]
    assert offered == [False, False, True, False]


def test_tools_that_the_goal_names_or_that_supply_an_argument_are_shown(memory, server):
    def book_room(guest_badge: str):
        """Book a meeting room."""

    def named(name, description):
        return AgentTool(name, lambda: "", description, read_only=True)

    others = [named(f"plan_{n}", "Plans a meeting.") for n in range(20)]
    tools = [*others, named("find_badge", "Looks in the directory."), named("note_down", "Logs."), book_room]
    Agent(tools=tools, memory=memory).run("Book a meeting room for Ada, and note_down that.")
    assert {"book_room", "find_badge", "note_down"} <= set(server.requests[0].tools)
    assert "find_tools" in server.requests[0].tools
