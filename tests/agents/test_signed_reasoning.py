"""A secret within signed reasoning."""

import json

import pytest

from studio import Store
from tests.agents.graphs import one_node
from tests.agents.odd_replies import OddProvider, whole

SECRET = 'pass"word-in-thought-7'
THOUGHT = f"I could use {SECRET}, not [SHOP_PASSWORD]."


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


def log_in(password: str):
    return "Welcome."


def thinking_of(request):
    blocks = [block for message in request["messages"] for block in message["content"]]
    return [(block["thinking"], block["signature"]) for block in blocks if block["type"] == "thinking"]


@pytest.fixture
def start(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", SECRET)
    call = {"text": "", "calls": [("log_in", {"password": SECRET})]}
    server.will(
        whole("anthropic", signature="first", text="", calls=[("look", {})]),
        whole(
            "anthropic", ('"Hm."', json.dumps(THOUGHT)), ("toolu_1", "toolu_2"), signature="second", **call
        ),
        whole("anthropic"),
    )

    def look():
        return "A form."

    def runner(approval):
        agent = server.agent("anthropic", tools=[look, {"call": log_in, "approval": approval}])
        return one_node(agent, store=Store(tmp_path / "a.db"))

    yield runner
    assert not any(b"word-in-thought-7" in file.read_bytes() for file in tmp_path.glob("a.db*"))


def test_it_goes_back_unchanged_and_is_not_stored(server, start):
    assert start(approval=False).invoke().status == "completed"

    assert thinking_of(server.requests[-1]) == [("Hm.", "first"), (THOUGHT, "second")]


def test_it_goes_back_unchanged_from_the_store(server, start):
    start(approval=True).invoke(thread_id="t")

    assert start(approval=True).answer("t", "approve").status == "completed"
    assert thinking_of(server.requests[-1]) == [("Hm.", "first"), (THOUGHT, "second")]


def test_no_reasoning_goes_back_once_the_secret_has_changed(server, start, monkeypatch):
    start(approval=True).invoke(thread_id="t")
    monkeypatch.setenv("SHOP_PASSWORD", "a-newer-password-8")

    assert start(approval=True).answer("t", "approve").status == "completed"
    assert thinking_of(server.requests[-1]) == []
    assert "a-newer-password-8" not in json.dumps(server.requests[-1])
