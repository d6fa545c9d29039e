"""What a provider says that a reply used: its tokens, its tier and, from some, its cost."""

from __future__ import annotations

from decimal import Decimal
from math import isfinite

from pydantic_ai.messages import ModelResponse

from studio.agents.exchange import Usage
from studio.agents.remote.tap import Tap
from studio.graph.fields import Json

_STANDARD_TIERS = ("", "default", "standard", "auto", "on_demand", "unspecified", "traffic_type_unspecified")


def usage_of(reply: ModelResponse, tap: Tap) -> Usage | None:
    tokens = {name: getattr(reply.usage, name) for name in Usage().tokens}
    billed = _billed(tap.usage) if "cost" in tap.usage else reply.usage.cost
    if billed is None and not any(tokens.values()):
        return None
    return Usage(**tokens, tier=_tier({**tap.usage, **(reply.provider_details or {})}), billed=billed)


def _tier(details: dict[str, Json]) -> str | None:
    for key in ("speed", "service_tier", "traffic_type"):
        tier = str(details.get(key) or "").lower().removeprefix("service_tier_")
        if tier not in _STANDARD_TIERS:
            return tier.removeprefix("on_demand_")
    return None


def _billed(usage: dict[str, Json]) -> Decimal | None:
    """OpenRouter's `cost`. With the user's own key that is only its fee, and the provider bills the rest."""
    amounts = [usage["cost"]]
    if usage.get("is_byok"):
        amounts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    if all(type(amount) in (int, float) and isfinite(amount) and amount >= 0 for amount in amounts):
        return sum((Decimal(str(amount)) for amount in amounts), Decimal(0))
    return None
