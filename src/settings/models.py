"""Settings of chat models."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from .section import Section

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Prices(Section):
    input: Dollars
    """US dollars for a million tokens of a prompt."""
    output: Dollars
    """US dollars for a million tokens of a reply."""
    cached_input: Dollars | None = None
    """US dollars for a million tokens that are read from the provider's cache. Default: as `input`."""


class ChatSettings(Section):
    api_key: SecretStr | None = None
    """The key for OpenAI or for the server at `base_url`."""
    base_url: str | None = None
    """An OpenAI-compatible server to use instead of OpenAI."""
    reader: str | None = None
    """A cheaper model for the `ask_model` of programs, named as `model` is. Default: the run's model."""
    prices: Prices | None = None
    """US dollars for a million tokens: `input`, `output` and perhaps `cached_input`. Default: its list price."""
    reader_prices: Prices | None = None
    """The same for `reader`."""
    timeout: PositiveFloat = 120
    """Seconds to wait for a reply, or for the next piece of a streamed one. The local model has no such limit."""
    protocol: Literal["auto", "tools", "schema", "prompt"] = "auto"
    """How structured replies are asked for: native tool calls, a JSON schema or the prompt alone."""
    context_tokens: int | None = Field(default=None, ge=512)
    """The size of the model's context. Default: its own if known, otherwise 32,768, or 8,192 for a local one."""
    small: bool | None = None
    """Whether the model needs help and may not be trusted with side effects. Default: under 5 billion parameters."""
    sees_images: bool | None = None
    """Whether tools' images are sent to the model. Default: if it is known to take them."""
    reasons: bool | None = None
    """Whether the model thinks first, and so gets no temperature and no tight output limit. Default: if known to."""
    calls_in_text: bool | None = None
    """Whether a tool call that is written in a reply's text is run. Default: unless the provider never leaves one."""
    responses_api: bool | None = None
    """Whether to use OpenAI's Responses API and not Chat Completions. Default: for its reasoning models."""
    cache_control: bool | None = None
    """Whether requests ask for the prompt to be cached. Default: for Claude, which otherwise caches nothing."""
    max_output_tokens: PositiveInt | None = None
    """The longest reply. Default: the server's own limit, or 512 for the local model."""
    requests_per_minute: PositiveFloat | None = None
    """The most requests that one agent sends in a minute."""
    local_threads: PositiveInt | None = None
    """Threads of the local model. Default: one for each core."""

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be an address such as http://localhost:11434/v1")
        return parts.geturl().rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, key: SecretStr) -> SecretStr:
        value = key.get_secret_value().strip()
        if not (value.isascii() and value.isprintable()):
            raise ValueError("it holds a character that no key has, such as a curly quote. Copy it again.")
        return SecretStr(value)
