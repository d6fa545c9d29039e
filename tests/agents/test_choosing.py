from decimal import Decimal

import pytest

from studio.agents.choosing.catalog import listed_models
from studio.agents.choosing.offers import OFFERS, offer_for
from studio.agents.choosing.switching import switch
from studio.agents.exchange import Usage
from studio.agents.prices import listed_price
from studio.graph import edits
from studio.graph.agent import Agent
from studio.graph.files.to_data import settings_to_data
from studio.graph.model import Graph
from tests.agents.graphs import failure, one_node

STAND_IN = {
    "model": "scripted",
    "instructions": "Be brief.",
    "settings": {"delay": 0.02, "temperature": 0.2},
    "price": {"input": 1, "output": 4},
    "replies": ["Hello"],
    "replies_to": {"a.pdf": {"total": 1}},
}
LOCAL = {
    "model": "lmstudio:qwen",
    "base_url": "http://models.test/v1",
    "api_key_env": "MY_KEY",
    "price": {"input": 0, "output": 0},
}


def switched(agent, *models):
    graph = Graph(agents={"a": Agent(**agent)})
    for model in models:
        graph = edits.SetAgent("a", switch(graph.agents["a"], model).fields).apply(graph)
    return settings_to_data(graph.agents["a"])


@pytest.mark.parametrize("on_the_way", [[], ["gpt-5"], [None], ["opnai:gpt-5"]])
def test_a_real_model_drops_what_only_a_stand_in_has(on_the_way):
    assert switched(STAND_IN, *on_the_way, "openai:gpt-5") == {
        "model": "openai:gpt-5",
        "instructions": "Be brief.",
        "settings": {"temperature": 0.2},
    }


def test_a_slip_of_the_keys_costs_a_stand_in_nothing():
    assert switched(STAND_IN, "scripte", "scripted") == STAND_IN


def test_an_address_a_key_and_a_price_stay_with_their_provider():
    assert switched(LOCAL, "lmstudio:llama") == LOCAL | {"model": "lmstudio:llama"}
    assert switched(LOCAL, "openai:gpt-5") == {"model": "openai:gpt-5"}


def test_one_models_price_and_one_providers_settings_do_not_pass_to_the_next():
    settings = {"openai_reasoning_effort": "low", "extra_headers": {"X-Key": "k"}, "max_tokens": 9}
    agent = {"model": "openai:a", "settings": settings, "price": {"input": 1, "output": 2}}

    assert switched(agent, "openai-chat:b") == {"model": "openai-chat:b", "settings": settings}
    assert switched(agent, "anthropic:b") == {"model": "anthropic:b", "settings": {"max_tokens": 9}}


def test_going_back_to_a_stand_in_gives_one_that_runs():
    agent = Agent(**switched({"model": "openai:gpt-5"}, "scripted"))

    assert one_node(agent).invoke().state["reply"] == "This is a scripted reply."


def test_a_model_changed_in_a_text_editor_runs_despite_the_stand_ins_delay(server):
    server.will("Hi")

    assert one_node(server.agent(settings={"delay": 0.02}, replies=["No"])).invoke().state["reply"] == "Hi"


@pytest.mark.parametrize("prefix", ["lmstudio", "llamacpp", "openai-compatible"])
def test_a_server_of_ones_own_never_gets_the_key_for_openai(prefix, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-test-1")
    server.will("Hi")

    run = one_node(Agent(model=f"{prefix}:m", base_url=f"{server.url}/v1")).invoke()

    assert run.state["reply"] == "Hi"
    assert [(each.path, each.key) for each in server.requests] == [("/v1/chat/completions", "none")]


def test_a_compatible_server_needs_an_address():
    assert "needs its server's address" in failure(one_node(Agent(model="openai-compatible:m")))


def test_the_list_has_models_that_write_text_at_the_prices_that_runs_pay():
    models = {model.name: model for model in listed_models(OFFERS["openai"])}

    assert not [name for name in models if "embedding" in name or "tts" in name or "image" in name]
    paid = listed_price("openai", "gpt-5.4-mini", None, Usage(input_tokens=100, output_tokens=10))
    listed = models["gpt-5.4-mini"]
    assert paid == (100 * listed.input + 10 * listed.output) / Decimal(1_000_000) > 0


@pytest.mark.parametrize("offer", OFFERS.values(), ids=OFFERS)
def test_only_a_server_has_no_list_and_each_offer_is_found_again_from_its_agent(offer):
    assert bool(listed_models(offer)) != offer.is_server
    assert offer_for(f"{offer.prefix}:some/model:8b") is offer
