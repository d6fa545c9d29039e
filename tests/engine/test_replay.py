"""Reading a stored thread, which defers a lone branch's appends, gives the state that the run had."""

import operator

import pytest

from studio import Channel, Store
from studio.engine import writes
from studio.runtime import replays
from studio.store import snapshots
from tests.engine.graphs import draw

CHANNELS = {
    "items": Channel(default=[]),
    "joined": Channel(default=[], reducer=operator.add),
    "recent": Channel(default=[], reducer="append", keep=2),
}


def grow(state):
    long = "x" * 600  # so that a replacement is stored as what it adds
    return {"log": len(state["log"]), "items": [*state["items"], long], "joined": [long], "recent": long}


def reverse(state):
    return {"log": "reversed", "items": [len(state["items"]), *state["items"]]}


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("START>a>b>c>d>e", {"c": reverse}),
        ("START>a>b>c>e b>d>e", {}),
        ("START>a>b>e b>c:body c>d", {"b": {"kind": "loop", "times": 3}}),
        ("START>a>b>e b>c:body c>d", {"b": {"kind": "map", "over": [1]}}),
        ("START>a>b>c>d>e", {"c": {"fn": draw("START>x>y"), "kind": "subgraph", "outputs": {"log": "log"}}}),
    ],
    ids=["chain", "fork", "loop", "map", "subgraph"],
)
def test_a_stored_thread_reads_as_it_ran(edges, nodes):
    runner = draw(edges, CHANNELS, **dict.fromkeys("abcde", grow) | nodes).compile(Store(":memory:"))
    state = runner.invoke(thread_id="t").state

    assert runner.get_state("t") == state == runner.history("t")[-1].state


def test_reading_a_long_run_does_not_copy_its_list_at_each_step(monkeypatch):
    graph = draw("START>each each>a:body", each={"kind": "loop", "times": 50})
    runner = graph.compile(Store(":memory:"))
    runner.invoke(thread_id="t")
    replays.kept.clear()
    monkeypatch.setattr(snapshots, "load", lambda *_: None)
    copies, extended = [], writes._extended
    monkeypatch.setattr(writes, "_extended", lambda old, items: copies.append(old) or extended(old, items))

    assert runner.get_state("t") == {"log": ["a"] * 50}
    assert len(copies) == 1
