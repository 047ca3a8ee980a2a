"""Which model the settings name. Nothing is loaded or contacted here."""

import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from ..errors import InputError
from ..settings import Settings
from ..settings.models import ChatSettings
from ..settings.secrets import without_credentials

DEFAULT_OPENAI_MODEL = "gpt-6-luna"
OPENAI_URL = "https://api.openai.com/v1"
PROVIDER_PREFIXES = frozenset(
    """anthropic anthropic_bedrock azure_ai azure_openai baseten bedrock bedrock_converse bedrock_mantle_anthropic
    bedrock_mantle_openai cohere deepseek fireworks google_anthropic_vertex google_genai google_vertexai groq
    huggingface ibm langsmith litellm meta mistralai nvidia ollama openai openrouter perplexity together upstage
    xai""".split()  # noqa: SIM905
)
"""Those of `init_chat_model`. Any other colon is part of a name, as in Ollama's `llama3.2:3b`."""


@dataclass(frozen=True)
class ModelSpec:
    kind: Literal["local", "server", "provider"]
    name: str
    """For a local model, what follows `local:`, which is nothing for the default one."""
    base_url: str = ""
    provider: str = ""

    @property
    def is_openai(self) -> bool:
        return urlsplit(self.base_url).hostname == urlsplit(OPENAI_URL).hostname

    def __str__(self) -> str:
        if self.kind == "local":
            return f"local:{self.name}" if self.name else "local"
        return (
            f"{self.provider}:{self.name}"
            if self.provider
            else f"{self.name} at {without_credentials(str(self.base_url))}"
        )


def resolve_model(model: str | None, settings: Settings) -> ModelSpec:
    chat = settings.chat
    default = DEFAULT_OPENAI_MODEL if chat.api_key or chat.base_url else "local"
    name = (model or "").strip() or (settings.model or "").strip() or default
    prefix, colon, rest = name.partition(":")
    if colon and not rest:
        raise InputError(f"The model {name!r} has no name after its colon.")
    if prefix.lower() == "local":
        return ModelSpec("local", rest)
    if colon and prefix == "openai":
        name = rest
    elif colon and (provider := prefix.replace("-", "_").lower()) in PROVIDER_PREFIXES:
        return ModelSpec("provider", rest, provider=provider)
    return ModelSpec("server", name, chat.base_url or OPENAI_URL)


def require_server(spec: ModelSpec, settings: ChatSettings) -> None:
    """Refuse a server that cannot be meant, before a prompt or a key is sent to it."""
    if spec.is_openai and not settings.api_key:
        raise InputError(
            f"The model {spec.name!r} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server. "
            "The model 'local' needs neither."
        )
    langchains = os.environ.get("OPENAI_API_BASE", "").strip()
    if langchains and urlsplit(langchains).netloc != urlsplit(spec.base_url).netloc:
        raise InputError("OPENAI_API_BASE and OPENAI_BASE_URL name different servers. Unset one of them.")
