"""What a process keeps of a thread between calls is what the store holds."""

import asyncio
import copy
import sqlite3
import threading
from contextlib import closing

import pytest

from studio import RunFailed
from studio.runtime import keeping, replays, waiting_lists
from tests.engine.graphs import Signal, draw


@pytest.mark.parametrize("source", ["memory", "snapshot"])
def test_a_call_that_is_stored_as_its_node_is_given_up_is_not_made_again(
    store, timeout_when, monkeypatch, source
):
    payers, storing, given_up = [], Signal(), Signal()

    def slow_disk(thread_id):
        if threading.current_thread() in payers and not storing.is_set():
            storing.set()
            given_up.arrives()

    def pay(state, ctx):
        ctx.once("pay", lambda: payers.append(threading.current_thread()))

    async def wait(state):
        try:
            while not given_up.is_set():
                await asyncio.sleep(0.01)
        finally:
            given_up.set()

    monkeypatch.setattr(store._open(None), "on_records", slow_disk)
    monkeypatch.setattr(keeping, "STEPS_BEFORE_AN_END", 0)
    monkeypatch.setattr(keeping, "ROOM_A_STEP", 10**9 if source == "snapshot" else 0)
    seconds = timeout_when(lambda: storing.is_set() and not given_up.is_set())
    inner = {
        "fn": draw("START>pay START>wait", pay=pay, wait=wait),
        "timeout": seconds,
        "outputs": {"log": "log"},
    }
    runner = draw("START>inner", inner=inner).compile(store)
    with pytest.raises(RunFailed, match="timeout"):
        runner.invoke(thread_id="t")
    if source == "snapshot":
        replays.kept.clear()

    assert runner.invoke(thread_id="t").status == "completed"
    assert len(payers) == 1


def many_approvals(store):
    each = {"kind": "map", "over": list(range(waiting_lists.MANY + 5)), "as_": "item"}
    return draw("START>each each>ok:body", each=each, ok={"kind": "approval", "edit": ["log"]}).compile(store)


def test_many_pauses_are_read_anew_after_a_backup_is_restored(store, tmp_path):
    runner = many_approvals(store)
    name = runner.fork(runner.invoke().thread_id, 0)
    with (
        closing(sqlite3.connect(tmp_path / "runs.db")) as live,
        closing(sqlite3.connect(":memory:")) as backup,
    ):
        live.backup(backup)
        lost = runner.invoke(thread_id=name).pending
        backup.backup(live)

    asked = runner.invoke(thread_id=name).pending

    assert not {pause.id for pause in asked} & {pause.id for pause in lost}
    assert runner.answer(name, "approve", pause=asked[0].id).pending == asked[1:]


@pytest.mark.parametrize(
    "pick",
    [
        lambda pending: pending[0],
        lambda pending: pending[-2:][0],
        lambda pending: pending.pop(),
        lambda pending: pending.copy()[0],
        lambda pending: copy.copy(pending)[0],
        lambda pending: next(reversed(pending)),
        lambda pending: min(pending, key=lambda pause: pause.id),
        lambda pending: (pending + pending)[-1],
    ],
)
def test_one_of_many_pauses_may_be_changed_by_its_caller_alone(store, pick):
    runner = many_approvals(store)
    run = runner.invoke(thread_id="t")
    pause = pick(run.pending)

    pause.data["edit"]["log"].append("mine")
    pause.choices.clear()

    assert all(each.choices and not each.data["edit"]["log"] for each in runner.get_run("t").pending)
    answered = runner.answer("t", "approve", pause=pause.id, updates=pause.data["edit"])
    assert answered.state["log"] == ["mine"]
