"""`studio serve`, as a process: its runs share workers, it resumes them by itself, and it drains."""

import logging
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from studio.service.workers.needs import SUSPECT_GROUPS
from studio.service.workers.processes import has_ended
from studio.store.lifecycle import MAX_CRASHES
from tests.hardening.confined import client
from tests.live_server import Server, until
from tests.service.working import at_work, graph, holds, pids, reaches

STEPS = """
import asyncio, os, time
from pathlib import Path

LOCK = asyncio.Lock()  # which serves one event loop only

def started(ctx):
    with open(f"{ctx.thread_id}.starts", "a") as file:
        print(ctx.node, os.getpid(), file=file)

def first(state, ctx):
    started(ctx)
    return {"cwd": os.getcwd(), "pid": os.getpid()}

def wait(state, ctx):
    started(ctx)
    if state.get("kills") and not Path("mended").exists():
        os._exit(7)
    if state.get("fails"):
        raise ValueError("two\\nlines \\x1b[2J")
    while not Path("go").exists():
        time.sleep(0.02)

async def last(state, ctx):
    started(ctx)
    async with LOCK:
        await asyncio.sleep(0.001)
"""
GRAPH = """
nodes:
  first: {kind: function, call: "steps.py:first"}
  wait: {kind: function, call: "steps.py:wait"}
  last: {kind: function, call: "steps.py:last"}
edges: [{from: START, to: first}, {from: first, to: wait}, {from: wait, to: last}]
"""
PATH = "flows/g.graph.yaml"
posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends SIGTERM")


@pytest.fixture
def flows(tmp_path):
    (folder := tmp_path / "flows").mkdir()
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    (folder / "g.graph.yaml").write_text(GRAPH, encoding="utf-8")
    return folder


@pytest.fixture
def server(flows):
    with Server(flows.parent, unattended=True) as started:
        yield started
        assert "Traceback" not in started.log, started.log


def start(web, name, wait=False, **values):
    return web.post("/api/threads", json={"graph": PATH, "thread_id": name, "input": values, "wait": wait})


def starts(flows, name):
    file = flows / f"{name}.starts"
    return file.read_text().split()[::2] if file.exists() else []


def ended(web, name, status="completed"):
    return until(lambda: (thread := web.get(f"/api/threads/{name}").json())["status"] == status and thread)


def test_runs_share_a_worker_in_their_graphs_folder_and_each_is_logged(server, flows):
    names = [f"t{number}" for number in range(30)]
    with client(server) as web:
        for name in names:
            start(web, name)
        until(lambda: all("wait" in starts(flows, name) for name in names), "all to run at once")
        (flows / "go").touch()
        states = [ended(web, name)["state"] for name in names]
        assert start(web, "bad", wait=True, fails=True).json()["status"] == "failed"

    ((pid, cwd),) = {(state["pid"], state["cwd"]) for state in states}
    assert (pid != server.process.pid, cwd) == (True, str(flows.resolve()))
    until(lambda: re.search(rf"bad \({PATH}, [\d.]+ s\): failed: .*two lines \\x1b", server.log))
    assert sorted(re.findall(rf"(t\d+) \({PATH}, [\d.]+ s\): completed\n", server.log)) == sorted(names)


def test_a_thread_that_kills_its_workers_is_given_up_and_the_others_complete(server, flows):
    with client(server) as web, ThreadPoolExecutor() as pool:
        innocent = pool.submit(start, web, "innocent", wait=True)
        until(lambda: "wait" in starts(flows, "innocent"))
        killer = start(web, "killer", wait=True, kills=True).json()
        (flows / "go").touch()

        assert innocent.result().json()["status"] == "completed"
        assert starts(flows, "innocent").count("first") == 1 and starts(flows, "innocent").count("wait") <= 3
        assert killer["status"] == "crashed"
        assert 'exited with code 7 in "wait"' in killer["detail"] and "not tried again" in killer["detail"]
        assert "It is resumed." in server.log

        server.restart()
        assert start(web, "later", wait=True).json()["status"] == "completed"
        assert starts(flows, "killer") == ["first", *["wait"] * MAX_CRASHES]

        (flows / "mended").touch()
        assert web.post("/api/threads/killer/resume", json={}).json()["status"] == "completed"


def test_few_threads_share_a_worker_with_a_killer_twice(server, flows):
    names = [f"t{number}" for number in range(12)]
    with client(server) as web:
        for name in names:
            start(web, name)
        until(lambda: all("wait" in starts(flows, name) for name in names))
        assert start(web, "killer", wait=True, kills=True).json()["status"] == "crashed"
        (flows / "go").touch()
        for name in names:
            ended(web, name)

    assert sum(starts(flows, name).count("wait") > 2 for name in names) <= len(names) // SUSPECT_GROUPS


def test_the_threads_of_a_killed_server_and_a_killed_command_are_resumed(server, flows):
    command = [sys.executable, "-m", "studio", "run", "g.graph.yaml", "--thread", "commanded"]
    with client(server) as web, subprocess.Popen(command, cwd=flows, stderr=subprocess.DEVNULL) as running:
        for name in ("served", "stopped"):
            start(web, name)
        until(lambda: all("wait" in starts(flows, name) for name in ("served", "stopped", "commanded")))
        web.post("/api/threads/stopped/stop", json={})
        server.restart()
        assert web.get("/api/threads/served").json()["status"] in ("ready", "running")
        running.kill()
        until(lambda: all(starts(flows, name).count("wait") == 2 for name in ("served", "commanded")))
        (flows / "go").touch()

        for name in ("served", "commanded"):
            ended(web, name)
            assert starts(flows, name) == ["first", "wait", "wait", "last"]
        assert web.get("/api/threads/stopped").json()["status"] == "stopped"


@posix_only
@pytest.mark.parametrize("to_all", [False, True], ids=["to the server", "to all its processes"])
def test_sigterm_lets_running_nodes_finish_and_the_next_start_goes_on(server, flows, to_all):
    with client(server) as web, ThreadPoolExecutor() as pool:
        waiting = pool.submit(start, web, "t", wait=True)
        until(lambda: "wait" in starts(flows, "t"))
        process = psutil.Process(server.process.pid)
        family = process.children(recursive=True)
        for each in [process, *family] if to_all else [process]:
            each.send_signal(signal.SIGTERM)
        until(lambda: "Draining" in server.log and web.get("/health").status_code == 503)
        assert start(web, "late").status_code == 202
        (flows / "go").touch()

        assert server.process.wait() == 0
        assert (waiting.result().status_code, waiting.result().json()["status"]) == (202, "ready")
        assert (starts(flows, "t"), starts(flows, "late")) == (["first", "wait"], [])
        assert all(has_ended(each.pid) for each in family)

        server.start()
        for name in ("t", "late"):
            ended(web, name)
            assert starts(flows, name) == ["first", "wait", "last"]


def test_runs_in_flight_keep_their_python_and_new_ones_get_the_edit(server, flows):
    with client(server) as web:
        start(web, "old")
        until(lambda: "wait" in starts(flows, "old"))
        (flows / "steps.py").write_text(STEPS.replace('{"cwd"', '{"new": 1, "cwd"'), encoding="utf-8")
        start(web, "new")
        until(lambda: "wait" in starts(flows, "new"))
        (flows / "go").touch()
        old, new = ended(web, "old")["state"], ended(web, "new")["state"]

    assert ("new" in old, "new" in new, starts(flows, "old")) == (False, True, ["first", "wait", "last"])
    until(lambda: has_ended(old["pid"]))


def test_a_stop_that_a_shared_worker_cannot_hear_ends_it_and_its_other_runs_go_on(tmp_path, monkeypatch):
    async def scenario(studio):
        other = await studio.runs.start(graph(tmp_path, "wait"))
        await reaches(studio, other, "running")
        busy = await studio.runs.start("hold_the_interpreter.graph.yaml")
        started = await holds(lambda: pids(tmp_path))
        await holds(lambda: sum(psutil.Process(started[0]).cpu_times()[:2]) > 1.5)
        await studio.runs.stop(busy)
        assert (await reaches(studio, busy, "stopped", "crashed")).reason == "requested"
        await holds(lambda: all(map(has_ended, started)))
        (tmp_path / "go").touch()
        assert (await reaches(studio, other, "completed", "crashed")).status == "completed"

    graph(tmp_path, "hold_the_interpreter")
    monkeypatch.setattr("studio.service.workers.pool.SHARED_GRACE_SECONDS", 0.5)
    monkeypatch.setattr("studio.service.workers.pool.HUNG_SECONDS", 2)
    at_work(tmp_path, scenario, unattended=True)


def test_a_worker_that_does_not_answer_gets_no_new_runs_and_loses_those_that_it_holds_up(
    tmp_path, monkeypatch, caplog
):
    async def scenario(studio):
        held_up = await studio.runs.start(waiting)
        await reaches(studio, held_up, "running")
        await studio.runs.start(holding)
        stalled = (await holds(lambda: pids(tmp_path)))[0]
        await holds(lambda: sum(psutil.Process(stalled).cpu_times()[:2]) > 1.5)
        await holds(lambda: f"Worker {stalled} does not answer" in caplog.text)
        (tmp_path / "go").touch()
        await reaches(studio, await studio.runs.start(waiting), "completed")
        assert (has_ended(stalled), studio.threads.summary(held_up).status) == (False, "running")

        monkeypatch.setattr("studio.service.workers.pool.STALLED_GRACE_SECONDS", 0)
        await reaches(studio, held_up, "completed")
        assert has_ended(stalled)

    waiting, holding = graph(tmp_path, "wait"), graph(tmp_path, "hold_the_interpreter")
    monkeypatch.setattr("studio.service.workers.pool.STALLED_GRACE_SECONDS", 600)
    monkeypatch.setattr("studio.service.workers.pool.HUNG_SECONDS", 600)
    caplog.set_level(logging.INFO, "studio.worker")
    at_work(tmp_path, scenario, unattended=True)
