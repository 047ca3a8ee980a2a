"""MCP servers over HTTP, behind gateways and with sessions that expire."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from pengenuity import InputError, open_tools
from pengenuity.tools.adapters.conversion import safe_name
from pengenuity.tools.toolbox import ToolSet
from tests.support.mcp import McpServer, write_config


@pytest.fixture
def connect(memory):
    with ExitStack() as stack:

        def connect(**servers):
            write_config(**{name: stack.enter_context(server) for name, server in servers.items()})
            return ToolSet(stack.enter_context(open_tools(memory, mcp="mcp.json")), memory)

        yield connect


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("reply", "unknown"),
    [
        ((504, "Timed out"), True),
        ((502, "Bad gateway"), True),
        ({"error": {"code": -32603, "message": "It broke"}}, True),
        ({"error": {"code": -32602, "message": "No such invoice"}}, False),
        ({"result": {"content": [text("No such invoice")], "isError": True}}, False),
    ],
)
def test_only_a_refusal_says_that_nothing_was_done(connect, reply, unknown):
    outcome = connect(bank=McpServer("pay", reply))["pay"].call({})
    assert (outcome.ok, outcome.unknown) == (False, unknown)


def test_a_call_whose_session_has_expired_is_made_once_in_a_new_one(connect):
    pay = connect(bank=(bank := McpServer("pay")))["pay"]
    bank.sessions.clear()
    assert (pay.call({}).value, bank.calls) == ("done", 1)


@pytest.mark.parametrize(
    ("texts", "structured", "value"),
    [
        (['{"depot": "Leith"}'], {"depot": "Leith"}, {"depot": "Leith"}),
        (["Held by customs."], {"depot": "Leith"}, {"depot": "Leith", "text": "Held by customs."}),
        (["a", "2"], {"result": ["a", 2]}, ["a", 2]),
        (["false"], {"result": False}, False),
        (["x" * 2_000_000], None, "x" * 2_000_000),
    ],
    ids=range(5),
)
def test_a_result_holds_all_that_the_server_said_once(connect, texts, structured, value):
    reply = {"result": {"content": [*map(text, texts)], "structuredContent": structured}}
    assert connect(post=McpServer("track", reply))["track"].call({}).value == value


def test_tools_of_one_name_are_called_after_their_servers(connect):
    tools = connect(staging=(staging := McpServer("drop")), live=(live := McpServer("drop")))
    tools["live_drop"].call({})
    assert (list(tools), staging.calls, live.calls) == (["staging_drop", "live_drop"], 0, 1)


def test_a_name_is_valid_everywhere_and_still_its_own(connect):
    names = [safe_name(name) for name in ("2fa_reset", "查询", "删除", "查询_v2", "删除_v2", "x" * 70, "x" * 71)]
    assert len(set(names)) == 7
    assert all(name.isascii() and name.isidentifier() and len(name) <= 64 for name in names)
    assert connect(desk=McpServer("2fa_reset")).require("2fa_reset").name == "tool_2fa_reset"


def test_auth_is_sent_or_refused_by_name(memory):
    with McpServer("pay") as bank:
        Path("mcp.json").write_text(json.dumps({"mcpServers": {"bank": {"url": bank.url, "auth": "bank-key-5518"}}}))
        with open_tools(memory, mcp="mcp.json"):
            assert bank.asked[0].headers["authorization"] == "Bearer bank-key-5518"
        Path("mcp.json").write_text(json.dumps({"mcpServers": {"bank": {"url": bank.url, "auth": "oauth"}}}))
        with pytest.raises(InputError, match="`auth`"), open_tools(memory, mcp="mcp.json"):
            pass
