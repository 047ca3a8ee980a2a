"""How requests reach a Chat Completions server, and what is made of its odd replies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.globals import set_llm_cache

from pengenuity import Agent, InputError
from pengenuity.errors import ProviderError
from tests.models.test_turns import ASK, STOCK, gateway, results
from tests.support.chat_server import ChatServer, Reply
from tests.support.http import Server

EVENTS = {"Content-Type": "text/event-stream"}


def stream(*events):
    return Reply(body="".join(f"data: {json.dumps(event)}\n\n" for event in events).encode(), headers=EVENTS)


def piece(delta, finish_reason=None, **more):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}], **more}


def counts(read, written, **more):
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written} | more


@pytest.fixture
def agent(memory):
    return Agent(memory=memory, use_memory=False)


def test_the_address_and_the_account_are_sent_as_given(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/team%2Fa/?version=2")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-7")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-9")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a:b\n\nUser-Agent: ours")
    assert Agent(use_memory=False).run("Hello").answer == "OK"
    [sent] = server.requests
    assert sent.path == "/v1/team%2Fa/chat/completions?version=2"
    account = [sent.headers[name] for name in ("authorization", "openai-organization", "openai-project")]
    assert account == ["Bearer scripted-key", "org-7", "project-9"]
    assert (sent.headers["x-team"], sent.headers["user-agent"]) == ("a:b", "ours")


def test_a_stream_is_read_whatever_its_server_calls_it(agent, server):
    event = '{"choices": [{"delta": {"content": "Olá\u2028there"}, "finish_reason": "stop"}]}'
    body = f": hello\r\n\r\ndata: {event}\r\n\r\ndata: [DONE]\r\n\r\n".encode()
    server.script(Reply(body=body, headers={"Content-Type": "text/plain"}))
    assert list(agent.stream("Hello"))[-1].answer == "Olá\u2028there"


def test_callbacks_and_hooks_see_requests_and_tokens(agent, server):
    class Listener(BaseCallbackHandler):
        text = ""

        def on_llm_new_token(self, token, **_):
            self.text += token

    server.script("Good morning to you")
    listener = Listener()
    list(agent.stream("Hello", {"callbacks": [listener]}))
    assert listener.text == "Good morning to you"
    with get_usage_metadata_callback() as counted:
        result = agent.run("Hello")
    assert counted.usage_metadata["scripted"]["total_tokens"] == result.usage.total_tokens


def test_langchains_cache_is_used(agent, server, days, request):
    request.addfinalizer(lambda: set_llm_cache(None))
    set_llm_cache(InMemoryCache())
    assert [agent.run("Hello").answer for _ in range(2)] == ["OK", "OK"]
    assert server.count == 1


def test_langchains_variable_names_the_server_unless_it_is_contradicted(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:9/v1")
    with pytest.raises(InputError, match="OPENAI_API_BASE and OPENAI_BASE_URL"):
        gateway().validate()
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    assert gateway().turn(ASK, []).text == "OK"


def test_langchains_proxy_is_used(server, monkeypatch):
    with ChatServer("Through the proxy") as proxy:
        monkeypatch.setenv("OPENAI_PROXY", proxy.url.removesuffix("/v1"))
        assert (gateway().turn(ASK, []).text, server.count) == ("Through the proxy", 0)


@pytest.mark.parametrize(("embeddings", "team"), [("openai", "a"), ("voyage", None)])
def test_custom_headers_go_to_their_own_server_and_to_no_other(cli, monkeypatch, embeddings, team):
    seen = {}

    def answer(asked):
        seen[asked.path.rpartition("/")[2]] = {name.lower(): value for name, value in asked.headers.items()}
        return {"data": [{"id": "m", "embedding": [1.0, 0.0]}]}

    with Server(answer) as server:
        for service in ("OPENAI", "VOYAGE"):
            monkeypatch.setenv(f"{service}_BASE_URL", server.url)
            monkeypatch.setenv(f"{service}_API_KEY", f"{service.lower()}-key-1")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a")
        cli("doctor", env={"AGENT_EMBEDDINGS": embeddings})
    assert (seen["models"]["x-team"], seen["embeddings"].get("x-team")) == ("a", team)
    assert seen["embeddings"]["authorization"] == f"Bearer {embeddings}-key-1"


def test_counts_in_every_chunk_are_totals_and_prove_no_ending(server):
    pieces, usages = [piece({"content": "We"}, usage=counts(90, 1)), piece({"content": " do"}, usage=counts(90, 2))], []
    server.script(
        stream(*pieces), stream(*pieces, piece({"content": " not."}), {"choices": [], "usage": counts(90, 3)})
    )
    assert gateway().turn(ASK, [], on_text=print, on_usage=usages.append).text == "We do not."
    assert [usage.total_tokens for usage in usages] == [92, 93]


@pytest.mark.parametrize("written", [8, 508], ids=["apart", "included"])
def test_reasoning_counts_as_output_once(server, written):
    usage, usages = counts(90, written, total_tokens=598, completion_tokens_details={"reasoning_tokens": 500}), []
    server.script(stream(piece({"content": "Three."}, "stop", usage=usage)))
    gateway().turn(ASK, [], on_text=print, on_usage=usages.append)
    assert usages[0].output_tokens == 508


@pytest.mark.parametrize(("on_text", "beat"), [(print, b": keep-alive\n\n"), (None, b"\n")])
def test_keep_alives_are_no_reply(on_text, beat):
    over = threading.Event()

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.end_headers()
            while not over.wait(0.02):
                self.wfile.write(beat)

    with ThreadingHTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        model = gateway("busy", base_url=f"http://127.0.0.1:{server.server_port}", timeout=0.3)
        try:
            with pytest.raises(ProviderError, match="did not reply in time"):
                model.turn(ASK, [], on_text=on_text, timeout=60)
        finally:
            over.set()
            server.shutdown()


@pytest.mark.parametrize("raw", ["The key has expired", '{"error": {"message": "The key has expired"}}'])
@pytest.mark.parametrize("status", [200, 401])
def test_the_reason_behind_openrouters_error_is_shown(server, raw, status):
    body = {"error": {"message": "Provider returned error", "code": 401, "metadata": {"raw": raw}}}
    server.script(Reply(status=status, body=body))
    with pytest.raises(ProviderError, match="Provider returned error: The key has expired"):
        gateway().turn(ASK, [])


def test_streamed_reasoning_goes_back_in_whole_blocks(server):
    block = {"type": "reasoning.text", "index": 0, "format": "claude"}
    thoughts = [
        piece({"reasoning_details": [block | part]}) for part in ({"text": "H"}, {"text": "m", "signature": "s"})
    ]
    calls = [{"function": {"name": STOCK[0].name, "arguments": json.dumps({"item": item})}} for item in ("pen", "ink")]
    server.script(stream(*thoughts, *(piece({"tool_calls": [call]}) for call in calls), piece(None, "stop")), "Done.")
    model = gateway()
    first = model.turn(ASK, STOCK, on_text=print)
    model.turn([*ASK, *results(first)], STOCK)
    assert [call.args["item"] for call in first.calls] == ["pen", "ink"]
    assert server.requests[1]["messages"][1]["reasoning_details"] == [block | {"text": "Hm", "signature": "s"}]


def test_a_server_that_cannot_stream_is_asked_for_whole_replies(server):
    server.script(Reply(body={"choices": [{"message": {"content": "Three."}}]}))
    model = gateway()
    assert [model.turn(ASK, [], on_text=print).text for _ in range(2)] == ["Three."] * 2
    assert [bool(request.get("stream")) for request in server.requests] == [True, False, False]
