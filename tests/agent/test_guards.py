"""Calls that must not run as they were decided on."""

import pytest

from pengenuity import Agent, AgentTool
from tests.support.chat_server import call
from tests.support.scripts import in_order, together


@pytest.mark.parametrize("text", ["a\n[... 900 of 2,000 characters cut.]\nz", "[page 1 of 3]\na", "password=[secret]"])
@pytest.mark.parametrize("is_real", [False, True])
def test_a_placeholder_is_passed_on_only_where_a_tool_really_gave_that_text(memory, server, text, is_real):
    saved = []
    look = AgentTool("look", lambda: text if is_real else "other", "Look.", read_only=True)
    server.script(in_order(call("look"), call("save", text=text), "Done."))
    Agent(tools=[look, AgentTool("save", lambda text: saved.append(text), "Save.")], memory=memory).run("Copy it")
    assert saved == ([text] if is_real else [])


def test_the_same_change_twice_in_one_reply_is_made_once(memory, server):
    paid = []

    def pay(invoice: str):
        """Pay an invoice."""
        paid.append(invoice)

    server.script(in_order(together(*(("pay", {"invoice": invoice}) for invoice in ("31", 31, "32", "31"))), "Paid."))
    Agent(tools=[pay], memory=memory).run("Pay both")
    assert paid == ["31", "32"]


def test_the_text_null_is_still_a_text_to_a_program(memory, server):
    agent = Agent(tools=[AgentTool("surname", lambda: "null", "A surname.", read_only=True)], memory=memory)
    agent.add_procedure('def show():\n    """Show it."""\n    return repr(surname())')
    assert agent.run_procedure("show").answer == "'null'"
