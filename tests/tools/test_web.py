from pathlib import Path

import httpx
import pytest

from pengenuity import InputError, Memory, open_tools
from pengenuity.settings.tools import ToolSettings
from pengenuity.tools.builtin.web.pages import PageReader
from pengenuity.tools.builtin.web.search import provider_name
from pengenuity.tools.toolbox import ToolSet
from tests.support.http import Server

FOUND = {
    "google": {"items": [{"title": "Tides", "link": "/wiki/Tides", "snippet": "High at six"}]},
    "brave": {
        "web": {"results": [{"title": "Tides", "url": "/wiki/Tides", "description": "High at <strong>six</strong>"}]}
    },
    "searxng": {"results": [{"title": "Tides", "url": "/wiki/Tides", "content": "High at six"}]},
    "wikipedia": {"query": {"search": [{"title": "Tides", "snippet": 'High at <span class="searchmatch">six</span>'}]}},
}
NOTHING = {
    "google": {},
    "brave": {"type": "search"},
    "searxng": {"results": []},
    "wikipedia": {"query": {"search": []}},
}


DUCKS = '<div class="result__body"><h2>Ducks</h2><a href="/ducks">They float</a></div>'


@pytest.fixture
def duckduckgo(monkeypatch):
    with Server(lambda asked: DUCKS) as server:
        monkeypatch.setattr("ddgs.engines.duckduckgo.Duckduckgo.search_url", server.url)
        yield server


@pytest.fixture
def searches(monkeypatch, duckduckgo):
    """The outcomes of some searches, with a server that gives these replies and then repeats the last."""

    def searches(provider, *replies, times=1):
        with Server(lambda asked: replies[min(len(server.asked), len(replies)) - 1]) as server:
            keys = {"GOOGLE_API_KEY": "google-key-1", "GOOGLE_CSE_ID": "engine", "BRAVE_API_KEY": "brave-key-1"}
            for name, value in {"AGENT_SEARCH": provider, "AGENT_SEARCH_URL": server.url, **keys}.items():
                monkeypatch.setenv(name, value)
            with Memory(embeddings="none") as memory, open_tools(memory, builtin=True) as tools:
                tool = ToolSet(tools, memory).require("web_search")
                outcomes = [tool.call({"query": "tides & times"}) for _ in range(times)]
        assert all("tides & times" in asked.query.values() for asked in server.asked)
        searches.asked = server.asked
        return outcomes

    return searches


@pytest.fixture
def search(searches):
    return lambda provider, reply, times=1: searches(provider, reply, times=times)[-1]


@pytest.mark.parametrize("provider", FOUND)
def test_results_and_none(search, provider):
    [result] = search(provider, FOUND[provider]).value
    assert (result["title"], result["snippet"], result["url"].endswith("/wiki/Tides")) == ("Tides", "High at six", True)
    assert search(provider, NOTHING[provider]).text == "Nothing was found."


@pytest.mark.parametrize("provider", ["brave", "searxng", "wikipedia"])
@pytest.mark.parametrize(("status", "message"), [(403, "refused"), (429, "limiting the rate")])
def test_a_refusal_is_an_observation(search, provider, status, message):
    outcome = search(provider, (status, {}))
    assert (outcome.ok, message in outcome.text) == (False, True)


@pytest.mark.parametrize("status", [403, 429])
def test_when_google_refuses_there_is_one_notice_and_the_fallback(search, caplog, status):
    outcome = search(
        "google", (status, {"error": {"code": status, "message": "This project does not have the access"}}), times=2
    )
    assert (outcome.value[0]["title"], caplog.text.count("DuckDuckGo instead"), "google-key" in caplog.text) == (
        "Ducks",
        1,
        False,
    )


def test_google_is_not_the_default_though_its_keys_are_set():
    assert provider_name(ToolSettings(google_api_key="google-key-1", google_cse_id="engine")) == "duckduckgo"


def test_google_is_tried_again_after_a_failure_that_passes(searches):
    outcomes = searches("google", FOUND["google"], (500, {}), FOUND["google"], times=3)
    assert [outcome.value[0]["title"] for outcome in outcomes] == ["Tides", "Ducks", "Tides"]


@pytest.mark.parametrize(
    ("reply", "ok", "text"),
    [
        (DUCKS, True, "They float"),
        ("<p>No results.</p>", True, "Nothing was found"),
        ((202, "<p>Wait</p>"), False, "refused"),
    ],
)
def test_duckduckgo_turning_us_away_is_no_empty_result(search, duckduckgo, reply, ok, text):
    duckduckgo.answer = lambda asked: reply
    outcome = search("duckduckgo", {})
    assert (outcome.ok, text in outcome.text) == (ok, True)


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("searxng", {"results": [], "unresponsive_engines": [["brave", "CAPTCHA"]]}),
        ("searxng", {"message": "CAPTCHA"}),
        ("wikipedia", {"error": {"info": "CAPTCHA"}}),
    ],
)
def test_a_failure_inside_a_good_reply_is_a_failure(search, provider, reply):
    outcome = search(provider, reply)
    assert (outcome.ok, "CAPTCHA" in outcome.text) == (False, True)


def test_wikipedia_is_told_whom_to_contact(searches):
    assert "tools.contact" in searches("wikipedia", (403, {}))[0].text
    Path("agent_data/config.yaml").write_text("tools: {contact: ops@example.com}")
    searches("wikipedia", FOUND["wikipedia"])
    assert searches.asked[0].headers["user-agent"] == "Pengenuity/0.1 (ops@example.com)"


def test_a_page_with_no_text_is_a_failure():
    pages, _ = reader({}, lambda request: httpx.Response(202, html="<script>challenge()</script>"))
    with pytest.raises(InputError, match="no text"):
        pages.read_page("http://93.184.216.34/")


def test_none_switches_off_both_web_tools(memory):
    with open_tools(memory, builtin=True) as tools:
        assert {tool.name for tool in tools} == {
            "calculator",
            "list_files",
            "search_files",
            "read_file",
            "write_file",
            "edit_file",
        }


def reader(addresses, answer, allowed=()):
    """With a fake resolver and transport, so that no connection is opened."""
    asked = []
    transport = httpx.MockTransport(lambda request: asked.append(request) or answer(request))
    return PageReader(allowed, lambda host: addresses.get(host, [host]), transport), asked


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.10.10",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_private_addresses_are_refused_after_resolving_and_after_redirects(address):
    names = {"public.test": ["93.184.216.34"], "inside.test": ["93.184.216.34", address]}
    pages, asked = reader(names, lambda request: httpx.Response(302, headers={"location": "http://inside.test/"}))
    with pytest.raises(InputError, match="private address"):
        pages.read_page("http://public.test/")
    assert [(request.url.host, request.headers["host"]) for request in asked] == [("93.184.216.34", "public.test")]


@pytest.mark.parametrize("allowed", ["wiki.test", "10.0.0.0/8"])
def test_an_allowed_host_is_read_as_text(allowed):
    html = "<title>Wiki</title><script>alert(1)</script><p>Café <a href='/b'>next</a></p>"
    pages, _ = reader({"wiki.test": ["10.1.2.3"]}, lambda request: httpx.Response(200, html=html), [allowed])
    assert pages.read_page("http://wiki.test/a") == "Wiki\n\nCafé [next](http://wiki.test/b)"


@pytest.mark.parametrize(
    ("url", "message"), [("file:///etc/hostname", "only http"), ("http://93.184.216.34/", "limit")]
)
def test_other_schemes_and_huge_pages_are_refused(url, message):
    pages, _ = reader({}, lambda request: httpx.Response(200, content=b"x" * 10_000_001))
    with pytest.raises(InputError, match=message):
        pages.read_page(url)
