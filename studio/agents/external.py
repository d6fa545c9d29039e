"""A model call that a node made with another library, as a charge for the ledger."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from numbers import Integral

from studio.agents.exchange import Usage
from studio.agents.prices import listed_price
from studio.agents.remote.providers import provider_named
from studio.engine.node_api import EXTERNAL, Charge
from studio.errors import InputError

_MOST_TOKENS = 2**31 - 1  # what a column of the ledger holds
_MOST_DOLLARS = 1_000_000


def external_charge(
    model: str, input_tokens: int, output_tokens: int, cached_tokens: int, cost: object
) -> Charge:
    if not isinstance(model, str) or not model.strip():
        raise InputError('ctx.record_usage takes the model\'s name first, such as "openai:gpt-5.4-mini".')
    usage = Usage(
        input_tokens=_count("input_tokens", input_tokens),
        output_tokens=_count("output_tokens", output_tokens),
        cache_read_tokens=_count("cached_tokens", cached_tokens),
    )
    if usage.cache_read_tokens > usage.input_tokens:
        raise InputError("ctx.record_usage counts the cached tokens within `input_tokens`. Add them to it.")
    prefix, _, name = model.partition(":")
    provider, name = (known.id, name) if name and (known := provider_named(prefix)) else ("", model)
    return Charge(
        agent=EXTERNAL,
        provider=provider,
        model=name,
        input_tokens=usage.input_tokens,
        cached_tokens=usage.cache_read_tokens,
        output_tokens=usage.output_tokens,
        cost=listed_price(provider, name, None, usage) if cost is None else _dollars(cost),
    )


def _count(name: str, given: object) -> int:
    if isinstance(given, Integral) and not isinstance(given, bool) and 0 <= int(given) <= _MOST_TOKENS:
        return int(given)
    raise InputError(f"ctx.record_usage takes `{name}` as a whole number of tokens, not {given!r}.")


def _dollars(given: object) -> Decimal:
    with suppress(InvalidOperation):
        if 0 <= (amount := Decimal(str(given))) <= _MOST_DOLLARS:
            return amount
    raise InputError(f"ctx.record_usage takes `cost` in US dollars, such as 0.002, not {given!r}.")
