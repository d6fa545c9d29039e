"""New input for a thread whose turn is not over: refused, queued, or in that turn's place."""

import asyncio
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from studio import START, Agent, Channel, InputError, RunFailed, StateGraph, Store, ThreadBusy
from studio.errors import AlreadyAnswered, Conflict
from studio.store.tables import INPUTS
from tests.engine.graphs import PATIENCE, Signal, draw, fails

APPROVAL = {"kind": "approval"}


@pytest.fixture
def store(target):
    with Store(target) as opened:
        yield opened


def say(runner, text, how="queue", **options):
    return runner.invoke({"log": [text]}, thread_id="t", if_unfinished=how, **options)


def asks_about(word):
    def node(state, ctx):
        return {"log": ctx.ask("Really?") if state["log"][-1] == word else "a"}

    return node


def test_a_refusal_names_the_other_ways_and_a_wrong_option_is_named(store):
    runner = draw("START>ok", ok=APPROVAL).compile(store)
    say(runner, "one", "refuse")

    with pytest.raises(InputError, match=r'if_unfinished: "queue".*"discard"'):
        runner.invoke({"log": ["two"]}, thread_id="t")
    with pytest.raises(InputError, match='Did you mean "queue"'):
        say(runner, "two", "qeue")
    with pytest.raises(InputError, match="Leave one out"):
        say(runner, "two", once=True)
    for how in ("queue", "discard"):
        with pytest.raises(InputError, match='"lg", which is not a channel'):
            runner.invoke({"lg": 1}, thread_id="t", if_unfinished=how)
    run = runner.get_run("t")
    assert (run.state["log"], len(run.pending), run.queued) == (["one"], 1, [])


def test_queued_input_waits_for_the_answer_and_each_gets_a_turn_in_order(store):
    runner, events = draw("START>a", a=asks_about("one")).compile(store), []
    asked = say(runner, "one").pending
    say(runner, "two")
    run = say(runner, "two")
    assert (run.status, run.pending, run.queued) == ("paused", asked, [{"log": ["two"]}] * 2)

    run = runner.answer("t", value="yes", on_event=events.append)

    assert (run.status, run.state["log"], run.queued) == (
        "completed",
        ["one", "yes", "two", "a", "two", "a"],
        [],
    )
    stored = [event for _, some in runner._threads().events("t") for event in some]
    assert Counter(each.type for each in events) == Counter(each.type for each in stored[-len(events) :])
    assert [each.data["status"] for each in events if each.type == "run_end"] == ["completed"] * 3


def test_queueing_passes_no_interrupt_and_every_turn_meets_its_own(store):
    runner = draw("START>a").compile(store, interrupt_before=["a"])
    for text in ("one", "two", "three"):
        assert say(runner, text).state["log"] == ["one"]

    run = runner.invoke(thread_id="t", max_iterations=1)

    assert (run.status, run.state["log"], run.queued) == ("paused", ["one", "a", "two"], [{"log": ["three"]}])
    assert runner.invoke(thread_id="t").state["log"] == ["one", "a", "two", "a", "three"]


@pytest.mark.parametrize("status", ["failed", "stopped"])
def test_a_halted_thread_keeps_queued_input_until_it_is_resumed(store, status):
    runner = draw("START>a", a=fails("a")).compile(store)
    with pytest.raises(RunFailed):
        say(runner, "one")
    if status == "stopped":
        runner._threads().resume("t")
        runner.stop("t")

    run = say(runner, "two")

    assert (run.status, run.queued) == (status, [{"log": ["two"]}])
    assert asyncio.run(runner.ainvoke(thread_id="t")).state["log"] == ["one", "a", "two", "a"]


def test_a_running_thread_takes_queued_input_and_refuses_the_rest(store):
    started, go = Signal(), Signal()
    runner = draw("START>a", a=go.then("a")).compile(store)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(say, runner, "one", on_event=started.after("a", "node_start"))
        started.arrives()
        for how in ("refuse", "discard"):
            with pytest.raises(ThreadBusy, match=r'"queue".*stopped, "discard"'):
                say(runner, "no", how)
        run = say(runner, "two")
        go.set()

    assert (run.status, run.queued) == ("running", [{"log": ["two"]}])
    assert first.result().state["log"] == ["one", "a", "two", "a"]


def test_no_input_is_lost_or_doubled_when_many_arrive_as_turns_complete(store):
    runner = draw("START>a").compile(store)

    def talk(who):
        for number in range(15):
            say(runner, f"{who} {number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, "wxyz"))

    run = runner.get_run("t")
    assert (run.status, run.queued, run.state["log"][1::2]) == ("completed", [], ["a"] * 60)
    for who in "wxyz":
        assert [each for each in run.state["log"] if each[0] == who] == [f"{who} {n}" for n in range(15)]


def test_input_that_arrives_after_the_last_step_is_taken(store):
    runner, said = draw("START>a").compile(store), ["two"]

    def at_the_last_moment(event):
        if event.type == "node_end" and said:
            say(runner, said.pop())

    assert say(runner, "one", on_event=at_the_last_moment).state["log"] == ["one", "a", "two", "a"]


DIES = """
import os, sys
from studio import Channel, Store
from tests.engine.graphs import draw

def reducer(old, new):
    return os._exit(9) if sys.argv[2] == "before" and new == 2 else old + new

def listener(event):
    if sys.argv[2] == "after" and event.type == "run_end":
        os._exit(9)

runner = draw("START>a", {"n": Channel(default=0, reducer=reducer)}).compile(Store(sys.argv[1]))
runner.invoke(thread_id="t", on_event=listener)
"""


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_process_that_dies_between_two_turns_loses_and_repeats_nothing(store, target, moment):
    runner = draw("START>a", {"n": Channel(default=0, reducer=lambda old, new: old + new)}).compile(store)
    for given in ({"log": ["one"]}, {"log": ["two"], "n": 2}):
        runner._threads().start(runner._bundle, given, thread_id="t", if_unfinished="queue")
    line = [sys.executable, "-c", DIES, target, moment]
    assert subprocess.run(line, cwd=Path(__file__).parents[2], timeout=PATIENCE * 4).returncode == 9
    run = runner.get_run("t")
    assert (run.status, len(run.queued)) == ("crashed", moment == "before")

    run = say(runner, "three")

    assert run.state == {"log": ["one", "a", "two", "a", "three", "a"], "n": 2}


def test_a_stream_goes_through_queued_turns_and_starts_none_once_its_reader_has_left(store):
    runner = draw("START>a").compile(store)
    for text in ("one", "two", "three"):
        runner._threads().start(runner._bundle, {"log": [text]}, thread_id="t", if_unfinished="queue")

    stream = runner.stream(thread_id="t")
    assert [next(stream)[1]["log"][-2] for _ in range(2)] == ["one", "two"]
    stream.close()

    run = runner.get_run("t")
    assert (run.status, run.state["log"][-2:]) == ("ready", ["a", "three"])


def test_a_stop_in_the_last_node_holds_for_the_queued_turn(store):
    def node(state):
        say(runner, "two")
        runner.stop("t")

    runner = draw("START>a", a=node).compile(store)

    run = say(runner, "one")

    assert (run.status, run.state["log"], run.queued) == ("stopped", ["one", "two"], [])


def test_queued_input_that_its_reducer_refuses_fails_the_run_once_and_is_kept_in_the_events(store):
    channels = {"n": Channel(default=1, reducer=lambda old, new: old / new)}
    runner = draw("START>a", channels, a=asks_about("one")).compile(store)
    say(runner, "one")
    runner.invoke({"n": 0}, thread_id="t", if_unfinished="queue")
    say(runner, "three")

    with pytest.raises(RunFailed, match=r'queued input \{"n": 0\} was dropped.*ZeroDivisionError') as failure:
        runner.answer("t", value="yes")

    assert failure.value.run.queued == [{"log": ["three"]}]
    warnings = [each for _, some in runner._threads().events("t") for each in some if each.type == "warning"]
    assert [each.data["input"] for each in warnings] == [{"n": 0}]
    # The completed turn is not the one to be discarded.
    assert say(runner, "two", "discard").state["log"] == ["one", "yes", "two", "a", "three", "a"]


def test_a_fork_has_no_queued_input_and_deleting_a_thread_deletes_its_own(store):
    runner = draw("START>ok", ok=APPROVAL).compile(store)
    say(runner, "one"), say(runner, "two")
    threads = runner._threads()

    assert runner.get_run(runner.fork("t", 0)).queued == []
    threads.delete("t")
    with threads.database.read() as connection:
        assert connection.execute(INPUTS.select()).all() == []


def test_a_discard_withdraws_the_pause_and_keeps_the_steps_and_the_queue(store):
    runner, events = draw("START>a>b", a=lambda state: None, b=asks_about("two")).compile(store), []
    say(runner, "one")
    runner.update_state("t", {"log": ["edited"]})
    (pause,) = say(runner, "two").pending
    say(runner, "later")

    run = say(runner, "three", "discard", on_event=events.append)

    assert (run.status, run.state["log"]) == ("completed", ["edited", "three", "a", "later", "a"])
    with pytest.raises(AlreadyAnswered, match="was withdrawn"):
        runner.answer("t", value="yes", pause=pause.id)
    assert runner._threads().inbox() == []
    history = runner.history("t")
    assert [step.step for step in history if step.discarded] == [4, 5]
    assert [history[step].state["log"] for step in (5, 6)] == [["edited", "two"], ["edited", "three"]]
    stored = [each for _, some in runner._threads().events("t") for each in some]
    for heard in (events, stored):
        assert [each.data for each in heard if each.type == "discard"] == [{"first_step": 4, "last_step": 5}]
    inside, after = runner.fork("t", 5), runner.fork("t", 6)
    assert runner.invoke(thread_id=inside).status == "paused"
    assert not any(step.discarded for step in runner.history(inside))
    assert runner.invoke(thread_id=after).state["log"] == ["edited", "three", "a"]


def test_input_in_the_place_of_a_first_turn_is_a_first_input(store):
    channels = {"who": Channel(required=True), "n": Channel(default=5, reducer="add"), "note": Channel()}
    runner = draw("START>a>ok", channels, ok=APPROVAL).compile(store)
    runner.invoke({"who": "Ann", "n": 1, "note": "x"}, thread_id="t")

    with pytest.raises(InputError, match='lacks "who"'):
        runner.invoke({"n": 2}, thread_id="t", if_unfinished="discard")
    assert len(runner.get_run("t").pending) == 1
    for _ in range(2):
        run = runner.invoke({"who": "Bo", "n": 2}, thread_id="t", if_unfinished="discard")
        assert run.state == {"log": ["a"], "who": "Bo", "n": 2, "note": None}


def test_a_discard_restores_long_values_and_removes_the_channels_of_an_open_state(store):
    def work(state, ctx):
        if state["say"] == "two":
            return {"text": state["text"][:9000] + "!" + state["text"][9000:], "n": 1.0, "extra": 1}
        return {"text": state["text"] + "."}

    graph = StateGraph().add_node("work", work).add_edge(START, "work")
    graph.add_node("ask", lambda state, ctx: ctx.ask("?") if "extra" in state else None).add_edge(
        "work", "ask"
    )
    runner, text = graph.compile(store), " ".join(map(str, range(5000)))
    runner.invoke({"say": "one", "text": text, "n": 1}, thread_id="t")
    runner.invoke({"say": "two"}, thread_id="t")

    run = runner.invoke({"say": "three"}, thread_id="t", if_unfinished="discard")

    expected = repr({"say": "three", "text": text + "..", "n": 1})
    assert repr(run.state) == repr(runner.history("t")[-1].state) == expected
    ((_, record),) = runner._threads().records("t", kinds=["discard"])
    assert len(repr(record)) < 1000
    assert runner._threads().events("t")


def test_a_discard_lets_the_thread_move_to_a_graph_without_the_node_where_it_waited(store):
    say(draw("START>ok", ok=APPROVAL).compile(store), "one")

    assert say(draw("START>a").compile(store), "two", "discard").state["log"] == ["two", "a"]


def test_a_budget_counts_what_a_discarded_turn_spent(store):
    agents = {"it": Agent(model="scripted", replies=["Hi."], price={"input": 1e6, "output": 1e6})}
    ask = {"kind": "llm", "agent": "it", "prompt": "Hello", "into": "log"}
    runner = draw("START>a>ok", settings={"agents": agents}, a=ask, ok=APPROVAL).compile(store)
    say(runner, "one", budget=0.5)
    spent = runner.cost_report("t").total

    run = say(runner, "two", "discard")

    assert (run.reason, run.state["log"], runner.cost_report("t").total) == ("budget", ["two"], spent)


def test_a_discard_of_input_that_still_waits_for_its_reducer_keeps_the_completed_turn(store):
    runner = draw("START>a", {"n": Channel(default=0, reducer=lambda old, new: old + new)}).compile(store)
    say(runner, "one")
    threads = runner._threads()
    threads.start(runner._bundle, {"n": 1}, thread_id="t")
    threads.start(runner._bundle, {"n": 10}, thread_id="t", if_unfinished="discard")

    assert runner.invoke(thread_id="t").state == {"log": ["one", "a", "a"], "n": 10}
    assert [
        each.data["input"] for _, some in threads.events("t") for each in some if each.type == "warning"
    ] == [{"n": 1}]


def test_a_turn_that_has_gone_on_since_it_was_seen_is_not_discarded(store):
    runner = draw("START>ok", ok=APPROVAL).compile(store)
    say(runner, "one")
    threads = runner._threads()
    seen = threads.records("t")[-1][0]
    threads.start(runner._bundle, {"log": ["two"]}, thread_id="t", if_unfinished="discard", seen=seen)

    with pytest.raises(Conflict, match="nothing was dropped"):
        threads.start(runner._bundle, {"log": ["three"]}, thread_id="t", if_unfinished="discard", seen=seen)
    assert runner.get_state("t")["log"] == ["two"]
