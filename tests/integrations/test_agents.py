import threading
from pathlib import Path

import anyio
import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, tool
from langchain_openai import ChatOpenAI
from mcp import Client, StdioServerParameters

from pengenuity import InputError, Memory
from pengenuity.agent.runner import Runner, run_options
from pengenuity.integrations import MemoryMiddleware, MemoryRetriever, MemoryVectorStore, memory_tools
from pengenuity.integrations.mcp_server import mcp_server
from tests.support.chat_server import Reply, call
from tests.support.cli import COMMAND
from tests.support.scripts import solver


@tool
def locate(thing: str) -> dict:
    """Where a thing is."""
    return {"place": "shed 6"}


FINDS = solver(call("locate", thing="ladder"), "shed 6", facts=["The ladder is in shed 6", "The van is blue"])


def agent_with(middleware, tools=(locate,)):
    return create_agent(ChatOpenAI(model="scripted"), tools, system_prompt="Be brief.", middleware=[middleware])


@pytest.mark.parametrize("background", [False, True])
async def test_the_middleware_learns_and_recalls_but_never_stores_what_it_injected(memory, server, background):
    memory.remember("The van is blue, and carries the ladder")
    server.script(FINDS)
    middleware = MemoryMiddleware(memory, background=background)
    agent = agent_with(middleware)
    first = agent.invoke({"messages": ["Where is the ladder?"]})
    middleware.wait()
    await agent.ainvoke({"messages": ["Where is the ladder now?"]})
    middleware.wait()
    system = [request for request in server.requests if request.tools][-1]["messages"][0]["content"]
    assert all(part in system for part in ("Be brief.", "The ladder is in shed 6"))
    assert "van" not in str(first["messages"])
    assert sorted(hit.text[:10] for hit in memory.semantic.recall("van ladder shed")) == ["The ladder", "The van is"]


def test_a_namespace_for_each_call_a_budget_and_a_short_list_of_tools(memory, server):
    memory.in_namespace("user/1").remember_many([{"text": f"ladder fact {n} " * 10} for n in range(20)])
    others = [
        StructuredTool.from_function(lambda: 1, name=f"tool_{n}", description=f"About topic{n}.") for n in range(9)
    ]
    agent = agent_with(
        MemoryMiddleware(memory, namespace="user/{id}", max_tokens=150, max_tools=2, learn=False), [*others, locate]
    )
    for user in (1, 2):
        agent.invoke({"messages": ["Locate the ladder"]}, {"configurable": {"id": user}})
    first, second = server.requests
    assert ("ladder fact" in first.text, "ladder fact" in second.text, len(first.text) < 600) == (True, False, True)
    assert (len(first.tools), "locate" in first.tools) == (2, True)
    with pytest.raises(InputError, match="'id'"):
        agent.invoke({"messages": ["Whose?"]})


def test_memory_tools(memory):
    remember, recall = memory_tools(memory)
    assert remember.invoke({"text": "The van is blue"}) == remember.invoke({"text": "the van is blue."})
    assert "The van is blue" in recall.invoke({"query": "van"})
    assert "empty" in remember.invoke({"text": " "})


def test_facts_cross_between_the_command_line_and_a_chain(cli, server):
    Path("tools.py").write_text('def locate(thing: str):\n    return {"place": "shed 6"}')
    with Memory() as memory:
        MemoryVectorStore(memory).add_texts(["The ladder is four metres long"])
        server.script(FINDS)
        cli("run", "Where is the ladder?", "--tools", "tools.py")
        assert "four metres" in server.requests[1].text
        chain = MemoryRetriever(memory=memory, k=1, kind="semantic") | (lambda found: found[0].page_content)
        assert chain.invoke("Which shed?") == "The ladder is in shed 6"


async def test_the_mcp_server(server):
    server.script(solver("Hello."))
    command = StdioServerParameters(
        command=COMMAND, args=["mcp"], env=server.env | {"AGENT_EMBEDDINGS": "none", "AGENT_SEARCH": "none"}
    )
    async with Client(command) as client:

        async def use(name, **args):
            return (await client.call_tool(name, args)).structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {
            "remember",
            "recall",
            "why",
            "forget",
            "run",
            "resume",
            "list",
            "update",
            "learn",
            "profile",
        }
        id = (await use("remember", text="The van is blue"))["id"]
        assert [hit["id"] for hit in (await use("recall", query="van"))["result"]] == [id]
        assert (await use("why", id=id))["memory"]["text"] == "The van is blue"
        await use("update", id=id, text="The user's van is red", type="preference")
        assert [each["text"] for each in (await use("list"))["result"]] == ["The user's van is red"]
        assert "van is red" in (await client.read_resource("pengenuity://profile")).contents[0].text
        await use("forget", id=id)
        assert (await use("recall", query="van"))["result"] == []
        assert (await use("run", goal="Greet"))["answer"] == "Hello."
        server.script(solver(call("ask_user", question="Whom?"), "Hello, Bo.", facts=["The user keeps bees"]))
        waiting = await use("run", goal="Greet someone")
        assert (waiting["question"], (await use("resume", run_id=waiting["run_id"], reply="Bo"))["answer"]) == (
            "Whom?",
            "Hello, Bo.",
        )
        learned = await use("learn", messages=[{"role": "user", "content": "I keep bees"}])
        assert [fact["text"] for fact in learned["added"]] == ["The user keeps bees"]
        assert "no memory 'nope'" in (await client.call_tool("why", {"id": "nope"})).content[0].text


async def test_a_cancelled_mcp_request_interrupts_its_run(memory, server):
    thinking, ran = threading.Event(), []
    refund = StructuredTool.from_function(lambda: ran.append(1), name="refund", description="Refund.")
    server.script(lambda request: thinking.set() or Reply(calls=[("refund", "{}")], delay=1))
    runner = Runner(memory, [refund], None)
    async with Client(mcp_server(memory, runner, run_options(runner.store.settings, approve_all=True))) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "run", {"goal": "Refund it"})
            await anyio.to_thread.run_sync(thinking.wait, 30)
            group.cancel_scope.cancel()
        with anyio.fail_after(30):
            while (status := runner.journal.summaries(limit=1)[0].status) == "running":
                await anyio.sleep(0.05)
    assert (status, ran) == ("interrupted", [])
