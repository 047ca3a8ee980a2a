"""Settings of the tools."""

from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import PositiveFloat, PositiveInt, SecretStr, field_validator

from ..errors import did_you_mean
from .section import Section

BuiltinName = Literal[
    "calculator", "web_search", "read_page", "list_files", "search_files", "read_file", "write_file", "edit_file"
]
SearchName = Literal["google", "duckduckgo", "brave", "searxng", "wikipedia", "none"]


class ToolSettings(Section):
    timeout: PositiveFloat = 120
    """Seconds that one tool call may take."""
    builtin: tuple[BuiltinName, ...] = get_args(BuiltinName)
    """The built-in tools that are switched on."""
    workspace: Path | None = None
    """The folder that the file tools work in; by default `workspace` in the data folder."""
    shell: bool = False
    """Offer the tool `shell`. It is no sandbox, so each command must be approved, even with `--yes`."""
    passages: PositiveInt = 3
    """How many passages one search of the documents gives."""
    search: SearchName | None = None
    """The web search provider: by default DuckDuckGo. `none`: no web tools."""
    search_url: str | None = None
    """The address of your SearXNG server, or another address for Google, Brave or Wikipedia."""
    google_api_key: SecretStr | None = None
    """The key for Google Custom Search."""
    google_cse_id: str | None = None
    """The search engine id for Google Custom Search."""
    brave_api_key: SecretStr | None = None
    """The key for Brave Search."""
    contact: str | None = None
    """Your e-mail address or site, for the web tools' `User-Agent`. Wikipedia asks for one."""
    private_hosts: tuple[str, ...] = ()
    """Private hosts or networks that `read_page` may reach, such as `wiki.internal` or `10.0.0.0/8`."""

    @field_validator("search", mode="before")
    @classmethod
    def _known_provider(cls, value: Any) -> Any:
        name, known = str(value).strip().lower(), get_args(SearchName)
        if name not in known:
            raise ValueError(f"{value!r} is not one of {', '.join(known)}.{did_you_mean(name, known)}")
        return name

    @field_validator("builtin", "private_hosts", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value
