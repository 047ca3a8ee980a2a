import json
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pengenuity import InputError, open_tools
from pengenuity.tools.mcp.config import transports
from pengenuity.tools.toolbox import ToolSet
from tests.support.cli import wait_for
from tests.support.http import Server

MCP_SERVER = """
import os, sys
from mcp.server import MCPServer
from mcp.types import CallToolResult, ImageContent, ResourceLink, ToolAnnotations
server = MCPServer("test", log_level="ERROR")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, config: int) -> int:
    return a + config

@server.tool()
def die() -> str:
    os._exit(1)

@server.tool()
def report() -> CallToolResult:
    link = ResourceLink(type="resource_link", name="Q3", uri="file:///reports/q3.pdf")
    image = ImageContent(type="image", data="iVBORw0KGgo=", mime_type="image/png")
    return CallToolResult(content=[link, image], structured_content={"pages": 4})

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""
SPEC = """
openapi: 3.0
info: {title: Pet Shop, version: 2023-01-01}
paths:
  /pets/{id}:
    get:
      parameters:
        - {name: since, in: query, schema: {type: string, default: 2023-01-01}}
        - {name: fast, in: query, type: bool, required: "false"}
        - $ref: "#/components/parameters/Missing"
    delete: {operationId: "remove a pet!"}
  pets:
    post:
      operationId: add
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    put: not an operation
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Pet:
      required: [name]
      properties:
        name: {type: string, required: true, enum: [no, Rex]}
        parent: {$ref: "#/components/schemas/Pet"}
        owner: {$ref: "other.yaml#/Owner"}
"""


def write_config(**servers):
    Path("server.py").write_text(MCP_SERVER)
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))


def test_an_mcp_server_over_stdio_that_dies_is_an_observation_and_is_started_again(memory, caplog):
    write_config(good={"command": sys.executable, "args": ["server.py"]}, absent={"command": "no-such-program"})
    with open_tools(memory, mcp="mcp.json") as tools:
        add, die, report = ToolSet(tools, memory).values()
        assert (add.asks_first, die.asks_first, add.call({"a": 2, "config": 5}).value) == (False, True, 7)
        outcome = report.call({})
        assert (outcome.value[0], outcome.value[1]["uri"], len(outcome.images)) == (
            {"pages": 4},
            "file:///reports/q3.pdf",
            1,
        )
        assert (die.call({}).unknown, add.call({"a": 1, "config": 1}).value) == (True, 2)
    assert "'absent' did not start" in caplog.text


def test_the_config_of_vs_code(monkeypatch, tmp_path):
    Path(".vscode").mkdir()
    Path("keys.env").write_text("REGION=north")
    config = tmp_path / ".vscode/mcp.json"
    config.write_text("""{
      // Comments and trailing commas are allowed.
      "inputs": [{"id": "api-key", "type": "promptString", "password": true}],
      "servers": {"notes": {
        "type": "stdio", "command": "notes", "args": ["${workspaceFolder}/notes", 80, "${LEVEL:-low}"],
        "env": {"ACCESS": "${input:api-key}"}, "envFile": "keys.env",
      }},
    }""")
    with pytest.raises(InputError, match=r"'notes'.*MCP_INPUT_API_KEY"):
        transports(config)
    monkeypatch.setenv("MCP_INPUT_API_KEY", "notes-4471")
    notes = transports(config)["notes"]
    assert (notes.args, notes.env) == ([f"{tmp_path}/notes", "80", "low"], {"REGION": "north", "ACCESS": "notes-4471"})


def test_an_mcp_server_over_http(memory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    write_config(remote={"url": f"http://127.0.0.1:{port}/mcp"})
    server = subprocess.Popen([sys.executable, "server.py", str(port)])
    try:
        wait_for(is_listening)
        with open_tools(memory, mcp="mcp.json") as tools:
            assert tools[0].invoke({"a": 2, "config": 5}) == 7
    finally:
        server.kill()


def test_an_untidy_spec_behind_a_plugin_manifest(memory, monkeypatch, caplog):
    monkeypatch.setenv("OPENAPI_PETS_TOKEN", "pet-shop-secret")
    documents = {"/ai-plugin.json": {"name_for_model": "pets", "api": {"url": "/spec.yaml"}}, "/spec.yaml": SPEC}
    with (
        Server(lambda asked: documents.get(asked.path, {"ok": True})) as api,
        open_tools(memory, openapi=f"{api.url}/ai-plugin.json") as opened,
    ):
        tools = ToolSet(opened, memory)
        assert [asked.path for asked in api.asked] == list(documents)
        assert {name: tool.asks_first for name, tool in tools.items()} == {
            "get_pets_id": False,
            "remove_a_pet": True,
            "add": True,
        }
        assert tools["get_pets_id"].call({"id": "a b", "fast": True}).value == {"ok": True}
        assert tools["add"].call({"name": "no", "parent": {"name": "Rex"}}).ok
    got, posted = api.asked[2:]
    assert (got.path, got.query, got.headers["x-key"]) == ("/pets/a%20b", {"fast": "true"}, "pet-shop-secret")
    assert (posted.method, posted.json) == ("POST", {"name": "no", "parent": {"name": "Rex"}})
    assert "Left out PUT /pets" in caplog.text


def test_a_spec_with_no_server_lists_its_tools_and_says_what_a_call_needs(memory):
    Path("spec.yaml").write_text(SPEC)
    with open_tools(memory, openapi="spec.yaml") as tools:
        assert "OPENAPI_PET_SHOP_URL" in ToolSet(tools, memory).require("get_pets_id").call({"id": "1"}).text


@pytest.mark.parametrize(
    ("text", "message"),
    [("[" * 100_000, "nested"), ("a: [", "neither JSON nor YAML"), ("a: 1", "no `paths`")],
    ids=range(3),
)
def test_what_is_no_spec_is_refused(memory, text, message):
    Path("spec.yaml").write_text(text)
    with pytest.raises(InputError, match=message), open_tools(memory, openapi="spec.yaml"):
        pass


def test_a_missing_extra_names_its_install_command(memory, monkeypatch):
    for module in ("config", "servers"):
        monkeypatch.delitem(sys.modules, f"pengenuity.tools.mcp.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "fastmcp", None)
    with pytest.raises(InputError, match=r'pip install "\.\[mcp\]"'), open_tools(memory, mcp="mcp.json"):
        pass


JUNK = [None, "", "junk", 7, True, [], ["x"], {}, {"$ref": "#/nowhere"}, {"$ref": 5}, [{"a": None}], {"type": {"a": 1}}]


@pytest.mark.parametrize("seed", range(3))
def test_no_junk_inside_an_operation_keeps_it_from_becoming_a_tool(memory, seed):
    chance = random.Random(seed)

    def spoilt(node):
        if isinstance(node, dict):
            return {
                key: chance.choice(JUNK) if chance.random() < 0.12 else spoilt(value) for key, value in node.items()
            }
        return [spoilt(item) for item in node] if isinstance(node, list) else node

    field = {"type": "array", "items": {"type": "string", "enum": ["a"], "default": "a"}, "description": "A field."}
    body = {"allOf": [{"properties": {"id": field}, "required": ["id"]}], "oneOf": [{"properties": {"x y": field}}]}
    operation = {
        "operationId": "op",
        "summary": "Does it.",
        "servers": [{"url": "https://{host}/v1", "variables": {"host": {"default": "api.test"}}}],
        "parameters": [
            {"name": "id", "in": place, "required": True, "style": "form", "schema": field}
            for place in ("path", "query")
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
    }
    paths = {f"/things{n}/{{id}}": {"post": spoilt(operation)} for n in range(100)}
    Path("spec.json").write_text(json.dumps({"paths": paths}))
    with open_tools(memory, openapi="spec.json") as tools:
        assert [tool.parameters["type"] for tool in ToolSet(tools, memory).values()] == ["object"] * 100
