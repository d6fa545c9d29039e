"""What every database promises."""

import os
import pkgutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from importlib import import_module
from threading import Barrier

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from studio import Agent, Channel, RunFailed, Store, StoreError, store
from studio.errors import AlreadyAnswered, InputError, NotFound, ThreadBusy
from studio.store import rows
from studio.store.database import Database
from studio.store.listing import Filter
from studio.store.migrations import VERSION_TABLE
from studio.store.tables import Base
from tests.agents.loopback import Loopback, Turn
from tests.engine.graphs import Signal, draw, fails
from tests.live_server import until
from tests.store.peer import chain

AWKWARD = "nul \0, half \ud83d, whole 🙂, '; -- %s %(x)s ? :name \\u0000"
GATE = {"kind": "approval"}


def at_once(count, action):
    barrier = Barrier(count)

    def act(number):
        barrier.wait(60)
        try:
            return action(number)
        except (AlreadyAnswered, ThreadBusy) as refusal:
            return refusal

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(act, range(count)))


def paid(**settings):
    writer = Agent(model="scripted", replies=["Done."], price={"input": 0.1, "output": 0.7})
    ask = {"kind": "llm", "agent": "writer", "prompt": "Go", "into": "log"}
    return draw("START>a>b", a=ask, b=ask, settings={"agents": {"writer": writer}, **settings})


@pytest.mark.parametrize(
    "value",
    [
        AWKWARD,
        {AWKWARD: ["\0"]},
        [2**31, 2**63, -(2**64) - 1, 10**3999],
        [0.1, 1e308, 5e-324, 1.0],
        "ab" * 2**20,
    ],
    ids=["text", "keys", "integers", "floats", "long"],
)
def test_a_value_comes_back_exactly(store, target, value):
    graph = draw("START>copy", {"given": Channel()}, copy=lambda state: {"log": state["given"]})
    graph.compile(store).invoke({"given": value}, thread_id="t")

    with Store(target) as again:
        assert repr(graph.compile(again).get_state("t")) == repr({"log": [value], "given": value})


def test_any_text_passes_through_questions_events_recorded_calls_and_errors(store, threads):
    def ask(state, ctx):
        ctx.emit(AWKWARD)
        return {"log": [ctx.once(AWKWARD, lambda: AWKWARD), ctx.ask(AWKWARD)]}

    def fail(state):
        raise ValueError(AWKWARD)

    runner = draw("START>ask>fail", ask=ask, fail=fail).compile(store)
    assert runner.invoke(thread_id="t").pending[0].message == AWKWARD
    with pytest.raises(RunFailed):
        runner.answer("t", value=AWKWARD, comment=AWKWARD, by=AWKWARD)

    run = runner.get_run("t")
    assert (run.state["log"], run.error["message"]) == ([[AWKWARD, AWKWARD]], AWKWARD)
    assert run.reason.count("\ufffd") == 1
    assert threads.inbox(settled=True)[0].answer["comment"] == AWKWARD
    assert AWKWARD in [event.data for _, events in threads.events("t") for event in events]


def test_any_text_or_number_may_be_looked_for(store, threads):
    longest = "".join(chr(0x1F300 + 7 * n % 499) for n in range(500))
    draw("START>ok", ok=GATE).compile(store).invoke(thread_id=longest)

    assert threads.summary(longest).status == "paused"
    assert [threads.count(Filter(**{by: AWKWARD})) for by in ("text", "prefix", "graph", "parent")] == [0] * 4
    assert threads.records(longest, after=2**62) == []
    for look in (
        lambda: threads.get(AWKWARD),
        lambda: threads.answer(longest, "approve", pause=AWKWARD),
        lambda: threads.graph(longest, AWKWARD),
        lambda: threads.fork(longest, 10**30),
    ):
        with pytest.raises(NotFound):
            look()


def test_processes_that_open_an_empty_database_together_all_run(peer, target):
    peers = [peer("open_first") for _ in range(3)]
    assert [each.hear() for each in peers] == ["loaded"] * 3
    for each in peers:
        each.go_on()
    assert [each.hear() for each in peers] == ["completed"] * 3


def test_a_resume_runs_only_what_is_missing(store):
    calls = Counter()
    runner = draw("START>a>b>c", calls=calls, b=fails("b", calls=calls)).compile(store)
    with pytest.raises(RunFailed):
        runner.invoke(thread_id="t")

    assert runner.invoke(thread_id="t").state["log"] == ["a", "b", "c"]
    assert calls == {"a": 1, "b": 2, "c": 1}


def test_of_many_answers_at_once_exactly_one_is_used(store, threads):
    runner = draw("START>ok", ok={**GATE, "into": "log"}).compile(store)
    runner.invoke(thread_id="t")

    replies = at_once(6, lambda n: threads.answer("t", "approve", by=str(n)))

    (winner,) = [n for n, reply in enumerate(replies) if not isinstance(reply, AlreadyAnswered)]
    assert [verdict["by"] for verdict in runner.invoke(thread_id="t").state["log"]] == [str(winner)]


def test_of_many_starts_of_one_thread_each_node_runs_once(store):
    calls = Counter()
    runner = draw("START>a>b", calls=calls).compile(store)

    at_once(6, lambda _: runner.invoke(thread_id="t"))

    assert (runner.get_state("t"), calls) == ({"log": ["a", "b"]}, {"a": 1, "b": 1})


def test_far_more_runs_at_once_than_there_are_connections_all_complete(store):
    together = Barrier(40)
    runner = chain(lambda state: {"log": together.wait(120)}).compile(store)

    assert {run.status for run in at_once(40, lambda _: runner.invoke())} == {"completed"}


def test_an_answer_and_a_stop_reach_a_running_thread(store, threads):
    release, answered = Signal(), Signal()
    runner = draw("START>ok>after START>slow>never", ok=GATE, slow=release.then("slow")).compile(store)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.invoke, thread_id="t", on_event=answered.after("after"))
        until(threads.inbox_size)
        threads.answer("t", "approve")
        answered.arrives()
        threads.stop("t")
        release.set()
    assert (running.result().status, running.result().state["log"]) == ("stopped", ["after", "slow"])


def test_a_deadline_is_enforced_by_whoever_looks_and_a_late_answer_is_refused(store, threads):
    runner = draw("START>ok>yes ok>late!timeout", ok={**GATE, "timeout": 0.3}).compile(store)
    runner.invoke(thread_id="t")
    until(lambda: threads.get("t").status != "paused")

    with pytest.raises(AlreadyAnswered, match="expired"):
        threads.answer("t", "approve")
    assert runner.invoke(thread_id="t").state["log"] == ["late"]


def test_a_live_driver_keeps_its_thread_and_a_dead_one_does_not(store, peer):
    runner, driver = chain({}).compile(store), peer("drive")
    assert driver.hear() == "in b"
    with pytest.raises(ThreadBusy):
        runner.invoke(thread_id="t")

    driver.kill()
    driver.wait()

    assert runner.get_run("t").status == "crashed"
    assert runner.invoke(thread_id="t").state["log"] == ["a", "b", "c"]


@pytest.mark.skipif(os.name != "posix", reason="it calls the C library")
def test_a_driver_that_is_too_busy_to_renew_its_lease_keeps_its_thread(store, threads, peer):
    runner, driver = chain({}).compile(store), peer("hog", lease=1)
    assert driver.hear() == "in b"

    def has_expired():
        with threads.database.read() as connection:
            return rows.require(connection, "t").expires < time.time()

    until(has_expired)
    assert runner.get_run("t").status == "running"
    with pytest.raises(ThreadBusy):
        runner.invoke(thread_id="t")
    driver.go_on()
    assert driver.hear() == "completed"


@pytest.mark.skipif(not psutil.LINUX, reason="only there do creation times move with the clock")
def test_a_driver_keeps_its_thread_when_the_clock_is_set(store, peer, monkeypatch):
    runner, driver = chain({}).compile(store), peer("drive")
    assert driver.hear() == "in b"
    created, booted, now = psutil.Process(driver.pid).create_time(), psutil.boot_time(), time.time
    monkeypatch.setattr("psutil._pslinux.boot_time", lambda: booted + 3600)
    monkeypatch.setattr("studio.store.leases.time", lambda: now() + 3600)
    assert psutil.Process(driver.pid).create_time() > created + 3000

    assert runner.get_run("t").status == "running"
    with pytest.raises(ThreadBusy):
        runner.invoke(thread_id="t")


def test_a_later_process_with_the_drivers_id_does_not_keep_its_thread(threads, peer):
    driver = peer("drive", lease=3600)
    assert driver.hear() == "in b"
    with threads.database.write() as connection:
        row = rows.require(connection, "t", lock=True)
        rows.change(connection, row.key, holder={**row.holder, "pid": os.getppid()})

    assert threads.summary("t").status == "crashed"


@pytest.mark.parametrize("given", ["soon", "0", "nan"])
def test_a_lease_of_no_length_is_refused(tmp_path, monkeypatch, given):
    monkeypatch.setenv("STUDIO_LEASE_SECONDS", given)
    with pytest.raises(InputError, match=f'STUDIO_LEASE_SECONDS is "{given}"'):
        Store(tmp_path / "db")


def test_a_frozen_driver_that_wakes_commits_nothing(store, threads, peer):
    runner, driver = chain({}).compile(store), peer("drive", lease=1)
    assert driver.hear() == "in b"
    with threads.database.write() as connection:  # so that it freezes outside a transaction
        rows.require(connection, "t", lock=True)
        psutil.Process(driver.pid).suspend()
    until(lambda: runner.get_run("t").status == "crashed")
    assert runner.invoke(thread_id="t").state["log"] == ["a", "b", "c"]
    before = threads.records("t"), threads.summary("t")

    psutil.Process(driver.pid).resume()
    driver.go_on()

    assert driver.hear() == "ThreadBusy"
    assert (threads.records("t"), threads.summary("t")) == before


def test_a_fork_inherits_steps_and_costs_and_outlives_its_parent(store, threads):
    runner = paid().compile(store)
    runner.invoke(thread_id="t")
    whole = runner.cost_report("t").total
    fork = runner.fork("t", 1, {"log": ["edited"]})
    threads.delete("t")

    assert runner.invoke(thread_id=fork).state["log"] == ["edited", "Done."]
    report = runner.cost_report(fork)
    assert report.total == report.inherited.total == whole / 2 > 0
    assert runner.cost_report().total == whole + report.total


def test_the_ledger_holds_counts_past_32_bits_and_sums_them_exactly(store):
    with Loopback() as provider:
        provider.will(Turn("Done.", tokens=(2**33, 0, 3)))
        agent = provider.agent().model_copy(update={"price": paid().model.agents["writer"].price})
        runner = draw("START>a", a={"kind": "llm", "agent": "w", "prompt": "Go", "into": "log"}).compile(
            store, agents={"w": agent}
        )
        runner.invoke(thread_id="t")

    (row,) = runner.cost_report("t").rows
    assert (row["input_tokens"], row["cost"]) == (2**33, Decimal("858.9934613"))


def test_threads_are_filtered_and_paged_newest_first(store, threads):
    done, gated = (
        draw("START>a", settings={"name": "Tidy"}).compile(store),
        draw("START>ok", ok=GATE).compile(store),
    )
    done.invoke(thread_id="100%_a")
    gated.invoke(thread_id="100xya")
    done.invoke(thread_id="B")
    fork = done.fork("B", 0)

    def found(limit=None, offset=0, **wanted):
        return [each.thread_id for each in threads.summaries(Filter(**wanted), limit=limit, offset=offset)]

    assert found() == [fork, "B", "100xya", "100%_a"]
    assert found(limit=2, offset=1) == ["B", "100xya"]
    assert found(statuses=["paused", "ready"]) == [fork, "100xya"]
    assert found(text="0%_") == found(prefix="100%") == ["100%_a"]
    assert found(text="tIDY") == [fork, "B", "100%_a"]
    assert found(parent="B") == [fork]
    assert found(since=threads.summary("B").updated) == [fork, "B"]
    assert found(before=threads.summary("B").created) == ["100xya", "100%_a"]


def test_old_tokens_are_pruned_and_steps_are_not(store, threads):
    runner = paid().compile(store)
    runner.invoke(thread_id="old")
    assert threads.records("old", kinds=["token"])
    with threads.database.write() as connection:
        connection.execute(text("UPDATE studio_records SET time = time - 3600"))

    runner.invoke(thread_id="new")

    assert threads.records("new", kinds=["token"]) and not threads.records("old", kinds=["token"])
    assert runner.get_state("old") == runner.get_state("new")


def test_a_newer_schema_is_refused_and_left_alone(threads, target):
    with threads.database.write() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))

    with pytest.raises(StoreError, match="newer release"):
        Store(target)
    with threads.database.read() as connection:
        assert connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")) == "9999"


def test_the_migrations_make_exactly_the_declared_tables(target):
    for module in pkgutil.iter_modules(store.__path__):  # some declare tables of their own
        import_module(f"studio.store.{module.name}")
    database = Database(target)
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Base.metadata) == []
        for name, table in Base.metadata.tables.items():  # which that comparison leaves out
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()
