"""Settings of the built-in tools."""

from pydantic import SecretStr

from .section import Section


class ToolSettings(Section):
    search: str | None = None
    """The web search provider; `none` switches off both web tools."""
    google_api_key: SecretStr | None = None
    """The key for Google Custom Search."""
    google_cse_id: str | None = None
    """The search engine id for Google Custom Search."""
