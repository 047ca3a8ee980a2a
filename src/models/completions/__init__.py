"""Chat Completions, as OpenAI and the many servers that roughly follow it speak them."""

from .client import ChatCompletions

__all__ = ["ChatCompletions"]
