"""Loading a provider's SDK: ahead of time, and otherwise at no node's expense."""

import asyncio
import json
import threading
import time

import pytest

from studio import START, Agent, StateGraph
from studio.agents.network import places
from studio.agents.remote import model as remote
from studio.agents.remote.rehearsal import rehearse
from studio.agents.remote.warm import providers_of
from studio.graph.model import Graph
from studio.service.workspace.project import Project
from studio.service.workspace.providers import _named_in
from tests.agents.dialects import Turn
from tests.agents.graphs import failure, one_node, outcomes, printed_by
from tests.agents.loopback import MODELS
from tests.live_server import until

TIMEOUT = 1.5


def test_warming_up_uses_no_network_and_leaves_the_first_call_nothing_to_import(server):
    server.will(*["Hi"] * len(MODELS))
    agents = {provider: server.agent(provider).model_dump(exclude_unset=True) for provider in MODELS}
    script = f"""
import json, sys
from studio import Agent
from studio.agents.remote.warm import warm_up
from tests.agents.graphs import one_node, scripted

network, imported = [], []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and network.append(event))
one_node(scripted("Hi")).invoke()
for provider, agent in {agents}.items():
    network.clear()
    warm_up(["no such provider", provider])
    assert not network or sys.platform == "win32"  # where an event loop connects to itself
    modules = set(sys.modules)
    one_node(Agent(**agent)).invoke()
    imported += set(sys.modules) - modules
print(json.dumps(imported))
"""

    assert json.loads(printed_by(script)) == []
    assert len(server.requests) == len(MODELS)


def test_a_rehearsal_goes_through_a_whole_reply(provider):
    assert [reply.text for reply in rehearse(provider)] == ["Hi", "Hi"]


def test_the_providers_of_a_graph_leave_out_what_needs_no_sdk():
    models = ["openai:a", "openai:b", "ollama:c:7b", "scripted", "typo:d", lambda messages: "Hi"]
    graph = Graph(agents={f"agent{number}": Agent(model=model) for number, model in enumerate(models)})

    assert providers_of(graph) == {"openai", "ollama"}


def test_fallbacks_are_warmed_up_too(tmp_path):
    agent = Agent(model="openai:a", fallback=["anthropic:b", {"model": "gateway/openai:c"}])
    (tmp_path / "a.graph.yaml").write_text("""agents:
  one: {model: "openai:a", fallback: ["anthropic:b", {model: "gateway/openai:c"}]}
  two:
    fallback:
      - groq:d
      - base_url: http://localhost:1
        model: vllm:e
""")

    assert providers_of(Graph(agents={"one": agent})) == {"openai", "anthropic", "gateway/openai"}
    named = _named_in(Project(tmp_path), ["a.graph.yaml"])
    assert named == {"openai", "anthropic", "gateway/openai", "groq", "vllm"}


def test_no_provider_uses_the_network_to_warm_up():
    script = """
import sys
from studio.agents.remote.providers import PROVIDERS
from studio.agents.remote.warm import load_sdk

network = []

def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo") and sys.platform != "win32":
        network.append(event)
        raise OSError

sys.addaudithook(refuse)
for provider in PROVIDERS:
    load_sdk(provider)
print(network)
"""

    assert printed_by(script) == "[]"


def test_a_graph_that_never_reaches_its_llm_node_loads_no_sdk():
    script = """
import sys
from studio import END, START, Agent, StateGraph

graph = StateGraph(agents={"writer": Agent(model="openai:gpt-5.4-mini")})
graph.add_node("needed", kind="decision", condition="false")
graph.add_node("ask", kind="llm", agent="writer", prompt="Hi", timeout=5)
graph.add_edge(START, "needed").add_edge("needed", "ask", route=True).add_edge("needed", END, route=False)
print(graph.compile().invoke().status, {"pydantic_ai", "openai"} & set(sys.modules))
"""

    assert printed_by(script) == "completed set()"


def timed(agent, timed_node):
    """A graph that asks the agent, where the timeout is on an `llm`, a `function` or a `subgraph` node."""
    graph = StateGraph(agents={"writer": agent})
    if timed_node == "subgraph":
        graph.add_node("ask", kind="llm", agent="writer", prompt="Hi").add_edge(START, "ask")
        return one_node(None, kind="subgraph", graph=graph, timeout=TIMEOUT)
    if timed_node == "function":
        return one_node(agent, kind="function", call=ask_writer, timeout=TIMEOUT)
    return one_node(agent, timeout=TIMEOUT)


def ask_writer(state, ctx):
    ctx.agents["writer"].chat("Hi")


@pytest.fixture
def slow_sdk(monkeypatch):
    """Loading takes longer than the timeout."""
    rehearse("openai")
    monkeypatch.setattr(remote, "load_sdk", lambda provider: time.sleep(TIMEOUT * 1.2))


@pytest.mark.parametrize("timed_node", ["llm", "function", "subgraph"])
def test_loading_does_not_count_against_a_timeout(server, slow_sdk, timed_node):
    server.will("Hi")

    assert timed(server.agent(), timed_node).invoke().status == "completed"


def test_the_timeout_still_runs_out_after_loading(server, slow_sdk):
    server.will(Turn("Hi", ending="held"))
    runner = timed(server.agent(), "llm")

    assert "timeout" in failure(runner).lower()
    assert outcomes(runner) == {"abandoned": (1, None)}


def test_loading_blocks_neither_the_callers_loop_nor_other_calls(server, monkeypatch):
    server.will("First", "Second", "Third")
    began, other_is_done = threading.Event(), threading.Event()
    remote.load_sdk("anthropic")

    def load_sdk(provider):
        if provider == "openai":
            began.set()
            assert other_is_done.wait(60)

    async def both():
        await one_node(server.agent("anthropic")).ainvoke()
        loading = asyncio.create_task(one_node(server.agent("openai")).ainvoke())
        await asyncio.to_thread(began.wait, 60)
        other = await one_node(server.agent("anthropic")).ainvoke()
        other_is_done.set()
        return other.state["reply"], (await loading).state["reply"]

    monkeypatch.setattr(remote, "load_sdk", load_sdk)
    assert asyncio.run(both()) == ("Second", "Third")


def test_waiting_for_a_connection_is_no_timeout_and_a_call_given_up_meanwhile_costs_nothing(
    server, monkeypatch
):
    server.will("Hi")
    rehearse("openai")
    only = places.Places(1)
    monkeypatch.setattr(remote, "connection_places", lambda: only)
    patient, given_up = timed(server.agent(), "llm"), one_node(server.agent())

    async def behind_another_call():
        async with only.one():
            first, second = (asyncio.create_task(runner.ainvoke()) for runner in (given_up, patient))
            await asyncio.to_thread(until, lambda: len(only._line) == 2)
            first.cancel()
            await asyncio.sleep(TIMEOUT * 1.2)
        return await second

    assert asyncio.run(behind_another_call()).status == "completed"
    assert outcomes(given_up) == {}
