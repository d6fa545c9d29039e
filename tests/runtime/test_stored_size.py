"""However a long value gets a small change, the thread stores the value once, and shows it whole."""

from contextlib import closing

import pytest
from sqlalchemy import func, select

from studio import Channel, Store
from studio.runtime.threads import Threads
from studio.runtime.trace.comparison import side_of
from studio.runtime.trace.reader import traced
from studio.store.codec import dumps
from studio.store.database import Database
from studio.store.tables import PAUSES, RECORDS
from tests.engine.graphs import draw

DOC = {f"key {number}": f"{number:>1000}" for number in range(100)}
ONCE = 1.5 * len(dumps(DOC))
CHANNELS = {"doc": Channel(), "log": Channel(default=[], reducer="append")}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "runs.db") as store:
        yield store


@pytest.fixture
def threads(tmp_path):
    with closing(Database(tmp_path / "runs.db")) as database:
        yield Threads(database)


def stored_size(threads):
    with threads.database.read() as connection:
        sizes = (select(func.sum(func.length(column))) for column in (RECORDS.c.data, PAUSES.c.answer))
        return sum(connection.scalar(size) or 0 for size in sizes)


def version(number):
    return {**DOC, "key 7": number}


def revise(state):
    return {"doc": {**state["doc"], "key 7": len(state["log"])}, "log": None}


def thrice(body, edges="", channels=CHANNELS, **nodes):
    return draw(f"START>l l>a:body {edges}", channels, l={"kind": "loop", "times": 3}, a=body, **nodes)


@pytest.mark.parametrize("reducer", ["replace", "merge", lambda old, new: {**old, **new}])
def test_in_a_loop(store, threads, reducer):
    runner = thrice(revise, channels={"doc": Channel(reducer=reducer)}).compile(store)
    runner.invoke({"doc": DOC}, thread_id="t")

    assert stored_size(threads) < ONCE
    compared = [step.writes[0][2] for step in side_of(threads.database, "t").steps if step.node == "a"]
    assert compared == [version(0), version(1), version(2)]


def test_where_a_reducer_in_python_joins_branches(store, threads):
    def own_key(name):
        return lambda state: {"doc": {name: len(state["log"])}, "log": name}

    channels = {"doc": Channel(reducer=lambda old, new: {**old, **new})}
    graph = thrice({}, "a>b>d a>c>d", channels, b=own_key("key 1"), c=own_key("key 2"))
    run = graph.compile(store).invoke({"doc": DOC}, thread_id="t")

    assert stored_size(threads) < ONCE
    assert threads.get("t").state["doc"] == run.state["doc"] == {**DOC, "key 1": 9, "key 2": 9}


def test_by_turns_and_edits_of_a_long_default(store, threads):
    runner = draw("START>a", {"doc": Channel(default=DOC)}).compile(store)
    runner.invoke(thread_id="t")
    for number in range(3):
        runner.update_state("t", {"doc": version(-number)})
        runner.invoke({"doc": version(number)}, thread_id="t")

    assert stored_size(threads) < ONCE
    assert dumps(threads.get("t").state) == dumps({"log": ["a"] * 4, "doc": version(2)})


@pytest.mark.parametrize("given", ["doc", "doc | {'key 1': 1}"])
def test_through_a_subgraph(store, threads, given):
    inner = draw("START>x", {"own": Channel()}, x=lambda state: {"own": {**state["own"], "key 7": 0}})
    call = {"kind": "subgraph", "fn": inner, "inputs": {"own": given}, "outputs": {"doc": "own"}}
    run = thrice(call).compile(store).invoke({"doc": DOC}, thread_id="t")

    assert stored_size(threads) < ONCE
    assert threads.get("t").state == run.state
    assert [step.state["own"] for step in threads.history("t") if step.node == "x"] == [run.state["doc"]] * 3


def pause_events(threads, name):
    return [event.data["data"] for _, some in threads.events(name) for event in some if event.type == "pause"]


@pytest.mark.parametrize("reducer", ["replace", "merge"])
def test_by_the_edits_of_approvals(store, threads, reducer):
    approval = {"kind": "approval", "show": ["doc"], "edit": ["doc"]}
    runner, live = thrice(approval, channels={"doc": Channel(reducer=reducer)}).compile(store), []
    run = runner.invoke({"doc": DOC}, thread_id="t", on_event=live.append)
    asked = [{"show": {"doc": doc}, "edit": {"doc": doc}} for doc in (DOC, version(0), version(1))]
    for number in range(3):
        assert run.pending[0].data == threads.inbox()[0].pause.data == asked[number]
        run = runner.answer("t", "approve", updates={"doc": version(number)}, on_event=live.append)

    assert stored_size(threads) < ONCE
    assert run.state["doc"] == threads.get("t").state["doc"] == version(2)
    past = threads.inbox(settled=True)[::-1]
    assert [entry.pause.data for entry in past] == pause_events(threads, "t") == asked
    assert [event.data["data"] for event in live if event.type == "pause"] == asked
    assert [entry.answer["updates"] for entry in past] == [{"doc": version(number)} for number in range(3)]
    assert pause_events(threads, threads.fork("t", threads.summary("t").steps)) == asked


def test_by_edits_while_an_approval_waits(store, threads):
    runner = draw("START>ok", CHANNELS, ok={"kind": "approval", "edit": ["doc"]}).compile(store)
    runner.invoke({"doc": DOC}, thread_id="t")
    for number in range(3):
        runner.update_state("t", {"doc": version(number)})
    runner.update_state("t", {"log": ["not shown"]})

    (pause,) = threads.pending("t")
    assert (pause.revision, pause.data["edit"]) == (4, {"doc": version(2)})
    assert [data["edit"]["doc"] for data in pause_events(threads, "t")] == [DOC, *map(version, range(3))]
    assert stored_size(threads) < ONCE


def test_an_answer_keeps_its_value_though_the_state_is_edited_before_it_is_used(store, threads):
    runner = draw("START>a", CHANNELS, settings={"interrupt_before": ["a"]}).compile(store)
    runner.invoke({"doc": DOC}, thread_id="t")
    threads.answer("t", "approve", updates={"doc": version(1)})
    assert stored_size(threads) < ONCE
    runner.update_state("t", {"doc": {"something": "else"}})

    assert runner.invoke(thread_id="t").state["doc"] == version(1)


def test_in_the_items_of_a_map(store, threads):
    each = {"kind": "map", "over": "doc['parts']", "as_": "part"}
    graph = thrice(each, "a>b:body", b=lambda state: {"part": {**state["part"], "key 7": 0}})
    halves = [dict(list(DOC.items())[:50]), dict(list(DOC.items())[50:])]
    graph.compile(store).invoke({"doc": {"parts": halves}}, thread_id="t")

    assert stored_size(threads) < ONCE
    changed = sorted(dumps(step.state["part"]) for step in threads.history("t") if step.node == "b")
    assert changed == [dumps({**half, "key 7": 0}) for half in halves for _ in range(3)]
    assert [visit.items for visit in traced(threads.database, "t")[1].visits["a",]] == [halves] * 3
