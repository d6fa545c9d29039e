"""The editor's workers last from run to run, and give way whenever a new process would do something else."""

import os
import site
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from studio.graph.files.graph_file import graph_from_data
from studio.graph.python.usage import uses_python
from studio.service.workers.processes import has_ended
from tests.service.working import at_work, graph, holds, reaches

ONE_NODE = "nodes: {it: {kind: function, call: 'steps.py:it'}}\nedges: [{from: START, to: it}]"
WAITS = """
agents: {slow: {model: scripted, replies: [done], settings: {delay: 600}}}
nodes:
  ask: {kind: llm, agent: slow, prompt: Hi, into: reply}
edges: [{from: START, to: ask}]
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text), encoding="utf-8")


def project(folder, top="", body="pass", value="None"):
    it = f"def it(state):\n    {body}\n    return dict(pid=os.getpid(), value={value})\n"
    write(folder, {"g.graph.yaml": ONE_NODE, "steps.py": f"import os, sys\n{top}\n{it}"})


async def run(studio, path="g.graph.yaml"):
    thread = await studio.runs.start(path)
    summary = await reaches(studio, thread, "completed", "failed", "crashed")
    assert summary.status == "completed", summary
    return studio.threads.get(thread).state


@pytest.fixture
def libraries(tmp_path_factory, monkeypatch):
    """A folder of installed packages, for the processes that the test starts."""
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path_factory.mktemp("user")))
    asked = [sys.executable, "-c", "import site; print(site.getusersitepackages(), end='')"]
    folder = Path(subprocess.run(asked, capture_output=True, text=True, check=True).stdout)
    assert folder != Path(site.getusersitepackages())
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")])))
    heavy = "import os, pathlib\nMODE = os.getenv('HEAVY_MODE')\npathlib.Path(%r, str(os.getpid())).touch()"
    (loads := tmp_path_factory.mktemp("loads")).mkdir(exist_ok=True)
    write(folder, {"heavy/__init__.py": heavy % str(loads)})
    return folder, lambda: {int(file.name) for file in loads.iterdir()}


@pytest.mark.parametrize("forks", {False, sys.platform == "linux"})
def test_a_worker_serves_run_after_run_until_the_python_is_edited(tmp_path, forks):
    async def scenario(studio):
        first, second = await run(studio), await run(studio)
        project(tmp_path, value="2")
        third = await run(studio)
        await holds(lambda: has_ended(first["pid"]))
        return first, second, third

    project(tmp_path, value="1")
    first, second, third = at_work(tmp_path, scenario, forks=forks)
    assert first == second
    assert (second["value"], third["value"]) == (1, 2)
    assert len({os.getpid(), second["pid"], third["pid"]}) == 3


@pytest.mark.parametrize(
    ("top", "body", "file"),
    [
        ("from helpers import V", "pass", "helpers.py"),
        ("", "from helpers import V", "helpers.py"),
        ("sys.path.insert(0, os.path.abspath('lib'))\nfrom far import V", "pass", "lib/far.py"),
        ("V = open('prompt.txt').read()", "pass", "prompt.txt"),
        ("import dotenv\ndotenv.load_dotenv('.env')", "V = os.environ['V']", ".env"),
    ],
    ids=["a sibling", "an import within a node", "a module on sys.path", "a file read on import", ".env"],
)
def test_the_next_run_sees_an_edit_to_anything_that_was_imported(tmp_path, top, body, file):
    async def scenario(studio):
        before = await run(studio)
        write(tmp_path, {file: "V = 'newer'"})
        return before["value"], (await run(studio))["value"]

    project(tmp_path, top, body, "V")
    write(tmp_path, {file: "V = 'old'"})
    before, after = at_work(tmp_path, scenario)
    assert ("old" in before, "newer" in after) == (True, True)


def test_the_next_run_sees_a_new_file_in_a_folder_that_was_listed_on_import(tmp_path):
    async def scenario(studio):
        await run(studio)
        write(tmp_path, {"prompts/b.txt": ""})
        return (await run(studio))["value"]

    project(tmp_path, "NAMES = sorted(os.listdir('prompts'))", value="NAMES")
    write(tmp_path, {"prompts/a.txt": ""})
    assert at_work(tmp_path, scenario) == ["a.txt", "b.txt"]


def test_files_that_nodes_read_and_write_cost_no_worker(tmp_path):
    async def scenario(studio):
        return [await run(studio) for _ in range(3)]

    project(tmp_path, "LOG = open('log', 'a', buffering=1)", "print(file=LOG)", "len(open('log').read())")
    states = at_work(tmp_path, scenario)
    assert [state["value"] for state in states] == [1, 2, 3]
    assert len({state["pid"] for state in states}) == 1


def test_the_worker_after_an_edit_has_the_libraries_loaded_already(tmp_path, libraries):
    async def scenario(studio):
        first = await run(studio)
        spares = await holds(lambda: loaded() - {first["pid"]})
        project(tmp_path, "import heavy", value="'edited'")
        return spares, await run(studio)

    _, loaded = libraries
    project(tmp_path, "import heavy")
    spares, state = at_work(tmp_path, scenario)
    assert (state["value"], state["pid"] in spares) == ("edited", True)


def test_a_library_is_not_loaded_ahead_of_the_setting_that_it_reads(tmp_path, libraries):
    async def scenario(studio):
        first = await run(studio)
        await holds(lambda: loaded() - {first["pid"]})
        project(tmp_path, "os.environ['HEAVY_MODE'] = 'fast'\nimport heavy", value="heavy.MODE")
        return (await run(studio))["value"]

    _, loaded = libraries
    project(tmp_path, "import heavy")
    assert at_work(tmp_path, scenario) == "fast"


def test_the_next_run_sees_an_upgraded_library(tmp_path, libraries):
    async def scenario(studio):
        await run(studio)
        write(folder, {"heavy/__init__.py": "MODE = 'upgraded'", "heavy-2.dist-info/RECORD": ""})
        return (await run(studio))["value"]

    folder, _ = libraries
    project(tmp_path, "import heavy", value="heavy.MODE")
    assert at_work(tmp_path, scenario) == "upgraded"


@pytest.mark.parametrize(
    "body",
    [
        "threading.Thread(target=threading.Event().wait).start()",
        "os.environ['LEFT'] = 'behind'",
        "sys.stdout = open(os.devnull, 'w')",
        "open('child', 'w').write(str(subprocess.Popen(SLEEP).pid))",
        "subprocess.run([sys.executable, '-c', ORPHAN])",
    ],
    ids=["a thread", "a variable", "a stream", "a child", "an orphan"],
)
def test_what_a_run_leaves_behind_ends_with_its_worker(tmp_path, body):
    async def scenario(studio):
        first = await run(studio)
        left = [first["pid"], *(int(file.read_text()) for file in tmp_path.glob("child"))]
        await holds(lambda: all(map(has_ended, left)))
        assert (await run(studio))["pid"] != first["pid"]

    top = """import subprocess, threading
SLEEP = [sys.executable, "-c", "import time; time.sleep(600)"]
ORPHAN = f"import subprocess; open('child', 'w').write(str(subprocess.Popen({SLEEP!r}).pid))" """
    project(tmp_path, top, body)
    at_work(tmp_path, scenario)


def test_each_run_starts_in_its_graphs_folder(tmp_path):
    async def scenario(studio):
        return [(await run(studio, f"{name}/g.graph.yaml"))["value"] for name in "aab"]

    for name in "ab":
        project(tmp_path / name, body="here = os.getcwd(); os.chdir('..')", value="here")
    assert at_work(tmp_path, scenario) == [str(tmp_path / name) for name in "aab"]


def test_a_worker_runs_atexit_handlers_when_the_server_closes(tmp_path):
    top = "import atexit, time\natexit.register(os.mkdir, os.path.abspath('tidied'))"
    project(tmp_path, f"{top}\natexit.register(time.sleep, 0.1)")  # the last is called first
    at_work(tmp_path, run)
    assert (tmp_path / "tidied").exists()


def test_a_worker_that_died_while_idle_costs_no_run(tmp_path):
    async def scenario(studio):
        for _ in range(3):
            psutil.Process((await run(studio))["pid"]).kill()

    project(tmp_path)
    at_work(tmp_path, scenario)


def test_runs_with_no_python_share_a_process_that_stop_and_crashes_leave_alone(tmp_path):
    async def scenario(studio):
        threads = [await studio.runs.start("waits.graph.yaml") for _ in range(20)]
        (pid,) = {(await reaches(studio, thread, "running")).pid for thread in threads}
        await studio.runs.stop(threads[0])
        await reaches(studio, threads[0], "stopped")
        await reaches(studio, await studio.runs.start(graph(tmp_path, "leave")), "crashed")
        assert {studio.threads.summary(thread).pid for thread in threads[1:]} == {pid}

    write(tmp_path, {"waits.graph.yaml": WAITS})
    at_work(tmp_path, scenario)


def test_a_full_set_of_processes_holds_up_no_run_that_can_share(tmp_path, monkeypatch):
    async def scenario(studio):
        busy = [await studio.runs.start(graph(tmp_path, "wait")) for _ in range(2)]
        await reaches(studio, busy[0], "running")
        await run(studio, "plain.graph.yaml")
        assert studio.threads.summary(busy[1]).status == "ready"
        (tmp_path / "go").touch()
        await reaches(studio, busy[1], "completed")

    monkeypatch.setattr("studio.service.workers.pool.MAX_ALONE", 1)
    write(tmp_path, {"plain.graph.yaml": "nodes: {a: {kind: set}}\nedges: [{from: START, to: a}]"})
    at_work(tmp_path, scenario)


@pytest.mark.parametrize(
    ("expected", "data"),
    [
        (True, {"nodes": {"a": {"kind": "function", "call": "steps.py:f"}}}),
        (True, {"nodes": {"a": {"kind": "llm", "schema": "steps.py:Reply"}}}),
        (True, {"nodes": {"a": {"kind": "set", "router": {"call": "steps.py:f"}}}}),
        (True, {"nodes": {"a": {"kind": "set", "values": {"x": {"call": "steps.py:f"}}}}}),
        (True, {"nodes": {"a": {"kind": "map", "over": {"call": "steps.py:f"}}}}),
        (True, {"state": {"x": {"reducer": {"call": "steps.py:f"}}}}),
        (True, {"agents": {"a": {"model": "scripted", "tools": ["steps.py:f"]}}}),
        (False, {"nodes": {"a": {"kind": "llm", "schema": {"type": "object"}, "router": "x > 1"}}}),
        (
            False,
            {"nodes": {"a": {"kind": "http", "json": {"call": "me"}}}, "agents": {"a": {"model": "x:y"}}},
        ),
    ],
)
def test_every_way_to_name_python_keeps_a_run_out_of_the_shared_process(tmp_path, expected, data):
    assert uses_python(graph_from_data(data, tmp_path / "g.graph.yaml")) is expected
