"""Calls that must not run as they were decided on."""

from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool, open_tools
from tests.support.chat_server import call
from tests.support.mcp import McpServer, write_config
from tests.support.scripts import in_order, solver, together

ROTA = Path("agent_data/workspace/rota.txt")
READ, WRITE = call("read_file", path="./rota.txt"), call("write_file", path="rota.txt", text="Ravi")


def yes(tool, args):
    return True


@pytest.fixture
def files(memory):
    ROTA.parent.mkdir()
    ROTA.write_text("Imke")
    with open_tools(memory, builtin=True) as tools:
        yield Agent(tools=tools, memory=memory)


@pytest.mark.parametrize("moves", [[READ, WRITE], [WRITE]], ids=["read", "unread"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_write_does_not_undo_an_edit_made_while_it_waited(files, server, moves, is_edited):
    server.script(in_order(*moves, "Done."))
    waiting = files.run("Put Ravi on the rota")
    if is_edited:
        ROTA.write_text("Imke, Tobias")
    files.resume(waiting.run_id, approve=yes)
    assert ROTA.read_text() == ("Imke, Tobias" if is_edited else "Ravi")


def test_a_write_does_not_undo_an_edit_made_since_the_read(files, server):
    def edited_meanwhile(request):
        ROTA.write_text("Imke, Tobias")
        return WRITE(request)

    server.script(solver(READ, edited_meanwhile, "Done."))
    result = files.resume(files.run("Put Ravi on the rota").run_id, approve=yes)
    assert (ROTA.read_text(), "changed meanwhile" in result.steps[-1].error) == ("Imke, Tobias", True)


def test_a_runs_own_edit_does_not_stop_its_write(files, server):
    server.script(in_order(READ, call("edit_file", path="rota.txt", old="Imke", new="Imke!"), WRITE, "Done."))
    files.resume(files.run("Put Ravi on the rota").run_id, approve=yes)
    assert ROTA.read_text() == "Ravi"


@pytest.mark.parametrize("text", ["a\n[... 900 of 2,000 characters cut.]\nz", "[page 1 of 3]\na", "password=[secret]"])
@pytest.mark.parametrize("is_real", [False, True])
def test_a_placeholder_is_passed_on_only_where_a_tool_really_gave_that_text(memory, server, text, is_real):
    saved = []
    look = AgentTool("look", lambda: text if is_real else "other", "Look.", read_only=True)
    server.script(in_order(call("look"), call("save", text=text), "Done."))
    Agent(tools=[look, AgentTool("save", lambda text: saved.append(text), "Save.")], memory=memory).run("Copy it")
    assert saved == ([text] if is_real else [])


def test_a_call_goes_only_to_the_server_that_it_was_meant_for(memory, server):
    server.script(in_order(call("drop"), "Done."))
    with McpServer("drop") as staging, McpServer("drop") as live:
        write_config(staging=staging, live=live)
        live.is_down = True
        with open_tools(memory, mcp="mcp.json") as tools:
            waiting = Agent(tools=tools, memory=memory).run("Drop the table on staging")
        staging.is_down, live.is_down = True, False
        with open_tools(memory, mcp="mcp.json") as tools:
            result = Agent(tools=tools, memory=memory).resume(waiting.run_id, approve=yes)
    assert (live.calls, "meant for" in result.steps[0].error) == (0, True)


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
