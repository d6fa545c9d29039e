import asyncio
import sys
from collections import Counter

import pytest

from studio import START, Channel, Retry, RunFailed, StateGraph
from studio.engine.hosts import Host
from tests.engine.graphs import Signal, broken, draw, fails, log_of
from tests.live_server import until

AT_ONCE = Retry(attempts=3, wait=0)
TELLS = {"kind": "set", "values": {"log": "f'{error.node} {error.type}'"}}


async def forever(state):
    await asyncio.Event().wait()


def test_a_failure_is_chained_from_its_cause_and_shows_only_the_users_frames():
    with pytest.raises(RunFailed, match='Node "b" failed: ValueError: broke') as failure:
        log_of(draw("START>a>b", b=broken))
    run = failure.value.run
    assert isinstance(failure.value.__cause__, ValueError)
    assert (run.status, run.state["log"]) == ("failed", ["a"])
    assert run.error["traceback"].count("File") == 1
    assert "in broken" in run.error["traceback"]


def test_an_exit_within_a_nodes_own_task_fails_the_node():
    async def leave():
        sys.exit(2)

    async def node(state):
        await asyncio.gather(leave())

    with pytest.raises(RunFailed, match="exited with code 2"):
        log_of(draw("START>a", a=node))


def test_an_object_in_the_state_that_is_read_by_attribute_says_how_to_read_it():
    graph = draw("START>a", {"user": Channel(default={"name": "Ann"})}, a=lambda state: state.user.name)
    with pytest.raises(RunFailed, match=r'Write \["name"\] instead of .name'):
        log_of(graph)


def test_retries_wait_longer_each_time_with_one_idempotency_key():
    seen, events = [], []

    def flaky(state, ctx):
        seen.append((ctx.attempt, ctx.idempotency_key))
        assert ctx.attempt == 3

    runner = draw("START>a", a={"fn": flaky, "retry": Retry(attempts=3, wait=0.01, backoff=3)}).compile()
    runner.invoke(on_event=events.append)
    runner.invoke()
    assert [attempt for attempt, _ in seen] == [1, 2, 3] * 2
    assert len({key for _, key in seen[:3]}) == len({key for _, key in seen}) - 1 == 1
    assert [event.data["wait"] for event in events if event.type == "node_retry"] == [0.01, 0.03]


def test_the_error_edge_is_followed_after_the_retries_and_only_its_handler_sees_the_error():
    calls = Counter()
    graph = draw(
        "START>a>b a>h!error h>z",
        a={"fn": fails("a", 9, calls), "retry": AT_ONCE},
        h=lambda state, ctx: {"log": [state["error"], ctx.error["node"]]},
        z=lambda state, ctx: {"log": ["error" in state, ctx.error]},
    )
    assert log_of(graph) == [[{"node": "a", "type": "ValueError", "message": "a broke"}, "a"], [False, None]]
    assert calls["a"] == 3


@pytest.mark.parametrize(
    ("edges", "log"), [("a>late!timeout a>h!error", ["late"]), ("a>h!error", ["a TimeoutError"])]
)
def test_a_timeout_takes_its_own_edge_or_else_the_error_edge(edges, log):
    assert log_of(draw(f"START>a {edges}", a={"fn": forever, "timeout": 0.01}, h=TELLS)) == log


@pytest.mark.parametrize("engine_is_late", [False, True])
def test_a_cancelled_node_has_tidied_up_when_the_call_returns(monkeypatch, engine_is_late):
    tidied, spawn = [], Host.spawn

    def spawn_and_lag(host, work):
        """As on a busy machine, the engine's thread goes on only after the timeout."""
        cancel = spawn(host, work)
        until(lambda: host.inbox)
        return cancel

    if engine_is_late:
        monkeypatch.setattr(Host, "spawn", spawn_and_lag)

    async def node(state):
        try:
            await forever(state)
        finally:
            await asyncio.sleep(0.02)
            tidied.append(True)

    assert log_of(draw("START>a a>late!timeout", a={"fn": node, "timeout": 0.01})) == ["late"]
    assert tidied


def test_a_timeout_error_that_the_node_raises_is_an_ordinary_error():
    def node(state):
        raise TimeoutError

    assert log_of(draw("START>a a>late!timeout a>h!error", a={"fn": node, "timeout": 30})) == ["h"]


def test_the_late_result_of_a_sync_function_is_dropped(timeout_when):
    started, handled, returned = Signal(), Signal(), Signal()

    def slow(state):
        started.set()
        handled.arrives()
        returned.set()
        return {"log": "slow"}

    node = {"fn": slow, "timeout": timeout_when(started.is_set)}
    graph = draw("START>a a>h!timeout h>z", a=node, z=returned.then("z"))
    assert log_of(graph, on_event=handled.after("h")) == ["h", "z"]


def test_a_node_that_exits_is_a_failure():
    with pytest.raises(RunFailed, match="exited with code 3"):
        log_of(draw("START>a", a=lambda state: sys.exit(3)))


@pytest.mark.parametrize(
    ("edges", "nodes", "log"),
    [
        ("c>a:branch c>b:branch a>j b>j", {"c": {"kind": "parallel"}}, ["b"]),
        ("c>b:body b>a", {"c": {"kind": "loop", "times": 3}}, ["b"]),
        ("c>b:body b>a", {"c": {"kind": "map", "over": [1, 2]}}, ["b", "b"]),
        (
            "c>l:true l>b:body b>a l>y",
            {"c": {"kind": "decision", "condition": True}, "l": {"kind": "loop", "times": 2}},
            ["b"],
        ),
        ("", {"c": {"kind": "subgraph", "graph": draw("START>b>a", a=broken)}}, []),
    ],
)
def test_a_failure_inside_reaches_the_enclosing_error_edge_once(store, edges, nodes, log):
    runner = draw(f"START>c>z c>h!error {edges}", a=broken, h=TELLS, **nodes).compile(store)
    assert runner.invoke(thread_id="t").state["log"] == runner.get_state("t")["log"] == [*log, "a ValueError"]


def test_a_subgraph_is_tried_again_from_its_start():
    calls = Counter()
    child = draw("START>a>b", calls=calls, b=fails("b", 2, calls))
    graph = draw(
        "START>s", s={"kind": "subgraph", "graph": child, "outputs": {"log": "log"}, "retry": AT_ONCE}
    )
    assert log_of(graph) == [["a", "b"]]
    assert calls == {"a": 3, "b": 3}


def test_a_subgraphs_timeout_cancels_what_runs_inside(store, timeout_when):
    started, cancelled = Signal(), Signal()

    async def hangs(state):
        started.set()
        try:
            await forever(state)
        finally:
            cancelled.set()

    node = {"kind": "subgraph", "graph": draw("START>a>b", a=hangs), "timeout": timeout_when(started.is_set)}
    runner = draw("START>s>z s>h!timeout", s=node, h=TELLS).compile(store)
    assert runner.invoke(thread_id="t").state == runner.get_state("t") == {"log": ["s TimeoutError"]}
    cancelled.arrives()
    with pytest.raises(RunFailed, match='Node "s" ran past its timeout'):
        log_of(draw("START>s", s=node | {"timeout": 0.01}))


def test_a_failure_lets_running_siblings_finish_and_starts_nothing():
    failed = Signal()
    graph = draw("START>slow>never START>a", slow=failed.then("slow"), a=broken)
    with pytest.raises(RunFailed) as failure:
        log_of(graph, on_event=failed.after("a", "node_error"))
    assert failure.value.run.state["log"] == ["slow"]


def test_a_secret_in_an_error_reaches_neither_the_run_nor_the_store(store, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-planted-0123456789")

    def leaks(state):
        raise ValueError("refused " + "sk-planted-" + str(123456789).zfill(10))

    with pytest.raises(RunFailed, match=r"refused \[SOME_API_KEY\]"):
        draw("START>a", a=leaks).compile(store).invoke()
    store.close()
    assert b"planted-0123" not in (tmp_path / "runs.db").read_bytes()


@pytest.mark.parametrize("channels", [None, {"n": Channel(), "error": Channel()}])
def test_a_handler_may_keep_its_error_in_the_state(channels):
    graph = StateGraph(channels).add_node("a", broken).add_edge(START, "a")
    graph.add_node("handler", lambda state, ctx: {"error": ctx.error}).add_edge("a", "handler", kind="error")
    assert graph.compile().invoke({"n": 1}).state["error"]["message"] == "broke"


def test_a_handler_that_passes_its_state_on_leaves_the_error_out():
    graph = StateGraph({"n": Channel()}).add_node("a", broken).add_edge(START, "a")
    graph.add_node("handler", lambda state: {**state, "n": 2}).add_edge("a", "handler", kind="error")
    assert graph.compile().invoke().state == {"n": 2}


def test_a_node_that_waits_for_a_thread_runs_when_a_subgraph_that_held_them_all_times_out(
    monkeypatch, timeout_when
):
    monkeypatch.setattr("studio.engine.node_runner.MAX_THREADS", 1)
    started, queued, over = Signal(), Signal(), Signal()

    def hog(state):
        started.set()
        over.arrives()

    async def first(state):
        await asyncio.to_thread(started.arrives)

    sub = {"kind": "subgraph", "graph": draw("START>hog", hog=hog), "timeout": timeout_when(queued.is_set)}
    graph = draw("START>sub sub>END!timeout START>first>queued", sub=sub, first=first)
    assert log_of(graph, on_event=queued.after("first")) == ["queued"]
    over.set()
