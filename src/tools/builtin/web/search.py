"""Web search: one tool, with a choice of providers behind it."""

import html
import json
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote, urljoin

from pydantic import SecretStr

from ....errors import InputError, needs_extra
from ....settings.tools import ToolSettings
from ...failures import ToolError, describe
from .pages import user_agent

logger = logging.getLogger(__name__)

Results = list[dict[str, str]]

_COUNT = 5
_SECONDS = 15


def provider_name(settings: ToolSettings) -> str:
    name = settings.search or "duckduckgo"
    needs = {
        "google": (settings.google_api_key and settings.google_cse_id, "GOOGLE_API_KEY and GOOGLE_CSE_ID"),
        "brave": (settings.brave_api_key, "BRAVE_API_KEY"),
        "searxng": (settings.search_url, "AGENT_SEARCH_URL, the address of your server"),
    }
    is_ready, missing = needs.get(name, (True, ""))
    if not is_ready:
        raise InputError(f"Searching with {name} needs {missing}.")
    return name


class WebSearch:
    def __init__(self, settings: ToolSettings) -> None:
        self._settings = settings
        self._provider = provider_name(settings)
        self._has_warned = False

    def web_search(self, query: str) -> Results | str:
        """Search the web. Gives the title, address and a snippet of the best pages."""
        if not query.strip():
            raise InputError("the query is empty")
        try:
            found = _PROVIDERS[self._provider](self._settings, query)
        except ToolError as failure:
            if self._provider != "google":
                raise
            found = self._instead_of_google(query, failure)
        return found[:_COUNT] or "Nothing was found."

    def _instead_of_google(self, query: str, failure: ToolError) -> Results:
        """For this query only, since the failure may pass."""
        if not self._has_warned:
            logger.warning("%s. Its Custom Search API closes on 2027-01-01. Searching DuckDuckGo instead.", failure)
        self._has_warned = True
        try:
            return _duckduckgo(self._settings, query)
        except ToolError as second:
            raise ToolError(f"{failure}, and {second}") from None


def _google(settings: ToolSettings, query: str) -> Results:
    with needs_extra("google"):
        import httplib2
        from googleapiclient.discovery import build
        from googleapiclient.errors import HttpError

    options = {"api_endpoint": settings.search_url} if settings.search_url else None
    http, key = httplib2.Http(timeout=_SECONDS), _plain(settings.google_api_key)
    try:
        with build("customsearch", "v1", http=http, developerKey=key, client_options=options) as service:
            # Not with `num_retries`, which logs the address, and the key in it.
            reply = service.cse().list(q=query, cx=settings.google_cse_id, num=_COUNT).execute()
    except HttpError as error:  # its own text holds the key, in the address
        raise ToolError(f"Google refused the search ({error.status_code}: {error.reason})") from None
    except (OSError, httplib2.HttpLib2Error) as error:
        raise ToolError(f"Google did not answer ({describe(error)})") from None
    return _results(reply.get("items", ()), "link", "snippet")


def _duckduckgo(settings: ToolSettings, query: str) -> Results:
    # The engine itself, because `DDGS` reports a refusal as "No results found".
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.exceptions import DDGSException

    try:
        found = Duckduckgo(proxy=os.environ.get("DDGS_PROXY"), timeout=_SECONDS).search(query)
    except DDGSException as error:
        raise ToolError(f"DuckDuckGo did not answer: {error}") from error
    if found is None:
        raise ToolError("DuckDuckGo refused the search, as it does after many. Try later, or set AGENT_SEARCH")
    return _results((vars(result) for result in found if result.href), "href", "body")


def _brave(settings: ToolSettings, query: str) -> Results:
    warnings.filterwarnings("ignore", "`langchain-community` is being sunset")  # nothing that a user can act on
    from langchain_community.utilities.brave_search import BraveSearchWrapper

    brave = BraveSearchWrapper(api_key=settings.brave_api_key or SecretStr(""), search_kwargs={"count": _COUNT})
    if settings.search_url:
        brave.base_url = f"{settings.search_url.rstrip('/')}/res/v1/web/search"
    try:
        return _results(json.loads(brave.run(query)), "link", "snippet")
    except Exception as error:  # it raises a plain Exception, with the status
        advice = "It is limiting the rate of searches" if str(error).endswith(" 429") else "Check its key"
        raise ToolError(f"Brave refused the search, or did not answer ({error}). {advice}") from error


def _searxng(settings: ToolSettings, query: str) -> Results:
    url = f"{str(settings.search_url).rstrip('/').removesuffix('/search')}/search"
    advice = "Its settings.yml must list json under search.formats"
    reply = _get("SearXNG", url, {"q": query, "format": "json"}, {}, advice)
    if not reply.get("results") and (blocked := reply.get("unresponsive_engines")):
        raise ToolError(f"SearXNG could not search, since its engines did not answer: {blocked}")
    if "results" not in reply:
        raise ToolError(f"SearXNG sent no list of results: {reply!r:.200}")
    return _results(reply["results"], "url", "content")


def _wikipedia(settings: ToolSettings, query: str) -> Results:
    site = settings.search_url or "https://en.wikipedia.org"
    asked = {"action": "query", "list": "search", "srsearch": query, "srlimit": _COUNT, "format": "json"}
    advice = "It wants a way to reach you: set tools.contact"
    reply = _get("Wikipedia", urljoin(site, "/w/api.php"), asked, {"User-Agent": user_agent(settings.contact)}, advice)
    if "query" not in reply:
        raise ToolError(f"Wikipedia refused the search: {reply.get('error', {}).get('info', reply)!s:.200}")
    pages = reply["query"].get("search", ())
    linked = [page | {"url": urljoin(site, f"/wiki/{quote(page['title'].replace(' ', '_'))}")} for page in pages]
    return _results(linked, "url", "snippet")


def _get(name: str, url: str, params: dict[str, Any], headers: dict[str, str], advice: str) -> Any:
    import httpx

    try:
        sent = {"User-Agent": user_agent(None), "Accept": "application/json", **headers}
        response = httpx.get(url, params=params, headers=sent, timeout=_SECONDS)
        if response.status_code == 429:
            raise ToolError(f"{name} is limiting the rate of searches (429). Try again later")
        if response.is_client_error:
            raise ToolError(f"{name} refused the search ({response.status_code}). {advice}")
        return dict(response.raise_for_status().json())
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, TypeError) as error:
        raise ToolError(f"{name} did not answer: {error}") from error


def _results(items: Iterable[dict[str, Any]], url: str, snippet: str) -> Results:
    def plain(markup: Any) -> str:
        return html.unescape(re.sub(r"</?(?:strong|b|em|span)\b[^<>]*>", "", str(markup or "")))

    return [
        {"title": plain(i.get("title")), "url": str(i.get(url, "")), "snippet": plain(i.get(snippet))} for i in items
    ]


def _plain(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


_PROVIDERS: dict[str, Callable[[ToolSettings, str], Results]] = {
    "google": _google,
    "duckduckgo": _duckduckgo,
    "brave": _brave,
    "searxng": _searxng,
    "wikipedia": _wikipedia,
}
