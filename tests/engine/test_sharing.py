"""A subgraph that shares channels with its caller."""

import pytest

from studio import Channel, GraphError, Store
from tests.engine.graphs import draw

COUNTED = {"n": Channel(default=0.1, reducer="add"), "last": Channel(default="none")}


def test_only_what_a_subgraph_changed_comes_back_to_a_join():
    child = draw("START>x>y", COUNTED, y=lambda state: {"log": f"saw {len(state['log'])}", "n": 0.2})
    sub = {"fn": child, "shares": ["log", "n", "last"]}
    graph = draw("START>a>b>join a>sub>join", COUNTED, sub=sub, b=lambda _: {"last": "b", "n": 1})

    state = graph.compile().invoke().state

    assert state == {"log": ["a", "x", "saw 2", "join"], "n": pytest.approx(1.3), "last": "b"}


def test_a_long_shared_value_survives_a_pause_and_a_new_process(tmp_path):
    def runner():
        child = draw("START>x>ask>y", ask={"kind": "approval"})
        graph = draw("START>a>sub", a=lambda _: {"log": "a" * 9000}, sub={"fn": child, "shares": ["log"]})
        return graph.compile(checkpointer=Store(tmp_path / "runs.db"))

    assert runner().invoke(thread_id="t").status == "paused"
    assert runner().answer("t", "approve").state["log"] == ["a" * 9000, "x", "y"]


def test_an_untouched_value_is_not_written_back_by_a_new_process(tmp_path):
    state = {"plan": Channel(default={"steps": [1]})}

    def runner():
        sub = {"fn": draw("START>ask", state, ask={"kind": "approval"}), "shares": ["plan"]}
        graph = draw("START>a>b>join a>sub>join", state, sub=sub, b=lambda _: {"plan": "new"})
        return graph.compile(checkpointer=Store(tmp_path / "runs.db"))

    assert runner().invoke(thread_id="t").status == "paused"
    assert runner().answer("t", "approve").state["plan"] == "new"


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"shares": ["n"]}, "not a channel of the subgraph"),
        ({"shares": ["log"], "inputs": {"log": "log"}}, "one place"),
    ],
)
def test_a_channel_that_cannot_be_shared_is_an_error(fields, problem):
    with pytest.raises(GraphError, match=problem):
        draw("START>sub", COUNTED, sub={"fn": draw("START>x"), **fields}).compile()
