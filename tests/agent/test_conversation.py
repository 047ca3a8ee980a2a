"""What the model is sent: one conversation that only grows."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pengenuity import Agent, AgentTool, Memory
from tests.support.chat_server import Reply, call
from tests.support.scripts import in_order, together

MAPLE, CEDAR = (("get_ward", {"patient_id": id}) for id in ("P-1", "P-2"))
TEXT = ("send_text", {"phone": "1", "message": "hi"})


def turns(server):
    return [request for request in server.requests if request.tools]


def only_grows(requests):
    """And keeps its tools, but for the offer that only a first move can take."""
    return all(
        later["messages"][: len(earlier["messages"])] == earlier["messages"]
        and later["tools"] == [tool for tool in earlier["tools"] if tool["function"]["name"] != "do_like_earlier"]
        for earlier, later in pairwise(requests)
    )


def is_whole(request):
    """Every call is followed at once by its result, as providers demand."""
    due = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == due.pop(0)
        else:
            assert not due
            due = [made["id"] for made in message.get("tool_calls") or ()]
    return not due


REQUESTS = [
    MAPLE,
    CEDAR,
    TEXT,
    ("get_ward", {}),
    ("ask_user", {"question": "Which?"}),
    ("ask_user", {}),
    ("todo_list", {"todo": ["Find Ada", "Find Omar"]}),
    ("todo_list", {"done": ["found"]}),
    ("read_result", {"step": 1}),
]


@settings(max_examples=20)
@given(replies=st.lists(st.lists(st.sampled_from(REQUESTS), min_size=1, max_size=3), max_size=4))
def test_whatever_the_model_asks_for_and_however_often_the_run_pauses(memory, server, clinic, replies):
    server.requests.clear()
    server.script(in_order(*(together(*calls) for calls in replies), "Over."))
    tools = [*clinic.tools[:3], AgentTool("send_text", clinic.send_text, "", user_permission_required=True)]
    agent = Agent(tools=tools, memory=memory, max_steps=2)
    result = agent.run("Look after the patients")
    while result.status in ("waiting", "stopped"):
        result = agent.resume(result.run_id, approve=lambda *_: True, reply="Ada" if result.question else None)
    assert result.answer == "Over." or "kept repeating" in result.stop_reason
    assert only_grows(turns(server)) and all(map(is_whole, turns(server)))
    assert all(task.status != "pending" for task in result.tasks)


def test_a_thread_goes_on_where_it_was(agent, memory, server):
    memory.remember("Ada Byron is the patient P-1.")
    server.script(in_order(together(MAPLE), "She is well.", "Maple."))
    agent.run("How is Ada Byron?", thread="desk")
    agent.run("And where is Ada Byron?", thread="desk")
    assert only_grows(turns(server)) and turns(server)[-1].results == ["Maple"]
    assert turns(server)[-1].text.count("is the patient P-1") == 1


def test_a_thread_loses_a_memory_that_was_forgotten(agent, memory, server):
    fact = memory.remember("Ada Byron has the locker code QX-9.")
    server.script(in_order("I know her.", "No."))
    agent.run("What is the locker code of Ada Byron?", thread="desk")
    memory.forget(fact.id)
    agent.run("Anything else?", thread="desk")
    assert ["QX-9" in request.text for request in turns(server)] == [True, False]


def test_a_thread_keeps_a_turn_that_failed_or_still_waits(agent, server):
    withheld = Reply("", finish_reason="content_filter")
    server.script(in_order(withheld, together(MAPLE, ("ask_user", {"question": "Who else?"})), "Fine."))
    statuses = [agent.run(goal, thread="desk").status for goal in ("Count the beds", "Find them", "Never mind")]
    last = turns(server)[-1]
    assert statuses == ["failed", "waiting", "completed"]
    assert all(words in last.text for words in ("Count the beds", "content filter", "Maple")) and is_whole(last)


@pytest.mark.parametrize("thread", [None, "desk"])
def test_old_results_are_compacted_and_can_be_opened_again(configure, server, thread):
    def page(number: int):
        return f"mark-{number} " + "filler " * 250

    configure(chat={"context_tokens": 4000})
    reading, opening = [call("page", number=n) for n in range(1, 10)], call("read_result", step=1, query="mark")
    server.script(in_order(*reading, *(["Read."] if thread else []), opening, "Over."))
    with Memory(embeddings="none") as memory:
        agent = Agent(tools=[AgentTool("page", page, "A page.", read_only=True)], memory=memory)
        for goal in ["Read the book", "Back to the start"][: 1 + bool(thread)]:
            assert agent.run(goal, thread=thread).status == "completed"
    before, after = turns(server)[-2:]
    assert "mark-1 " not in before.text and "mark-9" in before.text and "read_result" in before.tools
    assert "mark-1 " in after.results[-1]
    assert not any("to fit the model's context" in request.text for request in turns(server))
    assert sum(not only_grows(pair) for pair in pairwise(turns(server))) <= 3


def test_the_model_knows_the_users_clock_and_rules(configure, server):
    configure(now="2031-03-04T23:47:00+00:00", timezone="asia/tokyo")
    with Memory(embeddings="none") as memory:
        memory.remember("Sign every letter with the full name.", explicit=True)
        Agent(memory=memory).run("What is 2 and 2?")
    assert "Wednesday 2031-03-05 08:47 Asia/Tokyo" in server.requests[0].text
    assert "Sign every letter" in server.requests[0]["messages"][0]["content"]
