"""The memory among LangChain's own middleware, which edits calls and rewrites the conversation."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import BaseTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from pengenuity import Agent
from pengenuity.integrations import MemoryMiddleware
from tests.support.chat_server import call
from tests.support.scripts import in_order, solver

THREAD = {"configurable": {"thread_id": "desk"}}
GOAL = {"messages": ["Settle order B7"]}
SETTLE = '''
def settle(order: str):
    """Settle an order.

    Examples:
        Settle order [A1](order)
    """
    return "Got " + repr(refund(order=order, amount=640))
'''


@pytest.fixture
def host(memory, server):
    def host(tool, middleware):
        server.script(solver("The model's turn.", "The model's turn."))
        Agent(tools=[tool], memory=memory).add_procedure(SETTLE)
        return create_agent(ChatOpenAI(model="scripted"), [tool], middleware=middleware, checkpointer=InMemorySaver())

    return host


def refund(order: str, amount: int):
    """Pay an order back."""
    return "paid"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("mode", [{}, {"interrupt_mode": "per_call"}], ids=["batched", "per_call"])
@pytest.mark.parametrize(
    ("decision", "answer"),
    [
        ({"type": "approve"}, "Got 'paid'"),
        ({"type": "respond", "message": "Not yet."}, "The model's turn."),
        (
            {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "B7", "amount": 9}}},
            "The model's turn.",
        ),
    ],
    ids=["approve", "respond", "edit"],
)
def test_a_procedure_goes_on_only_after_its_own_call(host, memory, order, mode, decision, answer):
    agent = host(refund, [HumanInTheLoopMiddleware({"refund": True}, **mode), MemoryMiddleware(memory)][::order])
    assert "__interrupt__" in agent.invoke(GOAL, THREAD)
    reply = decision if mode else {"decisions": [decision]}
    assert agent.invoke(Command(resume=reply), THREAD)["messages"][-1].text == answer


@pytest.mark.parametrize("value", [False, "false", None, 12, "12", [], {"a": 1}, '{"a": 1}'])
async def test_a_procedure_gets_the_value_and_not_its_text_here_and_in_our_agent(host, memory, value):
    class Refund(BaseTool):
        name: str = "refund"
        description: str = "Pay an order back."
        handle_tool_error: bool = True

        def _run(self, order: str, amount: int):
            return value

    state = await host(Refund(), [MemoryMiddleware(memory)]).ainvoke(GOAL, THREAD)
    ours = Agent(tools=[Refund()], memory=memory).run_procedure("settle", order="B7")
    assert state["messages"][-1].text == ours.answer == f"Got {value!r}"


def test_it_stands_beside_another_of_its_class_name(host, memory):
    agent = host(refund, [type("MemoryMiddleware", (AgentMiddleware,), {})(), MemoryMiddleware(memory)])
    assert agent.invoke(GOAL, THREAD)["messages"][-1].text == "Got 'paid'"


def test_the_users_words_are_learned_and_not_their_summary(memory, server):
    server.script(in_order(*(call("refund", order=f"A{n}", amount=1) for n in range(4)), "All are paid."))
    summariser = FakeListChatModel(responses=["Somebody lives in Narvik."])
    middleware = [SummarizationMiddleware(summariser, trigger=("messages", 6), keep=("messages", 2))]
    agent = create_agent(ChatOpenAI(model="scripted"), [refund], middleware=[*middleware, MemoryMiddleware(memory)])
    state = agent.invoke({"messages": ["I have moved to Tromso. Refund my orders."]})
    assert "Narvik" in state["messages"][0].text
    found = " ".join(hit.text for hit in memory.recall("moved to Tromso, lives in Narvik", k=20))
    assert ("moved to Tromso" in found, "Narvik" in found) == (True, False)
