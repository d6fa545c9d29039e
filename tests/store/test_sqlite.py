"""Whatever user code or a person does to a SQLite store's files and processes, nothing stored is lost."""

import asyncio
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest

from studio import Store, StoreError
from studio.runtime.threads import Threads
from studio.store.database import Database
from studio.store.file_locks import FileLocks
from tests.engine.graphs import draw
from tests.live_server import until
from tests.store.sqlite_peer import STEPS, counting

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs POSIX locks, signals and fork")

ENDLESS = """
max_iterations: 100000000
nodes: {a: {kind: function, call: "steps.py:nothing"}}
edges: [{from: START, to: a}, {from: a, to: a}]
"""


@pytest.fixture
def target(tmp_path):
    return str(tmp_path / "project/.studio/studio.db")


@pytest.fixture
def script(peer):
    return partial(peer, module="tests.store.sqlite_peer")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("studio.store.sqlite.BUSY_SECONDS", 0.3)
    monkeypatch.setattr("studio.store.sqlite._TELL_SECONDS", 0.0)


def run_one(target):
    with Store(target) as store:
        return draw("START>a").compile(store).invoke().status


def look_as_another_program(target):
    with closing(sqlite3.connect(target)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchone()[0]


@pytest.mark.parametrize("other", [run_one, look_as_another_program])
def test_steps_outlast_a_kill_after_a_node_has_opened_the_stores_files(script, target, other):
    driver = script("index")
    assert driver.hear() == "indexed"
    other(target)
    driver.go_on()
    assert driver.hear() == "in c"
    driver.kill()
    driver.wait()

    calls = Counter()
    with Store(target) as store:
        run = draw("START>a>b>c", calls=calls).compile(store).invoke(thread_id="t")
    assert (run.state["log"], calls) == (["a", "b", "c"], {"c": 1})


def test_runs_that_keep_opening_the_stores_files_write_side_by_side(script, target):
    drivers = [script("index_all_the_time", name=name) for name in "ab"]
    assert [each.hear() for each in drivers] == ["ready"] * 2
    for each in drivers:
        each.go_on()

    assert [each.hear() for each in drivers] == ["completed"] * 2
    assert look_as_another_program(target) == "ok"
    with Store(target) as store:
        for name in "ab":
            assert list(map(int, counting().compile(store).get_state(name)["log"])) == list(range(STEPS))


def test_a_read_keeps_its_view_though_the_files_were_opened_during_it(script, store, threads):
    thread_id = draw("START>a").compile(store).invoke().thread_id
    reader = script("read_slowly")
    assert reader.hear() == "reading"

    counting().compile(store).invoke()

    reader.go_on()
    assert [reader.hear(), reader.hear()] == [len(threads.records(thread_id)), "ok"]


@pytest.mark.parametrize("act", ["write_slowly", "write_as_another_program"])
def test_a_writer_is_told_which_process_is_in_its_way(script, store, impatient, target, act):
    holder = script(act)
    assert holder.hear() == "writing"
    with pytest.raises(StoreError, match=f"locked. It is held by process {holder.pid} .*Wait for"):
        run_one(target)

    psutil.Process(holder.pid).suspend()
    until(lambda: psutil.Process(holder.pid).status() == psutil.STATUS_STOPPED)
    with pytest.raises(StoreError, match=f"is suspended. Continue it with `fg` or `kill -CONT {holder.pid}`"):
        run_one(target)

    holder.kill()
    holder.wait()
    assert run_one(target) == "completed"


def test_a_writer_says_whom_it_waits_for_while_it_waits(script, store, impatient, target, caplog):
    holder = script("write_slowly")
    assert holder.hear() == "writing"
    with pytest.raises(StoreError):
        run_one(target)
    (told,) = caplog.messages
    assert told.startswith(f"Waiting for the database {target}. It is held by process {holder.pid}")


def test_ctrl_z_suspends_a_busy_command_between_two_writes(tmp_path, target, threads, impatient):
    folder = tmp_path / "project"
    (folder / "g.graph.yaml").write_text(ENDLESS, encoding="utf-8")
    (folder / "steps.py").write_text("def nothing(state): pass", encoding="utf-8")
    command = [sys.executable, "-m", "studio", "run", "g.graph.yaml", "--thread", "t", "--json"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def goes_past(seq):
        return until(lambda: threads.count() and threads.records("t", after=seq + 20))[-1][0]

    def is_suspended():
        with suppress(psutil.NoSuchProcess):  # the thread that handled the last Ctrl-Z may just be ending
            return {psutil.Process(each.id).status() for each in busy.threads()} == {"stopped"}

    with psutil.Popen(command, cwd=folder, process_group=0, **quiet) as busy:
        try:
            seq = 0
            for _ in range(12):
                seq = goes_past(seq)
                busy.send_signal(signal.SIGTSTP)
                until(is_suspended)
                assert run_one(target) == "completed"
                busy.resume()
        finally:
            busy.kill()


def test_a_killed_writers_forked_child_keeps_nobody_waiting(script, store, impatient, target):
    parent = script("write_slowly", fork=True)
    assert parent.hear() == "forked"
    parent.kill()
    parent.wait()

    assert run_one(target) == "completed"


def test_a_forked_process_can_use_the_store_that_its_parent_has_closed(script, target):
    parent = script("run_in_a_fork")
    assert parent.hear() == "closed"
    parent.go_on()
    assert parent.hear() == "in b"
    run_one(target)
    with closing(Database(target)) as database:
        assert Threads(database).get("t").state == {"log": ["a"]}
        parent.go_on()
        assert (parent.wait(), Threads(database).get("t").status) == (0, "completed")


@pytest.mark.parametrize(
    "mishap, said",
    [
        (lambda file: shutil.rmtree(os.path.dirname(file)), "its folder was deleted, moved or renamed"),
        (os.remove, "it was deleted or moved"),
        (lambda file: os.remove(f"{file}-wal"), "its file studio.db-wal was deleted or moved"),
        (lambda file: os.replace(shutil.copy(file, f"{file}.old"), file), "it was replaced"),
    ],
    ids=["folder", "database", "log", "restored"],
)
def test_no_step_is_committed_to_files_that_are_gone(store, target, mishap, said, monkeypatch):
    monkeypatch.setattr("studio.store.sqlite.FILES_SECONDS", 0)
    calls = Counter()
    runner = draw("START>a>b", calls=calls, a=lambda state: mishap(target) and None).compile(store)
    for attempt in (lambda: runner.invoke(thread_id="t"), lambda: runner.get_run("t")):
        with pytest.raises(StoreError, match=f"{said} while it was open. Put it back"):
            attempt()
    assert not calls


def test_a_live_process_that_could_not_store_its_end_gives_its_thread_up(script, target, threads, tmp_path):
    driver = script("fail_to_store")
    assert driver.hear() == "in a"
    (tmp_path / "project").rename(tmp_path / "elsewhere")
    driver.go_on()
    assert "its folder was deleted, moved or renamed" in driver.hear()
    (tmp_path / "elsewhere").rename(tmp_path / "project")

    until(lambda: threads.summary("t").status == "crashed")
    assert driver.poll() is None


def test_commits_are_synced_past_the_drives_cache_and_the_last_to_close_tidies_up(target):
    with closing(Database(target)) as database, database.write() as connection:
        settings = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("synchronous", "fullfsync")
        ]
    assert settings == [2, 1]
    assert sorted(os.listdir(os.path.dirname(target))) == [".gitignore", "studio.db"]


def test_ctrl_c_just_as_the_turn_is_taken_keeps_no_thread_or_process_waiting(script, store, monkeypatch):
    runner, take_turn = draw("START>a").compile(store), FileLocks.take_turn

    def interrupted(locks):
        take_turn(locks)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FileLocks, "take_turn", interrupted)
        runner.invoke()

    assert script("write_slowly").communicate("\n")[0] == '"writing"\n'
    assert asyncio.run(runner.ainvoke()).status == "completed"
