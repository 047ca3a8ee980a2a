import httpx
import pytest

from pengenuity import InputError, Memory, Toolbox, open_tools
from pengenuity.tools.web.pages import PageReader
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


@pytest.fixture
def search(monkeypatch):
    class DuckDuckGo:
        def __init__(self, **_): ...

        def text(self, query, **_):
            return [{"title": "Ducks", "href": "/ducks", "body": query}]

    monkeypatch.setattr("ddgs.DDGS", DuckDuckGo)

    def search(provider, reply, times=1):
        with Server(lambda asked: reply) as server:
            keys = {"GOOGLE_API_KEY": "google-key-1", "GOOGLE_CSE_ID": "engine", "BRAVE_API_KEY": "brave-key-1"}
            for name, value in {"AGENT_SEARCH": provider, "AGENT_SEARCH_URL": server.url, **keys}.items():
                monkeypatch.setenv(name, value)
            with Memory(embeddings="none") as memory, open_tools(memory, builtin=True) as tools:
                tool = Toolbox(tools, memory)._get("web_search")
                outcomes = [tool.call({"query": "tides & times"}) for _ in range(times)]
        assert ["tides & times" in asked.query.values() for asked in server.asked] == [True]
        return outcomes[-1]

    return search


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


def test_none_switches_off_both_web_tools(memory):
    with open_tools(memory, builtin=True) as tools:
        assert {tool.name for tool in tools} == {"calculator", "list_files", "read_file", "write_file"}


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
    assert pages.read_page("http://wiki.test/a") == "Wiki\n\nCafé next <http://wiki.test/b>"


@pytest.mark.parametrize(
    ("url", "message"), [("file:///etc/hostname", "only http"), ("http://93.184.216.34/", "limit")]
)
def test_other_schemes_and_huge_pages_are_refused(url, message):
    pages, _ = reader({}, lambda request: httpx.Response(200, content=b"x" * 10_000_001))
    with pytest.raises(InputError, match=message):
        pages.read_page(url)
