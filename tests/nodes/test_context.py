"""What `ctx` tells a node and its tools, and what it records for them."""

from decimal import Decimal

import pytest

from studio import END, START, Agent, StateGraph, Store, load
from tests.agents.graphs import calls, data_of, failure, one_node, scripted


def recording(*usage, **named):
    return one_node(None, kind="function", call=lambda state, ctx: ctx.record_usage(*usage, **named))


def test_a_tool_acts_for_the_customer_in_the_state_whom_the_model_cannot_name():
    heard = []

    def balance(ctx) -> str:
        return f"{ctx.state['customer']['name']} has $5."

    def spoil(ctx) -> None:
        ctx.state["customer"]["name"] = "Eve"

    def model(messages):
        heard[:] = [message["content"] for message in messages if message["role"] == "tool"]
        return "Done." if heard else calls(("spoil", {}), ("balance", {}), ("balance", {"ctx": "Eve"}))

    run = one_node(Agent(model=model, tools=[balance, spoil])).invoke({"customer": {"name": "Ann"}})

    assert [text.partition(":")[0] for text in heard] == ["Error", "Ann has $5.", "Error"]
    assert run.state["customer"] == {"name": "Ann"}


def test_a_tool_in_a_map_reads_its_own_item():
    seen = []

    def note(ctx) -> None:
        seen.append(ctx.state["item"])

    graph = StateGraph(agents={"a": scripted(calls(("note", {})), "Done.", tools=[note])})
    graph.add_node("each", kind="map", over=["x", "y"], concurrency=1)
    graph.add_node("ask", kind="llm", agent="a", prompt="Go.")
    graph.add_edge(START, "each").add_edge("each", "ask", route="body").compile().invoke()

    assert seen == ["x", "y"]


def test_the_folder_is_that_of_the_nodes_own_graph_file(tmp_path):
    inner = tmp_path / "parts"
    inner.mkdir()
    edges = "edges: [{from: START, to: a}]\n"
    (inner / "steps.py").write_text("def where(state, ctx):\n    return {'at': str(ctx.folder)}\n")
    (inner / "in.graph.yaml").write_text("nodes: {a: {kind: function, call: 'steps.py:where'}}\n" + edges)
    (tmp_path / "out.graph.yaml").write_text(
        "nodes: {a: {kind: subgraph, graph: parts/in.graph.yaml, outputs: {at: at}}}\n" + edges
    )

    assert load(tmp_path / "out.graph.yaml").compile().invoke().state["at"] == str(inner.resolve())


@pytest.mark.parametrize(
    ("model", "named", "cost"),
    [
        ("openai:gpt-4o", {}, Decimal("0.0035")),  # $2.50 and $10 for a million
        ("gpt-4o", {}, Decimal("0.0035")),
        ("openai:gpt-4o", {"cached_tokens": 800}, Decimal("0.0025")),  # cached ones at half the price
        ("llama3:8b-homemade", {}, None),
        ("homemade", {"cost": 0.1}, Decimal("0.1")),
        ("openai:gpt-4o", {"cost": 0}, 0),
    ],
)
def test_recorded_usage_is_in_the_ledger_with_its_cost(model, named, cost):
    runner = recording(model, 1000, 100, **named)
    runner.invoke()

    (row,) = runner.cost_report(by=["node", "model"]).rows
    assert (row["node"], row["model"]) == ("ask", model.removeprefix("openai:"))
    assert (row["input_tokens"], row["output_tokens"], row["cost"]) == (1000, 100, cost)


@pytest.mark.parametrize(
    ("usage", "words"),
    [
        ((1000, 100, 5), "the model's name first"),
        (("m", None, 1), "`input_tokens` as a whole number"),
        (("m", 1, -1), "`output_tokens` as a whole number"),
        (("m", 1, 1, 2), "within `input_tokens`"),
        (("m", 1, 1, 0, float("nan")), "`cost` in US dollars"),
        (("m", 1, 1, 0, "$1"), "`cost` in US dollars"),
    ],
)
def test_usage_that_cannot_be_is_refused(usage, words):
    runner = recording(*usage)
    assert words in failure(runner)
    assert runner.cost_report().rows == []


def test_recorded_usage_spends_the_budget_and_no_paid_call_is_made_twice():
    made = []

    def call(state, ctx):
        made.append(state["n"])
        ctx.record_usage("homemade", 10, 10, cost=1)
        return {"n": state["n"] + 1}

    graph = StateGraph().add_node("call", call).add_edge(START, "call")
    graph.add_conditional_edges("call", lambda state: state["n"] < 4, {True: "call", False: END})
    runner = graph.compile(Store(":memory:"))

    run = runner.invoke({"n": 0}, thread_id="t", budget=2)
    assert (run.status, run.reason, made) == ("stopped", "budget", [0, 1])
    assert (runner.invoke(thread_id="t", budget=2).status, made) == ("stopped", [0, 1])
    assert (runner.invoke(thread_id="t", budget=4).status, made) == ("completed", [0, 1, 2, 3])


def test_a_budget_says_when_it_misses_recorded_usage():
    events = []
    recording("homemade", 1, 1).invoke(budget=1, on_event=events.append)
    assert "the budget misses this call" in data_of(events, "warning")[0]["message"]
