"""Questions, streaming and cancelling."""

import asyncio
import threading

import pytest

from pengenuity import Agent, InputError
from tests.support.chat_server import Reply, call
from tests.support.cli import wait_for
from tests.support.scripts import in_order, solver


def written(events):
    text = ""
    for event in events:
        text = "" if event.type == "retracted" else text + event.text if event.type == "token" else text
    return text


def test_a_question_waits_for_its_reply(agent, memory, server):
    server.script(in_order(call("ask_user", question="Which patient?"), "Li Wei it is."))
    waiting = agent.run("Find the patient")
    assert (waiting.status, waiting.question, agent.resume("last").status) == ("waiting", "Which patient?", "waiting")
    with pytest.raises(InputError, match="reply is empty"):
        agent.resume("last", reply=" ")
    result = agent.resume("last", reply="My aunt, Li Wei")
    assert (result.answer, result.question) == ("Li Wei it is.", None)
    assert server.requests[1].results == ["The user says: My aunt, Li Wei"]
    assert memory.episodic.recall("aunt")[0].actor == "user"
    with pytest.raises(InputError, match="no question"):
        agent.resume("last", reply="Again")


def test_the_answer_streams_before_anything_is_learned(agent, server):
    thinking = Reply("Let me look.", calls=[("get_ward", '{"patient_id": "P-1"}')])
    learning = threading.Event()
    moves = in_order(thinking, " She is in Maple. <keep/>\n")
    server.script(lambda request: moves if request.tools or learning.wait(20) else None)
    events = []
    for event in agent.stream("Where is P-1?"):
        events.append(event)
        if getattr(event, "type", None) == "answered":
            assert not learning.is_set()
            learning.set()
    *events, result = events
    assert written(events) == result.answer == "She is in Maple."
    assert [event.type for event in events if event.type in ("answered", "learned")] == ["answered", "learned"]
    assert result.usage.model_calls == server.count == 3


@pytest.mark.parametrize("way", ["ainvoke", "astream"])
async def test_cancelling_interrupts_the_run_and_it_resumes(memory, server, way):
    sent, begun, released = [], threading.Event(), threading.Event()

    def send(number: int):
        sent.append(number)
        begun.set()
        released.wait(20)

    async def drain():
        return [event async for event in agent.astream("Send two")]

    server.script(solver(call("send", number=1), call("send", number=2), "Sent."))
    agent = Agent(tools=[send], memory=memory)
    task = asyncio.ensure_future(agent.ainvoke("Send two") if way == "ainvoke" else drain())
    await asyncio.to_thread(begun.wait, 20)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    released.set()
    wait_for(lambda: agent._runner.journal.status("last") == "interrupted")
    assert sent == [1]
    assert (agent.resume("last").answer, sent) == ("Sent.", [1, 2])


def test_closing_a_stream_drops_a_request_that_hangs(agent, server):
    server.script(Reply("Too late.", delay=60))
    events = agent.stream("Think hard")
    next(events)
    wait_for(lambda: server.count)
    events.close()
    assert wait_for(lambda: agent._runner.journal.status("last") == "interrupted", seconds=30)


async def test_an_async_tool_runs_on_the_callers_loop(memory, server):
    ours = asyncio.get_running_loop()

    async def is_ours():
        return asyncio.get_running_loop() is ours

    server.script(solver(call("is_ours"), lambda request: request.results[-1]))
    assert (await Agent(tools=[is_ours], memory=memory).ainvoke("Whose?")).answer == "true"
