"""What only a database on another machine brings: passwords, outages, other clocks and stuck locks."""

import os
import socket
import sys
import time
import traceback

import psutil
import pytest

from studio import Store, StoreError
from studio.errors import ThreadBusy
from tests.live_server import until
from tests.servers import PASSWORD, free_port
from tests.store.peer import chain


@pytest.fixture
def target(postgres):
    return postgres.new_database()


def refusal(url):
    with pytest.raises(StoreError) as raised:
        Store(url)
    assert "horse" not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


def test_each_way_of_failing_to_connect_is_explained_without_the_password(postgres, target):
    assert "Check the user and the password" in refusal(target.replace(PASSWORD, "wrong-horse"))
    assert "createdb" in refusal(postgres.url("missing"))
    assert "server is up" in refusal(target.replace(str(postgres.port), str(free_port())))
    assert "server is up" in refusal(f"postgres://studio@127.0.0.1:{free_port()}/x?password={PASSWORD}")
    assert "%40" in refusal(target.replace(PASSWORD, "a@horse"))
    assert "malformed" in refusal(f"postgresql://studio:{PASSWORD}/x")
    assert "out of the URL" in refusal(f"{target}?schema=public")
    assert "UTF8" in refusal(postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


def test_a_server_that_never_replies_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timeout" in refusal(f"postgresql://studio:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/x")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in refusal(f"postgresql://studio:{PASSWORD}@127.0.0.1:{free_port()}/x")


def test_the_default_store_is_the_one_in_the_environment_and_shows_no_password(target, threads, monkeypatch):
    monkeypatch.setenv("STUDIO_DB", target)
    with Store() as store:
        runner = chain({}).compile(store)
        runner.invoke(thread_id="t")
        assert "127.0.0.1" in str(runner) and PASSWORD not in str(runner)
    assert threads.get("t").status == "completed"


def test_an_outage_in_mid_run_is_explained_and_the_run_goes_on_afterwards(postgres, store, caplog):
    def pull_the_plug(state):
        postgres.stop()

    try:
        with pytest.raises(StoreError, match="Every finished step is kept"):
            chain(pull_the_plug).compile(store).invoke(thread_id="t")
    finally:
        postgres.start()

    assert chain({}).compile(store).invoke(thread_id="t").state["log"] == ["a", "b", "c"]
    assert not caplog.records


def test_a_restart_between_two_commits_goes_unnoticed(postgres, store):
    def restart(state):
        postgres.stop()
        postgres.start()

    assert chain(restart).compile(store).invoke().state["log"] == ["a", "c"]


def test_a_process_that_froze_with_a_thread_locked_does_not_block_the_take_over(store, threads, peer):
    threads.start(chain({}).model, thread_id="t")
    frozen = peer("lock", lease=1)
    assert frozen.hear() == "locked"

    assert chain({}).compile(store).invoke(thread_id="t").status == "completed"

    frozen.go_on()
    assert frozen.hear() == "StoreError"
    assert threads.summary("t").name is None


def test_one_that_froze_within_a_statement_is_evicted_by_whoever_waited_for_it(store, threads, peer):
    threads.start(chain({}).model, thread_id="t")
    assert peer("lock", lease=1, within_statement=True).hear() == "locked"

    with pytest.raises(StoreError, match="Try again"):
        chain({}).compile(store).invoke(thread_id="t")
    assert chain({}).compile(store).invoke(thread_id="t").status == "completed"


def test_a_driver_whose_clock_is_behind_keeps_its_lease(store, peer):
    driver = peer("drive", skew=-3600)
    assert driver.hear() == "in b"
    with pytest.raises(ThreadBusy):
        chain({}).compile(store).invoke(thread_id="t")
    driver.go_on()
    assert driver.hear() == "completed"


def test_a_machine_whose_clock_is_ahead_neither_steals_a_lease_nor_keeps_one_too_long(threads, peer):
    driver = peer("drive", skew=3600, lease=4)
    assert driver.hear() == "in b"
    assert peer("drive", skew=7200).hear() == "ThreadBusy"

    psutil.Process(driver.pid).suspend()

    until(lambda: threads.summary("t").status == "crashed")
    assert abs(threads.summary("t").created - time.time()) < 300


def test_a_deadline_set_by_a_clock_that_is_behind_has_not_passed(threads, peer):
    assert peer("ask", skew=-3600).hear() == "paused"
    assert threads.get("t").status == "paused"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_uses_connections_of_its_own(threads):
    def session():
        with threads.database.read() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()

    ours = session()
    if (child := os.fork()) == 0:
        shared = True
        try:
            shared = session() == ours
            threads.database.close()
        finally:
            os._exit(shared)

    assert (os.waitpid(child, 0)[1], session()) == (0, ours)
