"""What an OpenAPI tool sends."""

import json
from pathlib import Path

import pytest

from pengenuity.tools.openapi.operations import openapi_tools
from tests.support.http import Server


@pytest.fixture
def depot():
    with Server(lambda asked: {"ok": True}) as server:
        yield server


def tool_for(server, method, operation, **more):
    spec = {"info": {"title": "Depot"}, "servers": [{"url": server.url}], "paths": {"/items/{id}": {method: operation}}}
    Path("api.json").write_text(json.dumps(spec | more))
    [tool] = openapi_tools("api.json", 5)
    return tool


def with_body(schema):
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def test_an_empty_id_does_not_address_the_collection(depot):
    delete = tool_for(depot, "delete", {})
    assert [delete.call({"id": id}).value for id in ("", " ", "..", "B7")] == [None, None, None, {"ok": True}]
    assert [asked.path for asked in depot.asked] == ["/items/B7"]


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string", "nullable": True, "enum": ["ann"]},
        {"type": "string", "x-nullable": True},
        {"type": ["null", "string"]},
        {"oneOf": [{"type": "string"}, {"type": "null"}]},
    ],
)
def test_null_is_sent_where_the_spec_allows_it(depot, field):
    update = tool_for(depot, "put", with_body({"properties": {"owner": field, "state": {"type": "string"}}}))
    for owner in (None, "ann"):
        update.call({"id": "T4", "owner": owner, "state": None})
    assert [asked.json for asked in depot.asked] == [{"owner": None}, {"owner": "ann"}]


@pytest.mark.parametrize(
    ("operation", "sent"),
    [
        ({}, ("depot-key-1", None)),
        ({"security": [{"staff": []}]}, (None, "Bearer staff-key-2")),
        ({"security": [{}, {"staff": [], "partner": []}]}, ("depot-key-1", "Bearer staff-key-2")),
        ({"security": []}, (None, None)),
    ],
)
def test_keys_are_sent_as_the_operation_asks(depot, monkeypatch, operation, sent):
    monkeypatch.setenv("OPENAPI_DEPOT_TOKEN", "depot-key-1")
    monkeypatch.setenv("OPENAPI_DEPOT_STAFF_TOKEN", "staff-key-2")
    schemes = {"staff": {"type": "http"}, "partner": {"type": "apiKey", "in": "header", "name": "X-Key"}}
    tool = tool_for(depot, "get", operation, security=[{"partner": []}], components={"securitySchemes": schemes})
    tool.call({"id": "1"})
    assert (depot.asked[0].headers.get("x-key"), depot.asked[0].headers.get("authorization")) == sent


def test_schemas_that_refer_to_one_another_keep_every_argument_and_stay_small(depot):
    def kind(number):
        links = {f"link{step}": {"$ref": f"#/kinds/{(number + step) % 40}"} for step in (1, 2, 3)}
        return {"properties": links | {f"field{n}": {"type": "string"} for n in range(10)}}

    tool = tool_for(depot, "post", with_body(kind(0)), kinds=[kind(number) for number in range(40)])
    arguments = tool.parameters["properties"]
    assert (arguments["field9"], len(arguments["link3"]["properties"])) == ({"type": "string"}, 13)
    assert len(json.dumps(tool.parameters)) < 6000
