import asyncio
import os
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from studio import START
from studio.errors import InputError
from studio.runtime.threads import Threads
from studio.service.studio import Studio
from studio.service.workers.processes import has_ended
from tests.live_server import Server, until
from tests.service.working import at_work, graph, holds, pids, reaches


@pytest.mark.parametrize("node", ["spin", "hold_the_interpreter"])
def test_stop_ends_a_busy_run_with_its_children_and_harms_no_other(tmp_path, node):
    async def scenario(studio):
        other = await studio.runs.start(graph(tmp_path, "wait"))
        busy = await studio.runs.start(graph(tmp_path, node))
        started = await holds(lambda: pids(tmp_path))
        await studio.runs.stop(busy)
        assert (await reaches(studio, busy, "stopped", "crashed")).reason == "requested"
        await holds(lambda: all(map(has_ended, started)))
        (tmp_path / "go").touch()
        assert (await reaches(studio, other, "completed", "crashed", "stopped")).status == "completed"

    at_work(tmp_path, scenario)


def test_a_run_that_is_stopped_as_it_starts_and_resumed_at_once_goes_on(tmp_path):
    async def scenario(studio):
        path, threads = graph(tmp_path, "outlast"), []
        await reaches(studio, await studio.runs.start(path), "completed")  # so that workers start quickly
        for lead in (0, 0.01, 0.02, 0.04):  # so that some are stopped before their worker has taken them
            threads.append(thread := await studio.runs.start(path))
            await asyncio.sleep(lead)
            await studio.runs.stop(thread)
            if (await reaches(studio, thread, "stopped", "completed")).status == "stopped":
                await studio.runs.resume(thread)
            await reaches(studio, thread, "completed", "crashed")
        return [studio.threads.summary(thread).status for thread in threads]

    assert at_work(tmp_path, scenario) == ["completed"] * 4


def test_a_stop_stored_by_another_process_ends_a_busy_worker_too(tmp_path):
    async def scenario(studio):
        busy = await studio.runs.start(graph(tmp_path, "spin"))
        await holds(lambda: pids(tmp_path))
        Threads(studio.database).stop(busy)
        assert (await reaches(studio, busy, "stopped")).reason == "requested"

    at_work(tmp_path, scenario)


@pytest.mark.parametrize(("node", "how"), [("leave", "exited with code 3"), ("crash", "The run's process")])
def test_a_node_that_ends_its_process_leaves_a_resumable_run(tmp_path, node, how):
    async def scenario(studio):
        thread = await studio.runs.start(graph(tmp_path, node))
        detail = await holds(lambda: studio.threads.summary(thread).detail)
        assert how in detail and 'in "it"' in detail
        assert studio.threads.summary(thread).status == "crashed"
        await holds(lambda: all(map(has_ended, pids(tmp_path))))
        (tmp_path / "go").touch()
        await studio.runs.resume(thread)
        await reaches(studio, thread, "completed")
        assert [step.node for step in studio.threads.history(thread)] == [START, "first", "it"]

    at_work(tmp_path, scenario)


@pytest.mark.parametrize("forks", {False, sys.platform == "linux"})
def test_what_a_dying_node_and_its_children_print_is_kept_without_secrets(
    tmp_path, monkeypatch, capfd, forks
):
    async def scenario(studio):
        thread = await studio.runs.start(graph(tmp_path, "talk"))
        await holds(lambda: studio.threads.summary(thread).detail)
        return [event for _, events in studio.threads.events(thread) for event in events]

    def logged():
        log.append(capfd.readouterr().err)
        return "".join(log)

    monkeypatch.setenv("SHOP_KEY", "sk-planted-4f9")
    events, log = at_work(tmp_path, scenario, forks=forks), []
    assert [(event.node, event.data) for event in events if event.type == "warning"] == [
        ("it", {"message": "Printed before the process ended:\nabout to use [SHOP_KEY]"})
    ]
    until(lambda: "native has [SHOP_KEY]" in logged())
    assert "child has [SHOP_KEY]" in logged() and "sk-planted" not in logged()


def test_runs_past_the_limit_queue_and_the_queue_survives_a_restart(tmp_path):
    async def fill(studio):
        threads = [await studio.runs.start(graph(tmp_path, "wait")) for _ in range(3)]
        await reaches(studio, threads[0], "running")
        assert [studio.threads.summary(each).status for each in threads[1:]] == ["ready", "ready"]
        await studio.runs.stop(threads[2])
        return [*threads, await studio.runs.fork(threads[0], 0, go_on=False)]

    async def restart(studio):
        await reaches(studio, threads[1], "completed")
        return [studio.threads.summary(each) for each in threads]

    threads = at_work(tmp_path, fill, limit=1)
    (tmp_path / "go").touch()
    summaries = at_work(tmp_path, restart, limit=1)
    assert [each.status for each in summaries] == ["crashed", "completed", "stopped", "ready"]
    assert summaries[0].detail.startswith("The server was shut down")


def test_a_run_whose_worker_was_lost_before_taking_it_gets_another(tmp_path):
    code = """
        import os
        from pathlib import Path
        import steps
        from studio import START, StateGraph
        if Path(__file__).with_name("hold").exists():
            steps.note("pids", os.getpid())
            steps.wait(None)
        graph = StateGraph()
        graph.add_node("a", steps.pid)
        graph.add_edge(START, "a")
    """
    (tmp_path / "mine.py").write_text(dedent(code), encoding="utf-8")
    graph(tmp_path, "pid")

    async def scenario(studio):
        await studio.python_graphs.build("mine.py:graph")
        (tmp_path / "hold").touch()
        thread = await studio.runs.start("mine.py:graph")
        (importing,) = await holds(lambda: pids(tmp_path))
        (tmp_path / "hold").unlink()
        keeper = psutil.Process(importing).parent()
        keeper.kill()
        await holds(lambda: has_ended(keeper.pid))
        psutil.Process(importing).kill()
        assert (await reaches(studio, thread, "completed", "crashed")).status == "completed"

    at_work(tmp_path, scenario)


def test_a_graph_built_in_python_runs_in_a_worker(tmp_path):
    code = """
        import os
        from studio import START, StateGraph
        graph = StateGraph()
        graph.add_node("a", lambda state: {"pid": os.getpid()})
        graph.add_edge(START, "a")
    """
    (tmp_path / "mine.py").write_text(dedent(code), encoding="utf-8")

    async def scenario(studio):
        thread = await studio.runs.start("mine.py:graph")
        assert (await reaches(studio, thread, "completed", "failed", "crashed")).status == "completed"
        assert studio.threads.get(thread).state["pid"] != os.getpid()

    at_work(tmp_path, scenario)


def test_a_bad_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_WORKERS", "0")
    with pytest.raises(InputError, match="STUDIO_WORKERS"):
        Studio(tmp_path)


def test_a_killed_server_leaves_no_process_behind(tmp_path):
    studio = Studio(tmp_path)
    thread = Threads(studio.database).start(
        studio.project.read_graph(graph(tmp_path, "hold_the_interpreter"))
    )
    assert Threads(studio.database).enqueue(thread)
    with Server(tmp_path) as server:
        until(lambda: pids(tmp_path))
        process = psutil.Process(server.process.pid)
        family = [child.pid for child in process.children(recursive=True)]
        assert set(pids(tmp_path)) < set(family)
        process.kill()
        until(lambda: all(map(has_ended, family)))
    assert studio.threads.summary(thread).status == "crashed"


def test_runs_go_on_after_the_workers_parent_is_killed(tmp_path):
    async def scenario(studio):
        busy = await studio.runs.start(graph(tmp_path, "spin"))
        started = await holds(lambda: pids(tmp_path))
        psutil.Process(started[0]).parent().kill()
        thread = await studio.runs.start(graph(tmp_path, "pid"))
        assert (await reaches(studio, thread, "completed", "crashed")).status == "completed"
        assert studio.threads.summary(busy).status == "crashed"
        await holds(lambda: all(map(has_ended, started)))

    at_work(tmp_path, scenario)


@pytest.mark.parametrize(
    ("left_behind", "printed"),
    [
        ("atexit.register(print, 'tidied')", "tidied\n"),
        ("atexit.register(threading.Event().wait)", ""),
        ("threading.Thread(target=threading.Event().wait).start()", ""),
    ],
)
def test_a_worker_runs_atexit_handlers_and_nothing_keeps_it_from_exiting(left_behind, printed):
    code = f"""
        import atexit, threading
        from studio.service.workers.processes import exit_promptly
        {left_behind}
        exit_promptly(3)
    """

    ended = subprocess.run([sys.executable, "-c", dedent(code)], capture_output=True, text=True, timeout=60)

    assert (ended.returncode, ended.stdout) == (3, printed)


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the lock's holder be told")
def test_a_worker_that_hangs_with_the_database_locked_is_ended(tmp_path, monkeypatch):
    async def scenario(studio):
        hung = await studio.runs.start(graph(tmp_path, "hang_within_a_commit"))
        await holds(lambda: pids(tmp_path))
        await reaches(studio, await studio.runs.start(graph(tmp_path, "pid")), "completed")
        assert "hung with the database locked" in (await reaches(studio, hung, "crashed")).detail

    monkeypatch.setattr("studio.service.workers.pool.HUNG_SECONDS", 0.5)
    at_work(tmp_path, scenario)
