import copy
import datetime
import json
import operator

import pytest

from studio import START, Channel, Command, InputError, RunFailed, StateError, StateGraph, Store
from tests.engine.graphs import draw


def after(channel, *values, store=None):
    """The channel's value once each of the values has been written to it by a node."""
    graph, last = StateGraph({"x": channel}), START
    for number, value in enumerate(values):
        graph.add_node(f"n{number}", lambda state, value=value: {"x": value}).add_edge(last, f"n{number}")
        last = f"n{number}"
    runner = graph.compile(store)
    run = runner.invoke()
    assert store is None or runner.get_run(run.thread_id).state == run.state
    return run.state["x"]


@pytest.mark.parametrize(
    ("channel", "values", "result"),
    [
        (Channel(), [1, 2], 2),
        (Channel(reducer="append"), [[1], 2], [[1], 2]),
        (Channel(default=[0], reducer="extend"), [[1], [2, 3]], [0, 1, 2, 3]),
        (
            Channel(reducer="merge"),
            [{"a": {"b": 1}, "c": 1}, {"a": {"d": 2}, "c": [2]}],
            {"a": {"b": 1, "d": 2}, "c": [2]},
        ),
        (Channel(default=1, reducer="add"), [2, 0.5], 3.5),
        (Channel(default=2, reducer=operator.mul), [3, 4], 24),
        (Channel(reducer="append", keep=2), [1, 2, 3], [2, 3]),
        (
            Channel(type="messages"),
            [[{"role": "user"}], {"role": "assistant"}],
            [{"role": "user"}, {"role": "assistant"}],
        ),
        (Channel(), [({1: (2,)},)], [{"1": [2]}]),
        (Channel(), ["\0 \ud800 数据"], "\0 \ud800 数据"),
        (Channel(), [[10**1000, 1e300, 0.1, -0.0]], [10**1000, 1e300, 0.1, -0.0]),
        (Channel(), [json.loads("[" * 200 + "]" * 200)], json.loads("[" * 200 + "]" * 200)),
    ],
)
def test_writes_go_through_the_reducer_and_read_back_the_same(store, channel, values, result):
    assert after(channel, *values, store=store) == result


def test_keep_never_parts_a_tool_result_from_its_call():
    call, result, reply = {"role": "assistant", "tool_calls": [1, 2]}, {"role": "tool"}, {"role": "assistant"}
    channel = Channel(type="messages", keep=2)
    user = {"role": "user"}
    assert after(channel, [user, reply, user, call, result, result]) == [user, call, result, result]
    assert after(channel, [call, result, result], [reply]) == [reply]
    plain = Channel(type="list", reducer="extend", keep=2)  # as conversations were trimmed in older journals
    assert after(plain, [user, call, result, result]) == [call, result, result]


def cyclic():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("channel", "value", "said"),
    [
        (Channel(), {1}, 'Node "n0" wrote a set to channel "x". State holds JSON values: return a list.'),
        (Channel(), [{"at": datetime.date(2020, 1, 1)}], "a date"),
        (Channel(), float("nan"), "the float nan"),
        (Channel(), {(1, 2): 3}, "tuple as a key"),
        (Channel(), cyclic(), "contains itself"),
        pytest.param(Channel(), 10**5000, "4,000 digits", id="huge"),
        (Channel(), ["x" * 1_000_000] * 65, "more than 64 MB"),
        (Channel(type="integer"), "1", 'wrote a string to channel "x". Its type is integer'),
        (Channel(type="number"), True, "a boolean"),
        (Channel(type="messages"), ["hello"], "It holds messages"),
        (Channel(reducer="extend"), "abc", "write a list"),
        (Channel(default="text", reducer="append"), 1, "holds a string"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_at_the_write(channel, value, said):
    with pytest.raises(RunFailed) as failure:
        after(channel, value)
    assert said in str(failure.value)


def test_a_value_cannot_outgrow_the_limit_by_doubling():
    graph = draw("START>a>a", {"x": Channel(default="x" * 1000)}, a=lambda state: {"x": [state["x"]] * 2})
    with pytest.raises(RunFailed, match="more than 64 MB"):
        graph.compile().invoke()


def test_an_unknown_channel_names_the_node_and_a_likely_one():
    with pytest.raises(
        RunFailed, match=r'Node "a" wrote to "lgo", which is not a channel. Did you mean "log"'
    ):
        draw("START>a", a=lambda state: {"lgo": 1}).compile().invoke()
    with pytest.raises(RunFailed, match='"lgo" is not a channel'):
        draw("START>a", a=lambda state: {"log": state["lgo"]}).compile().invoke()


def test_open_state_takes_any_key_and_reads_the_unwritten_as_none():
    graph = StateGraph().add_node("a", lambda state: {"saw": state["never"], "n": state.n + 1})
    assert graph.add_edge(START, "a").compile().invoke({"n": 1}).state == {"n": 2, "saw": None}


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state.update(x=1),
        lambda state: state["log"].append(1),
        lambda state: state["deep"]["a"][0].pop("b"),
        lambda state: operator.iadd(state["log"], [1]),
        lambda state: setattr(state, "log", []),
    ],
)
def test_a_node_cannot_change_state_in_place(change):
    with pytest.raises(RunFailed, match="Return an update") as failure:
        draw("START>a", {"deep": Channel(default={"a": [{"b": 1}]})}, a=change).compile().invoke()
    assert isinstance(failure.value.__cause__, StateError)


def test_copies_of_the_state_and_results_are_ordinary_values():
    def node(state):
        mine = copy.deepcopy(state)
        mine["deep"]["a"].append(json.dumps(state["deep"]))
        return {"deep": mine["deep"]}

    runner = draw("START>a", {"deep": Channel(default={"a": []})}, a=node).compile()
    runner.invoke().state["deep"]["a"].append("changed")
    assert runner.invoke().state["deep"] == {"a": ['{"a": []}']}


def test_a_value_that_its_node_changes_later_stays_as_it_was_written():
    items = [1]
    graph = draw("START>a>b", a=lambda state: {"log": items}, b=lambda state: items.append(2))
    assert graph.compile().invoke().state["log"] == [[1]]


@pytest.mark.parametrize("every", [1, 2, 5])
def test_a_list_that_a_node_holds_on_to_never_changes(every):
    held = {}

    def node(state):
        if len(state["log"]) % every == 0:
            held[len(state["log"])] = state["log"] if len(held) % 2 else iter(state["log"])
        return {"log": len(state["log"])}

    assert draw("START>a>a", a=node).compile().invoke().state["log"] == list(range(25))
    assert all(list(items) == list(range(length)) for length, items in held.items())


def test_a_command_without_goto_is_a_plain_update():
    graph = draw("START>a>b", a=lambda state: Command(update={"log": "A"}))
    assert graph.compile().invoke().state == {"log": ["A", "b"]}


def test_a_node_that_returns_no_update_is_told_what_to_return():
    with pytest.raises(RunFailed, match="Return a dict of updates"):
        draw("START>a", a=lambda state: "hello").compile().invoke()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, 'lacks "topic"'),
        ({"topic": 1}, "Its type is string"),
        ({"topic": "", "tpoic": 1}, "Did you mean"),
        ([1], "must be an object"),
    ],
)
def test_bad_input_is_refused_before_a_thread_exists(store, given, said):
    runner = draw("START>a", {"topic": Channel(type="string", required=True)}).compile(store)
    with pytest.raises(InputError, match=said):
        runner.invoke(given, thread_id="t")
    assert runner.get_state("t") is None


@pytest.mark.parametrize("reducer", [None, operator.add])
def test_a_list_that_only_grows_is_stored_by_its_new_part(store, tmp_path, reducer):
    def grow(state):
        message = f"{len(state['chat']):>1000}"
        return {"chat": [message] if reducer else [*state["chat"], message]}

    graph = draw(
        "START>each each>a:body",
        {"chat": Channel(default=[], reducer=reducer)},
        each={"kind": "loop", "times": 200},
        a=grow,
    )
    runner = graph.compile(store)
    run = runner.invoke(thread_id="t")
    assert runner.get_state("t") == run.state
    assert len(runner.history("t")[-1].state["chat"]) == 200
    store.close()
    Store(tmp_path / "empty.db").close()
    added = (tmp_path / "runs.db").stat().st_size - (tmp_path / "empty.db").stat().st_size
    assert added < 860_000  # snapshots would take 20 MB
