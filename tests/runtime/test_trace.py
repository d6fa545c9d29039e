"""A trace, fed a journal record by record, agrees with the engine about every step."""

from pathlib import Path

import pytest

from studio import END, START, Channel, Retry, RunFailed, StateGraph, Store, load
from studio.runtime.threads import Threads
from studio.runtime.trace.reader import JournalReader
from studio.runtime.trace.trace import Trace
from studio.store.database import Database


@pytest.fixture
def file(tmp_path):
    return tmp_path / "runs.db"


def traced(file, thread="t"):
    trace, threads = Trace(), Threads(Database(file))
    for seq, record in threads.records(thread):
        trace.add(seq, record)
    history, recall = threads.history(thread), JournalReader(threads.database, thread)
    assert [(e.step, e.node, e.lane.path) for e in trace.steps] == [(s.step, s.node, s.path) for s in history]
    assert all(recall.change(step.step)[2] == step.state for step in reversed(history))
    return trace


def standings(places):
    return sorted((place.node, place.lane.path, place.standing) for place in places)


def fail(state):
    raise ValueError("no")


@pytest.mark.parametrize("name", ["pipeline", "supervisor", "plan_and_execute", "article_review"])
def test_a_sample_and_each_fork_of_it_can_be_traced(file, name):
    runner = load(Path(__file__).parents[2] / "samples" / name / f"{name}.graph.yaml").compile(
        checkpointer=Store(file)
    )
    runner.invoke(thread_id="t")
    for step in range(len(traced(file).steps)):
        assert len(traced(file, runner.fork("t", step)).steps) == step + 1


def test_subgraph_calls_within_map_items_each_have_a_lane(file):
    child = StateGraph({"n": Channel(default=0)})
    child.add_node("twice", kind="loop", times=2)
    child.add_node("add", lambda state: {"n": state["n"] + 1})
    child.add_edge(START, "twice")
    child.add_edge("twice", "add", route="body")
    graph = StateGraph({"all": Channel(default=[], reducer="append")})
    graph.add_node("each", kind="map", over="[10, 20]", as_="item", concurrency=1)
    graph.add_node("call", kind="subgraph", graph=child, inputs={"n": "item"}, outputs={"all": "n"})
    graph.add_edge(START, "each")
    graph.add_edge("each", "call", route="body")
    graph.compile(checkpointer=Store(file)).invoke(thread_id="t")

    trace = traced(file)
    (each,), adds = trace.visits["each",], trace.visits["call", "add"]
    assert [visit.lane.lies_in(each.inner(1)) for visit in adds] == [False, False, True, True]
    assert (len(trace.visits["call", "twice"]), trace.open) == (2, {})
    assert standings(trace.places_after(trace.steps[adds[1].step])) == [
        ("call", ("each", 0), "inside"),
        ("call", ("each", 1), "next"),
        ("each", (), "inside"),
        ("twice", ("each", 0, "call"), "inside"),
    ]


def test_a_break_a_retried_subgraph_and_a_handled_failure_leave_no_visit_open(file):
    child = StateGraph()
    child.add_node("fail", fail)
    child.add_edge(START, "fail")
    graph = StateGraph()
    graph.add_node("often", kind="loop", times=5)
    graph.add_node("call", kind="subgraph", graph=child, retry=Retry(attempts=2, wait=0))
    graph.add_node("mend", lambda state: None)
    graph.add_edge(START, "often")
    graph.add_edge("often", "call", route="body")
    graph.add_edge("call", "mend", kind="error")
    graph.add_edge("often", "mend")
    graph.add_edge("mend", END)
    graph.compile(checkpointer=Store(file)).invoke(thread_id="t")

    trace = traced(file)
    assert trace.open == {}
    assert [visit.failure and visit.failure["message"] for visit in trace.visits["call",]] == [None, "no"]
    assert trace.places_after(trace.steps[-1]) == []


def test_a_failed_visit_stays_open_and_goes_on_when_the_run_is_resumed(file):
    attempts = []
    graph = StateGraph()
    graph.add_node("once", lambda state: attempts.append(1) or (None if attempts[1:] else fail(state)))
    graph.add_edge(START, "once")
    runner = graph.compile(checkpointer=Store(file))
    with pytest.raises(RunFailed):
        runner.invoke(thread_id="t")
    assert standings(traced(file).places(False, ())) == [("once", (), "failed")]

    runner.invoke(thread_id="t")
    (visit,) = traced(file).visits["once",]
    assert (visit.step, visit.failure, len(visit.notes)) == (1, None, 1)


def test_time_leaves_out_what_passed_while_nothing_drove_the_thread():
    trace = Trace()
    for seq, (kind, time) in enumerate(
        [("begin", 100), ("end", 102), ("begin", 900), ("begin", 950), ("end", 951)], 1
    ):
        trace.add(seq, {"type": kind, "time": time, "data": {}})
    assert trace.seconds() == 3
