"""Turning a model's name into a LangChain chat model, or into our own client."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from ..errors import InputError, needs_extra
from ..settings.models import ChatSettings
from .profile import ModelProfile
from .providers import provider_of
from .spec import ModelSpec, require_key

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from .completions import ChatCompletions


def load_model(spec: ModelSpec, profile: ModelProfile, settings: ChatSettings) -> "BaseChatModel | ChatCompletions":
    if spec.kind == "local":
        from .local.chat import open_local_model

        return open_local_model(spec.name, profile.context_tokens, settings.local_threads)
    if spec.kind == "provider":
        return _load_from_provider(spec, profile, settings)
    require_key(spec, settings)
    key = settings.api_key or SecretStr("none")  # keyless servers ignore it
    server: dict[str, Any] = {"base_url": spec.base_url, "api_key": key, "timeout": settings.timeout}
    if profile.responses_api:
        from langchain_openai import ChatOpenAI

        # The reasoning travels in the conversation, so nothing need be stored at OpenAI.
        stateless: dict[str, Any] = {"store": False, "include": ["reasoning.encrypted_content"] * profile.reasons}
        return ChatOpenAI(model=spec.name, use_responses_api=True, max_retries=0, **server, **stateless)
    from .completions import ChatCompletions

    return ChatCompletions(model_name=spec.name, **server)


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
