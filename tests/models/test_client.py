"""Our own Chat Completions client, and when LangChain stands between."""

import subprocess
import sys

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.globals import set_llm_cache

from pengenuity import Agent
from tests.support.chat_server import Reply

LOADED = """
import atexit, sys
from pengenuity.main import main
atexit.register(lambda: print(sorted({"openai", "langsmith"} & sys.modules.keys()), file=sys.stderr))
main()
"""


@pytest.fixture
def agent(memory):
    return Agent(memory=memory, use_memory=False)


def test_the_address_and_the_account_are_sent_as_given(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/team%2Fa/?version=2")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-7")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-9")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a:b\n\nuser-agent: ours")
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


def test_the_command_does_without_the_slow_clients(server):
    command = [sys.executable, "-c", LOADED, "run", "Hello", "--no-memory"]
    done = subprocess.run(command, text=True, capture_output=True, check=True)
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("OK\n", "[]")
