"""Timers, signals and long retry waits under Temporal, with workers and no server."""

from tests.cluster.deployment import PATIENCE
from tests.live_server import until
from tests.waits import let_the_time_come


def waiting_at(site, thread_id, node, status="paused"):
    """The pause, once the thread waits at that node."""

    def pause():
        thread = site.threads.get(thread_id)
        return thread.status == status and next((p for p in thread.pending if p.node == node), None)

    return until(pause, f"the wait at {node}", PATIENCE)


def test_waits_keep_their_deadlines_while_workers_come_and_go(site):
    (first,) = site.workers(1)
    site.store("napping", "t", fate="fail in b")
    nap = waiting_at(site, "t", "nap", "running")
    first.terminate()
    first.ends(0)
    assert site.threads.get("t").pending == [nap]
    let_the_time_come(site.database, nap.id)

    (second,) = site.workers(1)
    sleep = waiting_at(site, "t", "sleep")
    second.kill()
    let_the_time_come(site.database, sleep.id)

    site.workers(1)
    retry = waiting_at(site, "t", "b")
    assert (site.threads.summary("t").reason, site.path_of("t")) == ("retry", ["a", "b"])
    let_the_time_come(site.database, retry.id)

    site.becomes("t", "completed")
    assert site.path_of("t") == ["a", "b", "b"]


def test_a_command_keeps_waiting_through_a_long_retry_wait(staffed):
    staffed.store("napping", "c", fate="fail in b")
    let_the_time_come(staffed.database, waiting_at(staffed, "c", "nap", "running").id)
    let_the_time_come(staffed.database, waiting_at(staffed, "c", "sleep").id)
    retry = waiting_at(staffed, "c", "b")

    command = staffed.studio("resume", "c").says("again")
    let_the_time_come(staffed.database, retry.id)

    command.ends(0)
    assert staffed.path_of("c") == ["a", "b", "b"]


def test_the_signal_command_hands_the_thread_to_a_worker(staffed):
    staffed.store("paid", "s")
    waiting_at(staffed, "s", "paid")
    staffed.studio("signal", "s", "shipment").ends(0).says("kept")

    done = staffed.studio("signal", "s", "payment", "--value", "3", "--json").ends(0).json

    assert (done["status"], done["state"]) == ("completed", {"amount": 3, "late": None})
