import csv
import datetime
import io
import json
from decimal import Decimal
from itertools import pairwise

import pytest

from studio import END, START, Agent, InputError, NotFound, Retry, RunFailed, StateGraph, Store, load
from studio.runtime.costs import CostReport
from studio.store.ledger import Entry
from tests.agents.graphs import scripted


def reply(messages):
    return "four"


# A reply of four characters is one token, so a call costs ten cents.
PRICED = Agent(model=reply, price={"input": 0, "output": 100_000})
UNPRICED = Agent(model=reply)


def chain(agents, *nodes):
    """Each node is (its name, its agent's)."""
    graph = StateGraph(agents=agents)
    for node, agent in nodes:
        graph.add_node(node, kind="llm", agent=agent, prompt="12345678", into="reply")
    for source, target in pairwise([START, *(node for node, _ in nodes), END]):
        graph.add_edge(source, target)
    return graph


def ran(graph, *threads):
    runner = graph.compile(checkpointer=Store(":memory:"))
    for thread in threads or ["t"]:
        runner.invoke(thread_id=thread)
    return runner


@pytest.fixture
def mixed():
    return ran(
        chain({"ann": PRICED, "bob": UNPRICED}, ("a", "ann"), ("b", "ann"), ("c", "ann"), ("d", "bob"))
    )


def test_sums_are_exact_and_an_unknown_price_is_never_zero(mixed):
    report = mixed.cost_report("t")

    ann, bob = report.rows
    assert (ann["agent"], ann["calls"], ann["input_tokens"], ann["cost"]) == ("ann", 3, 6, Decimal("0.3"))
    assert (bob["input_tokens"], bob["output_tokens"], bob["cost"]) == (2, 1, None)
    assert (report.total, report.known_total, report.unpriced_calls) == (None, Decimal("0.3"), 1)


def test_every_form_of_the_report_shows_an_unknown_cost_as_unknown(mixed):
    report = mixed.cost_report()

    assert "$0.300000 + unknown" in str(report) and "The cost of 1 call is unknown" in str(report)
    assert [row["cost"] for row in csv.DictReader(io.StringIO(report.to_csv()))] == ["0.3", "unknown"]
    assert [row["cost"] for row in json.loads(report.to_json())["rows"]] == [0.3, None]
    assert report.to_pandas()["cost"].isna().tolist() == [False, True]


def test_calls_inside_subgraphs_retries_and_failed_nodes_are_all_in_the_total():
    def asks_and_fails(state, ctx):
        ctx.agents["ann"].chat("Hi")
        raise ValueError("no good")

    graph = StateGraph(agents={"ann": PRICED})
    graph.add_node("child", chain({"ann": PRICED}, ("a", "ann"), ("b", "ann")), outputs={})
    graph.add_node("fails", asks_and_fails, retry=Retry(attempts=3, wait=0))
    graph.add_edge(START, "child").add_edge("child", "fails")
    runner = graph.compile(checkpointer=Store(":memory:"))

    with pytest.raises(RunFailed):
        runner.invoke(thread_id="t")

    assert runner.cost_report("t").total == Decimal("0.5")


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("node", [("a", 2), ("b", 2)]),
        ("thread", [("t1", 2), ("t2", 2)]),
        ("model", [("function", "reply", 4)]),
        (["thread", "node"], [("t1", "a", 1), ("t1", "b", 1), ("t2", "a", 1), ("t2", "b", 1)]),
    ],
)
def test_a_report_is_grouped_as_asked(by, expected):
    report = ran(chain({"ann": PRICED}, ("a", "ann"), ("b", "ann")), "t1", "t2").cost_report(by=by)

    assert [tuple(row.values())[: len(expected[0])] for row in report.rows] == expected
    assert report.total == Decimal("0.4")


def test_a_report_by_graph_tells_the_files_of_one_store_apart(tmp_path):
    store = Store(tmp_path / ".studio" / "studio.db")
    for name in ("a.graph.yaml", "b.graph.yaml"):
        chain({"ann": scripted("Hi")}, ("a", "ann")).save(tmp_path / name)
        runner = load(tmp_path / name).compile(checkpointer=store)
        runner.invoke()

    assert [row["graph"] for row in runner.cost_report(by="graph").rows] == ["a.graph.yaml", "b.graph.yaml"]


def test_a_report_by_day_has_todays_date():
    before = datetime.date.today().isoformat()

    [row] = ran(chain({"ann": PRICED}, ("a", "ann"))).cost_report(by="day").rows

    assert row["day"] in (before, datetime.date.today().isoformat())


def test_a_fork_shows_what_it_inherited_apart_from_what_it_spent():
    runner = ran(chain({"ann": PRICED}, ("a", "ann"), ("b", "ann"), ("c", "ann")))
    fork = runner.fork("t", step=2)
    runner.invoke(thread_id=fork)

    report = runner.cost_report(fork)

    assert (report.total, report.inherited.total) == (Decimal("0.1"), Decimal("0.2"))
    assert "inherited calls, paid for by its parent: $0.200000" in str(report)
    assert runner.cost_report("t").inherited is None
    assert runner.cost_report().total == Decimal("0.4")


def test_a_run_with_no_store_is_still_counted():
    runner = chain({"ann": PRICED}, ("a", "ann")).compile()

    first, _ = runner.invoke(), runner.invoke()

    assert (runner.cost_report(first.thread_id).total, runner.cost_report().total) == (
        Decimal("0.1"),
        Decimal("0.2"),
    )


@pytest.mark.parametrize("store", [None, ":memory:"])
def test_a_thread_without_model_calls_cost_nothing(store):
    graph = StateGraph().add_node("a", lambda state: None).add_edge(START, "a")
    runner = graph.compile(checkpointer=store and Store(store))

    report = runner.cost_report(runner.invoke().thread_id)

    assert (report.rows, report.total, str(report)) == ([], 0, "No model calls.")
    assert "cost" in report.to_pandas().columns


def test_a_stand_in_is_labelled_however_the_report_is_grouped():
    report = ran(chain({"ann": scripted("Hi")}, ("a", "ann"))).cost_report(by="node")

    assert report.rows[0]["stand_in"] and "stand-ins" in str(report) and "example prices" in str(report)


def test_a_sum_of_the_cost_column_is_real_money_only():
    stand_in = Agent(model="scripted", replies=["four"], price={"input": 0, "output": 1_000_000})
    runner = ran(chain({"ann": PRICED, "bob": stand_in}, ("a", "ann"), ("b", "bob")))
    report = runner.cost_report(by="thread")

    [row] = csv.DictReader(io.StringIO(report.to_csv()))

    assert (row["cost"], row["known_cost"], row["example_cost"]) == ("0.1", "0.1", "1")
    assert report.to_pandas()["cost"].sum() == 0.1
    assert (report.total, report.example_total) == (Decimal("1.1"), 1)
    assert "$0.100000 + $1.0000 example" in str(report)


def test_a_dropped_call_is_not_blamed_on_the_models_price():
    dropped = Entry("t", "g", "a", 1, "ann", "openai", "big", 0, 0, 0, None, "dropped", False, 0)

    report = CostReport([dropped])

    assert (report.total, report.rows[0]["dropped_calls"]) == (None, 1)
    assert "1 dropped call is unknown" in str(report) and "price" not in str(report)


def test_names_stay_text_in_the_csv_and_the_table():
    names = ["=1+1", " @SUM(A1)", "a\r=1", '[bold]"x", y', "\x1b[31mred", "a;=1+1"]
    report = ran(chain({"ann": PRICED}, *((name, "ann") for name in names))).cost_report(by="node")

    cells = [row["node"] for row in csv.DictReader(io.StringIO(report.to_csv(), newline=""))]

    assert cells[:4] == ["'=1+1", "' @SUM(A1)", "a =1", '[bold]"x", y']
    assert cells[5] == "a;'=1+1"
    assert '[bold]"x", y' in str(report) and "\x1b" not in str(report)


def test_an_unknown_thread_or_grouping_is_refused(mixed):
    with pytest.raises(NotFound):
        mixed.cost_report("nothing")
    with pytest.raises(InputError, match='Did you mean "node"'):
        mixed.cost_report(by="nodes")
