import time
from collections import Counter

import pytest

from studio import Agent, AlreadyAnswered, Channel, InputError, Retry, RunFailed, Store
from tests.engine.graphs import PATIENCE, Signal, draw, fails

ASK = {"kind": "approval"}
TEXT = {"text": Channel(type="string", default="draft")}


def test_interrupts_before_and_after(store):
    runner = draw("START>a>b>c").compile(store, interrupt_before=["b"], interrupt_after=["b"])
    runs = [runner.invoke(thread_id="t") for _ in range(3)]
    assert [("".join(run.state["log"]), run.status) for run in runs] == [
        ("a", "paused"),
        ("ab", "paused"),
        ("abc", "completed"),
    ]


def test_an_interrupt_pauses_on_every_visit(store):
    runner = draw("START>a>a").compile(store, interrupt_before=["a"])
    assert [len(runner.invoke(thread_id="t").state["log"]) for _ in range(3)] == [0, 1, 2]


def test_the_answer_to_an_interrupt_can_edit_its_maps_item(store):
    each = {"kind": "map", "over": "[1, 2]", "as_": "item"}
    graph = draw("START>each>z each>a:body", each=each, a=lambda state: {"log": state["item"]})
    runner = graph.compile(store, interrupt_before=["a", "z"])
    first, second = runner.invoke(thread_id="t").pending
    runner.answer("t", "approve", pause=first.id, updates={"item": 10})
    assert runner.answer("t", "approve", pause=second.id).state == {"log": [10, 2]}
    with pytest.raises(InputError, match='"item", which is not a channel'):
        runner.answer("t", "approve", updates={"item": 10})


def test_a_stream_pauses_as_invoke_does(store):
    runner = draw("START>a>b").compile(store, interrupt_before=["b"])
    assert [list(runner.stream(thread_id="t")) for _ in range(2)] == [
        [("a", {"log": ["a"]}, 1)],
        [("b", {"log": ["a", "b"]}, 2)],
    ]


def test_interrupts_stay_with_the_thread(store):
    graph = draw("START>a>b>c")
    graph.compile(store, interrupt_before=["b", "c"]).invoke(thread_id="t")
    assert graph.compile(store).invoke(thread_id="t").pending[0].node == "c"


def test_a_graph_that_can_pause_needs_a_store_and_interrupts_need_an_id(store):
    calls = Counter()
    child = {"kind": "subgraph", "graph": draw("START>ok", ok=ASK)}
    with pytest.raises(InputError, match="checkpointer=Store"):
        draw("START>a>s", calls=calls, s=child).compile().invoke()
    with pytest.raises(InputError, match="needs a thread_id"):
        draw("START>a>b", calls=calls).compile(store, interrupt_before=["b"]).invoke()
    assert not calls


def test_the_same_input_again_never_passes_a_pause_and_other_input_is_refused(store):
    runner = draw("START>a", TEXT).compile(store, interrupt_before=["a"])
    first = runner.invoke({"text": "x"}, thread_id="t")
    assert runner.invoke({"text": "x"}, thread_id="t") == first
    with pytest.raises(InputError, match="update_state"):
        runner.invoke({"text": "y"}, thread_id="t")


def test_after_an_interrupt_routing_sees_an_edit(store):
    runner = draw("START>r r>a:draft r>b:final", TEXT, r={"router": "text"}).compile(
        store, interrupt_after=["r"]
    )
    runner.invoke(thread_id="t")
    runner.update_state("t", {"text": "final"})
    assert runner.invoke(thread_id="t").state["log"] == ["r", "b"]


@pytest.mark.parametrize("when", ["interrupt_before", "interrupt_after"])
def test_an_interrupt_can_be_rejected_asked_again_and_approved_with_edits(store, when):
    runner = draw("START>a>z", TEXT, z={"kind": "set", "values": {"log": "text"}}).compile(
        store, **{when: ["a"]}
    )
    first = runner.invoke(thread_id="t").pending[0]
    run = runner.answer("t", "reject")
    assert (run.status, run.reason, run.pending) == ("stopped", "rejected", [])
    assert runner.invoke(thread_id="t").pending[0].id != first.id
    assert runner.answer("t", "approve", updates={"text": "edited"}).state["log"] == ["a", "edited"]


def test_an_approval_shows_edits_routes_and_records_the_answer(store):
    node = ASK | {
        "message": "Send {{ text }}?",
        "show": ["log"],
        "edit": ["text"],
        "into": "log",
        "choices": ["send", "redo"],
    }
    runner = draw("START>a>ok ok>z ok>y:redo", TEXT, ok=node).compile(store)
    (pause,) = runner.invoke(thread_id="t").pending
    assert (pause.kind, pause.message, pause.choices) == ("approval", "Send draft?", ["send", "redo"])
    assert pause.data == {"show": {"log": ["a"]}, "edit": {"text": "draft"}}
    assert runner.invoke(thread_id="t").pending == [pause]

    state = runner.answer("t", "send", updates={"text": "final"}, comment="fine", by="reviewer").state
    verdict = state["log"][1]
    assert (state["text"], state["log"][2], verdict.pop("at")[:2]) == ("final", "z", "20")
    assert verdict == {"choice": "send", "comment": "fine", "by": "reviewer"}
    with pytest.raises(AlreadyAnswered, match='already answered with "send" by reviewer'):
        runner.answer("t", "redo")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({}, "needs a choice"),
        ({"choice": "aprove"}, 'Did you mean "approve"'),
        ({"choice": "approve", "updates": {"log": []}}, "cannot be edited"),
        ({"choice": "approve", "updates": {"text": 1}}, "Its type is string"),
        ({"choice": "approve", "pause": "nope"}, "has no pause"),
    ],
)
def test_a_bad_answer_leaves_the_pause_open(store, answer, said):
    runner = draw("START>ok>z", TEXT, ok=ASK | {"edit": ["text"]}).compile(store)
    runner.invoke(thread_id="t")
    with pytest.raises(InputError, match=said):
        runner.answer("t", **answer)
    assert runner.answer("t", "approve").status == "completed"


def test_nothing_falls_through_a_no(store):
    runner = draw("START>ok>j START>a>j", ok=ASK).compile(store)
    assert runner.invoke(thread_id="t").state["log"] == ["a"]
    run = runner.answer("t", "reject")
    assert (run.status, run.reason, run.state["log"]) == ("stopped", "rejected", ["a"])
    runner.invoke(thread_id="t")
    assert runner.answer("t", "approve").state["log"] == ["a", "j"]


@pytest.mark.parametrize("concurrency", [None, 1])
def test_map_items_are_answered_in_any_order_each_once(store, concurrency):
    graph = draw(
        "START>m m>ok:body ok>a m>z",
        m={"kind": "map", "over": [1, 2, 3], "concurrency": concurrency},
        ok=ASK,
        a={"kind": "set", "values": {"log": "item"}},
    )
    runner = graph.compile(store)
    pauses = runner.invoke(thread_id="t").pending
    assert [pause.path for pause in pauses] == [("m", 0), ("m", 1), ("m", 2)]
    with pytest.raises(InputError, match="3 pauses"):
        runner.answer("t", "approve")
    assert runner.answer("t", "approve", pause=pauses[2].id).pending == pauses[:2]
    with pytest.raises(AlreadyAnswered):
        runner.answer("t", "approve", pause=pauses[2].id)
    runner.answer("t", "approve", pause=pauses[0].id)
    assert runner.answer("t", "approve").state["log"] == [1, 2, 3, "z"]


def test_a_pause_inside_a_subgraph_survives_a_restart(tmp_path):
    calls = Counter()
    child = draw("START>a>ok>b", TEXT, calls=calls, ok=ASK | {"edit": ["text"]})
    graph = draw("START>s>z", s={"kind": "subgraph", "graph": child, "outputs": {"log": "text"}})
    assert graph.compile(Store(tmp_path / "db")).invoke(thread_id="t").pending[0].path == ("s",)
    run = graph.compile(Store(tmp_path / "db")).answer("t", "approve", updates={"text": "inner"})
    assert (run.state["log"], calls) == (["inner", "z"], {"a": 1, "b": 1})


def test_an_answer_reaches_a_run_that_is_still_going(store):
    asked, passed = Signal(), Signal()
    runner = draw(
        "START>ok>a START>slow", ok=ASK, slow={"fn": passed.then("slow"), "timeout": PATIENCE}
    ).compile(store)

    def listen(event):
        if event.type == "pause":
            assert runner.answer("t", "approve").status == "running"
            asked.set()
        passed.after("a")(event)

    assert runner.invoke(thread_id="t", on_event=listen).state["log"] == ["a", "slow"]
    assert asked.is_set()


def until_past(deadline):
    while time.time() <= deadline:
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("edge", "status", "log"), [("ok>late!timeout", "completed", ["late"]), ("", "stopped", [])]
)
def test_a_deadline_refuses_late_answers(store, edge, status, log):
    runner = draw(f"START>ok>z {edge}", ok=ASK | {"timeout": 1}).compile(store)
    for pause in runner.invoke(thread_id="t").pending:
        until_past(pause.deadline)
    with pytest.raises(AlreadyAnswered, match="has expired"):
        runner.answer("t", "approve")
    run = runner.invoke(thread_id="t")
    assert (run.status, run.reason, run.state["log"]) == (status, None if edge else "expired", log)


def test_a_deadline_is_enforced_while_another_branch_runs(store):
    expired = Signal()
    graph = draw("START>ok ok>late!timeout START>slow", ok=ASK | {"timeout": 0.05}, slow=expired.then("slow"))
    assert graph.compile(store).invoke(on_event=expired.after("late")).state["log"] == ["late", "slow"]


def test_a_node_asks_twice_and_repeats_no_recorded_call(store):
    calls = Counter()

    def node(state, ctx):
        sent = ctx.once("send", lambda: calls.update(["send"]) or ("ticket", 7))
        try:
            name = ctx.ask("Which name?")
        except Exception:
            name = "swallowed"
        return {"log": [sent, name, ctx.ask("Sure?", ["yes", "no"])]}

    runner = draw("START>a", a=node).compile(store)
    assert runner.invoke(thread_id="t").pending[0].message == "Which name?"
    assert runner.answer("t", value={"first": "A"}).pending[0].choices == ["yes", "no"]
    assert runner.answer("t", "no").state["log"] == [[["ticket", 7], {"first": "A"}, "no"]]
    assert calls["send"] == 1


def test_once_awaits_an_async_function_and_a_retry_calls_afresh(store):
    calls = Counter()

    async def fetch():
        calls["fetch"] += 1
        return calls["fetch"]

    async def node(state, ctx):
        fetched = await ctx.once("fetch", fetch)
        assert ctx.attempt > 1
        return {"log": [fetched, ctx.ask("Go?")]}

    runner = draw("START>a", a={"fn": node, "retry": Retry(attempts=2, wait=0)}).compile(store)
    runner.invoke(thread_id="t")
    assert runner.answer("t", value="go").state["log"] == [[2, "go"]]


def test_a_failure_elsewhere_keeps_an_approval_open(store):
    runner = draw("START>ok>a START>b", ok=ASK, b=fails("b")).compile(store)
    with pytest.raises(RunFailed) as failure:
        runner.invoke(thread_id="t")
    assert runner.invoke(thread_id="t").pending == failure.value.run.pending != []


def test_finishing_withdraws_the_open_pauses(store):
    runner = draw("START>ok START>a>FINISH", ok=ASK).compile(store)
    assert runner.invoke(thread_id="t").status == "completed"
    with pytest.raises(AlreadyAnswered, match="withdrawn"):
        runner.answer("t", "approve")


def test_an_answer_that_arrives_as_the_run_is_closing_is_used(store):
    sums = []

    def add(old, new):
        sums.append(new)
        if len(sums) == 3:  # each branch has written, so this is the merge with which the run closes
            assert runner.answer("t", "approve").status == "running"
        return old + new

    def one(state):
        return {"n": 1}

    graph = draw("START>a START>b>ask>c", {"n": Channel(default=0, reducer=add)}, a=one, b=one, ask=ASK)
    runner = graph.compile(store)
    run = runner.invoke(thread_id="t")
    assert (run.status, run.state) == ("completed", {"log": ["c"], "n": 2})


def test_calls_and_questions_within_once_are_not_replayed_in_place_of_later_ones(store):
    async def inner(ctx):
        return (await ctx.agents["echo"].achat("two")).text

    def plain(state, ctx):
        echo = ctx.agents["echo"]
        said = [ctx.once("draft", lambda: echo.chat("one").text), echo.chat("two").text]
        return {"log": [*said, ctx.once("name", lambda: ctx.ask("First?")), ctx.ask("Second?")]}

    async def awaited(state, ctx):
        said = [await ctx.once("draft", lambda: inner(ctx)), (await ctx.agents["echo"].achat("three")).text]
        return {"log": [*said, ctx.ask("Third?")]}

    echo = Agent(model=lambda messages: messages[-1]["content"])
    runner = draw("START>a>b", a=plain, b=awaited).compile(store, agents={"echo": echo})
    runner.invoke(thread_id="t")
    runs = [runner.answer("t", value=n) for n in (1, 2, 3)]
    assert runs[-1].state["log"] == [["one", "two", 1, 2], ["two", "three", 3]]


def test_a_pause_gives_a_node_no_further_attempts(store):
    def node(state, ctx):
        raise ValueError(ctx.ask("Which?"))

    graph = draw("START>a a>handler!error", a={"fn": node, "retry": Retry(attempts=2, wait=0)})
    runner = graph.compile(store)
    runner.invoke(thread_id="t")
    assert [runner.answer("t", value="this").status for _ in range(2)] == ["paused", "completed"]


def test_an_answer_runs_only_the_node_that_asked_again(store):
    calls = Counter()

    def node(state, ctx):
        calls[state["item"]] += 1
        return {"log": ctx.ask("Well?")}

    each = {"kind": "map", "over": "[1, 2, 3]", "as_": "item"}
    runner = draw("START>each each>a:body", each=each, a=node).compile(store)
    pending = runner.invoke(thread_id="t").pending
    assert runner.invoke(thread_id="t").pending == pending
    runs = [runner.answer("t", value=pause.path[1], pause=pause.id) for pause in pending]
    assert (runs[-1].state["log"], calls) == ([0, 1, 2], {1: 2, 2: 2, 3: 2})
