from itertools import pairwise
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from pengenuity import Agent, Memory
from pengenuity.integrations import MemoryMiddleware, MemoryStore, memory_tools
from tests.support.chat_server import call
from tests.support.people import finding, reader
from tests.support.scripts import in_order

TOOLS = [
    StructuredTool.from_function(lambda: 1, name=name, description=f"About the {name}.") for name in ("pump", "van")
]


class Chat:
    """With a checkpointer, each turn has a new middleware, as after a restart. Without, the history is sent again."""

    def __init__(self, memory, server, is_saved, **options):
        self.server, self.saver, self.history, self.requests = server, InMemorySaver() if is_saved else None, [], []
        self.make = lambda: create_agent(
            ChatOpenAI(model="scripted"),
            TOOLS,
            middleware=[MemoryMiddleware(memory, **options)],
            checkpointer=self.saver,
        )
        self.agent = self.make()

    def say(self, words, *findings, user="me"):
        self.server.script(reader(*findings))
        self.history.append({"role": "user", "content": words})
        agent, messages = (self.make(), self.history[-1:]) if self.saver else (self.agent, self.history)
        result = agent.invoke({"messages": messages}, {"configurable": {"thread_id": "t", "user": user}})
        assert (list(result), result["messages"][-2].content) == (["messages"], words)
        self.history.append({"role": "assistant", "content": "Noted."})
        self.requests.append([request for request in self.server.requests if not request.wants("facts")][-1])
        return self.requests[-1].text


@pytest.fixture(params=[True, False], ids=["checkpointer", "resent"])
def chat(request, memory, server):
    return lambda **options: Chat(memory, server, request.param, **options)


def test_each_request_begins_with_the_one_before(chat, memory, days):
    memory.remember("The pump is serviced on Tuesdays.")
    memory.remember("The user lives in Bern.", details={"subject": "user"})
    talk = chat(max_tools=1)
    talk.say("When is the pump serviced?")
    days(3)
    talk.say("I moved to Chur", finding("The user lives in Chur.", "moved to Chur", replaces=["Bern"]))
    memory.remember("The van is parked in bay 4.")
    last = talk.say("Where is the van parked?")
    assert all(
        part in last for part in ("bay 4", "No longer holds:\n- The user lives in Bern.", "- The user lives in Chur.")
    )
    assert last.count("on Tuesdays") == 1
    for earlier, later in pairwise(talk.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later.tools == ["pump", "call_other_tool"]


def test_a_later_subject_reaches_a_tool_that_is_not_listed_under_the_hosts_approvals(memory, server):
    def park(bay: int):
        """Park the van."""
        return f"parked in {bay}"

    middleware = [MemoryMiddleware(memory, max_tools=2, learn=False), HumanInTheLoopMiddleware({"park": True})]
    agent = create_agent(ChatOpenAI(model="m"), [*TOOLS, park], middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    server.script(in_order("Fine.", call("call_other_tool", name="park", arguments='{"bay": 4}'), "Parked."))
    agent.invoke({"messages": ["How is the pump?"]}, config)
    [asked] = agent.invoke({"messages": ["Park it"]}, config)["__interrupt__"][0].value["action_requests"]
    assert (asked["name"], asked["args"]) == ("park", {"bay": 4})
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    last = server.requests[-1]
    assert (last.text.count("- park: Park the van."), last.results) == (1, ["parked in 4"])
    assert last["messages"][-2]["tool_calls"][0]["function"]["name"] == "call_other_tool"
    for earlier, later in pairwise(server.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later.tools == earlier.tools == ["pump", "call_other_tool"]


def test_an_edited_memory_is_called_outdated_and_shown_anew(chat, memory):
    code, talk = memory.remember("The pump room opens with 4471."), chat(learn=False)
    talk.say("What opens the pump room?")
    memory.update(code.id, text="The pump room opens with 9902.")
    last = talk.say("What opens the pump room now?")
    assert ("No longer holds:\n- The pump room opens with 4471." in last, "9902" in last) == (True, True)


def test_a_summary_leaves_earlier_turns_with_a_fact_that_it_told(chat, memory):
    fact, talk = memory.remember("Bo has asthma."), chat(learn=False)
    summary = {"text": "Bo sails, and carries an inhaler.", "origin": "agent", "details": {"evidence": [fact.id]}}
    memory.remember_many([summary])
    assert "inhaler" in talk.say("Bo sails?")
    memory.forget(fact.id)
    assert "inhaler" not in talk.say("Thanks")


@pytest.mark.parametrize("purge", [False, True])
def test_what_is_forgotten_leaves_earlier_turns(chat, memory, purge):
    code, talk = memory.remember("The pump room opens with 4471."), chat(learn=False)
    assert "4471" in talk.say("What opens the pump room?")
    memory.forget(code.id, purge=purge)
    assert "4471" not in talk.say("Thanks")


def test_one_thread_shows_no_user_anothers_memory(chat, memory):
    memory.in_namespace("ana").remember("Ana likes oolong.", type="preference")
    talk = chat(namespace="{user}", learn=False)
    assert ("oolong" in talk.say("Hello", user="ana"), "oolong" in talk.say("Hello", user="ben")) == (True, False)


def test_the_recall_tool_leaves_out_a_stores_items(memory):
    MemoryStore(memory).put(("users", "ana"), "tea", {"text": "Ana likes oolong"})
    assert "oolong" not in memory_tools(memory)[1].invoke({"query": "oolong"})


@pytest.mark.parametrize("purge", [False, True])
def test_the_agent_learns_a_rule_and_a_forgotten_fact_leaves_its_thread(memory, server, purge):
    agent = Agent(tools=[], memory=memory)
    said = (
        finding("Answer in French.", "answer in French", kind="rule"),
        finding("The user takes warfarin.", "warfarin"),
    )
    server.script(reader(*said, answer="Bien, warfarin."))
    agent.run("Always answer in French. I am on warfarin.", thread="t")
    memory.forget(memory.semantic.recall("warfarin")[0].id, purge=purge)
    server.script(reader())
    agent.run("What am I on?", thread="t")
    assert ("Answer in French." in server.requests[2].text, "warfarin" in str(server.requests[2:])) == (True, False)


def test_a_thread_keeps_a_shared_memory_and_takes_up_an_edit(server):
    server.script(reader())
    with Memory(embeddings="none", shared={"team": "write"}) as memory:
        memory.remember("The pump is serviced by Orvik.", into="team")
        code, agent = memory.remember("The pump room opens with 4471."), Agent(tools=[], memory=memory)
        agent.run("Is the pump serviced, and what opens the pump room?", thread="t")
        memory.update(code.id, text="The pump room opens with 9902.")
        agent.run("What opens the pump room?", thread="t")
    last = [request for request in server.requests if not request.wants("facts")][-1].text
    assert [word for word in ("Orvik", "4471", "9902") if word in last] == ["Orvik", "9902"]


def test_a_purge_reaches_a_memory_that_a_run_was_shown_cut_and_on_one_line(memory, server):
    server.script(reader())
    note = memory.remember("The pump room:\n  ask for zebrafish.\n" + "It is damp there. " * 40)
    Agent(tools=[], memory=memory).run("The pump room?")
    assert "zebrafish" in server.requests[0].text
    memory.forget(note.id, purge=True)
    memory.export("all.jsonl")
    assert "zebrafish" not in Path("all.jsonl").read_text()
