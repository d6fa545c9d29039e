"""A provider that says nothing, and one that is down, on the command line."""

import os
import threading

import pytest

from tests.agents.odd_replies import HOLD, OddProvider, Pings, stream, whole
from tests.cli.commands import on_terminal

GRAPH = """
agents:
  poet:
    model: openai:main
    base_url: {url}/v1
    settings: {{timeout: {timeout}}}
    fallback: [{{model: 'openai:spare', base_url: '{url}/v1', settings: {{}}}}]
nodes:
  write: {{kind: llm, agent: poet, prompt: Go, into: poem}}
edges:
  - {{from: START, to: write}}
"""


@pytest.fixture
def provider():
    with OddProvider() as server:
        yield server


def test_the_wait_and_the_switch_each_get_a_line(studio, folder, provider):
    (folder / "poem.graph.yaml").write_text(GRAPH.format(url=provider.url, timeout=2), encoding="utf-8")
    provider.will([HOLD], whole())

    done = studio("run", "poem.graph.yaml")

    said = " ".join(done.err.split())
    assert done.code == 0
    assert "openai:main has said nothing for" in said
    assert "The limit is 2 s: the agent's settings.timeout." in said
    assert "(asking openai:spare instead)" in said


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_counts_the_wait_beside_the_node(folder, provider):
    (folder / "poem.graph.yaml").write_text(GRAPH.format(url=provider.url, timeout=6), encoding="utf-8")
    (body, end), go_on = stream(), threading.Event()
    provider.will([*body[:2], Pings(go_on), *body[2:], *end])

    with on_terminal("run", "poem.graph.yaml") as screen:
        try:
            screen.expect("silent for")
            screen.expect(", limit ")
        finally:
            go_on.set()
        assert screen.exit_code() == 0
