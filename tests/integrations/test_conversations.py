from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from pengenuity import Agent
from pengenuity.integrations import MemoryMiddleware, MemoryStore, memory_tools
from tests.support.people import finding, reader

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
        assert (later["messages"][: len(earlier["messages"])], later.tools) == (earlier["messages"], ["pump"])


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


def test_the_agent_learns_a_rule_and_a_purged_fact_leaves_its_thread(memory, server):
    agent = Agent(tools=[], memory=memory)
    said = (
        finding("Answer in French.", "answer in French", kind="rule"),
        finding("The user takes warfarin.", "warfarin"),
    )
    server.script(reader(*said, answer="Bien, warfarin."))
    agent.run("Always answer in French. I am on warfarin.", thread="t")
    memory.forget(memory.semantic.recall("warfarin")[0].id, purge=True)
    server.script(reader())
    agent.run("What am I on?", thread="t")
    assert ("Answer in French." in server.requests[2].text, "warfarin" in str(server.requests[2:])) == (True, False)
