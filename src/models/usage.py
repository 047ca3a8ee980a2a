"""What requests to a model cost."""

from math import floor, log10
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

CHARS_PER_TOKEN = 3.5  # English prose has about 4, JSON about 3


def _has_tokens(counts: dict[str, Any]) -> bool:
    return bool(counts.get("input_tokens") or counts.get("output_tokens"))


class Usage(BaseModel):
    """Requests, tokens and money. Add two with `+`."""

    model_config = ConfigDict(frozen=True)

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that the provider read from its prompt cache, at a lower price."""
    cost: float | None = Field(default_factory=lambda counts: None if _has_tokens(counts) else 0.0)
    """US dollars, or `None` if a price is not known."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


def dollars(amount: float) -> str:
    """In cents, or with two digits that count if it is less than ten of them."""
    places = 2 if amount == 0 or amount >= 0.1 else min(1 - floor(log10(amount)), 8)
    return f"${amount:,.{places}f}"


def estimate_tokens(text: str) -> int:
    """A guess that needs no tokenizer. It counts bytes, because other scripts take more tokens a character."""
    return round(len(text.encode(errors="replace")) / CHARS_PER_TOKEN)
