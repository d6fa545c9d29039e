"""Editing the state of a subgraph call or a map item that is under way."""

import pytest

from studio import START, Channel, StateGraph, Store
from studio.errors import Conflict, InputError
from studio.runtime.threads import Threads
from studio.store.database import Database
from tests.runtime.test_trace import traced


@pytest.fixture
def file(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture
def runner(file):
    """Each item waits inside a subgraph, then reports its variable, its local and what the call gave."""
    child = StateGraph({"n": Channel(type="integer", default=0)})
    child.add_node("ask", kind="approval")
    child.add_node("add", lambda state: {"n": state["n"] + 1})
    child.add_edge(START, "ask")
    child.add_edge("ask", "add")
    graph = StateGraph({"all": Channel(default=[], reducer="append"), "n": Channel(), "own": Channel()})
    graph.add_node("each", kind="map", over="[10, 20]", as_="item", locals=["n", "own"])
    graph.add_node("call", kind="subgraph", graph=child, inputs={"n": "item"}, outputs={"n": "n"})
    graph.add_node("left", lambda state: {"all": [state["item"], state["own"], state["n"]]})
    graph.add_node("right", lambda state: None)
    graph.add_node("join", lambda state: {"all": state["item"]})
    graph.add_edge(START, "each")
    graph.add_edge("each", "call", route="body")
    for side in ("left", "right"):
        graph.add_edge("call", side)
        graph.add_edge(side, "join")
    runner = graph.compile(checkpointer=Store(file))
    runner.invoke(thread_id="t")
    return runner


def finished(runner, threads, thread="t"):
    runner.invoke(thread_id=thread)
    for pause in threads.pending(thread):
        threads.answer(thread, "approve", pause=pause.id)
    return runner.invoke(thread_id=thread).state


def test_an_edit_reaches_one_call_or_one_item_and_the_latest_counts(file, runner):
    threads = Threads(Database(file))
    threads.update_state("t", {"n": 100}, within=("each", 0, "call"))
    threads.update_state("t", {"own": "lost"}, within=("each", 0))
    threads.update_state("t", {"own": "everyone's"})
    threads.update_state("t", {"own": "mine", "item": 21}, within=("each", 1))

    assert finished(runner, threads) == {
        "all": [[10, "everyone's", 101], 10, [21, "mine", 21], 21],
        "n": None,
        "own": "everyone's",
    }
    edits = [step for step in threads.history("t") if step.kind == "edit"]
    assert [step.path for step in edits] == [("each", 0, "call"), ("each", 0), (), ("each", 1)]
    assert edits[0].state == {"n": 100}
    traced(file)


def test_a_fork_edits_a_call_and_leaves_the_original_alone(file, runner):
    threads = Threads(Database(file))
    assert finished(runner, threads)["all"] == [[10, None, 11], 10, [20, None, 21], 20]
    step = next(
        each.step for each in threads.history("t") if (each.node, each.path[:2]) == ("ask", ("each", 1))
    )
    fork = threads.fork("t", step, {"n": 0}, within=("each", 1, "call"))

    assert finished(runner, threads, fork)["all"] == [[10, None, 11], 10, [20, None, 1], 20]
    assert threads.get("t").state["all"][2] == [20, None, 21]


def test_what_does_not_fit_is_not_its_own_or_has_finished_is_refused(file, runner):
    threads = Threads(Database(file))
    with pytest.raises(InputError, match='channel "n"'):
        threads.update_state("t", {"n": "text"}, within=("each", 0, "call"))
    with pytest.raises(InputError, match="not this map item's own"):
        threads.update_state("t", {"all": []}, within=("each", 0))
    finished(runner, threads)
    with pytest.raises(Conflict, match="has finished"):
        threads.update_state("t", {"item": 1}, within=("each", 0))
