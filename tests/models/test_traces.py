"""What an OpenTelemetry collector on loopback is sent, and what a run's listeners hear of a retry."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from pengenuity import Agent
from pengenuity.system import tracing
from tests.support.chat_server import call, error

TOOLS = '''
def find_guest(name: str) -> str:
    """Find a guest."""
    if name == "Nobody":
        raise LookupError("Nobody is unheard of")
    return "Room Larch"
'''
CONTENTS = (b"Ingrid", b"Larch", b"Nobody", b"upstairs")


@pytest.fixture
def collected(monkeypatch):
    """The bodies that a collector has received."""
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if self.path == "/v1/traces" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        tracing._own_provider.cache_clear()
        yield bodies
        tracing._own_provider.cache_clear()
        collector.shutdown()


def spans_in(bodies):
    resources = [each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]
    spans = [span for resource in resources for scope in resource.scope_spans for span in scope.spans]
    return sorted(spans, key=lambda span: span.start_time_unix_nano)


def attributes_of(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_a_command_sends_its_run_requests_and_calls_without_contents(server, collected):
    Path("tools.py").write_text(TOOLS)
    limited = error(429, "Too many for Ingrid", headers={"Retry-After": "0"})
    server.script(limited, call("find_guest", name="Nobody"), call("find_guest", name="Ingrid"), "She is upstairs.")
    command = [sys.executable, "-c", "from pengenuity.main import main; main()", "run", "Where is Ingrid?"]
    options = ["--tools", "tools.py", "--no-memory", "--no-builtin-tools"]
    subprocess.run(command + options, env=os.environ | {"AGENT_EMBEDDINGS": "none"}, check=True)

    run, *inner = spans_in(collected)
    chat, tool = "chat scripted", "execute_tool find_guest"
    assert [span.name for span in (run, *inner)] == ["invoke_agent Pengenuity", chat, chat, tool, chat, tool, chat]
    assert {(span.trace_id, span.parent_span_id) for span in inner} == {(run.trace_id, run.span_id)}
    told = [attributes_of(span) for span in inner]
    assert [each.get("error.type") for each in told] == ["rate_limit", None, "error", None, None, None]
    assert (told[1]["gen_ai.provider.name"], told[1]["server.address"]) == ("openai", "127.0.0.1")
    assert told[2]["gen_ai.tool.name"] == "find_guest"
    read = sum(each.get("gen_ai.usage.input_tokens", 0) for each in told)
    assert (attributes_of(run)["gen_ai.usage.input_tokens"], read > 0) == (read, True)
    assert [word for word in CONTENTS if word in b"".join(collected)] == []


def test_contents_are_sent_if_asked_for_but_never_a_key(memory, server, collected, monkeypatch):
    def find_guest(name: str) -> str:
        """Find a guest."""
        return "Room Larch, opened by scripted-key"

    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    server.script(call("find_guest", name="Ingrid"), "She is upstairs.")
    Agent(tools=[find_guest], memory=memory, use_memory=False).run("Where is Ingrid?")
    tracing._own_provider().shutdown()

    _, first, tool, last = map(attributes_of, spans_in(collected))
    assert "Where is Ingrid?" in first["gen_ai.input.messages"]
    assert (tool["gen_ai.tool.call.arguments"], "Larch" in tool["gen_ai.tool.call.result"]) == (
        '{"name":"Ingrid"}',
        True,
    )
    assert "upstairs" in last["gen_ai.output.messages"]
    assert b"scripted-key" not in b"".join(collected)


def test_without_the_extra_a_run_goes_on_and_says_so(memory, server, collected, monkeypatch):
    said = []
    monkeypatch.setattr(tracing.logger, "warning", lambda text, error: said.append(text % error))
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    assert Agent(memory=memory, use_memory=False).run("Hello").answer == "OK"
    assert ["[otel]" in text for text in said] == [True]


def test_listeners_hear_of_a_retry_before_it_is_made(memory, server):
    server.script(error(429, "Slow down", headers={"Retry-After-Ms": "20"}), error(503, "Down"), "OK")
    events = Agent(memory=memory, use_memory=False).stream("Hello")
    limited, failed = [event for event in events if getattr(event, "type", None) == "retrying"]
    assert (limited.reason, limited.wait, limited.is_rate_limit) == (
        "The model is rate limited (Slow down).",
        0.02,
        True,
    )
    assert (limited.usage.model_calls, failed.usage.model_calls, failed.is_rate_limit) == (1, 2, False)
