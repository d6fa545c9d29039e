"""Waiting for a time or a signal, through the runner."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from time import time

import pytest

from studio import END, START, Channel, Flow, RunFailed, StateGraph
from studio.errors import Conflict, GraphError, InputError, NotFound
from studio.runtime.inputs import BadValue
from studio.runtime.reading import ThreadReader
from studio.sdk.store import Store
from tests.live_server import until

STATE = {
    "got": Channel(type="list", reducer="append", default=[]),
    "n": Channel(type="integer"),
    "at": Channel(),
}


def waiting(**settings):
    graph = StateGraph(STATE)
    graph.add_node("wait", kind="wait", **settings).add_edge(START, "wait")
    return graph


def each_item(over, concurrency=None, **settings):
    graph = StateGraph(STATE)
    graph.add_node("each", kind="map", over=over, concurrency=concurrency).add_edge(START, "each")
    graph.add_node("wait", kind="wait", **settings).add_edge("each", "wait", route="body")
    return graph


@pytest.mark.parametrize(("length", "seconds"), [("2d", 172_800), ("1h30m", 5400), ("90s", 90), (61, 61)])
def test_a_long_wait_keeps_its_first_deadline_whatever_is_done(store, length, seconds):
    runner, before = waiting(for_=length).compile(checkpointer=store), time()
    run = runner.invoke(thread_id="t")
    (pause,) = run.pending
    assert (run.status, run.reason, pause.kind) == ("paused", "timer", "timer")
    assert before + seconds <= pause.deadline <= time() + seconds
    assert ThreadReader(store._open(None)).inbox_size() == 0

    with pytest.raises(Conflict, match="Nobody is asked"):
        runner.answer("t", "approve")
    assert runner.invoke(thread_id="t").pending == [pause]
    if seconds > 100:
        runner.stop("t")
        assert runner.invoke(thread_id="t").pending[0].deadline == pytest.approx(pause.deadline, abs=0.01)
        assert runner.invoke(thread_id=runner.fork("t", 0)).pending[0].deadline > pause.deadline


@pytest.mark.parametrize("is_stored", [True, False])
def test_short_waits_are_sat_out_and_keep_their_place_in_a_map(store, is_stored):
    runner = each_item([1, 2, 3], 1, for_=0.05).compile(checkpointer=store if is_stored else None)
    before = time()
    assert runner.invoke().status == asyncio.run(runner.ainvoke()).status == "completed"
    assert time() - before >= 0.29


def test_a_short_wait_can_be_stopped(store):
    runner = waiting(for_="1m").compile(checkpointer=store)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.invoke, thread_id="t")
        until(lambda: runner.get_state("t") is not None and runner.get_run("t").pending)
        assert runner.get_run("t").status == "running"
        runner.stop("t")
    assert running.result().status == "stopped"


def test_until_takes_iso_times_and_unix_seconds(store):
    runner, events = waiting(until="at").compile(checkpointer=store), []
    moment = datetime(2999, 1, 1, 8, tzinfo=UTC).timestamp()
    for given in ("2999-01-01T09:00:00+01:00", moment, "2999-01-01 08:00"):
        assert runner.invoke({"at": given}, on_event=events.append).pending[0].deadline == moment
    assert ["taken as UTC" in each.data["message"] for each in events if each.type == "warning"] == [True]
    assert runner.invoke({"at": "2001-01-01T00:00:00Z"}).status == "completed"
    for given, words in (("tomorrow", "not a time"), (None, "null"), (moment * 1000, "milliseconds")):
        with pytest.raises(RunFailed, match=words):
            runner.invoke({"at": given})


def test_a_wait_that_would_pause_needs_a_store():
    for settings in ({"for_": "2d"}, {"signal": "paid"}):
        with pytest.raises(InputError, match="checkpointer"):
            waiting(**settings).compile().invoke()
    with pytest.raises(RunFailed, match="checkpointer"):
        waiting(until="at").compile().invoke({"at": time() + 3600})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "needs a value"),
        ({"for_": "2 days"}, "not a length of time"),
        ({"for_": -1}, "between 0"),
        ({"for_": "1h", "signal": "paid"}, 'use "timeout"'),
        ({"for_": "1h", "into": "n"}, 'goes with "signal"'),
        ({"until": "2030-10-10"}, "needs quotes"),
        ({"until": "got"}, "has the type list"),
        ({"signal": "a/b"}, "signal's name"),
    ],
)
def test_unclear_settings_are_refused(settings, words):
    with pytest.raises(GraphError, match=words):
        waiting(**settings).compile()


def test_early_signals_are_kept_in_order_and_each_is_used_once(target):
    graph = StateGraph(STATE)
    graph.add_node("first", kind="wait", signal="go").add_edge(START, "first")
    graph.add_node("again", kind="loop", times=3).add_edge("first", "again")
    graph.add_node("wait", kind="wait", signal="paid", into="got").add_edge("again", "wait", route="body")
    with Store(target) as store:
        runner = graph.compile(checkpointer=store)
        runner.invoke(thread_id="t")
        for value in ("a", "b", "b"):
            assert runner.signal("t", "paid", value, key=value).pending[0].node == "first"
        assert runner.signal("t", "go").state["got"] == ["a", "b"]
        assert runner.signal("t", "paid", "c", key="c").state["got"] == ["a", "b", "c"]

        assert runner.signal("t", "paid", "c", key="c").status == "completed"
        with pytest.raises(Conflict, match="has completed"):
            runner.signal("t", "paid", "d")


def test_signals_that_race_with_their_waits_all_arrive(target):
    graph = StateGraph(STATE)
    graph.add_node("again", kind="loop", times=12).add_edge(START, "again")
    graph.add_node("wait", kind="wait", signal="paid", into="got").add_edge("again", "wait", route="body")
    with Store(target) as store, ThreadPoolExecutor(4) as pool:
        runner = graph.compile(checkpointer=store)
        runner.invoke(thread_id="t")
        list(pool.map(lambda number: runner.signal("t", "paid", number), range(12)))
        run = runner.get_run("t")
    assert (run.status, sorted(run.state["got"])) == ("completed", list(range(12)))


def test_a_wrong_name_or_value_is_refused_and_the_wait_goes_on(store):
    runner = waiting(signal="paid", into="n").compile(checkpointer=store)
    runner.invoke(thread_id="t")
    with pytest.raises(NotFound, match='Did you mean "paid"'):
        runner.signal("t", "payd", 1)
    with pytest.raises(BadValue, match="was not used"):
        runner.signal("t", "paid", "much")
    assert runner.signal("t", "paid", 3).state["n"] == 3


def test_a_signal_does_not_resume_a_stopped_thread(store):
    runner = each_item([1, 2], signal="paid", into="got").compile(checkpointer=store)
    runner.invoke(thread_id="t")
    assert len(runner.signal("t", "paid", "a").pending) == 1
    runner.stop("t")
    assert runner.signal("t", "paid", "b").status == "stopped"
    assert runner.invoke(thread_id="t").state["got"] == ["a", "b"]


def test_a_signal_that_is_left_over_does_not_reach_the_next_turn(store):
    graph = waiting(signal="go").add_node("second", kind="wait", signal="paid").add_edge("wait", "second")
    runner = graph.compile(checkpointer=store)
    runner.invoke(thread_id="t")
    assert [runner.signal("t", name).status for name in ("paid", "paid", "go")][-1] == "completed"
    runner.invoke({"n": 1}, thread_id="t")
    assert runner.signal("t", "go").status == "paused"


@pytest.mark.parametrize("has_edge", [True, False])
def test_a_timeout_takes_its_edge_or_stops_the_run(store, has_edge):
    graph = waiting(signal="paid", timeout=0.05).add_edge("wait", END)
    if has_edge:
        graph.add_node("late", kind="set", values={"at": "error.type"}).add_edge(
            "wait", "late", kind="timeout"
        )
    runner = graph.compile(checkpointer=store)
    runner.invoke(thread_id="t")
    until(lambda: runner.get_run("t").status != "paused")
    run = runner.invoke(thread_id="t") if runner.get_run("t").status == "ready" else runner.get_run("t")
    if has_edge:
        assert run.state["at"] == "TimeoutError"
    else:
        assert (run.status, run.reason) == ("stopped", "expired")
        runner.signal("t", "paid")
        assert runner.invoke(thread_id="t").status == "completed"


def test_a_flow_waits(store):
    flow = (
        Flow()
        .add_wait(0.01)
        .add_wait(signal="paid", into="amount", timeout="7d", on_timeout=lambda state: None)
    )
    runner = flow.add_system(lambda state: {"twice": 2 * state["amount"]}).compile(store)
    assert runner.invoke(thread_id="t").reason == "signal"
    assert runner.signal("t", "paid", 2).state == {"amount": 2, "twice": 4}


def test_a_subgraph_waits_beside_another_branch(store):
    graph = StateGraph(STATE)
    graph.add_node("inner", waiting(signal="paid", into="n"), outputs={"n": "n"}).add_edge(START, "inner")
    graph.add_node("nap", kind="wait", for_=0.05).add_edge(START, "nap")
    runner = graph.compile(checkpointer=store)
    assert [(pause.path, pause.kind) for pause in runner.invoke(thread_id="t").pending] == [
        (("inner",), "signal")
    ]
    assert runner.signal("t", "paid", 7).state["n"] == 7


@pytest.mark.parametrize("seconds", [0, 0.05], ids=["at once", "later"])
def test_a_wait_in_a_subgraph_that_has_ended_takes_no_signal(store, seconds):
    inner = StateGraph(STATE, termination={"call": lambda state: state.get("n") == 1})
    inner.add_node("wait", kind="wait", signal="paid").add_edge(START, "wait")
    inner.add_node("nap", kind="wait", for_=seconds).add_edge(START, "nap")
    inner.add_node("end", kind="set", values={"n": 1}).add_edge("nap", "end")
    graph = StateGraph(STATE)
    graph.add_node("inner", inner, outputs={"n": "n"}).add_edge(START, "inner")
    graph.add_node("pay", lambda state: runner.signal("t", "paid", 7) and None).add_edge("inner", "pay")
    graph.add_node("again", kind="wait", signal="paid", into="got").add_edge("pay", "again")
    runner = graph.compile(checkpointer=store)

    run = runner.invoke(thread_id="t")

    assert (run.status, run.state["got"]) == ("completed", [7])
