"""Putting a model's profile together: from its provider, its name, what LangChain knows, and last the settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...settings.models import ChatSettings
from ..spec import ModelSpec
from .profile import ModelProfile
from .providers import PROVIDERS, provider_of

SMALL_BILLIONS = 5
"""A model with fewer parameters than this is small."""
_SMALL_FILE_BYTES = 3.5e9  # about that many, at the usual quantisations
_SMALL_LOCAL = {"small": True, "protocols": ("schema", "prompt"), "max_output_tokens": 512}
_SIZE = re.compile(r"(?<![a-z\d.])e?(\d{1,4}(?:\.\d{1,2})?)(b|(?<=\d{3})m)(?![a-z\d])")  # "1m" is a context's size
_OPENAI_REASONING = re.compile(r"gpt-(?:[5-9]|\d\d(?!-turbo))|o\d|codex")
_CANNOT_STOP_REASONING = re.compile(r"gpt-.*-(?:astra|pro|codex)|gpt-\d+\.\d+-sol")
_SETTINGS = ("small", "sees_images", "max_output_tokens", "calls_in_text", "reasons", "responses_api", "cache_control")


def profile_of(spec: ModelSpec | None, chat: ChatSettings, model: Any) -> ModelProfile:
    """`model` is the LangChain chat model, if it is loaded. Nothing is loaded here."""
    profile = provider_of(spec, model).profile
    name = (spec.name if spec else name_of(model)).lower()
    for layer in (*_from_name(name, profile), *_from_spec(spec), _from_model(model), _from_settings(chat)):
        known = {field: value for field, value in layer.items() if value is not None}
        profile = replace(profile, **known | {"workarounds": profile.workarounds | known.get("workarounds", set())})
    return profile


def name_of(model: Any) -> str:
    """Of a LangChain chat model, or nothing if it does not say."""
    names = (getattr(model, field, None) for field in ("model_name", "model", "deployment_name"))
    return next((name for name in names if isinstance(name, str)), "")


def _from_name(name: str, provider: ModelProfile) -> Iterator[dict[str, Any]]:
    yield {"small": _is_small(name)}
    if _OPENAI_REASONING.match(name):
        yield {"reasons": True, "sees_images": True, "context_tokens": 128_000}
    if name.startswith("gpt-6"):  # on Chat Completions, it takes tools or reasons, and not both
        yield {"workarounds": {"reasoning_off"}}
    if re.search("deepseek|kimi", name):
        yield {"reasons": True, "workarounds": {"blank_reasoning"}}
    if re.search("gemini-[3-9]", name):
        yield {"reasons": True, "sees_images": True, "workarounds": {"blank_signature"}}
    if "anthropic/" in name and provider is PROVIDERS["openrouter"].profile:
        yield {"cache_control": True, "sees_images": True}


def _from_spec(spec: ModelSpec | None) -> Iterator[dict[str, Any]]:
    if spec and spec.kind == "local" and (not spec.name or _is_small_file(Path(spec.name))):
        yield _SMALL_LOCAL
    # Other servers often have no Responses API, so there it is kept for models that take tools in no other way.
    if spec and spec.kind == "server":
        needing = _OPENAI_REASONING if spec.is_openai else _CANNOT_STOP_REASONING
        yield {"responses_api": bool(needing.match(spec.name))}


def _from_model(model: Any) -> dict[str, Any]:
    known = getattr(model, "profile", None) or {}
    return {
        "context_tokens": getattr(model, "num_ctx", None) or known.get("max_input_tokens"),
        "sees_images": known.get("image_inputs"),
        "reasons": known.get("reasoning_output"),
    }


def _from_settings(chat: ChatSettings) -> dict[str, Any]:
    return {name: getattr(chat, name) for name in _SETTINGS} | {
        "context_tokens": chat.context_tokens,
        "context_is_exact": True if chat.context_tokens else None,
        "protocols": None if chat.protocol == "auto" else (chat.protocol,),
    }


def _is_small(name: str) -> bool | None:
    """None if the name gives no size."""
    size = _SIZE.search(name.lower())
    return size and float(size[1]) / (1000 if size[2] == "m" else 1) < SMALL_BILLIONS


def _is_small_file(path: Path) -> bool:
    if (is_small := _is_small(path.name)) is not None:
        return is_small
    try:
        return path.expanduser().stat().st_size < _SMALL_FILE_BYTES
    except OSError:  # not downloaded yet, and trust has to be earned
        return True
