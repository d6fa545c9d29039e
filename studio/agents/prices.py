"""What tokens cost, in exact US dollars. The price list ships with genai-prices: none is fetched."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal

from studio.agents.exchange import Usage
from studio.graph.agent import Price


def own_price(price: Price, usage: Usage) -> Decimal:
    per_million = (
        Decimal(str(price.input)) * usage.input_tokens + Decimal(str(price.output)) * usage.output_tokens
    )
    return per_million / 1_000_000


def listed_price(provider: str, model: str, address: str | None, usage: Usage) -> Decimal | None:
    """The price at that address if the list knows it (OpenRouter, Groq...), else the provider's own."""
    import genai_prices

    tokens = genai_prices.Usage(**vars(usage))
    # A ValueError is for counts that contradict each other, such as more cached tokens than tokens.
    if address:
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(tokens, model, provider_api_url=address).total_price
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(tokens, model, provider_id=provider).total_price
    return None
