"""Delivery by real servers that share a store."""

import subprocess
import sys
from threading import Event

import httpx2
import pytest

from tests.live_server import PATIENCE, Server, until
from tests.receivers import Receiver

STEPS = """
import os, pathlib, time

def die(state):
    os._exit(3)

def hold(state):
    while not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.05)
"""
GRAPHS = {
    "dies": """
notify: [{on: crashed, url: "{{ env.BASE }}/dies"}]
nodes: {a: {kind: function, call: "steps.py:die"}}
edges: [{from: START, to: a}]
""",
    "branches": """
notify: [{on: pause, url: "{{ env.BASE }}/branches"}]
nodes: {ask: {kind: approval}, hold: {kind: function, call: "steps.py:hold"}}
edges: [{from: START, to: ask}, {from: START, to: hold}, {from: ask, to: END, route: approve}]
""",
    "twice": """
notify: [{on: completed, url: "{{ env.BASE }}/slow"}, {on: completed, url: "{{ env.BASE }}/quick"}]
nodes: {a: {kind: set}}
edges: [{from: START, to: a}]
""",
    "refused": """
notify: [{on: completed, url: "{{ env.BASE }}/refused"}]
nodes: {a: {kind: set}}
edges: [{from: START, to: a}]
""",
}
SCRIPT = """
import os, sys
from studio import START, StateGraph, Store
graph = StateGraph(notify=[{"on": "crashed", "url": sys.argv[1]}])
graph.add_node("a", lambda state: os._exit(3)).add_edge(START, "a").compile(Store()).invoke()
"""


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def server(tmp_path_factory, receiver):
    folder = tmp_path_factory.mktemp("notify")
    (folder / "steps.py").write_text(STEPS)
    (folder / ".env").write_text(f"BASE={receiver.url}")
    for name, text in GRAPHS.items():
        (folder / f"{name}.graph.yaml").write_text(text)
    with Server(folder, unattended=True) as server:
        yield server
        assert "Traceback" not in server.log


def call(server, method, path, **body):
    options = {"headers": server.headers, "timeout": PATIENCE, "trust_env": False}
    return httpx2.request(method, f"{server.url}/api/threads{path}", json=body or None, **options).json()


def start(server, name, **more):
    return call(server, "POST", "", graph=f"{name}.graph.yaml", wait=False, **more)["thread_id"]


def test_a_pause_is_posted_while_another_branch_runs(server, receiver):
    thread = start(server, "branches")

    (posted,) = receiver.gets("/branches")

    assert posted.body["link"].startswith(f"{server.url}/answer/")
    assert call(server, "GET", f"/{thread}")["status"] == "running"
    (server.folder / "go").touch()


def test_a_crash_is_posted_when_the_server_gives_up_or_cannot_resume(server, receiver):
    start(server, "dies")
    (server.folder / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py", f"{receiver.url}/script"], cwd=server.folder)

    assert "Its process has died" in receiver.gets("/script")[0].body["message"]
    assert ["5 times" in posted.body["message"] for posted in receiver.gets("/dies")] == [True]


def test_a_failure_is_retried_and_shown_and_one_that_was_given_up_can_be_sent_again(server, receiver):
    statuses = iter([503, 410, 200])
    receiver.answers["/refused"] = lambda: (next(statuses), {})
    thread = start(server, "refused")

    def failures():
        return [
            (f["attempts"], f["next_attempt"])
            for f in call(server, "GET", f"/{thread}")["failed_notifications"]
        ]

    until(lambda: failures() == [(2, None)])
    until(lambda: "answered 503" in server.log and "It is given up" in server.log)
    call(server, "POST", f"/{thread}/notify")
    until(lambda: not failures())
    assert len(receiver.posted["/refused"]) == 3


def test_a_slow_receiver_holds_up_no_other_and_a_killed_senders_work_is_taken_over(server, receiver):
    answer = Event()
    receiver.answers["/slow"] = lambda: answer.wait(3 * PATIENCE) and (200, {})
    with Server(server.folder, unattended=True) as other:
        threads = sorted(start(each, "twice") for each in (server, other) * 6)
        assert sorted(posted.body["thread_id"] for posted in receiver.gets("/quick", 12)) == threads
        receiver.gets("/slow", 8)  # four from each server

        other.kill()
        answer.set()

        slow = receiver.gets("/slow", 16)
        until(lambda: sorted({posted.body["thread_id"] for posted in list(slow)}) == threads)
        assert len({posted.headers["Webhook-Id"] for posted in slow}) == 12


def test_an_editor_that_lacks_the_address_leaves_the_notification_to_a_server_that_has_it(tmp_path, receiver):
    (tmp_path / "shared.graph.yaml").write_text(GRAPHS["refused"].replace("/refused", "/shared"))
    with Server(tmp_path) as editor:
        call(editor, "POST", "", graph="shared.graph.yaml", thread_id="t")
        until(lambda: call(editor, "GET", "/t")["failed_notifications"])

        with Server(tmp_path, env={"BASE": receiver.url}, unattended=True):
            assert receiver.gets("/shared")[0].body["thread_id"] == "t"
