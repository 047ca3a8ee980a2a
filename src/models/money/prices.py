"""A model's price: from the settings, or from the list that comes with `genai-prices`. Nothing is fetched."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...settings.models import Prices
from ..profiles import name_of, provider_of, url_of
from ..spec import ModelSpec
from ..usage import Usage

_FREE = Prices(input=0, output=0)


@dataclass(frozen=True)
class Pricing:
    model: str
    given: Prices | None
    sellers: tuple[dict[str, str], ...]
    """Where to look the model up, in order, as arguments of `calc_price`."""

    @property
    def is_known(self) -> bool:
        return self.given is not None or self._seller is not None

    def cost(self, usage: Usage, cache_writes: int = 0) -> float | None:
        """Of one request, since some prices rise with a prompt's length. `cache_writes` are among its input tokens."""
        cached = min(usage.cached_tokens, usage.input_tokens)
        fresh = usage.input_tokens - cached
        if prices := self.given:
            cached_price = prices.input if prices.cached_input is None else prices.cached_input
            return (fresh * prices.input + cached * cached_price + usage.output_tokens * prices.output) / 1e6
        if self._seller is None:
            return None
        counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        return self._listed(
            self._seller, **counts, cache_read_tokens=cached, cache_write_tokens=min(cache_writes, fresh)
        )

    @cached_property
    def _seller(self) -> dict[str, str] | None:
        for seller in self.sellers:
            try:
                self._listed(seller, input_tokens=1, output_tokens=1)
            except LookupError:
                continue
            return seller
        return None

    def _listed(self, seller: dict[str, Any], **counts: int) -> float:
        import genai_prices

        return float(genai_prices.calc_price(genai_prices.Usage(**counts), self.model, **seller).total_price)


def pricing_of(spec: ModelSpec | None, model: Any, given: Prices | None) -> Pricing:
    """`model` is a LangChain chat model, which is looked at only if there is no `spec`."""
    if spec and spec.kind == "local":
        return Pricing(str(spec), given or _FREE, ())
    name = spec.name if spec else name_of(model) or type(model).__name__
    if not provider_of(spec, model).has_list_prices:
        return Pricing(name, given, ())
    if spec and spec.provider:
        return Pricing(name, given, ({"provider_id": spec.provider},))
    # An unknown server is mostly a gateway to the model's maker, whom the name alone tells.
    return Pricing(name, given, ({"provider_api_url": url}, {}) if (url := url_of(spec, model)) else ({},))
