import asyncio
import contextvars
import subprocess
import sys
import threading
from collections import Counter
from unittest.mock import create_autospec

import pytest

from studio import InputError, RunFailed, Store, ThreadBusy
from studio.store.database import Database
from tests.engine.graphs import Signal, broken, draw


def test_events_tell_a_run_in_order_and_read_back_the_same(store):
    def node(state, ctx):
        ctx.emit({"done": (1, 2)})
        return {"log": "a"}

    events, runner = [], draw("START>a>b>END", a=node).compile(store)
    runner.invoke(config={"thread_id": "t", "on_event": events.append})
    assert [(event.type, event.node, event.iteration) for event in events] == [
        ("run_start", None, None),
        ("edge", "START", None),
        *(("node_start", "a", 1), ("custom", "a", 1), ("node_end", "a", 1), ("edge", "a", 1)),
        *(("node_start", "b", 2), ("node_end", "b", 2), ("edge", "b", 2)),
        ("run_end", None, None),
    ]
    assert (events[3].data, events[4].data["updates"]) == ({"done": [1, 2]}, {"log": "a"})
    assert [event for _, batch in runner._threads().events("t") for event in batch][2:] == events[2:]


def test_a_step_is_stored_before_it_is_announced(store):
    seen, runner = [], draw("START>a>b").compile(store)
    runner.invoke(thread_id="t", on_step=lambda node, state: seen.append(runner.get_state("t") == state))
    assert seen == [True, True]


def test_a_listener_that_raises_is_logged_and_harms_nothing(caplog):
    assert draw("START>a>b").compile().invoke(on_event=broken, on_step=broken).state["log"] == ["a", "b"]
    assert "The run goes on" in caplog.text


def test_a_stream_starts_nothing_until_it_is_asked_and_leaves_a_thread_that_goes_on(store):
    calls = Counter()
    runner = draw("START>a>b>c", calls=calls).compile(store)
    stream = runner.stream(thread_id="t")
    node, state, iteration = next(stream)
    state["log"].append("mine")
    assert (node, iteration, calls) == ("a", 1, {"a": 1})
    assert next(stream) == ("b", {"log": ["a", "b"]}, 2)
    stream.close()
    assert (runner.get_run("t").status, calls) == ("ready", {"a": 1, "b": 1})
    assert runner.invoke(thread_id="t").state["log"] == ["a", "b", "c"]


def test_leaving_a_stream_saves_what_is_running(store):
    left = Signal()
    runner = draw("START>slow>never START>a", slow=left.then("slow")).compile(store)
    for _ in runner.stream(thread_id="t"):
        left.set()
        break
    assert runner.get_state("t") == {"log": ["slow", "a"]}


def test_the_async_forms_run_async_nodes_on_the_callers_loop_and_others_off_it(store):
    async def main():
        loop, thread = asyncio.get_running_loop(), threading.current_thread()

        async def here(state):
            return {"log": asyncio.get_running_loop() is loop}

        runner = draw(
            "START>a>b", a=here, b=lambda state: {"log": threading.current_thread() is thread}
        ).compile(store)
        assert (await runner.ainvoke()).state["log"] == [True, False]
        assert [node async for node, _, _ in runner.astream()] == ["a", "b"]
        with pytest.raises(RunFailed):
            await draw("START>a", a=broken).compile().ainvoke()

    asyncio.run(main())


@pytest.mark.parametrize("is_committing", [False, True])
def test_a_cancelled_ainvoke_has_let_its_thread_go_by_the_loops_next_turn(store, monkeypatch, is_committing):
    monkeypatch.setattr("studio.engine.drivers._RELEASE_SECONDS", 600)

    async def main():
        loop, reached, cancelled = asyncio.get_running_loop(), asyncio.Event(), Signal()

        def hold_the_commit(thread_id):
            loop.call_soon_threadsafe(reached.set)
            cancelled.arrives()

        async def node(state):
            if is_committing:
                monkeypatch.setattr(store._open(None), "on_records", hold_the_commit)
            else:
                reached.set()
                await asyncio.Event().wait()

        runner = draw("START>a>b", a=node).compile(store)
        call = asyncio.create_task(runner.ainvoke(thread_id="t"))
        await reached.wait()
        call.cancel()
        cancelled.set()
        await asyncio.sleep(0)
        assert (runner.get_run("t").status, call.cancelled()) == ("stopped", True)

    asyncio.run(main())


def test_cancelling_ainvoke_cancels_its_nodes_and_leaves_a_resumable_thread(store):
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def hangs(state):
            if not started.is_set():
                started.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    cancelled.set()

        runner = draw("START>a>b>c", b=hangs).compile(store)
        call = asyncio.create_task(runner.ainvoke(thread_id="t"))
        await started.wait()
        call.cancel()
        await cancelled.wait()
        assert (await runner.ainvoke(thread_id="t")).state["log"] == ["a", "c"]

    asyncio.run(main())


def test_invoke_works_in_a_running_loop_and_nodes_may_run_loops_and_graphs_of_their_own():
    async def one(state=None):
        return {"log": 1}

    async def nested(state):
        return {"log": draw("START>a", a=one).compile().invoke().state["log"]}

    runner = draw(
        "START>a>b>c", a=lambda state: asyncio.run(one()), b=nested, c=lambda state: one()
    ).compile()

    async def notebook():
        return runner.invoke()

    assert runner.invoke().state["log"] == asyncio.run(notebook()).state["log"] == [1, [1], 1]


def test_nodes_see_the_callers_context_variables():
    variable = contextvars.ContextVar("variable")

    async def reads(state):
        return {"log": variable.get()}

    variable.set("caller")
    assert (
        draw("START>a START>b", a=reads, b=lambda s: {"log": variable.get()}).compile().invoke().state["log"]
        == ["caller"] * 2
    )


def test_one_runner_serves_many_threads_at_once(store):
    runner = draw("START>a>j START>b>j").compile(store)

    async def main():
        return await asyncio.gather(*(runner.ainvoke({"log": [number]}) for number in range(20)))

    assert [run.state["log"] for run in asyncio.run(main())] == [
        [number, "a", "b", "j"] for number in range(20)
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"threadid": "t"}, 'Did you mean "thread_id"'),
        ({"max_iterations": 0}, "1 or more"),
        ({"budget": "lots"}, "US dollars"),
        ({"thread_id": ""}, "thread's id"),
    ],
)
def test_a_bad_option_is_named(options, said):
    with pytest.raises(InputError, match=said):
        draw("START>a").compile().invoke(**options)


def test_verbose_prints_progress(capsys):
    draw("START>a").compile().invoke(verbose=True, thread_id="t")
    lines = capsys.readouterr().out.splitlines()
    assert (lines[1], lines[2].partition(" s, ")[2], lines[3]) == (
        "[1] a: started",
        'log = "a"',
        "Thread t: completed",
    )


def test_a_runner_describes_draws_and_copies_itself(tmp_path):
    runner = draw("START>first>second").compile(output_channel="log")
    assert "first (function), second (function)" in str(runner)
    assert "second" in runner.as_mermaid() and "second" in runner.as_dot()
    assert 'width="300"' in runner.export_diagram(tmp_path / "g.svg", 300, 200).read_text(encoding="utf-8")
    assert runner.clone().invoke().output == runner.clone(deep=True).invoke().output == ["first", "second"]


def test_a_run_without_a_store_loads_no_heavy_library():
    script = """
import sys, studio
studio.Flow().add_system(lambda state: {"n": 1}).compile().invoke()
print(*{"nicegui", "sqlalchemy", "pydantic_ai", "openai", "anthropic"} & set(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_a_thread_goes_on_straight_after_a_break_from_its_async_stream(store):
    runner = draw("START>a>b>c").compile(store)

    async def main():
        async for _ in runner.astream(thread_id="t"):
            break
        return await runner.ainvoke(thread_id="t")

    assert asyncio.run(main()).state["log"] == ["a", "b", "c"]


def test_an_async_stream_that_is_open_is_busy_and_closes_quietly_with_its_loop(store, caplog):
    runner = draw("START>a>b>c").compile(store)
    stream = runner.astream(thread_id="t")

    async def main():
        await anext(stream)
        with pytest.raises(ThreadBusy):
            await runner.ainvoke(thread_id="t")

    asyncio.run(main())
    assert (runner.get_run("t").status, caplog.text) == ("ready", "")


@pytest.mark.parametrize("method", ["get_state", "get_run", "history", "stop", "answer"])
def test_a_config_in_the_place_of_a_threads_id_is_refused(store, method):
    runner, config = draw("START>a").compile(store), {"configurable": {"thread_id": "t"}}
    runner.invoke(config=config)
    with pytest.raises(InputError, match="Give the thread's id"):
        getattr(runner, method)(config)


def test_runs_that_start_together_share_the_projects_store(tmp_path, monkeypatch):
    (tmp_path / ".studio").mkdir()
    monkeypatch.chdir(tmp_path)
    opening = create_autospec(Database.__init__, side_effect=Database.__init__)
    monkeypatch.setattr(Database, "__init__", opening)

    async def together(runner):
        return await asyncio.gather(*(runner.ainvoke() for _ in range(4)))

    with Store() as store:
        runs = asyncio.run(together(draw("START>a").compile(store)))

    assert [run.status for run in runs] == ["completed"] * 4
    assert opening.call_count == 1
