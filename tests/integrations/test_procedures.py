"""Procedures in another agent, and over MCP."""

from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from mcp import Client, StdioServerParameters

from pengenuity import Agent, Memory
from pengenuity.integrations import MemoryMiddleware
from pengenuity.tools.toolbox import tool_set
from tests.support.chat_server import call
from tests.support.cli import COMMAND
from tests.support.lending import HOLDER, REMIND, Brain, Lending

THREAD = {"configurable": {"thread_id": "desk"}}


@pytest.fixture
def host(memory, server):
    lending, brain = Lending(), Brain()
    server.script(brain)
    Agent(tools=lending.tools, memory=memory).add_procedure(REMIND)
    tools = [tool.langchain for tool in tool_set(lending.tools, memory).values()]
    middleware = [MemoryMiddleware(memory), HumanInTheLoopMiddleware({"charge": True})]
    agent = create_agent(ChatOpenAI(model="scripted"), tools, middleware=middleware, checkpointer=InMemorySaver())
    return agent, lending, brain


def ask(agent, goal, thread="desk"):
    return agent.invoke({"messages": [("user", goal)]}, {"configurable": {"thread_id": thread}})


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_the_host_runs_a_procedures_calls_under_its_own_approvals(host, server, decision):
    agent, lending, brain = host
    assert ("__interrupt__" in ask(agent, "Chase loan L-4 if it is late"), lending.effects) == (True, [])
    answer = agent.invoke(Command(resume={"decisions": [{"type": decision}]}), THREAD)["messages"][-1].text
    if decision == "approve":
        assert (answer, len(lending.effects), server.count) == ("Reminded M-401.", 2, 0)
    else:
        assert lending.effects == []
        assert "A stored procedure made these calls" in brain.acting[0].text


def test_after_a_new_rule_the_hosts_model_decides(host, memory):
    agent, lending, brain = host
    memory.remember("Never write to M-101.", explicit=True)
    ask(agent, "Chase loan L-1 if it is late")
    assert lending.effects == []
    assert "Never write to M-101." in brain.acting[0].text


def test_after_a_turn_of_its_own_the_hosts_model_decides_on_changes(host):
    agent, lending, brain = host
    ask(agent, "Chase loan L-1 if it is late"), ask(agent, "Chase loan L-2 if it is late")
    assert (len(lending.effects), brain.acting) == (2, [])
    ask(agent, "Send nothing more today"), ask(agent, "Chase loan L-8 if it is late")
    assert (len(lending.effects), len(brain.acting)) == (2, 2)


def test_the_hosts_follow_ups_become_no_procedure(host, memory):
    agent, lending, brain = host
    ask(agent, "Hello")
    for n in (1, 2, 4):
        brain.moves = [call("get_loan", loan_id=f"L-{n}"), f"M-{n}01"]
        ask(agent, f"And what about L-{n}?")
    assert [tool.name for tool in Agent(tools=lending.tools, memory=memory).procedure_tools()] == ["remind"]


def test_look_ups_on_which_the_hosts_turns_agree_become_a_procedure(host, memory):
    agent, _, brain = host
    for n in (1, 2, 4):
        brain.moves = [call("get_loan", loan_id=f"L-{n}"), f"M-{n}01"]
        ask(agent, f"Which member has loan L-{n}?", n)
    brain.acting.clear()
    assert (ask(agent, "Which member has loan L-5?")["messages"][-1].text, brain.acting) == ("M-501", [])


async def test_the_mcp_server_serves_procedures_as_they_come(server):
    Path("tools.py").write_text('def get_loan(loan_id: str):\n    """A loan."""\n    return {"member": "Ines"}')
    env = server.env | {"AGENT_EMBEDDINGS": "none", "AGENT_SEARCH": "none"}
    async with Client(StdioServerParameters(command=COMMAND, args=["mcp", "--tools", "tools.py"], env=env)) as client:
        with Memory(embeddings="none") as memory:
            Agent(memory=memory).add_procedure(HOLDER)
        assert "holder" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.call_tool("holder", {"loan_id": "L-1"})).content[0].text == "Ines"
        assert "needs loan_id" in (await client.call_tool("holder", {})).content[0].text
