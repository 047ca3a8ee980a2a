"""Turning a model's name into a LangChain chat model."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from ..errors import InputError
from ..settings.models import ChatSettings
from .spec import ModelSpec, require_key


def load_model(spec: ModelSpec, settings: ChatSettings) -> BaseChatModel:
    if spec.kind == "local":
        from .local.chat import open_local_model

        return open_local_model(spec.name, settings)
    if spec.kind == "provider":
        return _load_from_provider(spec.name, settings)
    require_key(spec, settings)
    from .server_chat import ServerChat

    return ServerChat(
        model_name=spec.name,
        base_url=spec.base_url,
        api_key=settings.api_key or SecretStr("none"),  # the client insists on one; keyless servers ignore it
        timeout=settings.timeout,
    )


def _load_from_provider(name: str, settings: ChatSettings) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    limit: dict[str, Any] = {"max_tokens": settings.max_output_tokens} if settings.max_output_tokens else {}
    try:
        model: BaseChatModel = init_chat_model(name, timeout=settings.timeout, max_retries=0, **limit)
    except Exception as error:  # each provider has its own error for a missing package or key
        raise InputError(f"Cannot load the model {name!r}: {error}") from error
    return model
