"""Tiers, and costs that the provider reports."""

from decimal import Decimal

import pytest

from tests.agents.graphs import data_of, one_node
from tests.agents.odd_replies import PRICE, OddProvider, Zipped, whole, with_usage


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


def cost(server, reply, provider="openai", **settings):
    server.will(reply)
    runner = one_node(server.agent(provider, **settings))
    assert runner.invoke().state["reply"] == "The answer is"
    return runner.cost_report().total


def in_tier(provider, tier):
    return whole(provider, ('"model": "m"', f'"model": "m", "service_tier": "{tier}"'))


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
@pytest.mark.parametrize(("tier", "factor"), [("priority", 2), ("flex", Decimal("0.5")), ("default", 1)])
def test_the_tier_that_served_a_request_sets_its_price(server, provider, tier, factor):
    base = cost(server, whole(provider), provider)

    assert (
        cost(server, in_tier(provider, tier), provider, settings={"service_tier": "priority"})
        == factor * base
    )


def test_claudes_fast_mode_costs_more(server):
    model = "anthropic:claude-opus-4-8"
    base = cost(server, with_usage("anthropic", speed="standard"), "anthropic", model=model)

    assert cost(server, with_usage("anthropic", speed="fast"), "anthropic", model=model) == 2 * base


def test_geminis_flex_tier_costs_less(server):
    flex = whole("gemini", ('"usageMetadata": {', '"usageMetadata": {"trafficType": "ON_DEMAND_FLEX", '))
    model = {"provider": "gemini", "model": "gemini:gemini-4-neon"}

    assert 2 * cost(server, flex, **model) == cost(server, whole("gemini"), **model)


def test_a_tier_that_the_list_lacks_has_an_unknown_cost_and_a_budget_warns_of_it(server):
    assert cost(server, with_usage("anthropic", service_tier="priority"), "anthropic") is None

    server.will(in_tier("openai", "scale"))
    runner, events = one_node(server.agent()), []
    runner.invoke(budget=1, on_event=events.append)

    assert runner.cost_report().total is None
    assert 'no known price in the tier "scale"' in data_of(events, "warning")[0]["message"]


UPSTREAM = {"cost_details": {"upstream_inference_cost": 0.2}}


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"cost": 0.0123}, "0.0123"),
        ({"cost": 0}, "0"),
        ({"cost": 0.2, "is_byok": False, **UPSTREAM}, "0.2"),
        ({"cost": 0.01, "is_byok": True, **UPSTREAM}, "0.21"),
    ],
)
def test_a_cost_that_the_provider_reports_is_taken(server, provider, usage, billed):
    assert cost(server, with_usage(provider, **usage), provider) == Decimal(billed)


@pytest.mark.parametrize("usage", [{"cost": -1}, {"cost": {"total": 3}}, {"cost": 0.01, "is_byok": True}])
def test_a_reported_cost_that_is_not_the_whole_amount_is_not_taken(server, usage):
    assert cost(server, with_usage(**usage)) == cost(server, whole())


def test_a_cost_is_read_from_a_compressed_stream(server):
    assert cost(server, Zipped(with_usage(cost=0.5))) == Decimal("0.5")


def test_the_agents_own_price_wins(server):
    for reply in (with_usage(cost=0.5), in_tier("openai", "priority")):
        assert cost(server, reply, price=PRICE) == Decimal("0.002")
