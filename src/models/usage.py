"""What requests to a model cost."""

from pydantic import BaseModel, ConfigDict

CHARS_PER_TOKEN = 3.5  # English prose has about 4, JSON about 3


class Usage(BaseModel):
    """Requests and tokens. Add two with `+`."""

    model_config = ConfigDict(frozen=True)

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that the provider read from its prompt cache, at a lower price."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
        )


def estimate_tokens(text: str) -> int:
    """A guess that needs no tokenizer. It counts bytes, because other scripts take more tokens a character."""
    return round(len(text.encode(errors="replace")) / CHARS_PER_TOKEN)
