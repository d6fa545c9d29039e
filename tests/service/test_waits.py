"""Waits under two real servers on one database."""

from contextlib import closing
from time import time

import httpx
import pytest

from studio.runtime.reading import ThreadReader
from studio.store.database import Database
from tests import waits
from tests.live_server import PATIENCE, Server, until

FILES = {
    "order.graph.yaml": """
state: {amount: {type: number}}
nodes:
  paid: {kind: wait, signal: stop, into: amount}
  later: {kind: wait, for: 2d}
  note: {kind: function, call: "steps.py:note"}
edges: [{from: START, to: paid}, {from: paid, to: later}, {from: later, to: note}]
""",
    "nap.graph.yaml": """
nodes: {nap: {kind: wait, for: 1m}}
edges: [{from: START, to: nap}]
""",
    "flaky.graph.yaml": """
nodes:
  call: {kind: function, call: "steps.py:refuse", retry: {attempts: 3, wait: 3600}}
edges: [{from: START, to: call}]
""",
    "around.graph.yaml": """
nodes:
  inner: {kind: subgraph, graph: once.graph.yaml, retry: {attempts: 3, wait: 3600}}
edges: [{from: START, to: inner}]
""",
    "once.graph.yaml": """
nodes:
  call: {kind: function, call: "steps.py:refuse"}
edges: [{from: START, to: call}]
""",
    "each.graph.yaml": """
nodes:
  each: {kind: map, over: "[1, 2, 3]", as: item, concurrency: 1}
  begin: {kind: set}
  call: {kind: function, call: "steps.py:refuse_once", retry: {attempts: 2, wait: 3600}}
edges: [{from: START, to: each}, {from: each, to: begin, route: body}, {from: begin, to: call}]
""",
    "steps.py": """
from pathlib import Path

def note(state, ctx):
    with Path(__file__).with_name(ctx.thread_id).open("a") as file:
        file.write("x")

def refuse(state, ctx):
    note(state, ctx)
    raise ValueError("busy")

def refuse_once(state, ctx):
    (refuse if ctx.attempt == 1 else note)(state, ctx)
""",
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    with Server(folder, unattended=True) as first, Server(folder, unattended=True) as second:
        yield first, second
        assert "Traceback" not in first.log + second.log


def call(server, path, body=None, method="POST"):
    with httpx.Client(headers=server.headers, trust_env=False, timeout=PATIENCE) as client:
        return client.request("GET" if body is None else method, f"{server.url}/api{path}", json=body)


def let_the_time_come(server, pause):
    with closing(Database(None, server.folder)) as database:
        waits.let_the_time_come(database, pause["id"])


def test_a_thread_takes_its_signal_and_goes_on_once_after_a_restart(servers):
    first, second = servers
    assert (
        call(first, "/threads", {"graph": "order.graph.yaml", "thread_id": "o"}).json()["reason"] == "signal"
    )
    assert call(first, "/pauses").json()["total"] == 0
    assert call(second, "/threads/o/signals/stop", {"value": "much"}).status_code == 422
    assert call(second, "/threads/o/signals/other", {}).status_code == 404
    sent = [call(each, "/threads/o/signals/stop", {"value": 3, "key": "k"}) for each in servers]
    assert [each.headers["Studio-Signal"] for each in sent] == ["delivered", "repeated"]
    (pause,) = sent[0].json()["pending"]

    first.restart()
    assert call(first, "/threads/o/resume", {}).json()["pending"] == [pause]
    let_the_time_come(first, pause)

    until(lambda: call(first, "/threads/o").json()["status"] == "completed")
    assert (first.folder / "o").read_text() == "x"
    assert call(first, "/threads/o/signals/stop", {}).status_code == 409


def test_a_server_that_shuts_down_leaves_a_short_wait_to_the_next(servers):
    first, second = servers
    second.kill()
    call(first, "/threads", {"graph": "nap.graph.yaml", "thread_id": "nap", "wait": False})
    (pause,) = until(lambda: call(first, "/threads/nap").json()["pending"])

    first.process.terminate()
    first.process.wait()
    with closing(Database(None, first.folder)) as database:
        assert ThreadReader(database).summary("nap").queued
    for server in servers:
        server.start()
    let_the_time_come(second, pause)

    until(lambda: call(second, "/threads/nap").json()["status"] == "completed")


@pytest.mark.parametrize("graph", ["flaky", "around"])
def test_a_long_retry_wait_frees_the_worker_and_keeps_its_count(servers, graph):
    first, second = servers
    call(first, "/threads", {"graph": f"{graph}.graph.yaml", "thread_id": graph, "wait": False})
    seen = []

    def next_wait():
        thread = call(second, f"/threads/{graph}").json()
        is_new = thread["reason"] == "retry" and thread["pending"] and thread["pending"][0] not in seen
        return is_new and thread["pending"][0]

    for attempts, seconds in ((1, 3600), (2, 7200)):
        seen.append(pause := until(next_wait))
        assert seconds - 600 < pause["deadline"] - time() <= seconds
        call(second, f"/threads/{graph}/resume", {"wait": False})
        seen.clear()
        seen.append(until(next_wait))
        assert (seen, len((first.folder / graph).read_text())) == ([pause], attempts)
        let_the_time_come(first, pause)

    until(lambda: call(first, f"/threads/{graph}").json()["status"] == "failed")
    assert (first.folder / graph).read_text() == "xxx"


def test_an_item_keeps_its_place_in_a_map_through_a_long_retry_wait(servers):
    first, second = servers
    call(first, "/threads", {"graph": "each.graph.yaml", "thread_id": "each", "wait": False})
    seen = []

    def next_waits():
        thread = call(second, "/threads/each").json()
        return thread["reason"] == "retry" and [
            pause for pause in thread["pending"] if pause["id"] not in seen
        ]

    for calls in (1, 3, 5):
        until(next_waits)
        call(second, "/threads/each/state", {"updates": {"edit": calls}}, "PATCH").raise_for_status()
        call(second, "/threads/each/resume", {"wait": False})
        (pause,) = until(next_waits)
        assert len((first.folder / "each").read_text()) == calls
        seen.append(pause["id"])
        let_the_time_come(first, pause)

    until(lambda: call(first, "/threads/each").json()["status"] == "completed")
