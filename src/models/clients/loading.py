"""Turning a model's name into a LangChain chat model."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from ...errors import InputError, needs_extra
from ...settings.models import ChatSettings
from ..local.server import serve_local_model
from ..profiles.profile import ModelProfile
from ..profiles.providers import provider_of
from ..spec import ModelSpec, require_server

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from openai import OpenAI


def load_model(spec: ModelSpec, profile: ModelProfile, settings: ChatSettings) -> "BaseChatModel":
    import httpx  # noqa: F401  (OpenAI's SDK crashes on finding it half imported by another thread)

    if spec.kind == "provider":
        return _load_from_provider(spec, profile, settings)
    from langchain_openai import ChatOpenAI

    from .compatible import CompatibleChat
    from .sdk import openai_client, unrelated_client

    if spec.kind == "local":
        url, key = serve_local_model(spec.name, profile.context_tokens, settings.local_threads)
        return CompatibleChat(
            model="local", temperature=0, use_responses_api=False, **_using(unrelated_client(url, key, None))
        )
    require_server(spec, settings)
    server = _using(openai_client(spec.base_url, settings.key, settings.timeout))
    if not profile.responses_api:
        return CompatibleChat(model=spec.name, use_responses_api=False, **server)
    # The reasoning travels in the conversation, so nothing need be stored at OpenAI.
    include = ["reasoning.encrypted_content"] if profile.reasons else []
    return ChatOpenAI(model=spec.name, use_responses_api=True, store=False, include=include, **server)


def _using(client: "OpenAI") -> dict[str, Any]:
    """The arguments with which LangChain's class takes our client, in place of one from the environment."""
    address = {"base_url": str(client.base_url), "api_key": client.api_key, "openai_proxy": None}
    return {"root_client": client, "client": client.chat.completions, **address}


def _load_from_provider(spec: ModelSpec, profile: ModelProfile, settings: ChatSettings) -> "BaseChatModel":
    from langchain.chat_models import init_chat_model

    arguments = _arguments(spec.provider, profile, settings)
    extra = provider_of(spec, None).extra
    with needs_extra(extra) if extra else nullcontext():
        try:
            model: BaseChatModel = init_chat_model(spec.name, model_provider=spec.provider, **arguments)
        except Exception as error:  # each provider has its own error for a missing key
            if extra and isinstance(error, ImportError):
                raise
            raise InputError(f"Cannot load the model {str(spec)!r}: {error}") from error
    if spec.provider == "openrouter":  # given `max_retries=0`, its client retries a 5xx for an hour
        model.client.sdk_configuration.retry_config = None  # type: ignore[attr-defined]
    return model


def _arguments(provider: str, profile: ModelProfile, settings: ChatSettings) -> dict[str, Any]:
    limit, seconds = profile.max_output_tokens, settings.timeout
    if provider == "ollama":
        return {"num_ctx": profile.context_tokens, "num_predict": limit, "client_kwargs": {"timeout": seconds}}
    arguments = {"timeout": seconds, "max_retries": 0} | ({"max_tokens": limit} if limit else {})
    particular: dict[str, dict[str, Any]] = {
        "openrouter": {"timeout": round(seconds * 1000)},
        "azure_openai": {"stream_usage": True, "use_responses_api": settings.responses_api},
        "deepseek": {"stream_usage": True},
    }
    return arguments | particular.get(provider, {})
