"""Deleting many threads keeps all that is to be kept, on SQLite and on PostgreSQL."""

import pytest
from sqlalchemy import func, select

from studio import Store
from studio.runtime.threads import Threads
from studio.store import removal
from studio.store.database import Database
from studio.store.tables import PAUSES, RECORDS, SNAPSHOTS, THREADS, VERSIONS
from tests.engine.graphs import draw


def fates_of(threads, seen):
    batches = list(removal.delete_unchanged(threads.database, seen))
    return {name: fate for batch in batches for name, fate in batch.items()}, len(batches)


def test_only_idle_threads_that_are_as_they_were_seen_are_deleted(store, threads, peer):
    runner = draw("START>a").compile(store)
    for name in ("same", "edited", "gone", "made again"):
        runner.invoke(thread_id=name)
    assert peer("drive").hear() == "in b"
    seen = threads.summaries()
    runner.update_state("edited", {"log": []})
    for name in ("gone", "made again"):
        threads.delete(name)
    runner.invoke(thread_id="made again")

    fates = {
        "same": "deleted",
        "edited": "changed",
        "gone": "missing",
        "made again": "changed",
        "t": "running",
    }
    assert fates_of(threads, seen)[0] == fates
    assert {each.thread_id for each in threads.summaries()} == {"edited", "made again", "t"}


@pytest.mark.parametrize("bound, value, commits", [("_MOST_AT_ONCE", 2, 2), ("SLICE_SECONDS", -1, 4)])
def test_threads_go_whole_in_bounded_transactions(store, threads, monkeypatch, bound, value, commits):
    runner = draw("START>ok", ok={"kind": "approval"}).compile(store)
    for name in "abcde":
        runner.invoke(thread_id=name)
    with threads.database.write() as connection:
        connection.execute(SNAPSHOTS.delete())
        for key in connection.scalars(select(THREADS.c.key)).all():
            connection.execute(SNAPSHOTS.insert().values(thread=key, seq=1, format=0, checksum=0, data=b""))
    monkeypatch.setattr(removal, "SLICE_SECONDS", 999)
    monkeypatch.setattr(removal, bound, value)

    assert fates_of(threads, threads.summaries()[1:]) == (dict.fromkeys("abcd", "deleted"), commits)
    with threads.database.read() as connection:
        kept = set(connection.scalars(select(THREADS.c.key)))
        for table in (RECORDS, PAUSES, SNAPSHOTS):
            assert set(connection.scalars(select(table.c.thread))) == kept
    assert runner.answer("e", "approve").status == "completed"


@pytest.fixture
def local(tmp_path):
    database = Database(tmp_path / "runs.db")
    with Store(tmp_path / "runs.db") as store:
        yield (
            Threads(database),
            lambda edges, name: draw(edges).compile(store).invoke({"log": []}, thread_id=name),
        )
    database.close()


def versions(threads):
    with threads.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(VERSIONS))


def test_a_graph_is_kept_while_any_thread_has_ever_run_on_it(local):
    threads, run = local
    run("START>a", "moved on")
    first = threads.summary("moved on").version
    run("START>a>b", "moved on")
    run("START>c", "deleted")
    threads.delete("deleted")
    assert versions(threads) == 3

    removal.drop_unused_versions(threads.database)

    assert versions(threads) == 2
    assert list(threads.graph("moved on", first).nodes) == ["a"]


def test_a_graph_that_is_used_again_during_the_search_is_kept(local, monkeypatch):
    threads, run = local
    run("START>a", "deleted")
    threads.delete("deleted")
    write = threads.database.write

    def after_a_run():
        run("START>a", "new")
        run("START>a>b", "new")
        return write()

    monkeypatch.setattr(threads.database, "write", after_a_run)
    removal.drop_unused_versions(threads.database)

    assert versions(threads) == 2
