"""Checks and renames of what agents and requests say of channels, arguments and secrets."""

import re

import pytest

from studio.graph import edits
from studio.graph.checks.validation import validate
from studio.graph.edits.clipboard import copy_nodes
from studio.graph.files.graph_file import graph_from_data

STATE = {"customer": {"type": "string"}, "page": {"type": "integer"}}
ASK = {"kind": "llm", "agent": "a", "prompt": "Hi"}
REFUND = "tools.py:refund"


def refund(amount: float, ctx): ...


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    source = "def refund(amount, *, ctx): ...\ndef loose(**anything): ...\ndef ship(order: Order): ...\n"
    (tmp_path / "tools.py").write_text(source)
    monkeypatch.chdir(tmp_path)


def graph_with(node=ASK, **agent):
    edges = [{"from": "START", "to": "n"}]
    agents = {"a": {"model": "openai:m", **agent}}
    return graph_from_data({"state": STATE, "agents": agents, "nodes": {"n": node}, "edges": edges})


def found(*node, **agent):
    return [f"{problem.severity}: {problem.message}" for problem in validate(graph_with(*node, **agent))]


def approving(call=REFUND, **approval):
    return {"tools": [{"call": call, "approval": approval}]}


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ({"instructions": "Help {{ customer }}."}, "warning: The instructions .* {{ customer }} .*context"),
        (
            {"fallback": ["claude-haiku-4-5"]},
            'error: The model of a fallback of the agent "a" needs a provider',
        ),
        ({"fallback": [{"model": "openai:m", "api_key_env": "sk-1"}]}, 'error: "api_key_env" of a fallback'),
        (
            approving(when="amout > 5"),
            'warning: .*"amout" .* not one of its arguments. Did you mean "amount"',
        ),
        (approving(refund, when="customer == 1"), 'warning: .*"customer" .* arguments. It has: amount.'),
        (approving(when="amount >"), "error: .*amount >"),
        (approving(when="state.custmer == 'Ann'"), 'error: .*"custmer" is not a channel. Did you mean'),
        (approving(show=["who"]), 'error: .*"who" is not a channel'),
        (approving(edit=["ctx"]), 'warning: .*"ctx" .* not one of its arguments'),
        ({"tools": [{"mcp": "serve", "headers": {"A": "b"}}]}, 'error: .*"headers" are only for'),
        ({"tools": [{"mcp": "http://h", "headers": {"A": "{{ customer }}"}}]}, 'error: .*only "env"'),
    ],
)
def test_a_mistake_in_an_agent_is_named(agent, words):
    (problem,) = found(**agent)
    assert re.match(words, problem), problem


@pytest.mark.parametrize(
    "agent",
    [
        {"instructions": 'Reply like {"a": {"b": 1}} or {{"a": 1}}.'},
        approving(
            when="amount > 5 and state.get('customer') != state['page']", show=["page"], edit=["amount"]
        ),
        approving("tools.py:ship", when="weight > 1"),
        approving("tools.py:loose", when="size > 1", edit=["size"]),
        {"tools": [{"mcp": "http://h", "headers": {"A": "{{ env.A }}"}, "approval": {"edit": ["size"]}}]},
    ],
)
def test_a_sound_agent_passes(agent):
    assert found(**agent) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "http://h/find?q={{ customer }}&n=5"}, "warning: {{ customer }} goes into the url as it is"),
        (
            {"url": "http://h", "json": {}, "body": "x"},
            'error: A request has one body, but this has "json" and',
        ),
        ({"url": "http://h", "query": {"q": "{{ who }}"}}, 'error: "who" is not a channel'),
        ({"url": "http://h/{{ customer }}?q={{ customer | urlencode }}&p={{ page }}&k={{ env.K }}"}, None),
        ({"url": "{{ customer ~ '?' }}{{ customer }}", "query": {"a": "{{ env.A }}"}}, None),
        ({"url": "http://h", "form": {"a": 1}}, "warning: Most servers ignore the body of a GET"),
        ({"url": "http://h", "form": {"a": 1}, "method": "POST"}, None),
    ],
)
def test_a_request_is_checked(settings, words):
    assert [each[: len(words or "")] for each in found({"kind": "http", **settings})] == (
        [words] if words else []
    )


@pytest.mark.parametrize(("new", "dotted"), [("buyer", "state.buyer"), ("the buyer", "state['the buyer']")])
def test_an_approval_follows_a_renamed_channel_but_not_in_its_arguments(new, dotted):
    when = 'customer == state.customer or state["customer"] == state.get("customer", order.state.customer)'
    graph = graph_with(**approving("tools.py:loose", when=when, show=["customer"], edit=["customer"]))

    approval = edits.RenameChannel("customer", new).apply(graph).agents["a"].tools[0].approval

    assert (
        approval.when == f"customer == {dotted} or state['{new}'] == state.get('{new}', order.state.customer)"
    )
    assert (approval.show, approval.edit) == ([new], ["customer"])


def test_a_context_follows_a_renamed_channel():
    graph = edits.RenameChannel("customer", "buyer").apply(
        graph_with({**ASK, "context": "For {{ customer }}"})
    )
    assert graph.nodes["n"].context == "For {{ buyer }}"


def test_a_copied_node_takes_along_the_channels_that_its_approvals_show():
    assert "type: integer" in copy_nodes(graph_with(**approving(show=["page"])), ["n"])
