"""What the Approvals, Runs and Costs pages read, on both kinds of database."""

from datetime import date
from time import time

import pytest

from studio import START, Agent, Channel, StateGraph, Store
from studio.runtime.overlays import drawn_run
from studio.runtime.threads import Threads
from studio.runtime.trace.comparison import side_of
from studio.service.approvals import open_pauses, view_of
from studio.store.database import Database
from studio.store.listing import Filter
from studio.store.spending import breakdown
from studio.store.thread_list import listed
from tests.live_server import until


@pytest.fixture
def threads(target):
    """Thread "t" has called a subgraph for two items, and waits inside both after a model call."""
    writer = Agent(model="scripted", replies=["One", "One"], price={"input": 0, "output": 1000})
    child = StateGraph(
        {"word": Channel(type="string"), "text": Channel()},
        agents={"writer": writer},
        interrupt_after=["write"],
    )
    child.add_node("write", kind="llm", agent="writer", prompt="{{ word }}", into="text")
    child.add_edge(START, "write")
    graph = StateGraph({"words": Channel(default=["ant", "bee"])})
    graph.add_node("each", kind="map", over="words", as_="word")
    graph.add_node("call", kind="subgraph", graph=child, inputs={"word": "word"})
    graph.add_edge(START, "each")
    graph.add_edge("each", "call", route="body")
    with Store(target) as store:
        graph.compile(checkpointer=store).invoke(thread_id="t")
    yield Threads(database := Database(target))
    database.close()


def test_an_interrupt_inside_a_subgraph_offers_that_calls_state_and_types(threads):
    cases = [view_of(threads.database, pause) for pause in open_pauses(threads.database, "t")]

    assert {case.entry.pause.path: case.editable for case in cases} == {
        ("each", 0, "call"): {"word": "ant", "text": "One"},
        ("each", 1, "call"): {"word": "bee", "text": "One"},
    }
    assert cases[0].channels["word"].type == "string"


def test_the_list_the_charts_and_the_diagram_agree_with_the_exact_cost(threads):
    exact = pytest.approx(view_of(threads.database, open_pauses(threads.database)[0]).spent.example)
    threads.fork("t", threads.summary("t").steps, new_id="fork")

    fork, parent = listed(threads.database, Filter(), 10, 0)
    found = breakdown(threads.database, 0, None)
    call = drawn_run(threads, "t")[1].nodes["call"]

    assert (parent.spent.example, parent.spent.calls, parent.forks, parent.waiting) == (exact, 2, 1, 2)
    assert (fork.spent.calls, fork.has_parent) == (0, True)
    assert found.by_day[date.fromtimestamp(parent.thread.updated)].example == exact
    assert (call.status, call.cost) == ("paused", exact)


def test_a_comparison_leaves_out_the_wait_for_a_person(store, tmp_path):
    graph = StateGraph()
    graph.add_node("ask", kind="approval")
    graph.add_edge(START, "ask")
    runner = graph.compile(checkpointer=store)
    runner.invoke(thread_id="t")
    asked = time()
    until(lambda: time() > asked + 0.2)
    waited = time() - asked
    runner.answer("t", "approve")

    database = Database(tmp_path / "runs.db")
    records = [record for _, record in Threads(database).records("t") if "started" in record]
    assert side_of(database, "t").steps[1].seconds <= records[0]["time"] - records[0]["started"] - waited


def test_an_approval_shows_its_values_as_later_edits_left_them(target):
    draft = "A long draft. " * 100
    graph = StateGraph({"draft": Channel(type="string"), "notes": Channel(type="list", reducer="append")})
    graph.add_node("ask", kind="approval", message="Publish?", show=["notes"], edit=["draft"], choices=["ok"])
    graph.add_edge(START, "ask")
    with Store(target) as store:
        graph.compile(checkpointer=store).invoke({"draft": draft, "notes": ["a"]}, thread_id="t")
    database = Database(target)
    Threads(database).update_state("t", {"draft": f"{draft}More."})
    Threads(database).update_state("t", {"notes": "b"}, True)

    case = view_of(database, *open_pauses(database))
    database.close()

    assert (case.editable, case.shown) == ({"draft": f"{draft}More."}, {"notes": ["a", "b"]})
