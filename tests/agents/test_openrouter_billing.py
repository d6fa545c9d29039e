"""OpenRouter's costs and failures, through its own model class."""

from decimal import Decimal

import pytest

from tests.agents.dialects import event
from tests.agents.graphs import failure, one_node, outcomes
from tests.agents.odd_replies import OddProvider, Status, stream, whole, with_usage
from tests.agents.test_endings import HIDDEN, SLOW_DOWN

BYOK = {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


@pytest.fixture
def runner(server, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-of-the-test-9")
    return one_node(server.agent(model="openrouter:google/gemini-3-pro"))


def named(lines):
    return [line.replace('"model": "m"', '"model": "m", "provider": "Google"') for line in lines]


@pytest.mark.parametrize(("usage", "billed"), [({"cost": 0.0123}, "0.0123"), (BYOK, "0.21")])
def test_a_rate_limit_in_the_stream_is_free_and_the_reply_costs_what_was_billed(
    server, runner, usage, billed
):
    limit = event({"error": {"code": 429, "message": SLOW_DOWN}})
    server.will(named([stream()[0][0], limit]), named(with_usage(**usage)))

    runner.invoke()

    assert outcomes(runner) == {"rate_limited": (1, 0), "ok": (1, Decimal(billed))}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (named(whole("openai", ('"stop"', '"error"'))), "broke off the reply"),
        (named(whole("openai", ('"stop"', '"stop", "native_finish_reason": "OTHER"'))), "OTHER"),
        (named([stream()[0][0], event(HIDDEN)]), "Function names must be unique"),
        (Status(400, HIDDEN), "Function names must be unique"),
    ],
)
def test_a_failure_upstream_is_named(server, runner, reply, words):
    server.will(reply)

    assert words in failure(runner)
