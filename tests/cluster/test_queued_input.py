"""Temporal's workers take queued input."""

from tests.cluster.deployment import CHAIN


def test_a_worker_takes_input_that_another_process_queues_while_it_runs(staffed):
    name = staffed.store("chain", gates={"b": "queued input"})
    staffed.reaches(name, "b")
    for text in ("two", "three"):
        staffed.threads.start(staffed.graph("chain"), {"log": [text]}, thread_id=name, if_unfinished="queue")

    staffed.open("queued input")

    assert staffed.becomes(name, "completed").output == [*CHAIN, "two", *CHAIN, "three", *CHAIN]
