"""How `studio serve` takes a signal while a node runs."""

import os
import signal

import httpx
import psutil
import pytest

from studio.service.workers.processes import has_ended
from tests.live_server import PATIENCE, Server, until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends signals")

STEPS = """
import time
from pathlib import Path

def wait(state):
    Path("started").touch()
    while not Path("go").exists():
        time.sleep(0.02)
"""
GRAPH = """
nodes:
  wait: {kind: function, call: "steps.py:wait"}
  last: {kind: set}
edges: [{from: START, to: wait}, {from: wait, to: last}]
"""


@pytest.fixture
def server(tmp_path):
    (tmp_path / "steps.py").write_text(STEPS, encoding="utf-8")
    (tmp_path / "g.graph.yaml").write_text(GRAPH, encoding="utf-8")
    with Server(tmp_path, unattended=True) as server:
        yield server
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def web(server):
    """A client of the server, on which the thread `t` is in the middle of a node."""
    with httpx.Client(base_url=server.url, headers=server.headers, trust_env=False, timeout=PATIENCE) as web:
        web.post("/api/threads", json={"graph": "g.graph.yaml", "thread_id": "t", "wait": False})
        until((server.folder / "started").exists, "the node to start")
        yield web


def drain(server, web, number):
    server.process.send_signal(number)
    until(lambda: web.get("/health").status_code == 503, "the server to drain")


def test_ctrl_c_keeps_it_answering_until_the_node_is_done_and_then_ends_its_streams(server, web):
    with web.stream("GET", "/api/threads/t/events") as stream:
        drain(server, web, signal.SIGINT)
        assert web.get("/health").json() == {"status": "draining"}
        assert web.get("/api/threads/t").json()["status"] == "running"
        assert "is shutting down" in web.get("/runs").text
        (server.folder / "go").touch()
        *_, last = events = stream.read().decode().strip().split("\n\n")

    assert any("event: node_end" in event for event in events)
    assert "event: closed" in last and "shutting down" in last
    assert server.process.wait(PATIENCE) == 0
    assert server.log.endswith(" Stopped.\n") and "ERROR" not in server.log


def test_a_second_signal_ends_it_and_its_workers_at_once(server, web):
    family = psutil.Process(server.process.pid).children(recursive=True)
    drain(server, web, signal.SIGTERM)

    server.process.terminate()

    assert server.process.wait(PATIENCE) == 128 + signal.SIGTERM
    until(lambda: all(has_ended(each.pid) for each in family), "the workers to end")
