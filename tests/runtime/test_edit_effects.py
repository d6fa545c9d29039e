"""What an edit comes too late for, and that the fork which is offered for it is in time."""

import pytest

from studio import START, Channel, StateGraph, Store
from studio.errors import Conflict, InputError
from studio.runtime.edit_effects import Reading, effects_of, missed_by_answer
from studio.runtime.editing import Edit
from studio.runtime.threads import Threads
from studio.store.database import Database


@pytest.fixture
def threads(tmp_path):
    return Threads(Database(tmp_path / "runs.db"))


@pytest.fixture
def start(tmp_path):
    def start(graph, **options):
        runner = graph.compile(checkpointer=Store(tmp_path / "runs.db"), **options)
        runner.invoke(thread_id="t")
        return runner

    return start


def around(**control):
    """`plan` writes what the control node reads, `work` is its body, and `last` follows it."""
    state = {name: Channel() for name in ("items", "times", "own", "other")}
    graph = StateGraph({**state, "seen": Channel(default=[], reducer="append")})
    graph.add_node("plan", lambda state: {"items": [1, 2], "times": 3})
    graph.add_node("outer", **control)
    graph.add_node("work", lambda state: {"seen": state.get("own") or state.get("item", "pass")})
    graph.add_node("last", lambda state: {"other": len(state["seen"])})
    graph.add_edge(START, "plan")
    graph.add_edge("plan", "outer")
    graph.add_edge("outer", "work", route="body")
    graph.add_edge("outer", "last")
    return graph


def finish(runner, thread):
    while (run := runner.invoke(thread_id=thread)).status != "completed":
        pass
    return run.state


def test_a_map_keeps_its_items_and_the_fork_takes_the_new_ones(threads, start):
    runner = start(around(kind="map", over="items"), interrupt_before=["work"])
    effects = effects_of(threads.database, "t")
    assert effects.too_late_for({(): ["other"]}) == []
    assert effects.too_late_for({(): ["items"]}) == [Reading("outer", "map", "items", (), 1)]
    assert missed_by_answer(threads.database, "t", ("outer", 1), ["items", "own"]) == effects.readings
    assert effects_of(threads.database, "t", step=2).readings == effects.readings
    assert effects_of(threads.database, "t", step=1).readings == []

    threads.update_state("t", {"items": [7]})

    assert finish(runner, "t")["seen"] == [1, 2]
    assert finish(runner, threads.fork("t", 1, {"items": [7]}))["seen"] == [7]


def test_a_map_that_has_finished_is_forked_before_too(threads, start):
    start(around(kind="map", over="items"), interrupt_before=["last"])

    assert effects_of(threads.database, "t").readings == [Reading("outer", "finished map", "items", (), 1)]


def test_a_loop_keeps_its_number_of_passes_in_any_pass(threads, start):
    runner = start(around(kind="loop", times="times"), interrupt_before=["work"])
    runner.invoke(thread_id="t")

    assert effects_of(threads.database, "t").readings == [Reading("outer", "loop", "times", (), 1)]
    assert finish(runner, threads.fork("t", 1, {"times": 1}))["seen"] == ["pass"]


def test_a_subgraph_keeps_its_inputs_and_no_fork_lies_between_its_start_and_its_first_node(threads, start):
    child = StateGraph({"parts": Channel()})
    child.add_node("each", kind="map", over="parts")
    child.add_node("ask", kind="approval")
    child.add_edge(START, "each")
    child.add_edge("each", "ask", route="body")
    graph = StateGraph({"items": Channel(default=[1])})
    graph.add_node("call", kind="subgraph", graph=child, inputs={"parts": "items"})
    graph.add_edge(START, "call")
    start(graph)

    assert effects_of(threads.database, "t").readings == [
        Reading("call", "subgraph", "items", (), 0),
        Reading("each", "map", "parts", ("call",), None),
    ]


def test_a_subgraph_keeps_its_copy_of_a_shared_channel(threads, start):
    child, graph = (StateGraph({"items": Channel(default=[1])}) for _ in range(2))
    child.add_node("ask", kind="approval")
    child.add_edge(START, "ask")
    graph.add_node("call", child, shares=["items"])
    graph.add_edge(START, "call")
    start(graph)

    assert effects_of(threads.database, "t").readings == [Reading("call", "subgraph", "items", (), 0)]


def test_a_node_that_has_begun_keeps_its_calls(threads, start):
    graph = StateGraph({"n": Channel(default=1)})
    graph.add_node("pay", lambda state, ctx: {"n": [ctx.once("look", lambda: state["n"]), ctx.ask("Sure?")]})
    graph.add_edge(START, "pay")
    start(graph)

    assert effects_of(threads.database, "t").too_late_for({(): ["n"]}) == [
        Reading("pay", "calls", None, (), 0)
    ]


def test_a_completed_run_is_forked_after_the_last_step_that_wrote_the_values(threads, start):
    runner = start(around(kind="map", over="items"))
    threads.update_state("t", {"items": [9]})
    effects = effects_of(threads.database, "t")

    assert effects.is_over and effects_of(threads.database, "t", step=5).is_over
    assert not effects_of(threads.database, "t", step=4).is_over
    steps = [effects.after_writers(names) for names in (["own"], ["items"], ["items", "seen"], ["other"])]
    assert steps == [0, 1, 4, None]
    finish(runner, fork := threads.fork("t", 1, {"items": [7]}))
    assert effects_of(threads.database, fork).after_writers(["times"]) == 2  # which keeps the fork's own edit


def test_edits_of_several_parts_are_saved_together_or_not_at_all(threads, start):
    runner = start(around(kind="map", over="items", locals=["own"]), interrupt_before=["work"])
    item, whole = Edit({"own": "mine"}, ("outer", 1), {"own": None}), Edit({"own": "all"}, (), {"own": None})
    before = len(runner.history("t"))

    with pytest.raises(Conflict, match="changed elsewhere"):
        threads.update_state("t", {}, more=[whole, item._replace(seen={"own": "stale"})])
    with pytest.raises(InputError, match="not this map item's own"):
        threads.update_state("t", {}, more=[whole, Edit({"other": 1}, ("outer", 0))])
    assert len(runner.history("t")) == before

    fork = threads.fork("t", 2, more=[item, whole])
    threads.update_state("t", {}, more=[item, whole])
    assert finish(runner, "t")["seen"] == finish(runner, fork)["seen"] == ["all", "mine"]
