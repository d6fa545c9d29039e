import asyncio
import os
import sys
import threading
from contextlib import aclosing, contextmanager, suppress
from textwrap import dedent

import psutil
import pytest

from studio import START, StateGraph, Store
from studio.errors import Conflict, InputError, NotFound
from studio.runtime import queueing
from studio.runtime.driving import drive
from studio.runtime.inputs import Options
from studio.service.processes import has_ended
from studio.service.runs import Runs, script_advice
from studio.service.studio import Studio
from studio.service.workers import Workers
from tests.live_server import Server, until

STEPS = """
import ctypes, os, re, subprocess, sys, time
from pathlib import Path

def note(name, text):
    Path(name + ".part").write_text(str(text))
    os.replace(name + ".part", name)

def pid(state):
    print("an earlier node")
    return {"pid": os.getpid()}

def start_a_child():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    note("pids", f"{os.getpid()} {child.pid}")

def spin(state):
    start_a_child()
    while True:
        pass

def hold_the_interpreter(state):
    start_a_child()
    re.match(r"(a+)+$", "a" * 80 + "b")

def wait(state):
    while not Path("go").exists():
        time.sleep(0.02)

def outlast(state):
    time.sleep(0.8)  # longer than a stopped worker is given

def leave(state):
    if not Path("go").exists():
        start_a_child()
        os._exit(3)

def talk(state):
    print("about to use", end=" ")
    print(os.environ["SHOP_KEY"])
    subprocess.run([sys.executable, "-c", "import os; print('child has', os.environ['SHOP_KEY'])"])
    os.write(2, b"native has " + os.environ["SHOP_KEY"].encode() + b"\\n")
    os._exit(3)

def crash(state):
    if not Path("go").exists():
        start_a_child()
        ctypes.string_at(0)
"""


def graph(folder, name, node="{kind: function, call: 'steps.py:%s'}"):
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    text = f"""
        format: 1
        nodes:
          first: {{kind: function, call: "steps.py:pid"}}
          it: {node.replace("%s", name)}
        edges:
          - {{from: START, to: first}}
          - {{from: first, to: it}}
    """
    (folder / f"{name}.graph.yaml").write_text(dedent(text), encoding="utf-8")
    return f"{name}.graph.yaml"


def at_work(folder, scenario, **workers):
    async def main():
        studio = Studio(folder)
        if workers:
            studio.dispatcher = Workers(studio.database, **workers)
            studio.runs = Runs(
                studio.threads, studio.dispatcher, studio.project, studio.python_graphs, studio.flush
            )
        async with studio.at_work():
            return await asyncio.wait_for(scenario(studio), 120)

    return asyncio.run(main())


async def reaches(studio, thread, *statuses):
    async with aclosing(studio.feed.follow(thread)) as following:
        async for news in following:
            if news.summary.status in statuses:
                return news.summary
    return None


async def holds(condition):
    while not (value := condition()):
        await asyncio.sleep(0.02)
    return value


def pids(folder):
    file = folder / "pids"
    return [int(pid) for pid in file.read_text(encoding="utf-8").split()] if file.exists() else None


@pytest.mark.parametrize("forks", {False, sys.platform == "linux"})
def test_each_run_has_a_process_of_its_own_and_sees_edited_code(tmp_path, forks):
    async def scenario(studio):
        seen = []
        for _ in range(2):
            thread = await studio.runs.start(path)
            await reaches(studio, thread, "completed")
            seen.append(studio.threads.get(thread).state)
            (tmp_path / "steps.py").write_text(
                STEPS.replace('{"pid":', '{"new": 1, "pid":'), encoding="utf-8"
            )
        await holds(lambda: all(has_ended(state["pid"]) for state in seen))
        return seen

    path = graph(tmp_path, "pid")
    old, new = at_work(tmp_path, scenario, forks=forks)
    assert len({old["pid"], new["pid"], os.getpid()}) == 3
    assert ("new" in old, "new" in new) == (False, True)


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
        studio.threads.stop(busy)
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


class Killed(Exception):
    pass


def after_each_commit(database, action):
    write = database.write

    @contextmanager
    def followed():
        with write() as connection:
            yield connection
        action()

    database.write = followed


REQUESTS = {
    "start": lambda runs, path: runs.start(path, thread_id="new"),
    "turn": lambda runs, path: runs.start(path, {"more": 1}, thread_id="completed"),
    "resume": lambda runs, path: runs.resume("stopped"),
    "answer": lambda runs, path: runs.answer("paused", "approve"),
    "fork": lambda runs, path: runs.fork("completed", 1, new_id="new", options=Options(max_iterations=3)),
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_request_that_was_stored_is_driven_though_the_server_died_right_after(tmp_path, kind):
    def die():
        raise Killed

    async def restart(studio):
        await reaches(studio, ready.thread_id, "completed")

    dying, path = Studio(tmp_path), graph(tmp_path, "it", "{kind: set, values: {done: 'true'}}")
    read = dying.project.read_graph(path)
    drive(dying.database, dying.threads.start(read, thread_id="completed"))
    pausing = Options(interrupt_before=["it"])
    drive(dying.database, dying.threads.start(read, thread_id="paused", options=pausing))
    dying.threads.stop(dying.threads.start(read, thread_id="stopped"))
    after_each_commit(dying.database, die)
    with pytest.raises(Killed):
        asyncio.run(REQUESTS[kind](dying.runs, path))

    (ready,) = (each for each in dying.threads.summaries() if each.status == "ready")
    assert ready.queued
    at_work(tmp_path, restart)


def test_a_run_starts_though_its_request_was_cancelled_while_it_was_stored(tmp_path):
    async def scenario(studio):
        await reaches(studio, await studio.runs.start(path), "completed")  # the queue has been restored
        stored, cancelled = threading.Event(), threading.Event()
        after_each_commit(studio.database, lambda: (stored.set(), cancelled.wait()))
        request = asyncio.create_task(studio.runs.start(path, thread_id="t"))
        await holds(stored.is_set)
        request.cancel()
        with suppress(asyncio.CancelledError):
            await request
        cancelled.set()
        assert (await reaches(studio, "t", "completed", "crashed")).status == "completed"

    path = graph(tmp_path, "pid")
    at_work(tmp_path, scenario)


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


def test_an_answer_and_a_passed_deadline_each_make_the_thread_go_on(tmp_path):
    async def scenario(studio):
        counts = []
        studio.feed.on_inbox(counts.append)
        asked = await studio.runs.start(graph(tmp_path, "ask", "{kind: approval}"))
        await holds(lambda: 1 in counts)
        await studio.runs.answer(asked, "approve")
        await reaches(studio, asked, "completed")
        await holds(lambda: counts[-1] == 0)
        late = await studio.runs.start(graph(tmp_path, "late", "{kind: approval, timeout: 1}"))
        assert (await reaches(studio, late, "stopped")).reason == "expired"

    at_work(tmp_path, scenario)


def test_a_thread_that_only_its_script_can_drive_is_answered_and_left_for_it(tmp_path):
    async def scenario(studio):
        heard = []
        studio.feed.on_threads(lambda: heard.append(studio.threads.count()))
        built = StateGraph()
        built.add_node("a", lambda state: {"done": True})
        built.add_edge(START, "a")
        runner = built.compile(checkpointer=Store(studio.database.target), interrupt_before=["a"])
        await asyncio.to_thread(runner.invoke, thread_id="t")
        await holds(lambda: 1 in heard)
        await studio.runs.answer("t", "approve")
        assert 'again with the thread id "t"' in script_advice(studio.threads.summary("t"))
        with pytest.raises(Conflict, match="only its own program"):
            await studio.runs.resume("t")
        assert (await asyncio.to_thread(runner.invoke, thread_id="t")).state == {"done": True}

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


def test_a_follower_gets_every_record_once_from_its_place_and_hears_of_deletion(tmp_path):
    loop = """
        format: 1
        nodes:
          often: {kind: loop, times: 600}
          mark: {kind: set, values: {n: "1"}}
        edges: [{from: START, to: often}, {from: often, to: mark, route: body}]
    """
    (tmp_path / "loop.graph.yaml").write_text(dedent(loop), encoding="utf-8")

    async def scenario(studio):
        thread, seen = await studio.runs.start("loop.graph.yaml"), []
        with pytest.raises(NotFound):
            async for news in studio.feed.follow(thread, after=2):
                seen += [seq for seq, _ in news.records]
                if news.summary.status == "completed" and not news.behind:
                    assert seen == [seq for seq, _ in studio.threads.records(thread, after=2)]
                    studio.threads.delete(thread)
        assert len(seen) > 1200

    at_work(tmp_path, scenario)


def test_a_failing_store_is_told_in_plain_words_and_the_feed_recovers(tmp_path):
    async def scenario(studio):
        troubles = []
        studio.feed.on_trouble(troubles.append)
        for old, new in (("studio_threads", "away"), ("away", "studio_threads")):
            known = len(troubles)
            with studio.database.write() as connection:
                connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")
            await holds(lambda known=known: len(troubles) > known)
        assert troubles[0].startswith("The database") and troubles[1] is None

    at_work(tmp_path, scenario)


def test_a_bad_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_WORKERS", "0")
    with pytest.raises(InputError, match="STUDIO_WORKERS"):
        Studio(tmp_path)


def test_a_killed_server_leaves_no_process_behind(tmp_path):
    studio = Studio(tmp_path)
    thread = studio.threads.start(studio.project.read_graph(graph(tmp_path, "hold_the_interpreter")))
    assert queueing.enqueue(studio.database, thread)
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
