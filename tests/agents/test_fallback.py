import socket
from decimal import Decimal

import pytest

from studio import END, START, Channel, StateGraph, Store
from studio.agents import outages
from tests.agents.graphs import data_of, failure, one_node, outcomes
from tests.agents.loopback import Loopback, Refusal, Turn

PRICE = {"input": 1, "output": 10}
MAIN, SPARE = "gpt-5.4-mini", "claude-haiku-4-5"
LIMITED = [Refusal("rate", "0")] * 5
LOOK = Turn(calls=[("look", {})])


def look():
    return "Nothing there."


@pytest.fixture
def spare():
    with Loopback() as loopback:
        yield loopback


def at(server, provider="anthropic", **fields):
    agent = server.agent(provider)
    return {"model": agent.model, "base_url": agent.base_url, **fields}


def ledger(runner):
    rows = runner.cost_report(by=["model", "outcome"]).rows
    return {(row["model"], row["outcome"]): row["calls"] for row in rows}


@pytest.mark.parametrize(
    ("turns", "outcome"),
    [
        ([Refusal("down")], "unavailable"),
        ([Refusal("quota")], "no_credit"),
        ([Refusal("rate", "3600")], "rate_limited"),
        (LIMITED, "rate_limited"),
        ([Turn("Half a", ending="broken")], "dropped"),
        ([Turn("Half a", ending="held")], "timed_out"),
    ],
)
def test_the_fallback_answers_when_the_provider_is_down(server, spare, turns, outcome):
    server.will(*turns)
    spare.will("Whole")
    settings = {"timeout": 1} if outcome == "timed_out" else {}
    runner, events = one_node(server.agent(settings=settings, fallback=[at(spare, settings={})])), []

    assert runner.invoke(on_event=events.append).state["reply"] == "Whole"
    assert ledger(runner) == {(MAIN, outcome): len(turns), (SPARE, "ok"): 1}
    switch = max(at for at, event in enumerate(events) if event.type == "node_retry")
    assert (events[switch].data["type"], events[switch].data["model"]) == ("Fallback", f"anthropic:{SPARE}")
    assert [token["text"] for token in data_of(events[switch:], "token")] == ["Whole"]


def test_a_fallback_may_be_only_a_name(server, spare, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", spare.url)
    spare.will("Hi")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        runner = one_node(server.agent(base_url=address, fallback=[f"anthropic:{SPARE}"]))

        assert runner.invoke().state["reply"] == "Hi"
    assert ledger(runner) == {(MAIN, "unreachable"): 1, (SPARE, "ok"): 1}


@pytest.mark.parametrize(
    "turn", [Refusal("key"), Refusal("model"), Refusal("context"), Turn("A", ending="length")]
)
def test_a_mistake_is_not_hidden(server, spare, turn):
    server.will(turn)

    assert "No model" not in failure(one_node(server.agent(fallback=[at(spare)])))
    assert spare.requests == []


def test_a_fallback_has_its_own_key_and_price_and_only_portable_settings(server, spare, monkeypatch):
    monkeypatch.setenv("MAIN_KEY", "key-of-the-test-6")
    server.will(Refusal("down"))
    spare.will("Hi")
    settings = {"max_tokens": 77, "extra_body": {"only_here": 1}}
    runner = one_node(
        server.agent(api_key_env="MAIN_KEY", price=PRICE, settings=settings, fallback=[at(spare)])
    )

    runner.invoke()

    [request] = spare.requests
    assert request.key != "key-of-the-test-6"
    assert request.body["max_tokens"] == 77 and "only_here" not in request.body
    assert runner.cost_report().total == Decimal("0.0015")


def test_when_all_fail_each_cause_is_named(server, spare):
    server.will(Refusal("quota"))
    spare.will(Refusal("down"))
    keyless = at(spare, "gemini", api_key_env="THIRD_KEY")

    lines = failure(one_node(server.agent(fallback=[at(spare), keyless]))).splitlines()

    assert MAIN in lines[1] and "out of credit" in lines[1]
    assert SPARE in lines[2] and "overloaded" in lines[2]
    assert "gemini" in lines[3] and "Set THIRD_KEY" in lines[3]


def test_the_budget_holds_for_a_fallback(server, spare):
    server.will(Refusal("down"), Refusal("down"))
    spare.will(LOOK)
    runner = one_node(server.agent(tools=[look], fallback=[at(spare, price=PRICE)]))
    assert runner.invoke(budget=0.001).status == "stopped"

    unpriced = one_node(server.agent(fallback=[at(spare, "ollama")]))
    assert "Give the fallback a `price" in failure(unpriced, budget=1)
    assert len(spare.requests) == 1


def test_a_tool_loop_sits_out_the_waits_once_and_a_new_thread_tries_the_model_again(server, spare):
    server.will(*LIMITED, Refusal("rate", "0"), "Main")
    spare.will(LOOK, LOOK, "First", "Second")
    runner = one_node(server.agent(tools=[look], fallback=[at(spare)]))

    replies = [(runner.invoke().state["reply"], len(server.requests)) for _ in range(3)]

    assert replies == [("First", 5), ("Second", 6), ("Main", 7)]


def test_a_map_sits_out_the_waits_once(server, spare):
    server.will(*LIMITED)
    spare.will("a", "b", "c")
    agents = {"writer": server.agent(fallback=[at(spare)])}
    graph = StateGraph(
        {"items": Channel(default=[1, 2, 3]), "replies": Channel(default=[], reducer="append")}, agents=agents
    )
    graph.add_node("each", kind="map", over="items", concurrency=1)
    graph.add_node("ask", kind="llm", agent="writer", prompt="Go", into="replies")
    graph.add_edge(START, "each")
    graph.add_edge("each", "ask", route="body")
    graph.add_edge("each", END)

    assert graph.compile(Store(":memory:")).invoke().state["replies"] == ["a", "b", "c"]
    assert len(server.requests) == 5


def test_a_model_that_was_down_is_still_asked_when_the_fallback_fails(server, spare):
    server.will(Refusal("down"), "Back")
    spare.will(LOOK, Refusal("down"))
    runner = one_node(server.agent(tools=[look], fallback=[at(spare)]))

    assert runner.invoke().state["reply"] == "Back"
    assert outcomes(runner)["unavailable"] == (2, 0)


@pytest.mark.parametrize("other", ["anthropic", "openai-responses", "gemini"])
def test_each_model_gets_back_only_its_own_reasoning(server, spare, monkeypatch, other):
    monkeypatch.setattr(outages, "REST_SECONDS", 0)
    server.will(Turn(calls=LOOK.calls, signature="bWFpbg=="), Refusal("down"), "Done")
    spare.will(Turn(calls=LOOK.calls, signature="c3BhcmU="))

    one_node(server.agent("anthropic", tools=[look], fallback=[at(spare, other)])).invoke()

    asked, again = spare.requests[0].text, server.requests[-1].text
    assert "Nothing there." in asked and "bWFpbg==" not in asked and "Hm." not in asked
    assert "bWFpbg==" in again and "c3BhcmU=" not in again
