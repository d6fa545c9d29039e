"""A secret within signed reasoning."""

import json

import pytest

from studio import Store
from tests.agents.graphs import one_node, printed_by
from tests.agents.odd_replies import OddProvider, whole

SECRET = 'pass"word-in-thought-7'
THOUGHT = f"I could use {SECRET}, not [SHOP_PASSWORD]."


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


def look():
    return "A form."


def log_in(password: str):
    return "Welcome."


TOOLS = [look, {"call": log_in, "approval": True}]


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

    def runner(approval):
        agent = server.agent("anthropic", tools=TOOLS if approval else [look, log_in])
        return one_node(agent, store=Store(tmp_path / "a.db"))

    yield runner
    assert not any(b"word-in-thought-7" in file.read_bytes() for file in tmp_path.glob("a.db*"))


def test_it_goes_back_unchanged_and_is_not_stored(server, start):
    assert start(approval=False).invoke().status == "completed"

    assert thinking_of(server.requests[-1]) == [("Hm.", "first"), (THOUGHT, "second")]


def test_no_reasoning_goes_back_once_the_secret_has_changed(server, start, monkeypatch):
    start(approval=True).invoke(thread_id="t")
    monkeypatch.setenv("SHOP_PASSWORD", "a-newer-password-8")

    assert start(approval=True).answer("t", "approve").status == "completed"
    assert thinking_of(server.requests[-1]) == []
    assert "a-newer-password-8" not in json.dumps(server.requests[-1])


def test_a_new_process_puts_it_back_from_the_env_file(server, start, tmp_path, monkeypatch):
    start(approval=True).invoke(thread_id="t")
    monkeypatch.delenv("SHOP_PASSWORD")
    (tmp_path / ".env").write_text(f"SHOP_PASSWORD='{SECRET}'\n", encoding="utf-8")
    script = """
import sys
from tests.agents.graphs import Agent, Store, one_node
from tests.agents.test_signed_reasoning import TOOLS
agent = Agent(model="anthropic:claude-haiku-4-5", base_url=sys.argv[1], tools=TOOLS)
print(one_node(agent, store=Store("a.db")).answer("t", "approve").status)
"""

    assert printed_by(script, server.url) == "completed"
    assert thinking_of(server.requests[-1]) == [("Hm.", "first"), (THOUGHT, "second")]
