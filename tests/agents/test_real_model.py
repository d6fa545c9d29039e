"""Against a real model, at an address that speaks the OpenAI protocol, such as `http://127.0.0.1:8080/v1`."""

import os
from urllib.parse import urlsplit

import pytest

from studio import Agent
from tests.agents.graphs import data_of, failure, one_node

ADDRESS = os.environ.get("STUDIO_TEST_MODEL_URL", "").rstrip("/")
MODEL = os.environ.get("STUDIO_TEST_MODEL", "smol")

pytestmark = pytest.mark.skipif(not ADDRESS, reason="STUDIO_TEST_MODEL_URL is not set")


def real(max_tokens=300):
    return Agent(
        model=f"openai:{MODEL}",
        base_url=ADDRESS if urlsplit(ADDRESS).path else f"{ADDRESS}/v1",
        instructions="Answer in one short sentence.",
        settings={"temperature": 0, "max_tokens": max_tokens},
    )


def test_a_real_model_streams_text_and_reports_usage():
    runner = one_node(real(), prompt="What is the capital of France?")
    events = []

    reply = runner.invoke(on_event=events.append).state["reply"]

    tokens = [token["text"] for token in data_of(events, "token")]
    assert "Paris" in reply and len(tokens) > 1 and "".join(tokens) == reply
    [row] = runner.cost_report().rows
    assert row["input_tokens"] > 10 and row["output_tokens"] >= len(tokens)


def test_a_real_model_gives_a_structured_reply():
    cities = ["Paris", "Rome", "Oslo"]
    schema = {"type": "object", "properties": {"city": {"enum": cities}}, "required": ["city"]}
    runner = one_node(real(), prompt="Name a capital.", schema={**schema, "additionalProperties": False})

    assert runner.invoke().state["reply"]["city"] in cities


def test_a_real_reply_cut_at_the_token_limit_is_an_error():
    assert "token limit" in failure(one_node(real(max_tokens=2), prompt="Tell me about the sea."))
