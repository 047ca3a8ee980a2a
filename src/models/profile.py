"""What a model can do and needs, as data: from its provider, then its name, then the user's settings."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ..settings.models import ChatSettings
from .request import Protocol
from .spec import ModelSpec

SMALL_BILLIONS = 5
"""A model with fewer parameters than this is small."""
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])e?(\d{1,4}(?:\.\d{1,2})?)([bm])(?![a-z\d])")


@dataclass(frozen=True)
class ModelProfile:
    small: bool = False
    """It needs help, and is not trusted with side effects. This says nothing of where it runs."""
    context_tokens: int = 32_768
    sees_images: bool = False
    protocols: tuple[Protocol, ...] = ("tools", "schema", "prompt")
    """The ways to ask for a call or an object, best first."""
    max_output_tokens: int | None = None


LOCAL = ModelProfile(context_tokens=8192)
SMALL_LOCAL = replace(LOCAL, small=True, protocols=("schema", "prompt"), max_output_tokens=512)


def profile_of(spec: ModelSpec | None, chat: ChatSettings, model: Any) -> ModelProfile:
    profile = ModelProfile()
    if spec and spec.kind == "local":
        profile = SMALL_LOCAL if not spec.name or _is_small(spec.name) else LOCAL
    elif spec:
        profile = replace(profile, small=_is_small(spec.name))
        if spec.is_openai:
            profile = replace(profile, context_tokens=128_000, sees_images=True)
    known = getattr(model, "profile", None) or {}
    given = {
        "small": chat.small,
        "context_tokens": chat.context_tokens or known.get("max_input_tokens"),
        "sees_images": known.get("image_inputs") if chat.sees_images is None else chat.sees_images,
        "protocols": None if chat.protocol == "auto" else (chat.protocol,),
        "max_output_tokens": chat.max_output_tokens,
    }
    return replace(profile, **{name: value for name, value in given.items() if value is not None})


def _is_small(name: str) -> bool:
    size = _SIZE_IN_NAME.search(name.lower())
    return size is not None and float(size[1]) / (1000 if size[2] == "m" else 1) < SMALL_BILLIONS
