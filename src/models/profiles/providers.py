"""The providers that have a profile, and how a model's provider is told."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from ..spec import ModelSpec
from .profile import ModelProfile

OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    profile: ModelProfile
    key_variable: str = "OPENAI_API_KEY"
    extra: str | None = None
    """The extra that installs its LangChain package."""
    model_class: str = ""
    host: str = ""
    """A pattern for where it serves Chat Completions."""
    name: str = "openai"
    """In OpenTelemetry's words, which call every compatible server so."""
    has_list_prices: bool = True


_HOSTED = ModelProfile(context_tokens=128_000, sees_images=True, calls_in_text=False)
_OPENAI = replace(_HOSTED, workarounds=frozenset({"max_tokens"}))
_NO_SCHEMAS = replace(_HOSTED, protocols=("tools", "prompt"))

PROVIDERS = {
    "azure_openai": Provider(
        _OPENAI, "AZURE_OPENAI_API_KEY", None, "AzureChatOpenAI", r".*\.openai\.azure\.com", "azure.ai.openai"
    ),
    "openai": Provider(_OPENAI, host=r"(\w+\.)?api\.openai\.com"),
    "anthropic": Provider(
        # With thinking on, Claude refuses a forced call.
        replace(_NO_SCHEMAS, context_tokens=200_000, cache_control=True, workarounds=frozenset({"tool_choice"})),
        "ANTHROPIC_API_KEY",
        "anthropic",
        "ChatAnthropic",
        name="anthropic",
    ),
    "google_genai": Provider(
        replace(_NO_SCHEMAS, context_tokens=1_000_000, workarounds=frozenset({"text_enums"})),
        "GOOGLE_API_KEY",
        "gemini",
        "ChatGoogleGenerativeAI",
        r"generativelanguage\.googleapis\.com",
        name="gcp.gemini",
    ),
    "deepseek": Provider(
        replace(_NO_SCHEMAS, sees_images=False, reasons=True, workarounds=frozenset({"tool_choice"})),
        "DEEPSEEK_API_KEY",
        "deepseek",
        "ChatDeepSeek",
        r"api\.deepseek\.com",
        name="deepseek",
    ),
    "openrouter": Provider(
        ModelProfile(context_tokens=128_000),
        "OPENROUTER_API_KEY",
        "openrouter",
        "ChatOpenRouter",
        r"openrouter\.ai",
        name="openrouter",
    ),
    # Ollama cuts a long prompt without a word, so it is told the size of the context, and prompts are held to it.
    "ollama": Provider(
        ModelProfile(context_tokens=16_384, context_is_exact=True, workarounds=frozenset({"tool_choice"})),
        "OLLAMA_API_KEY",
        "ollama",
        "ChatOllama",
        name="ollama",
        has_list_prices=False,
    ),
}
COMPATIBLE = Provider(ModelProfile())
OLLAMA_AS_COMPATIBLE = Provider(
    ModelProfile(context_tokens=4096, workarounds=frozenset({"tool_choice"})), has_list_prices=False
)
"""Its `/v1` cannot be told a size, and this is its default below 24 GiB of video memory."""
OTHER = Provider(ModelProfile(protocols=("tools", "prompt")), "", name="")
LOCAL = Provider(ModelProfile(context_tokens=8192, context_is_exact=True, always_streams=True), name="llama.cpp")


def provider_of(spec: ModelSpec | None, model: Any) -> Provider:
    """`model` is a LangChain chat model, which is looked at only if there is no `spec`."""
    if spec is None:
        if named := next((provider for provider in PROVIDERS.values() if is_a(model, provider.model_class)), None):
            return named
        if is_a(model, "BaseChatOpenAI"):
            return _at(url_of(None, model))
        return OTHER
    if spec.kind == "provider":
        return PROVIDERS.get(spec.provider, OTHER)
    return LOCAL if spec.kind == "local" else _at(spec.base_url)


def url_of(spec: ModelSpec | None, model: Any) -> str:
    """Of a server that speaks OpenAI's formats, or else nothing."""
    if spec or not is_a(model, "BaseChatOpenAI"):
        return spec.base_url if spec else ""
    return str(model.root_client.base_url if model.root_client else model.openai_api_base)


def is_a(model: Any, class_name: str) -> bool:
    """`isinstance`, without the seconds that importing the class would take."""
    return any(base.__name__ == class_name for base in type(model).__mro__)


def _at(base_url: str) -> Provider:
    address = urlsplit(base_url)
    for provider in PROVIDERS.values():
        if provider.host and re.fullmatch(provider.host, address.hostname or ""):
            return replace(provider, key_variable=COMPATIBLE.key_variable)
    return OLLAMA_AS_COMPATIBLE if address.port == OLLAMA_PORT else COMPATIBLE
