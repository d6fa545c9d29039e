"""Files in the store: once for each content, and for exactly as long as something uses them."""

import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier
from time import time

import pytest
from sqlalchemy import func, select

from studio import END, START, Channel, InputError, RunFailed, StateGraph
from studio.engine.files import CHUNK_BYTES, MAX_FILE_BYTES, describe
from studio.runtime.threads import Threads
from studio.store import file_uses, files, removal
from studio.store.files import StoredFiles
from studio.store.tables import FILE_CHUNKS, FILE_USES, FILES
from tests.benchmarks.bench_files import carried

BIG = bytes(range(256)) * 20_000  # as `peer.half_save` stores it


@pytest.fixture
def uploads(threads):
    return StoredFiles(threads.database)


@pytest.fixture
def scan(tmp_path):
    (path := tmp_path / "Scan.PDF").write_bytes(b"%PDF \0 one")
    return path


@pytest.fixture
def a_week_passes(monkeypatch):
    return lambda: monkeypatch.setattr(files, "time", lambda: time() + files.UPLOAD_SECONDS + 60)


def stored_bytes(threads):
    with threads.database.read() as connection:
        return connection.scalar(select(func.sum(func.length(FILE_CHUNKS.c.data)))) or 0


def is_empty(threads):
    with threads.database.read() as connection:
        return not any(connection.execute(select(each)).first() for each in (FILES, FILE_CHUNKS, FILE_USES))


def one_step(node=lambda state: None, channels=None, **fields):
    graph = StateGraph(channels)
    graph.add_node("a", None if "kind" in fields else node, **fields)
    graph.add_edge(START, "a")
    graph.add_edge("a", END)
    return graph


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, CHUNK_BYTES + 1])
def test_a_content_is_stored_once_whatever_its_name(threads, uploads, size):
    content = os.urandom(size)

    first, second = uploads.save(content, "a.pdf"), uploads.save(bytearray(content), "C:\\in\\b.XLSX")

    assert uploads.read(first) == uploads.read(second) == content
    assert (second["name"], second["media_type"][-5:], stored_bytes(threads)) == ("b.XLSX", "sheet", size)


def test_a_file_carried_through_steps_and_forks_is_stored_once_and_goes_with_the_last(store, threads, scan):
    scan.write_bytes(BIG)
    *others, last = carried(store, scan, steps=10, forks=3)
    assert stored_bytes(threads) == len(BIG)

    for name in others:
        threads.delete(name)
    assert store.files.read(threads.get(last).state["scan"]) == BIG

    list(removal.delete_unchanged(threads.database, threads.summaries()))
    assert is_empty(threads)


def test_saving_and_reading_hold_little_in_memory(uploads, scan):
    scan.write_bytes(BIG * 8)
    tracemalloc.start()
    try:
        size = sum(map(len, uploads.chunks(uploads.save(scan))))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert size == 8 * len(BIG) and peak < size / 2


def test_a_file_past_the_limit_is_refused(threads, uploads, scan):
    os.truncate(scan, MAX_FILE_BYTES + 1)

    with pytest.raises(InputError, match=r'"Scan\.PDF" is larger than 200 MB'):
        uploads.save(scan)
    assert is_empty(threads)


def test_half_a_file_cannot_be_read_and_is_removed_in_time(threads, uploads, peer, scan, a_week_passes):
    scan.write_bytes(BIG)
    other = peer("half_save")
    assert other.hear() == "half"
    other.kill()

    assert stored_bytes(threads) == 2 * CHUNK_BYTES and not uploads.has(describe(scan))
    a_week_passes()
    files.sweep(threads.database)
    assert is_empty(threads)


def test_two_processes_store_one_content_at_once(threads, uploads, peer):
    other = peer("half_save")
    assert other.hear() == "half"
    other.go_on()
    value = uploads.save(BIG, "big.bin")

    assert other.hear() == value
    assert (uploads.read(value), stored_bytes(threads)) == (BIG, len(BIG))


def by_input(store, file):
    one_step().compile(store).invoke({"deep": [{"scan": file}]}, thread_id="t")


def by_queued_input(store, file):
    runner = one_step(kind="approval").compile(store)
    runner.invoke(thread_id="t")
    assert runner.invoke({"scan": file}, thread_id="t", if_unfinished="queue").queued


def by_answer(store, file):
    runner = one_step(lambda state, ctx: ctx.ask("Which?") and None).compile(store)
    runner.invoke(thread_id="t")
    assert runner.answer("t", value=file).status == "completed"


def by_an_answers_edit(store, file):
    runner = one_step(channels={"scan": Channel(type="file")}, kind="approval", edit=["scan"]).compile(store)
    runner.invoke(thread_id="t")
    runner.answer("t", "approve", updates={"scan": file})


def by_edit(store, file):
    runner = one_step().compile(store)
    runner.invoke(thread_id="t")
    runner.update_state("t", {"scan": file})


def by_fork(store, file):
    one_step().compile(store).invoke(thread_id="parent")
    Threads(store._open(None)).fork("parent", 0, {"scan": file}, new_id="t")


def by_node(store, file):
    graph = one_step()
    graph.add_node("b", lambda state: {"scan": file})
    graph.add_edge("a", "b")
    graph.compile(store).invoke(thread_id="t")


def by_recorded_call(store, file):
    one_step(lambda state, ctx: ctx.once("find", lambda: file) and None).compile(store).invoke(thread_id="t")


def by_event(store, file):
    one_step(lambda state, ctx: ctx.emit(file)).compile(store).invoke(thread_id="t")


def by_patch(store, file):
    old = {**file, "name": "n" * 250, "sha256": "0" * 64}
    graph = one_step(lambda state: {"scans": [*range(99), old]})
    graph.add_node("b", lambda state: {"scans": [*range(99), {**old, "sha256": file["sha256"]}]})
    graph.add_edge("a", "b")
    graph.compile(store).invoke(thread_id="t")


BY_PEOPLE = [by_input, by_queued_input, by_answer, by_an_answers_edit, by_edit, by_fork]


@pytest.mark.parametrize("way", [*BY_PEOPLE, by_node, by_recorded_call, by_event, by_patch])
def test_a_value_from_another_thread_counts_as_a_use(store, threads, scan, way):
    value = one_step().compile(store).invoke({"scan": scan}, thread_id="source").state["scan"]
    way(store, value)

    threads.delete("source")
    assert store.files.read(value) == scan.read_bytes()

    threads.delete("t")
    assert is_empty(threads)


@pytest.mark.parametrize("way", BY_PEOPLE)
def test_a_person_may_give_a_path_but_no_file_that_the_store_lacks(store, threads, scan, way):
    with pytest.raises(InputError, match=r'"Scan\.PDF" is not in this store'):
        way(store, describe(scan))
    for thread in threads.summaries():
        threads.delete(thread.thread_id)

    way(store, scan)
    assert store.files.read(describe(scan)) == scan.read_bytes()

    threads.delete("t")
    assert is_empty(threads)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": 3}, "its value says 3"),
        ({"name": "../a"}, "plain one"),
        ({"media_type": "a\nb"}, "media type"),
    ],
)
def test_a_value_that_was_tampered_with_starts_nothing(store, threads, uploads, scan, change, words):
    with pytest.raises(InputError, match=words):
        by_input(store, uploads.save(scan) | change)
    assert not threads.summaries()


def test_a_node_cannot_read_an_invented_file(store, scan):
    with pytest.raises(RunFailed, match="is not in this store"):
        one_step(lambda state, ctx: ctx.files.read(describe(scan))).compile(store).invoke()


def test_a_refused_input_leaves_no_file(store, threads, scan):
    with pytest.raises(InputError, match="not a channel"):
        one_step(channels={"scan": Channel()}).compile(store).invoke({"scam": scan})
    assert is_empty(threads)


def test_what_a_node_saves_goes_with_its_thread_even_if_it_was_never_written(store, threads):
    def fail(state, ctx):
        raise ValueError(ctx.files.save(b"draft", "draft.txt")["name"])

    with pytest.raises(RunFailed, match=r"draft\.txt"):
        one_step(fail).compile(store).invoke(thread_id="t")
    assert stored_bytes(threads) == 5

    threads.delete("t")
    assert is_empty(threads)


def test_an_upload_waits_for_its_own_thread_or_for_a_week(store, threads, uploads, scan, a_week_passes):
    mine, _, unwanted = uploads.save(scan), uploads.save(scan), uploads.save(b"other", "other.txt")
    for given in (scan, mine, mine):
        by_input(store, given)
        threads.delete("t")
    assert (uploads.has(mine), uploads.has(unwanted)) == (False, True)

    by_input(store, uploads.save(scan))
    a_week_passes()
    files.sweep(threads.database)
    assert (uploads.has(mine), uploads.has(unwanted)) == (True, False)


def test_a_holder_that_is_no_thread_keeps_files_until_it_is_released(threads, uploads, scan, a_week_passes):
    value = uploads.save(scan)
    with threads.database.write() as connection:
        file_uses.hold(connection, "batch march", [{"scan": value}])
    a_week_passes()
    files.sweep(threads.database)
    assert uploads.has(value)

    with threads.database.write() as connection:
        file_uses.release(connection, "batch march")
    files.sweep(threads.database)
    assert is_empty(threads)


@pytest.mark.parametrize("way", ["path", "value", "fork"])
def test_a_thread_that_takes_a_file_as_its_last_user_is_deleted_has_it_or_is_refused(threads, scan, way):
    graph, value, together = one_step(kind="finish").model, describe(scan), Barrier(2)

    def take():
        together.wait()
        if way == "path":
            return threads.start(graph, {"scan": scan})
        with suppress(InputError):
            return threads.fork("old", 0) if way == "fork" else threads.start(graph, {"scan": value})

    with ThreadPoolExecutor() as pool:
        for _ in range(15):
            threads.start(graph, {"scan": scan}, thread_id="old")
            taking = pool.submit(take)
            together.wait()
            threads.delete("old")
            if name := taking.result():
                assert StoredFiles(threads.database).read(value) == scan.read_bytes()
                threads.delete(name)
            assert is_empty(threads)


def test_a_file_that_is_removed_while_it_is_read_does_not_end_early_in_silence(store, threads, scan):
    scan.write_bytes(BIG)
    by_input(store, scan)
    next(chunks := store.files.chunks(describe(scan)))
    threads.delete("t")

    with pytest.raises(InputError, match="was removed"):
        next(chunks)
