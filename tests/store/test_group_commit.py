"""Writes that wait for a SQLite store together share a commit, and share nothing else."""

import json
import os
import signal
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import psutil
import pytest
from sqlalchemy import event

from studio import InputError, Store, StoreError
from studio.errors import ThreadBusy
from studio.runtime import driving
from studio.runtime.plan_loader import PlanLoader
from studio.store import sqlite
from tests.engine.graphs import Signal, draw
from tests.live_server import until
from tests.store.sqlite_peer import endless

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs POSIX locks and signals")


@pytest.fixture
def target(tmp_path):
    return str(tmp_path / "studio.db")


@pytest.fixture
def database(threads, monkeypatch):
    monkeypatch.setattr("studio.store.group_commit.GROUP_SECONDS", 3600)
    with threads.database.write() as connection:
        connection.exec_driver_sql("CREATE TABLE names (name TEXT UNIQUE)")
    return threads.database


def statements(database):
    """A list that gets the first word of each statement that writes, from now on."""
    words = []
    with database.write() as connection:
        connection.connection.driver_connection.set_trace_callback(lambda sql: words.append(sql.split()[0]))
    words.clear()
    return words


def add(database, name, then=lambda connection: None):
    with database.write() as connection:
        connection.exec_driver_sql("INSERT INTO names VALUES (?)", (name,))
        then(connection)


def names(database):
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT name FROM names ORDER BY rowid").scalars().all()


def waiting(database):
    return len(database.backend._group._waiting)


@contextmanager
def together(database, *writes):
    """Has the writes arrive in order behind another, and gives their futures."""
    with ThreadPoolExecutor(len(writes)) as pool:
        futures = []
        with database.write():
            for write in writes:
                futures.append(pool.submit(write))
                until(lambda: waiting(database) == len(futures))
        yield futures


def test_writes_share_a_commit_and_none_returns_before_it(database):
    reached, finish, words = Signal(), Signal(), statements(database)

    def linger(connection):
        reached.set()
        finish.arrives()

    writes = [partial(add, database, name) for name in "abc"]
    with together(database, *writes, partial(add, database, "d", linger)) as futures:
        reached.arrives()
        early = [future for future in futures if future.done()], names(database)
        finish.set()

    assert early == ([], [])
    assert (names(database), words.count("COMMIT")) == (list("abcd"), 2)


@pytest.fixture
def undisturbed(monkeypatch):
    """Steps follow each other as if at once, so that only their own commits can notice anything."""
    monkeypatch.setattr("studio.store.watcher.TICK_SECONDS", 3600)
    monkeypatch.setattr(sqlite, "FILES_SECONDS", 3600)


def test_a_lone_run_joins_no_group_and_takes_one_statement_for_a_step(store, undisturbed):
    runner = draw("START>again again>a:body", again={"kind": "loop", "times": 100}).compile(store)
    words = statements(runner._threads().database)

    assert len(runner.invoke().state["log"]) == 100
    assert len(words) < 140 and "SAVEPOINT" not in words


@pytest.mark.parametrize(
    "change, log, status",
    [
        ("lease = 'another'", ["a"], "crashed"),
        ("phase = 'stopping', signal = signal + 1", ["a", "b"], "stopped"),
    ],
)
def test_that_one_statement_notices_what_another_process_did(store, target, undisturbed, change, log, status):
    def b(state):
        with closing(sqlite3.connect(target)) as other, other:
            other.execute(f"UPDATE studio_threads SET {change}")
        return {"log": "b"}

    runner = draw("START>a>b>c", b=b).compile(store)
    with suppress(ThreadBusy):
        runner.invoke(thread_id="t")

    assert (runner.get_state("t")["log"], runner.get_run("t").status) == (log, status)


def bad_input(connection):
    raise InputError("No.")


def bad_statement(connection):
    connection.exec_driver_sql("INSERT INTO names VALUES ('a')")


def ctrl_c_with_a_statement_half_read(connection):
    half_read = connection.exec_driver_sql("UPDATE names SET name = name || '!' RETURNING name")
    raise KeyboardInterrupt(half_read)


def ctrl_c_within_a_statement(connection):
    def interrupt(*_):
        raise KeyboardInterrupt

    event.listen(connection.engine, "do_execute", interrupt, once=True)
    connection.exec_driver_sql("SELECT ?", (1,))


@pytest.mark.parametrize(
    "mishap, raised",
    [
        (bad_input, InputError),
        (bad_statement, StoreError),
        (ctrl_c_with_a_statement_half_read, KeyboardInterrupt),
        (ctrl_c_within_a_statement, KeyboardInterrupt),
    ],
)
def test_a_member_that_fails_is_undone_alone(database, mishap, raised):
    writes = partial(add, database, "a"), partial(add, database, "b", mishap), partial(add, database, "c")
    with together(database, *writes) as (first, failing, last):
        assert (first.exception(), type(failing.exception()), last.exception()) == (None, raised, None)

    add(database, "d")
    assert names(database) == ["a", "c", "d"]


def test_no_member_is_told_of_success_when_sqlite_undoes_the_whole_transaction(database):
    def as_a_full_disk_does(connection):
        connection.exec_driver_sql("INSERT OR ROLLBACK INTO names VALUES ('a')")

    writes = [partial(add, database, "a"), partial(add, database, "b", as_a_full_disk_does)]
    with together(database, *writes, partial(add, database, "c")) as futures:
        assert [type(future.exception()) for future in futures] == [StoreError, StoreError, type(None)]
    assert names(database) == ["c"]


def test_all_who_wait_are_told_that_the_database_is_locked(monkeypatch, request, target):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.1)
    database = request.getfixturevalue("database")
    with closing(sqlite3.connect(target, isolation_level=None)) as other, ThreadPoolExecutor(20) as pool:
        other.execute("BEGIN IMMEDIATE")
        futures = [pool.submit(add, database, str(number)) for number in range(20)]
        assert all("kept it locked" in str(future.exception()) for future in futures)

    add(database, "later")
    assert names(database) == ["later"]


def test_a_write_within_a_write_is_refused_and_waits_for_nobody(database):
    nested = partial(add, database, "outer", lambda connection: add(database, "inner"))
    with together(database, nested) as (in_a_group,):
        assert "within another" in str(in_a_group.exception())
    with pytest.raises(StoreError, match="within another"):
        nested()
    assert names(database) == []


@posix_only
def test_ctrl_c_while_a_lease_waits_for_its_commit_leaves_the_thread_free(database, threads, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # "ignore", in the background
    request.addfinalizer(partial(signal.signal, signal.SIGINT, inherited))
    thread_id = threads.start(draw("START>a", a={"kind": "set"}).model)
    holding, interrupted = Signal(), Signal()

    def interrupt(connection):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        interrupted.arrives()

    def hold(connection):
        holding.set()
        until(lambda: waiting(database) == 1)
        pool.submit(add, database, "after", interrupt)
        until(lambda: waiting(database) == 2)

    with ThreadPoolExecutor(2) as pool:
        pool.submit(add, database, "before", hold)
        holding.arrives()
        with pytest.raises(KeyboardInterrupt):
            driving.take(PlanLoader(database), thread_id)
        interrupted.set()

    assert (names(database), threads.summary(thread_id).status) == (["before", "after"], "crashed")
    assert driving.drive(database, thread_id).status == "completed"


def test_a_kill_amid_group_commits_loses_no_step_that_a_run_went_on_from(peer, target):
    driver, reached = peer("many_endless_runs", module="tests.store.sqlite_peer", count=30), {}
    while len(reached) < 30 or min(reached.values()) < 5:
        reached.update([driver.hear()])
    driver.kill()
    reached.update(map(json.loads, driver.stdout))
    driver.wait()

    with Store(target) as store:
        stored = {name: endless(print).compile(store).get_state(name)["n"] for name in reached}
    assert {stored[name] - reached[name] for name in reached} <= {0, 1}


@posix_only
def test_a_process_that_writes_without_a_break_lets_another_have_its_turn(database, peer):
    assert peer("write_without_a_break", module="tests.store.sqlite_peer").hear() == "writing"
    for name in "abcde":
        add(database, name)
    assert names(database) == list("abcde")


@posix_only
def test_any_number_of_readers_share_a_few_connections(database, target):
    with ExitStack() as reads, ThreadPoolExecutor(50) as pool:
        for _ in range(sqlite.READERS):
            reads.enter_context(database.read())
        futures = [pool.submit(names, database) for _ in range(50)]
        until(lambda: all(future.running() or future.done() for future in futures))
        add(database, "a")
        reads.close()

    assert [future.result() for future in futures] == [["a"]] * 50
    logs = [file for file in psutil.Process().open_files() if file.path == f"{os.path.realpath(target)}-wal"]
    assert len(logs) == sqlite.READERS + 1
