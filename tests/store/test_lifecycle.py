"""A thread's phase changes only by the table of transitions, and users see one of the documented statuses."""

import re
from decimal import Decimal
from pathlib import Path
from typing import get_args

import pytest

import studio
from studio.engine.journal import Outcome
from studio.runtime.inputs import Options
from studio.runtime.threads import Threads
from studio.store import lifecycle, rows
from studio.store.lifecycle import TRANSITIONS, WAITING, Assignment
from studio.store.tables import Phase
from tests.engine.graphs import draw

GRAPH = draw("START>a", a={"kind": "set", "values": {"log": 1}}).model


def test_every_phase_can_be_reached_and_left():
    assert WAITING.union(*(enters for _, enters in TRANSITIONS.values())) == set(get_args(Phase))
    assert set().union(*(leaves for leaves, _ in TRANSITIONS.values())) == set(get_args(Phase))


def test_only_the_lifecycle_writes_a_phase():
    package = Path(studio.__file__).parent
    writers = [
        file.name
        for file in package.rglob("*.py")
        if re.search(r'\bphase=|"phase":', file.read_text(encoding="utf-8"))
        and file.parent.name != "versions"
    ]
    assert writers == ["lifecycle.py"]


def test_a_transition_that_the_table_lacks_is_refused_and_changes_nothing(threads):
    threads.start(GRAPH, thread_id="t")
    before = threads.summary("t")

    with (
        pytest.raises(RuntimeError, match="cannot release from ready"),
        threads.database.write() as connection,
    ):
        lifecycle.release(connection, lifecycle.lock(connection, "t"), Outcome("completed"))

    assert threads.summary("t") == before


def test_a_transition_from_a_row_that_is_out_of_date_is_refused(threads):
    threads.start(GRAPH, thread_id="t")
    with threads.database.read() as connection:
        ready = rows.require(connection, "t")
    threads.stop("t")

    with pytest.raises(RuntimeError, match="cannot take"), threads.database.write() as connection:
        lifecycle.take(connection, ready, 10, None)

    assert threads.summary("t").status == "stopped"


def test_a_thread_whose_driver_dies_while_it_is_stopping_ends_as_stopped(threads):
    threads.start(GRAPH, thread_id="t")
    with threads.database.write() as connection:  # under a lease that no journal holds, as after a kill
        lifecycle.stop(connection, lifecycle.take(connection, lifecycle.lock(connection, "t"), 10, None))
    assert threads.summary("t").status == "crashed"

    threads.update_state("t", {"log": [1]})

    assert (threads.summary("t").status, threads.summary("t").reason) == ("stopped", "requested")


def test_an_answer_is_kept_though_the_driver_died_while_it_was_stopping(store, threads):
    draw("START>a", a={"kind": "approval"}).compile(store).invoke(thread_id="t")
    threads.resume("t")
    with threads.database.write() as connection:
        lifecycle.stop(connection, lifecycle.take(connection, lifecycle.lock(connection, "t"), 10, None))

    threads.answer("t", "approve")

    assert (threads.summary("t").status, threads.inbox()) == ("stopped", [])
    assert [entry.answer["choice"] for entry in threads.inbox(settled=True)] == ["approve"]


@pytest.mark.parametrize(("queue", "budget"), [("default", Decimal(1)), (None, None)])
def test_a_waiting_row_stays_under_its_batchs_budget_unless_it_is_taken_from_the_workers(
    threads, queue, budget
):
    row = Options(batch="rows", batch_budget=Decimal(1))
    Threads(threads.database, Assignment("default")).start(GRAPH, thread_id="rows/1", options=row)

    Threads(threads.database, Assignment(queue)).resume("rows/1")

    with threads.database.read() as connection:
        assert rows.require(connection, "rows/1").batch_budget == budget


def test_a_limit_beyond_what_a_column_holds_is_no_limit(threads):
    threads.start(GRAPH, thread_id="t", options=Options(max_iterations=10**30))

    assert threads.summary("t").status == "ready"


def test_the_manual_describes_the_real_transitions():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.split("## A thread's statuses")[1].split("\n## ")[0]
    drawn = re.findall(r"(\w+) -- (.+) --> (\w+)", section)
    boxes = {"waiting": WAITING, "resting": lifecycle.RESTING}

    assert re.findall(r"^\| `([a-z ]+)` \|", section, re.MULTILINE) == list(TRANSITIONS)
    assert {word for arrow in drawn for word in arrow} > set(get_args(Phase))
    for before, name, after in drawn:
        leaves, enters = TRANSITIONS[name]
        assert boxes.get(before, {before}) <= leaves and boxes.get(after, {after}) <= enters
