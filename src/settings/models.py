"""Settings of chat models."""

from pydantic import PositiveFloat, SecretStr

from .section import Section


class ChatSettings(Section):
    api_key: SecretStr | None = None
    """The key for OpenAI or for the server at `base_url`."""
    base_url: str | None = None
    """An OpenAI-compatible server to use instead of OpenAI."""
    timeout: PositiveFloat = 120
    """Seconds to wait for one reply."""
