"""Restarting a batch's rows, and reading their reviews, on each kind of database."""

import asyncio

from studio import END, START, Channel, StateGraph
from studio.runtime.bundle import Bundle
from studio.service.batch.batch import Batch
from studio.service.batch.rows import Row
from studio.service.in_process import InProcess


def test_a_restart_keeps_the_old_thread_with_its_answers_and_its_forks(threads):
    graph = StateGraph({"n": Channel(type="integer")})
    graph.add_node("look", kind="approval")
    graph.add_edge(START, "look")
    graph.add_edge("look", END, route="approve")
    rows = [Row(n, n, {}, str(n), {"n": n}) for n in (1, 2)]
    batch = Batch(InProcess(threads.database), Bundle.checked(graph.model), "g.graph.yaml", "b", rows)

    def run():
        asyncio.run(batch.run([each for each in batch.results() if each.is_due], 2, lambda _: None))
        return [(each.status, [review.by for review in each.reviews], each.older) for each in batch.results()]

    run()
    threads.answer("b/1", "approve", by="ada")
    assert run() == [("completed", ["ada"], None), ("paused", [], None)]
    fork = threads.fork("b/1", 0)

    assert [batch.restart(["completed", "paused"]) for _ in range(2)] == [2, 0]

    assert run() == [("paused", [], None)] * 2
    assert [entry.thread_id for entry in threads.inbox(settled=True)] == ["b/1 (replaced 1)"]
    assert {entry.thread_id for entry in threads.inbox()} == {"b/1", "b/2"}
    assert threads.summary(fork).parent == "b/1 (replaced 1)"
    assert batch.restart(["paused"]) == 2
    assert threads.summary("b/2 (replaced 2)").status == "stopped"
