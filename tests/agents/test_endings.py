"""Replies that end badly, and the causes that are named."""

import json
from decimal import Decimal

import pytest

from tests.agents.dialects import event
from tests.agents.graphs import data_of, failure, one_node, outcomes
from tests.agents.odd_replies import PRICE, OddProvider, Status, failed_response, stream, whole

ONE_CALL = Decimal("0.002")


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


def ending(provider, reason):
    usual = {"gemini": "STOP", "anthropic": "end_turn"}.get(provider, "stop")
    return whole(provider, (f'"{usual}"', f'"{reason}"'))


@pytest.mark.parametrize(
    ("provider", "reason", "outcome"),
    [
        ("openai", "error", "dropped"),
        ("openai", "abort", "dropped"),
        ("ollama", "abort", "dropped"),
        ("openai", "insufficient_system_resource", "dropped"),
        ("openai", "network_error", "dropped"),
        ("openai", "repetition", "failed"),
        ("openai", "never_heard_of", "failed"),
        ("openai", "sensitive", "filtered"),
        ("gemini", "OTHER", "failed"),
        ("gemini", "MALFORMED_FUNCTION_CALL", "failed"),
        ("anthropic", "pause_turn", "failed"),
    ],
)
def test_a_reply_with_a_bad_ending_is_a_failure_and_is_paid_for(server, provider, reason, outcome):
    server.will(ending(provider, reason))
    runner = one_node(server.agent(provider, price=PRICE))

    assert reason in failure(runner)
    assert "reply" not in runner.get_state("t")
    assert outcomes(runner) == {outcome: (1, ONE_CALL)}


@pytest.mark.parametrize(
    ("provider", "reason", "words"),
    [
        ("openai", "model_length", "cut off at the token limit"),
        ("anthropic", "model_context_window_exceeded", "filled the context window"),
    ],
)
def test_a_reply_that_ran_out_of_room_says_which(server, provider, reason, words):
    server.will(ending(provider, reason))

    assert words in failure(one_node(server.agent(provider)))


@pytest.mark.parametrize("reason", ["eos", "eos_token", "stop_sequence", "end_turn", "STOP", "COMPLETE"])
def test_the_ordinary_endings_of_compatible_servers_work(server, reason):
    server.will(ending("openai", reason))

    assert one_node(server.agent()).invoke().state["reply"] == "The answer is"


SLOW_DOWN = "Rate limit reached. Please try again in 20ms."
LIMITS = [
    ("openai-responses", failed_response("rate_limit_exceeded", SLOW_DOWN)),
    ("openai-responses", event({"type": "error", "code": "rate_limit_exceeded", "message": SLOW_DOWN}, True)),
    (
        "anthropic",
        event({"type": "error", "error": {"type": "rate_limit_error", "message": SLOW_DOWN}}, True),
    ),
    ("openai", event({"error": {"code": 429, "message": SLOW_DOWN}})),
]


@pytest.mark.parametrize(("provider", "limit"), LIMITS, ids=["failed", "error", "anthropic", "openrouter"])
@pytest.mark.parametrize(("sent", "cost"), [(1, 0), (4, None)], ids=["before the text", "within it"])
def test_a_rate_limit_within_a_stream_is_waited_out(server, provider, limit, sent, cost):
    server.will([*stream(provider)[0][:sent], limit], whole(provider, text="Hi"))
    runner, events = one_node(server.agent(provider, price=PRICE)), []

    assert runner.invoke(on_event=events.append).state["reply"] == "Hi"
    assert [retry["wait"] for retry in data_of(events, "node_retry")] == [0.02]
    assert outcomes(runner) == {"rate_limited": (1, cost), "ok": (1, ONE_CALL)}


def test_a_failed_response_costs_the_tokens_that_it_reports(server):
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    server.will([*stream("openai-responses")[0], failed_response("server_error", "Sorry.", usage)])
    runner = one_node(server.agent("openai-responses", price=PRICE))

    assert "failed or is overloaded" in failure(runner)
    assert outcomes(runner) == {"unavailable": (1, ONE_CALL)}


def error(message, **more):
    return {"error": {"message": message, **more}}


UPSTREAM = {"raw": json.dumps(error("Function names must be unique.")), "provider_name": "Google"}
HIDDEN = error("Provider returned error", code=400, metadata=UPSTREAM)
TOO_LARGE = "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 45000."


@pytest.mark.parametrize(
    ("provider", "reply", "words", "outcome"),
    [
        (
            "openai",
            Status(403, error("Country, region, or territory not supported")),
            "region that",
            "refused",
        ),
        (
            "openai",
            Status(403, error("This model is not available in your region.")),
            "region that",
            "refused",
        ),
        ("gemini", Status(400, error("User location is not supported.", code=400)), "region that", "refused"),
        ("anthropic", Status(403, error("Request not allowed", type="forbidden")), "region or", "refused"),
        ("openai", Status(403, error("This API key is disabled.")), "was not accepted", "bad_key"),
        ("openai", Status(429, error(TOO_LARGE, code="rate_limit_exceeded")), "will not help", "too_long"),
        ("openai", Status(400, HIDDEN), "Google said: Function names must be unique.", "refused"),
        ("openai", [event(HIDDEN)], "Google said: Function names must be unique.", "refused"),
    ],
)
def test_a_refusal_names_its_true_cause(server, monkeypatch, provider, reply, words, outcome):
    monkeypatch.setenv("TEST_KEY", "key-of-the-test-5")
    server.will(reply)
    runner = one_node(server.agent(provider, api_key_env="TEST_KEY"))

    assert words in failure(runner)
    assert outcomes(runner) == {outcome: (1, 0)}


DETAILS = json.dumps({"type": "refusal", "category": "cyber", "explanation": "No way"})


@pytest.mark.parametrize(
    ("provider", "change", "words"),
    [
        ("openai", ('"content": "No way"', '"refusal": "No way"'), "(No way)"),
        ("openai-responses", ("response.output_text.delta", "response.refusal.delta"), "(No way)"),
        ("anthropic", ('"end_turn"', f'"refusal", "stop_details": {DETAILS}'), "(cyber: No way)"),
    ],
)
def test_a_model_that_declines_is_quoted(server, provider, change, words):
    server.will(whole(provider, change, text="No way"))
    runner = one_node(server.agent(provider, price=PRICE))

    assert words in failure(runner)
    assert outcomes(runner) == {"filtered": (1, ONE_CALL)}


def test_a_stream_with_nothing_in_it_was_dropped(server, provider):
    server.will([": hello\n\n"] if provider != "gemini" else ["\n"])
    runner = one_node(server.agent(provider))

    assert "dropped before the reply's end" in failure(runner)
    assert outcomes(runner) == {"dropped": (1, None)}
