"""Chat Completions, as OpenAI and the many servers that roughly follow it speak them."""

from .model import ChatCompletions

__all__ = ["ChatCompletions"]
