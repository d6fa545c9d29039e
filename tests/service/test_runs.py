import asyncio
import threading
from contextlib import contextmanager, suppress

import pytest

from studio import START, StateGraph, Store
from studio.errors import Conflict
from studio.runtime.driving import drive
from studio.runtime.inputs import Options
from studio.runtime.threads import Threads
from studio.service.runs import script_advice
from studio.service.studio import Studio
from tests.service.working import at_work, graph, holds, reaches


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
    read, threads = dying.project.read_graph(path), Threads(dying.database)
    drive(dying.database, threads.start(read, thread_id="completed"))
    pausing = Options(interrupt_before=["it"])
    drive(dying.database, threads.start(read, thread_id="paused", options=pausing))
    threads.stop(threads.start(read, thread_id="stopped"))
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


def test_an_answer_and_a_passed_deadline_each_make_the_thread_go_on(tmp_path):
    async def scenario(studio):
        counts = []
        studio.feed.inbox.add(counts.append)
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
        studio.feed.threads.add(lambda _: heard.append(studio.threads.count()))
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
