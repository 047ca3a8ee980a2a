"""Approval by a call's arguments, and by a tool's name."""

from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool
from tests.support.chat_server import call

TOOLS = """
from pengenuity import AgentTool

def note(name):
    def tool(text: str):
        print(name, text, file=open("done.log", "a"), flush=True)
    return AgentTool(name, tool, "Does it.", True)

mail, refund = note("mail"), note("refund")
"""


def refund(amount: int, currency: str = "EUR"):
    return "refunded"


@pytest.mark.parametrize(
    ("rule", "statuses"),
    [
        (lambda amount: amount > 100, ["completed", "waiting"]),
        (lambda args: args["amount"] > 100, ["completed", "waiting"]),
        (lambda **args: args["amount"] > 100, ["completed", "waiting"]),
        (lambda currency, amount: currency != "EUR" or amount > 100, ["completed", "waiting"]),
        (lambda args: args["total"] > 100, ["waiting", "waiting"]),
        (lambda total: total > 100, ["waiting", "waiting"]),
        (lambda total: total == 640, ["waiting", "waiting"]),
    ],
)
def test_a_function_says_which_calls_ask_and_a_broken_one_asks_for_all(memory, rule, statuses):
    agent = Agent(tools=[AgentTool("refund", refund, "Pay back.", rule)], memory=memory)
    agent.add_procedure("def pay_back(input):\n    return refund(amount=input)", runbook="Pay it back.")
    assert [agent.run("Pay it back.", input=amount).status for amount in ("48", "640")] == statuses


def test_allow_covers_one_tool_and_approve_one_call(server, cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    Path("tools.py").write_text(TOOLS)
    server.script(
        *(call(tool, text=text) for tool, text in [("mail", "a"), ("refund", "b"), ("mail", "c"), ("refund", "d")])
    )
    assert "Did you mean 'mail'" in cli("run", "Do it", "--tools", "tools.py", "--allow", "mial", code=2).stderr
    cli("run", "Do it", "--tools", "tools.py", "--allow", "mail", code=5)
    cli("resume", "last", "--approve", code=5)
    assert Path("done.log").read_text().splitlines() == ["mail a", "refund b", "mail c"]
