"""What a model can do and needs, as data."""

from dataclasses import dataclass

from ..request import Protocol


@dataclass(frozen=True)
class ModelProfile:
    """The defaults suit a server of which nothing is known but that it speaks Chat Completions, such as vLLM."""

    small: bool = False
    """It needs help, and is not trusted with side effects. This says nothing of where it runs."""
    context_tokens: int = 32_768
    context_is_exact: bool = False
    """Prompts are held to `context_tokens` before they are sent. Otherwise the server is left to object."""
    max_output_tokens: int | None = None
    sees_images: bool = False
    protocols: tuple[Protocol, ...] = ("tools", "schema", "prompt")
    """The ways to ask for a call or an object, best first."""
    calls_in_text: bool = True
    """Its server may leave a tool call in the text. If not, text that looks like a call is only an answer."""
    reasons: bool = False
    """It thinks before it replies, so it gets no temperature, no seed and no tight limit on its output."""
    responses_api: bool = False
    cache_control: bool = False
    """Its provider caches a prompt only when the request says so."""
    always_streams: bool = False
    """Hanging up on a stream is the only way to stop it, and it would keep the next request waiting."""
    workarounds: frozenset[str] = frozenset()
    """Those of `workarounds.py` that it is known to need."""
