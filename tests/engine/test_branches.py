import asyncio
import operator
import threading
from collections import Counter
from enum import Enum

import pytest

from studio import END, FINISH, Channel, Command, RunFailed, custom_condition, max_steps, text_match
from tests.engine.graphs import PATIENCE, Signal, broken, draw, fails, log_of


def test_a_join_of_uneven_branches_runs_once_and_sees_both():
    graph = draw("START>a>j START>b>c>d>j", j=lambda state: {"log": "+".join(state["log"])})
    assert log_of(graph) == ["a", "b", "c", "d", "a+b+c+d"]


def test_a_branch_that_was_routed_elsewhere_is_not_waited_for():
    graph = draw("START>r r>a:left r>b:right a>j b>j", r={"router": "'right'"})
    assert log_of(graph) == ["r", "b", "j"]


def test_a_fast_branch_does_not_wait_for_a_slow_one_and_order_is_as_declared():
    done = Signal()
    graph = draw("START>slow>j START>a>b>j", slow=done.then("slow"))
    assert log_of(graph, on_event=done.after("b")) == ["slow", "a", "b", "j"]


def test_a_node_never_sees_a_sibling_that_finished_first():
    done = Signal()
    graph = draw("START>a START>wait>b", wait=done.then("wait"), b=lambda state: {"log": list(state["log"])})
    assert log_of(graph, on_event=done.after("a")) == ["a", "wait", ["wait"]]


def test_sync_and_async_branches_all_run_at_once():
    meeting = threading.Barrier(41, timeout=PATIENCE)

    async def elsewhere(state):
        await asyncio.to_thread(meeting.wait)

    nodes = {f"n{i}": lambda state: {"log": meeting.wait()} for i in range(40)}
    graph = draw(" ".join(f"START>{name}" for name in [*nodes, "x"]), x=elsewhere, **nodes)
    assert len(set(log_of(graph))) == 40


def test_branches_keep_their_own_channels_and_the_later_wins_a_shared_one_with_a_warning():
    channels, events = {"x": Channel(), "y": Channel(), "z": Channel()}, []
    graph = draw(
        "START>a>j START>b>j", channels, a=lambda s: {"x": 1, "z": "a"}, b=lambda s: {"y": 2, "z": "b"}
    )
    state = graph.compile().invoke(on_event=events.append).state
    assert (state["x"], state["y"], state["z"]) == (1, 2, "b")
    assert [e.data["nodes"] for e in events if e.type == "warning"] == [["a", "b"]]


def test_replacing_what_an_earlier_step_wrote_is_no_clash():
    events, write = [], lambda state: {"x": 1}
    draw("START>a>b>j START>c>j", {"x": Channel()}, a=write, b=write).compile().invoke(on_event=events.append)
    assert "warning" not in [event.type for event in events]


def test_a_custom_reducer_merges_branches_and_the_result_reads_without_it(store):
    channels = {"x": Channel(default=1, reducer=operator.mul)}
    graph = draw(
        "START>a>j START>b>j START>c",
        channels,
        a=lambda s: {"x": 2},
        b=lambda s: {"x": 3},
        c=lambda s: {"x": 5},
    )
    runner = graph.compile(store)
    assert runner.invoke(thread_id="t").state["x"] == runner.get_run("t").state["x"] == 30
    assert next(step.state["x"] for step in runner.history("t") if step.node == "j") == 6


def test_a_router_sees_its_update_and_may_pick_several_routes_beside_plain_edges():
    graph = draw(
        "START>r r>a:x r>b r>c:y r>d:default r>b:x r>e:z", r={"router": "['q', 'y', 'x'] if log else []"}
    )
    assert log_of(graph) == ["r", "a", "b", "c", "d"]


def test_a_route_with_no_edge_lists_the_routes():
    with pytest.raises(RunFailed, match=r'picked the route "up".*"left", "right"'):
        log_of(draw("START>r r>a:left r>b:right", r={"router": lambda state: "up"}))


def test_a_join_in_a_cycle_runs_once_a_round():
    graph = draw(
        "START>h h>a>j h>b>c>j j>h:again j>END:done", j={"router": "'again' if len(log) < 9 else 'done'"}
    )
    assert log_of(graph) == ["h", "a", "b", "c", "j"] * 2


def goto(name, target):
    return lambda state: Command(goto=target, update={"log": name})


def test_a_command_goes_instead_of_the_edges():
    assert log_of(draw("START>a>b a>c!jump", a=goto("a", "c"))) == ["a", "c"]
    assert log_of(draw("START>a>b", a=goto("a", END))) == ["a"]


def test_undeclared_jumps_wait_for_the_rest_then_merge():
    graph = draw(
        "START>a START>b START>c>d", a=goto("a", "x"), b=goto("b", "x"), x=lambda s: {"log": list(s["log"])}
    )
    runner = graph.compile()
    assert [node for node, _, _ in runner.stream()][-1] == "x"
    assert runner.invoke().state["log"] == ["a", "b", ["a", "b"], "c", "d"]


def test_a_jump_to_no_node_is_a_failure_that_suggests_one():
    with pytest.raises(RunFailed, match=r'jumped to "secnd".*Did you mean "second"'):
        log_of(draw("START>a>second", a=goto("a", "secnd")))


def test_finish_saves_running_siblings_and_starts_nothing():
    done = Signal()
    graph = draw("START>slow>never START>a>never2", slow=done.then("slow"), a=goto("a", FINISH))
    run = graph.compile().invoke(on_event=done.after("a"))
    assert (run.status, run.reason, run.state["log"]) == ("completed", "finished", ["slow", "a"])


def test_one_of_eight_fails_and_only_that_one_runs_again(store):
    calls = Counter()
    graph = draw(" ".join(f"START>n{i}>j" for i in range(8)), calls=calls, n3=fails("n3", calls=calls))
    runner = graph.compile(store)
    with pytest.raises(RunFailed) as failure:
        runner.invoke(thread_id="t")
    assert len(failure.value.run.state["log"]) == 7
    assert runner.invoke(thread_id="t").state["log"] == [*(f"n{i}" for i in range(8)), "j"]
    assert calls == {**{f"n{i}": 1 for i in range(8)}, "n3": 2, "j": 1}


@pytest.mark.parametrize("node", [{}, goto("a", "a")])
def test_the_cycle_guard_stops_a_self_loop_at_25_and_a_resume_goes_on(store, node):
    runner = draw("START>a" if node else "START>a>a", a=node).compile(store)
    run = runner.invoke(thread_id="t")
    assert (run.status, run.reason, len(run.state["log"])) == (
        "stopped",
        'max_iterations: node "a" ran 25 times',
        25,
    )
    assert len(runner.invoke(thread_id="t", max_iterations=3).state["log"]) == 28


def test_the_cycle_guard_spares_a_long_chain_and_holds_only_its_branch():
    assert len(log_of(draw("START>" + ">".join(f"n{i}" for i in range(100))))) == 100
    run = draw("START>a>a START>b>c>d>e").compile().invoke(max_iterations=2)
    assert (run.status, run.state["log"]) == ("stopped", ["a", "a", "b", "c", "d", "e"])


def test_the_cycle_guard_counts_through_forks_and_joins():
    run = draw("START>h h>a>h h>b>h").compile().invoke(max_iterations=3)
    assert (run.status, run.state["log"]) == ("stopped", ["h", "a", "b"] * 3)


@pytest.mark.parametrize(
    ("termination", "reason", "log"),
    [
        (max_steps(2), "max_steps", "ab"),
        (text_match("c", "log"), "text_match", "abc"),
        (text_match("b"), "text_match", "ab"),
        (max_steps(9) | custom_condition(lambda state: "a" in state["log"]), "custom_condition", "a"),
        (max_steps(4) & text_match("b", "log"), "max_steps and text_match", "abcab"),
    ],
)
def test_a_termination_condition_completes_the_run(termination, reason, log):
    run = draw("START>a>b>c>a").compile(termination=termination).invoke()
    assert (run.status, run.reason, run.state["log"]) == ("completed", reason, list(log))


def test_max_steps_counts_across_resumes_and_afresh_in_each_turn(store):
    runner = draw("START>a>a").compile(store, interrupt_after=["a"], termination=max_steps(2))
    assert [runner.invoke(thread_id="t").status for _ in range(3)] == ["paused", "completed", "completed"]
    assert runner.get_state("t") == {"log": ["a", "a"]}
    assert runner.invoke({"log": ["again"]}, thread_id="t").status == "paused"


def test_a_termination_condition_that_raises_fails_the_run_and_keeps_the_step():
    with pytest.raises(RunFailed, match="termination condition failed: ValueError") as failure:
        draw("START>a>b").compile(termination=custom_condition(broken)).invoke()
    assert failure.value.run.state["log"] == ["a"]


def test_a_jump_may_name_its_target_by_an_enum():
    place = Enum("Place", {"NEXT": "b"}, type=str)
    assert log_of(draw("START>a a>b!jump", a=lambda state: Command(goto=place.NEXT))) == ["b"]
