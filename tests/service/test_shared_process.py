"""What a node on `studio serve` does to its process's streams and directory reaches no later run."""

import pytest

from tests.hardening.confined import client
from tests.live_server import Server, until

STEPS = """
import contextlib, io, os, sys, time
from pathlib import Path

HERE = Path(__file__).parent

def hold(ctx):
    (HERE / f"{ctx.thread_id}.in").touch()
    while not (HERE / f"{ctx.thread_id}.out").exists():
        time.sleep(0.02)

def capture(state, ctx):
    with io.StringIO() as outer, contextlib.redirect_stdout(outer):
        for _ in range(100):  # so that the interpreter specializes this code
            with contextlib.redirect_stdout(None), contextlib.redirect_stderr(sys.stdout):
                print("unheard")
        print(ctx.thread_id)
        hold(ctx)
        return {"heard": outer.getvalue()}

def rewrap(state):
    sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
    sys.stdout.close()

def wander(state, ctx):
    os.chdir(HERE.parent)
    hold(ctx)
    return {"cwd": os.getcwd()}

def plain(state):
    print("plain words", flush=True)
    return {"cwd": os.getcwd(), "pid": os.getpid()}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared").resolve()
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    for name in ("capture", "rewrap", "wander", "plain"):
        text = f"nodes: {{it: {{kind: function, call: 'steps.py:{name}'}}}}\nedges: [{{from: START, to: it}}]"
        (folder / f"{name}.graph.yaml").write_text(text, encoding="utf-8")
    with Server(folder, unattended=True) as started:
        yield started


@pytest.fixture
def web(server):
    with client(server) as opened:
        yield opened


def run(web, graph):
    thread = web.post("/api/threads", json={"graph": f"{graph}.graph.yaml"}).json()
    assert thread["status"] == "completed", thread
    return thread


def begin(server, web, graph, name):
    web.post("/api/threads", json={"graph": f"{graph}.graph.yaml", "thread_id": name, "wait": False})
    until((server.folder / f"{name}.in").exists)


def end(server, web, name):
    (server.folder / f"{name}.out").touch()
    until(lambda: web.get(f"/api/threads/{name}").json()["status"] == "completed")
    return web.get(f"/api/threads/{name}").json()["state"]


def test_a_redirect_captures_only_its_own_nodes_prints(server, web):
    for name in "ab":
        begin(server, web, "capture", name)
    during = run(web, "plain")
    heard = [end(server, web, name)["heard"] for name in "ab"]
    run(web, "rewrap")
    after = run(web, "plain")

    assert heard == ["a\n", "b\n"]
    assert during["state"]["pid"] == after["state"]["pid"]
    for thread in (during, after):
        assert "plain words" in web.get(f"/api/threads/{thread['thread_id']}/events").text


def test_a_change_of_directory_is_neither_undone_nor_inherited_by_a_later_run(server, web):
    begin(server, web, "wander", "w")

    assert run(web, "plain")["state"]["cwd"] == str(server.folder)
    assert end(server, web, "w")["cwd"] == str(server.folder.parent)
