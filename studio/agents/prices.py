"""What tokens cost, in exact US dollars. The price list ships with genai-prices: none is fetched."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal
from functools import partial

from studio.agents.exchange import Usage
from studio.graph.agent import Price


def own_price(price: Price, usage: Usage) -> Decimal:
    per_million = (
        Decimal(str(price.input)) * usage.input_tokens + Decimal(str(price.output)) * usage.output_tokens
    )
    return per_million / 1_000_000


def listed_price(provider: str, model: str, address: str | None, usage: Usage) -> Decimal | None:
    """What was billed; else the list's price at that address (Groq...); else that of the provider itself."""
    if usage.billed is not None:
        return usage.billed
    import genai_prices

    price = partial(genai_prices.calc_price, genai_prices.Usage(**usage.tokens), model)
    sellers = [partial(price, provider_api_url=address)] if address else []
    for price_at in (*sellers, partial(price, provider_id=provider or None)):
        # A ValueError is for counts that contradict each other, such as more cached tokens than tokens.
        with suppress(LookupError, ValueError):
            base = price_at().total_price
            if usage.tier is None:
                return base
            # For a tier that it does not know, the list gives the base price.
            tiered = price_at(price_context={"service_tier": usage.tier, "speed": usage.tier}).total_price
            return None if tiered == base else tiered
    return None
