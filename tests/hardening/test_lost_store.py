"""A store that is deleted, moved or held under a live server: the cause is told at once, and logged."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from studio import InputError
from studio.service.workers.link import ServerEnd
from studio.service.workspace.project import Project
from tests.hardening.confined import client, linux_only
from tests.live_server import Server, until

pytestmark = linux_only

FILES = {
    "quick.graph.yaml": "nodes: {a: {kind: set}}\nedges: [{from: START, to: a}]",
    "wait.graph.yaml": "nodes: {a: {kind: function, call: 'wait.py:wait'}}\nedges: [{from: START, to: a}]",
    "wait.py": """
import pathlib, time
def wait(state):
    (flag := pathlib.Path(state["flag"])).touch()
    while flag.exists():
        time.sleep(0.02)
""",
}
QUICK = {"graph": "quick.graph.yaml"}
GONE = "its folder was deleted, moved or renamed"


@pytest.fixture
def folder(tmp_path):
    (project := tmp_path / "project").mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text, encoding="utf-8")
    return project


@pytest.fixture
def server(folder):
    with Server(folder, env={"STUDIO_WORKERS": "1"}) as started:
        yield started
        assert "Traceback" not in started.log, started.log


def is_refused(response, cause):
    return response.status_code == 503 and cause in response.text


def test_a_deleted_store_is_named_and_not_made_anew(server, folder):
    with client(server) as web:
        shutil.rmtree(folder / ".studio")

        assert is_refused(web.post("/api/threads", json=QUICK), GONE)
        assert is_refused(web.get("/api/threads"), GONE)
        until(lambda: GONE in server.log)
        assert [path for path in ("/", "/runs", "/approvals") if GONE not in web.get(path).text] == []
        assert not (folder / ".studio").exists()


def test_a_renamed_folder_is_named_to_whoever_waits_and_all_goes_on_once_it_is_back(server, folder, tmp_path):
    flag = tmp_path / "flag"
    slow = {"graph": "wait.graph.yaml", "thread_id": "slow", "input": {"flag": str(flag)}}
    with client(server) as web, ThreadPoolExecutor() as pool:
        waiting = pool.submit(web.post, "/api/threads", json=slow)
        until(flag.exists)
        web.post("/api/threads", json=QUICK | {"thread_id": "queued", "wait": False})

        moved = folder.rename(tmp_path / "renamed")

        assert is_refused(waiting.result(), GONE)
        assert is_refused(web.post("/api/threads", json=QUICK), GONE)
        flag.unlink()
        until(lambda: server.log.count(GONE) >= 3, "the worker to end")
        until(lambda: web.get("/health").status_code == 503, "the server to notice")
        assert not folder.exists()

        moved.rename(folder)

        until(lambda: web.get("/api/threads/queued").json()["status"] == "completed")
        until(lambda: web.get("/api/threads/slow").json()["status"] == "crashed")
        until(lambda: "The database works again." in server.log)


def test_a_suspended_writer_is_named_on_the_pages(server, folder):
    command = [
        sys.executable,
        "-m",
        "tests.store.sqlite_peer",
        folder / ".studio/studio.db",
        "write_slowly",
        "{}",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with client(server) as web, psutil.Popen(command, cwd=Path(__file__).parents[2], **pipes) as holder:
        try:
            assert holder.stdout.readline()
            holder.suspend()
            until(lambda: f"It is held by process {holder.pid}" in web.get("/runs").text)
        finally:
            holder.kill()
        assert web.post("/api/threads", json=QUICK).json()["status"] == "completed"


def test_a_save_does_not_make_a_renamed_folder_anew(folder, tmp_path):
    project = Project(folder)
    folder.rename(tmp_path / "renamed")
    with pytest.raises(InputError, match=r"Cannot save new\.graph\.yaml: .* was deleted, moved or renamed"):
        project.create("new")
    assert not folder.exists()


def test_a_worker_that_starts_as_the_store_is_deleted_does_not_make_it_anew(tmp_path):
    link = ServerEnd()
    setup = {"link": link.address, "target": str(tmp_path / ".studio/studio.db"), "folder": str(tmp_path)}
    command = [sys.executable, "-m", "studio.service.workers.worker"]
    with (tmp_path / "out").open("wb") as out, ThreadPoolExecutor() as pool:
        pool.submit(lambda: list(link.messages()))
        ended = subprocess.run(
            command, input=json.dumps(setup), stdout=out, stderr=subprocess.PIPE, text=True
        )
        link.close()

    assert (ended.returncode, GONE in ended.stderr, (tmp_path / ".studio").exists()) == (1, True, False)
