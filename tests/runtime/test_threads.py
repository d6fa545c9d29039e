import operator
from collections import Counter

import pytest

from studio import Channel, GraphError, InputError, NotFound, RunFailed, ThreadBusy
from studio.runtime.driving import drive
from studio.runtime.inputs import Options
from studio.runtime.threads import Threads
from tests.engine.graphs import Signal, draw, fails

N = {"n": Channel(default=0, reducer="add")}


@pytest.mark.parametrize("failing", "ab")
def test_resume_does_not_repeat_a_finished_node(store, failing):
    calls = Counter()
    graph = draw("START>a>b>c", calls=calls, **{failing: fails(failing, calls=calls)})
    with pytest.raises(RunFailed):
        graph.compile(store).invoke(thread_id="t")
    assert graph.compile(store).get_run("t").status == "failed"
    assert graph.compile(store).invoke({}, thread_id="t").state["log"] == ["a", "b", "c"]
    assert calls == {"a": 1, "b": 1, "c": 1, failing: 2}


def test_input_replaces_defaults_then_starts_turns_through_the_reducers(store):
    runner = draw(
        "START>a", {"n": Channel(default=5, reducer="add"), "m": Channel(reducer=operator.mul)}
    ).compile(store)
    first = runner.invoke({"n": 1, "m": 2, "log": ["x"]}, thread_id="t")
    assert first.state == {"log": ["x", "a"], "n": 1, "m": 2}
    assert runner.invoke(thread_id="t") == runner.invoke({"n": 9}, thread_id="t", once=True) == first
    assert runner.invoke({"n": 2, "log": ["y", "z"]}, thread_id="t").state == {
        "log": list("xayza"),
        "n": 3,
        "m": 2,
    }
    assert runner.invoke({"m": 4}, thread_id="t").state["m"] == runner.get_run("t").state["m"] == 8
    assert [step.node for step in runner.history("t")] == ["START", "a"] * 3


def test_history_gives_each_step_as_its_branch_saw_it(store):
    done = Signal()
    runner = draw("START>a>j START>b>j", a=done.then("a")).compile(store)
    runner.invoke({"log": ["in"]}, thread_id="t", on_event=done.after("b"))
    assert [
        (step.step, step.node, step.updates["log"], step.state["log"]) for step in runner.history("t")
    ] == [
        (0, "START", ["in"], ["in"]),
        (1, "b", "b", ["in", "b"]),
        (2, "a", "a", ["in", "a"]),
        (3, "j", "j", ["in", "a", "b", "j"]),
    ]


def test_a_long_history_reads_in_any_order(store):
    runner = draw("START>a>a", N, a=lambda state: {"n": 1}).compile(store)
    runner.invoke(thread_id="t", max_iterations=600)
    steps = runner.history("t")
    assert [steps[number].state["n"] for number in (600, 3, 599, 300, 0)] == [600, 3, 599, 300, 0]


def test_an_edit_reaches_every_branch_and_earlier_writes_are_not_applied_again(store):
    one = {"kind": "set", "values": {"n": "1", "log": "n"}}
    runner = draw("START>a>b>j START>c>d>j START>e", N, a=one, b=one, c=one, d=one, e=one).compile(
        store, interrupt_before=["b", "d"]
    )
    assert runner.invoke(thread_id="t").state["n"] == 3
    runner.update_state("t", {"n": 100})
    runner.update_state("t", {"n": 10}, reduce=True)
    assert runner.get_run("t").status == "paused"
    assert runner.invoke(thread_id="t").state == {"n": 112, "log": [0, 110, 0, 110, "j", 0]}
    assert [step.updates for step in runner.history("t") if step.kind == "edit"] == [{"n": 100}, {"n": 110}]


def test_a_bad_edit_is_refused_and_the_thread_still_resumes(store):
    runner = draw("START>a").compile(store, interrupt_before=["a"])
    runner.invoke(thread_id="t")
    with pytest.raises(InputError, match='"nope", which is not a channel'):
        runner.update_state("t", {"log": [], "nope": 1})
    with pytest.raises(NotFound):
        runner.update_state("other", {"log": []})
    assert runner.invoke(thread_id="t").state["log"] == ["a"]


def test_a_fork_repeats_no_step_asks_afresh_and_leaves_the_original(store):
    calls = Counter()
    runner = draw("START>a>ok>b", calls=calls, ok={"kind": "approval"}).compile(store)
    runner.invoke(thread_id="t")
    original = runner.answer("t", "approve")
    fork = runner.fork("t", 1, {"log": ["edited"]})
    assert runner.get_run(fork).status == "ready"
    assert runner.invoke(thread_id=fork).status == "paused"
    assert runner.answer(fork, "approve").state["log"] == ["edited", "b"]
    assert (runner.get_run("t"), calls) == (original, {"a": 1, "b": 2})
    with pytest.raises(NotFound, match="steps are 0 to 3"):
        runner.fork("t", 4)


def test_a_running_thread_is_busy_and_stops_after_its_current_node(store):
    def node(state):
        for attempt in (lambda: runner.invoke(thread_id="t"), lambda: runner.update_state("t", {"log": []})):
            with pytest.raises(ThreadBusy):
                attempt()
        runner.stop("t")
        return {"log": runner.get_run("t").status}

    runner = draw("START>a>b", a=node).compile(store)
    run = runner.invoke(thread_id="t")
    assert (run.status, run.reason, run.state["log"]) == ("stopped", "requested", ["running"])
    assert runner.invoke(thread_id="t").state["log"] == ["running", "b"]


def test_stopping_a_paused_thread_passes_nothing(store):
    runner = draw("START>a").compile(store, interrupt_before=["a"])
    runner.invoke(thread_id="t")
    runner.stop("t")
    assert (runner.get_run("t").status, runner.get_run("t").pending) == ("stopped", [])
    assert runner.invoke(thread_id="t").status == "paused"


def test_ctrl_c_leaves_a_resumable_thread(store):
    presses = [KeyboardInterrupt]

    def node(state):
        if presses:
            raise presses.pop()

    runner = draw("START>a>b>c", b=node).compile(store)
    with pytest.raises(KeyboardInterrupt):
        runner.invoke(thread_id="t")
    assert runner.get_run("t").reason == "interrupted"
    assert runner.invoke(thread_id="t").state["log"] == ["a", "c"]


def test_a_runner_resumes_with_its_own_graph_if_the_waiting_nodes_exist(store):
    draw("START>a>ok>b", ok={"kind": "approval"}).compile(store).invoke(thread_id="t")
    with pytest.raises(GraphError, match='waits at node "ok"'):
        draw("START>a>b").compile(store).invoke(thread_id="t")
    changed = draw(
        "START>ok>c",
        {"new": Channel(default=7)},
        ok={"kind": "approval"},
        c={"kind": "set", "values": {"log": "new"}},
    )
    assert changed.compile(store).answer("t", "approve").state == {"log": ["a", 7], "new": 7}


def test_stepping_runs_one_node_at_a_time_enters_subgraphs_and_picks_a_branch(store):
    def sets(name):
        return {"kind": "set", "values": {"log": repr(name)}}

    child = draw("START>x", x=sets("x"))
    graph = draw("START>a a>b a>s", a=sets("a"), b=sets("b"), s={"kind": "subgraph", "graph": child}).model
    threads = Threads(store._open(None))

    def held():
        return {pause.node: pause.id for pause in drive(threads.database, "t").pending}

    threads.start(graph, thread_id="t", step=True)
    waiting = held()
    assert list(waiting) == ["b", "s"]
    threads.resume("t", passing=False, step=waiting["s"])
    assert list(held()) == ["b", "x"]
    threads.resume("t", passing=False)
    assert (held(), threads.get("t").status) == ({}, "completed")

    threads.start(graph, {"log": ["again"]}, thread_id="t", options=Options(breakpoints=[("s", "x")]))
    assert list(held()) == ["x"]
