"""A provider's models with their prices, from the lists that ship with pydantic-ai and genai-prices."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib import import_module

from studio.agents.choosing.offers import Offer
from studio.agents.exchange import Usage
from studio.agents.loading import load
from studio.agents.prices import listed_price

_NO_CHAT = re.compile(
    r"audio|banana|decision|embed|guard|image|live|moderation|ocr|omni|orpheus|realtime|rerank|robotics"
    r"|transcribe|tts|voxtral|whisper|:batch|:extended|\.ft-",
    re.IGNORECASE,
)
_FEW_TOKENS = 1000  # below every threshold at which a higher price begins


@dataclass(frozen=True)
class Listed:
    name: str
    input: Decimal | None = None  # US dollars for a million tokens
    output: Decimal | None = None


@cache
def listed_models(offer: Offer) -> list[Listed]:
    """The current models first, and within each family the highest version. It blocks, and sends nothing."""
    if offer.is_server:
        return []
    load(import_module, "pydantic_ai.models")
    load(import_module, "genai_prices")
    from genai_prices.data_snapshot import get_snapshot
    from pydantic_ai.models import known_model_names

    provider = offer.provider
    lead = f"{provider.kind}:"
    current = {name.removeprefix(lead) for name in known_model_names() if name.startswith(lead)}
    priced = {
        model.id
        for seller in get_snapshot().providers
        if seller.id == provider.id
        for model in seller.models
        if not model.deprecated and re.match(offer.names, model.id)
    }
    names = [*_newest_first(current), *_newest_first(priced - current)]
    return [_with_prices(provider.id, name) for name in names if not _NO_CHAT.search(name)]


def _newest_first(names: set[str]) -> list[str]:
    def order(name: str) -> list[str | int]:
        parts = re.split(r"(\d+)", name.replace(".", " "))  # so that 6.1-x comes before 6-x
        return [-int(part) if part.isdecimal() else part for part in parts]

    return sorted(names, key=order)


def _with_prices(provider: str, name: str) -> Listed:
    """They are found as a run's are, so that the list agrees with the ledger."""
    usages = Usage(input_tokens=_FEW_TOKENS), Usage(output_tokens=_FEW_TOKENS)
    prices = (listed_price(provider, name, None, usage) for usage in usages)
    return Listed(name, *(price and price * (1_000_000 // _FEW_TOKENS) for price in prices))
