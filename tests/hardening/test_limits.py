"""Far past each limit of a run or a request, under a cap on memory and time, comes a refusal or a queue."""

import itertools
import json

import psutil
import pytest

from tests.hardening.confined import client, limited, limits, linux_only, studio
from tests.live_server import Server, until

pytestmark = linux_only

MEMORY, SECONDS = 900 * 2**20, 20
STEPS = """
import itertools, time
from pathlib import Path

def text(state): return {"value": "x" * 100_000_000}
def rows(state): return {"value": [[0] * 10**4] * 10**6}
def keys(state): return {"value": dict.fromkeys(map(str, range(10**5)), [0] * 10**5)}
def more(state): return {"log": "x" * 30_000_000}
def many(state): return range(10**12)
def endless(state): return itertools.count()
def gated(state):
    while not Path("open").exists():
        time.sleep(0.05)
"""
AGAIN = "[{from: START, to: a}, {from: a, to: a}]"
MAPPED = "[{from: START, to: a}, {from: a, to: b, route: body}]"


def call(name):
    return f"{{kind: function, call: 'steps.py:{name}'}}"


def write(folder, node, edges):
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    (folder / "g.graph.yaml").write_text(
        "state: {value: {default: 0}, log: {default: [], reducer: append}}\nmax_iterations: 100\n"
        f"nodes: {{a: {node}, b: {{kind: set}}}}\nedges: {edges}",
        encoding="utf-8",
    )


TOO_MUCH = {
    "a long text": (call("text"), AGAIN, "more than 64 MB"),
    "one list many times": (call("rows"), AGAIN, "more than 64 MB"),
    "one list under many keys": (call("keys"), AGAIN, "more than 64 MB"),
    "a list that is appended to": (call("more"), AGAIN, "more than 64 MB"),
    "a map over a long list": ("{kind: map, over: '[0] * 1000000'}", MAPPED, "at most 100,000"),
    "a map over a vast range": ("{kind: map, over: {call: 'steps.py:many'}}", MAPPED, "at most 100,000"),
    "a map over no end": ("{kind: map, over: {call: 'steps.py:endless'}}", MAPPED, "list"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_large_a_value_or_a_map_fails_its_node(tmp_path, case):
    node, edges, refusal = TOO_MUCH[case]
    write(tmp_path, node, edges)

    done = studio(tmp_path, "run", "g.graph.yaml", under=limits(DATA=MEMORY, CPU=SECONDS))

    assert (done.returncode, refusal in done.stderr) == (1, True), done.stderr[-2000:]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("project"), call("gated"), "[{from: START, to: a}]")
    with Server(folder, env={"STUDIO_WORKERS": "3"}) as server:
        used = psutil.Process(server.process.pid).memory_info().data
        with limited(server, "DATA", used + MEMORY):
            yield server
        assert "Traceback" not in server.log, server.log


def test_a_body_larger_than_memory_is_refused(server):
    with client(server) as web:
        # Twice what the server may hold.
        response = web.post("/api/threads", content=itertools.repeat(b" " * 2**20, 2 * MEMORY // 2**20))

    assert (response.status_code, "32 MiB" in response.json()["detail"]) == (413, True)


def test_a_body_that_fits_but_holds_too_large_a_value_starts_nothing(server):
    body = {"graph": "g.graph.yaml", "thread_id": "large", "input": {"value": [0] * 9_000_000}}
    with client(server) as web:
        response = web.post("/api/threads", content=json.dumps(body, separators=(",", ":")))

        assert (response.status_code, "64 MB" in response.json()["detail"]) == (400, True)
        assert web.get("/api/threads/large").status_code == 404


def test_runs_past_the_limit_wait_without_a_process_and_all_end(server):
    with client(server) as web:

        def count(status):
            return web.get("/api/threads", params={"status": status, "limit": 1}).json()["total"]

        for _ in range(30):
            assert web.post("/api/threads", json={"graph": "g.graph.yaml", "wait": False}).status_code == 202
        until(lambda: count("running") == 3)

        assert count("ready") == 27
        children = psutil.Process(server.process.pid).children()
        assert sum(len(each.children()) for each in children) <= 3 + 1  # one worker is a spare
        (server.folder / "open").touch()
        until(lambda: count("completed") == 30)
