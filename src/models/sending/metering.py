"""What is kept of each request: its tokens and cost, in the ledger and as a span."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ...formats.text import compact
from ...settings.secrets import redact
from ...system.tracing import Span, span
from ..clients.endings import stated_ending
from ..money.prices import Pricing
from ..request import Options, Purpose
from ..usage import Usage
from .fitting import count_tokens, prompt_tokens

if TYPE_CHECKING:
    from ..money.ledger import Ledger

_CACHE_WRITES = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")  # Claude's, in place of `cache_creation`


@dataclass(frozen=True)
class Meter:
    model: str
    provider: str
    """As OpenTelemetry names it."""
    url: str
    pricing: Pricing
    ledger: "Ledger | None"

    @contextmanager
    def span(self, messages: Sequence[BaseMessage], parameters: dict[str, Any]) -> Iterator[Span]:
        attributes = {
            "gen_ai.provider.name": self.provider,
            "gen_ai.request.model": self.pricing.model,
            "gen_ai.request.max_tokens": parameters.get("max_tokens") or parameters.get("max_completion_tokens"),
            **{f"gen_ai.request.{name}": parameters.get(name) for name in ("temperature", "seed", "stream")},
        }
        if (address := urlsplit(self.url)).hostname:
            port = address.port or (443 if address.scheme == "https" else 80)
            attributes |= {"server.address": address.hostname, "server.port": port}
        with span("chat", self.pricing.model, attributes, is_remote=True) as current:
            current.set_content("gen_ai.input.messages", lambda: redact(compact(list(map(_traced, messages)))))
            yield current

    def measure(self, messages: Sequence[BaseMessage], parameters: dict[str, Any], reply: AIMessage) -> Usage:
        """The server's counts, or an estimate where it gives none, so that budgets still hold."""
        counts: Any = reply.usage_metadata or {}
        read = counts.get("input_tokens", 0)
        # xAI has its reasoning only in the total.
        written = max(counts.get("output_tokens", 0), counts.get("total_tokens", 0) - read)
        if not (read or written):
            read, written = prompt_tokens(messages, parameters.get("tools", ())), count_tokens([reply])
        details = {name: count or 0 for name, count in counts.get("input_token_details", {}).items()}
        usage = Usage(
            model_calls=1, input_tokens=read, output_tokens=written, cached_tokens=details.get("cache_read", 0)
        )
        writes = details.get("cache_creation") or sum(details.get(name, 0) for name in _CACHE_WRITES)
        return usage.model_copy(update={"cost": self.pricing.cost(usage, writes)})

    def report(self, usage: Usage, options: Options) -> None:
        if self.ledger:
            self.ledger.add(self.model, usage, options.get("purpose") or Purpose())
        if on_usage := options.get("on_usage"):
            on_usage(usage)


def trace_reply(current: Span, reply: AIMessage, usage: Usage) -> None:
    ending = stated_ending(reply)[:100]
    current.set(
        {
            "gen_ai.response.model": reply.response_metadata.get("model_name"),
            "gen_ai.response.finish_reasons": [ending],
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
            "pengenuity.cost": usage.cost,
        }
    )
    current.set_content("gen_ai.output.messages", lambda: redact(compact([_traced(reply) | {"finish_reason": ending}])))


def _traced(message: BaseMessage) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"type": "text", "content": message.text}] if message.text else []
    if isinstance(message, ToolMessage):
        parts = [{"type": "tool_call_response", "id": message.tool_call_id, "response": message.text}]
    if not isinstance(message, AIMessage):
        return {"role": "user" if message.type == "human" else message.type, "parts": parts}
    for call in message.tool_calls:
        parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    return {"role": "assistant", "parts": parts}
