"""One process holds hundreds of runs, and one watcher looks after them all."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from sqlalchemy import update

from studio import Agent, RunFailed, Store
from studio.engine import store_calls
from studio.errors import ThreadBusy
from studio.runtime import driving
from studio.store import leases, rows
from studio.store.tables import THREADS
from tests.engine.graphs import PATIENCE, Signal, draw
from tests.live_server import until

ASK = {"kind": "llm", "agent": "w", "prompt": "Go", "into": "log"}


def watchers():
    return {thread for thread in threading.enumerate() if thread.name == "studio-leases"}


def expiry(threads, thread_id):
    with threads.database.read() as connection:
        return rows.require(connection, thread_id).expires


class Held:
    """Runs that wait in a node, and send an event whenever they are asked to."""

    def __init__(self, store):
        self.contexts, self.free = {}, False
        self.runner = draw("START>a>b", a=self.wait).compile(store)

    async def wait(self, state, ctx):
        self.contexts[ctx.thread_id] = ctx
        while not self.free:
            await asyncio.sleep(0.01)

    @contextmanager
    def running(self, *names):
        with ThreadPoolExecutor(len(names)) as pool:
            try:
                futures = {name: pool.submit(self.runner.invoke, thread_id=name) for name in names}
                until(lambda: self.contexts.keys() >= set(names))
                yield futures
            finally:
                self.free = True


def test_many_runs_need_few_threads_and_none_is_lost(store, target):
    count, before, during = 120 if "://" in target else 300, set(threading.enumerate()), set()
    barrier = asyncio.Barrier(count)

    async def model(messages):
        if await barrier.wait() == 0:
            during.update(threading.enumerate())
        return "Done."

    async def run_all():
        return await asyncio.gather(*(runner.ainvoke() for _ in range(count)))

    runner = draw("START>a>b", b=ASK).compile(store, agents={"w": Agent(model=model)})
    runs = asyncio.run(run_all())

    assert [runner.get_state(run.thread_id) for run in runs] == [{"log": ["a", "Done."]}] * count
    assert len(runner.cost_report(by="thread").rows) == count
    started = [thread.name for thread in during - before]
    assert started.count("studio-leases") == 1 and len(started) < store_calls.THREADS + 10
    until(lambda: not watchers() - before)


def test_a_run_that_loses_its_lease_is_told_and_the_others_go_on(store, threads):
    held = Held(store)
    with held.running("lost", "kept") as futures:
        with threads.database.write() as connection:
            connection.execute(update(THREADS).where(THREADS.c.id == "lost").values(lease="another"))
        for context in held.contexts.values():
            context.emit("still here")

        assert isinstance(futures["lost"].exception(PATIENCE), ThreadBusy)
        until(lambda: threads.records("kept", kinds=["custom"]))

    assert futures["kept"].result().status == "completed"
    assert not threads.records("lost", kinds=["custom"])


def test_a_locked_thread_holds_up_no_other_and_keeps_its_notes(postgres, monkeypatch):
    monkeypatch.setenv("STUDIO_LEASE_SECONDS", "3")
    with Store(postgres.new_database()) as store, (held := Held(store)).running("locked", "free"):
        threads = held.runner._threads()
        with threads.database.write() as connection:
            rows.require(connection, "locked", lock=True)
            first = expiry(threads, "free")
            for context in held.contexts.values():
                context.emit("still here")

            until(lambda: threads.records("free", kinds=["custom"]) and expiry(threads, "free") > first)
            assert not threads.records("locked", kinds=["custom"])  # which also shows that the lock has held
        until(lambda: len(threads.records("locked", kinds=["custom"])) == 1)


def test_a_nudge_has_the_watcher_look_at_once(threads, monkeypatch):
    monkeypatch.setattr("studio.store.watcher.TICK_SECONDS", 3600)
    slow = Agent(model="scripted", replies=["Never."], settings={"delay": 3600})
    thread_id, started = (
        threads.start(draw("START>a", a=ASK, settings={"agents": {"w": slow}}).model),
        Signal(),
    )
    with ThreadPoolExecutor() as pool:
        how = {"on_event": started.after("a", "node_start"), "cancel_on_stop": True}
        run = pool.submit(driving.drive, threads.database, thread_id, **how)
        started.arrives()
        with monkeypatch.context() as as_from_another_process:
            as_from_another_process.setattr(leases, "nudge", lambda lease: None)
            threads.stop(thread_id)

        leases.nudge_thread(thread_id)

        assert run.result(PATIENCE).status == "stopped"


def test_the_hook_hears_of_records_once_they_can_be_read(threads):
    heard = []
    threads.database.on_records = lambda thread_id: heard.append(threads.records(thread_id)[-1][1]["type"])
    graph = draw("START>a>ok", a={"kind": "set"}, ok={"kind": "approval"}).model

    driving.drive(threads.database, threads.start(graph))

    assert heard[-2:] == ["pause", "end"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_that_forks_amid_a_run_has_its_own_runs_watched(store, monkeypatch):
    def emits(state, ctx):
        ctx.emit("from the child")
        until(lambda: runner._threads().records("child", kinds=["custom"]))

    def forks(state):
        if (child := os.fork()) == 0:
            status = None
            try:
                status = asyncio.run(
                    draw("START>a", a=emits).compile(store).ainvoke(thread_id="child")
                ).status
            finally:
                os._exit(status != "completed")
        return {"log": os.waitpid(child, 0)[1]}

    monkeypatch.setattr("studio.store.watcher.TICK_SECONDS", 0.5)
    runner = draw("START>a", a=forks).compile(store)
    assert asyncio.run(runner.ainvoke()).state["log"] == [0]


@contextmanager
def locked(threads, thread_id):
    with threads.database.write() as connection:
        rows.require(connection, thread_id, lock=True)
        yield


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_the_loop_goes_on_while_a_reply_waits_for_the_store(store, threads, is_cancelled):
    asked, may_reply = asyncio.Event(), asyncio.Event()

    async def model(messages):
        asked.set()
        await may_reply.wait()
        return "Done."

    async def main():
        run = asyncio.create_task(runner.ainvoke(thread_id="t"))
        await asked.wait()
        with locked(threads, "t"):  # which only this loop can end
            may_reply.set()
            await asyncio.sleep(0.05)
            if is_cancelled:
                run.cancel()
                await asyncio.sleep(0.05)
        with pytest.raises(asyncio.CancelledError) if is_cancelled else nullcontext():
            await run

    runner = draw("START>a", a=ASK).compile(store, agents={"w": Agent(model=model)})
    asyncio.run(main())

    assert threads.summary("t").status == ("stopped" if is_cancelled else "completed")
    assert len(runner.cost_report("t").rows) == 1


def test_a_reply_that_is_stored_after_its_timeout_is_paid_for_and_not_replayed(store, timeout_when):
    replies, free = [], Signal()

    async def model(messages):
        for _ in range(store_calls.THREADS):
            store_calls.start_store_call(free.arrives)
        replies.append("Too late.")
        return replies[-1]

    node = {**ASK, "timeout": timeout_when(lambda: replies)}
    runner = draw("START>a", a=node).compile(store, agents={"w": Agent(model=model)})
    with pytest.raises(RunFailed):
        runner.invoke(thread_id="t", on_event=lambda event: event.type == "node_error" and free.set())

    until(lambda: runner.cost_report("t").rows)
    assert not runner._threads().records("t", kinds=["call"])
