"""Tool calls that wait for a person: which do, what is shown, what may be edited, and whole rounds."""

import datetime
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field

from studio import START, AlreadyAnswered, Channel, Conflict, InputError, RunFailed, StateGraph, Store
from tests.agents.graphs import calls, data_of, one_node, scripted
from tests.agents.tooling import tool_results

CHANNELS = {
    "messages": Channel(type="messages", default=[]),
    "reply": Channel(),
    "customer": Channel(default="Ada"),
    "limit": Channel(default=50),
    "amount": Channel(default="the channel"),
}


def clerk(tool, approval, *arguments, store=None):
    """A runner whose agent asks for one round, with a call of the tool for each of the arguments."""
    script = calls(*((tool.__name__, each) for each in arguments))
    agent = scripted(script, "Done.", tools=[{"call": tool, "approval": approval}])
    return one_node(agent, channels=CHANNELS, messages="messages", store=store)


def amounts(*numbers):
    return [{"amount": number} for number in numbers]


def waiting(run):
    return [pause.data["arguments"]["amount"] for pause in run.pending]


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: Annotated[float, Field(gt=0)] = 100, day: datetime.date | None = None, note: str = ""):
        paid.append(amount)
        return "paid"

    return pay


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"amount": 60}, 60),
        ({"amount": "60"}, 60),
        ({}, 100),
        ({"amount": None}, 100),
        ({"amount": "inf"}, "Infinity"),
    ],
)
def test_when_reads_the_arguments_as_the_tool_would_get_them(pay, paid, arguments, shown):
    run = clerk(pay, {"when": "amount > state.limit"}, {"amount": "5"}, arguments).invoke(thread_id="t")

    assert ([pause.data["arguments"] for pause in run.pending], paid) == ([{"amount": shown}], [])


def test_a_call_for_which_when_does_not_hold_is_made_at_once(pay, paid):
    assert (clerk(pay, {"when": "amount > 50"}, {"amount": 50}).invoke().status, paid) == ("completed", [50])


@pytest.mark.parametrize(
    ("when", "why"), [("day.startswith('2030')", "null"), ("amount > state.customer", "not supported")]
)
def test_a_when_that_cannot_be_worked_out_waits_and_says_why(pay, paid, when, why):
    runner = clerk(pay, {"when": when}, {"amount": 1})

    [pause] = runner.invoke(thread_id="t").pending

    assert "could not be worked out" in pause.message and why in pause.message and not paid
    assert (runner.answer("t", "approve").status, paid) == ("completed", [1])


def test_the_model_cannot_supply_the_state_that_when_reads():
    def pay(amount: int, **more): ...

    runner = clerk(pay, {"when": "amount > state.limit"}, {"amount": 60, "state": {"limit": 1000}})

    assert runner.invoke().status == "paused"


class Order(BaseModel):
    price: Decimal = Field(alias="amount")
    item: str = "pot"


@pytest.mark.parametrize("arguments", [{"amount": "60.50"}, {"order": {"amount": 60.5}}])
def test_the_fields_of_a_tools_one_model_are_its_arguments(arguments):
    def buy(order: Order):
        return f"{order.item} for {order.price}"

    runner = clerk(buy, {"when": "amount > 50", "edit": ["amount"]}, {"amount": "5"}, arguments)

    [pause] = runner.invoke(thread_id="t").pending
    assert (pause.message, pause.data["edit"]) == ("Let writer call buy?", {"amount": 60.5})
    assert tool_results(runner.answer("t", "approve", updates={"amount": 7}))[1].endswith("pot for 7")


def test_an_edit_reaches_the_tool_the_record_and_the_model(pay, paid, tmp_path):
    with Store(tmp_path / "a.db") as store:
        runner = clerk(pay, {"edit": ["amount", "note"]}, {"amount": 900}, store=store)
        assert runner.invoke(thread_id="t").pending[0].data["edit"] == {"amount": 900, "note": ""}

        run = runner.answer("t", "approve", updates={"amount": "40", "note": ""})

    assert (paid, run.state["amount"]) == ([40], "the channel")
    assert tool_results(run) == [
        'A person changed these arguments before the call was made: {"amount": 40}\nThe result: paid'
    ]
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        query = "SELECT data ->> '$.request.amount' FROM studio_records WHERE data ->> '$.name[0]' = 'tool'"
        assert connection.execute(query).fetchall() == [(40,)]


@pytest.mark.parametrize(
    ("updates", "words"),
    [
        ({"amount": "lots"}, "amount: 'lots' is not of type 'number'"),
        ({"amount": -1}, "minimum of 0"),
        ({"amount": None}, "None is not of type"),
        ({"amount": float("nan")}, "nan"),
        ({"day": "tomorrow"}, "is not a 'date'"),
        ({"note": "x"}, "Only these can: amount, day"),
    ],
)
def test_a_bad_edit_is_refused_and_the_pause_still_waits(pay, paid, updates, words):
    runner = clerk(pay, {"edit": ["amount", "day"]}, {"amount": 900})
    before = runner.invoke(thread_id="t").pending

    with pytest.raises(InputError, match=words):
        runner.answer("t", "approve", updates=updates)

    assert (runner.get_run("t").pending, paid) == (before, [])


def test_an_edit_that_only_python_can_refuse_is_asked_again(paid):
    def even(number):
        assert number % 2 == 0, "give an even number"
        return number

    def pay(amount: Annotated[int, AfterValidator(even)]):
        paid.append(amount)

    runner = clerk(pay, {"edit": ["amount"]}, *amounts(2, 4))
    runner.invoke(thread_id="t")
    runner.answer("t", "approve", updates={"amount": 3})

    [again] = runner.answer("t", "approve").pending

    assert "give an even number" in again.message and not paid
    runner.answer("t", "approve", updates={"amount": 6})
    assert sorted(paid) == [4, 6]


def test_an_edit_of_a_shown_channel_revises_the_open_pauses_and_voids_the_answers(pay, paid):
    runner = clerk(pay, {"show": ["customer", "amount"], "edit": ["amount"]}, *amounts(1, 2))
    first, second = runner.invoke(thread_id="t").pending
    runner.answer("t", "approve", pause=first.id)
    runner.update_state("t", {"limit": 0})
    assert runner.get_run("t").pending == [second]

    runner.update_state("t", {"customer": "Eve"})

    [revised] = runner.get_run("t").pending
    assert (revised.id, revised.revision) == (second.id, 2)
    assert revised.data == {**second.data, "show": {"customer": "Eve", "amount": "the channel"}}
    with pytest.raises(Conflict):
        runner.answer("t", "approve", revision=1)
    run = runner.answer("t", "approve", revision=2)
    assert (waiting(run), run.pending[0].data["show"]["customer"], paid) == ([1], "Eve", [])
    runner.answer("t", "approve")
    assert sorted(paid) == [1, 2]


def test_a_rejection_stands_when_an_edit_makes_when_false(pay, paid):
    runner = clerk(pay, {"when": "amount > state.limit"}, *amounts(60, 70))
    runner.invoke(thread_id="t")
    runner.answer("t", "reject")
    runner.update_state("t", {"limit": 1000})

    assert waiting(runner.invoke(thread_id="t")) == [70]
    assert (runner.answer("t", "approve").status, paid) == ("completed", [70])


def test_a_call_waits_when_an_edit_makes_when_true(pay, paid):
    runner = clerk(pay, {"when": "amount > state.limit"}, *amounts(10, 70))
    runner.invoke(thread_id="t")
    runner.update_state("t", {"limit": 0})

    assert (waiting(runner.answer("t", "approve")), paid) == ([10], [])


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_round_is_answered_in_any_order_and_its_node_runs_again_only_once(pay, paid, is_restarted):
    entered = []

    def ask(state, ctx):
        entered.append(1)
        return {"reply": ctx.agents["writer"].chat("Go").text}

    rounds = [calls(*(("pay", each) for each in amounts(*numbers))) for numbers in ([9], [1, 2, 3])]
    agent = scripted(*rounds, "Done.", tools=[{"call": pay, "approval": True}])
    runner = one_node(agent, kind="function", call=ask)
    runner.invoke(thread_id="t")
    pauses = runner.answer("t", "approve").pending

    for pause, choice, left in ((pauses[2], "approve", [1, 2]), (pauses[0], "reject", [2])):
        run = runner.answer(
            "t", choice, pause=pause.id, max_iterations=len(left) + 5 if is_restarted else None
        )
        assert (run.status, waiting(run), paid, len(entered)) == ("paused", left, [9], 2)
    with pytest.raises(AlreadyAnswered):
        runner.answer("t", "approve", pause=pauses[0].id)
    assert (runner.answer("t", "approve").status, sorted(paid), len(entered)) == ("completed", [2, 3, 9], 3)


def test_an_answer_must_name_its_pause_among_the_rounds_of_two_branches(pay):
    script = calls(("pay", {"amount": 1}))
    graph = StateGraph(agents={"a": scripted(script, script, tools=[{"call": pay, "approval": True}])})
    for name in ("left", "right"):
        graph.add_node(name, kind="llm", agent="a", prompt="Go", into=name).add_edge(START, name)
    runner = graph.compile(Store(":memory:"))
    runner.invoke(thread_id="t")

    with pytest.raises(InputError, match="waits at 2 pauses"):
        runner.answer("t", "approve")


def test_a_bad_call_beside_an_approval_is_warned_of_once(pay):
    runner, events = clerk(pay, True, *amounts("lots", 1)), []
    runner.invoke(thread_id="t", on_event=events.append)
    runner.answer("t", "approve", on_event=events.append)

    assert len(data_of(events, "warning")) == 1


def test_the_open_approvals_of_a_failed_attempt_give_way_to_those_of_the_next(pay):
    def ask(state, ctx):
        if state["down"]:
            raise OSError("down")
        ctx.agents["writer"].chat("Go")

    rounds = [calls(*(("pay", each) for each in amounts(*numbers))) for numbers in ([1, 2], [3])]
    runner = one_node(scripted(*rounds, tools=[{"call": pay, "approval": True}]), kind="function", call=ask)
    runner.invoke(thread_id="t")
    runner.update_state("t", {"down": True})
    with pytest.raises(RunFailed):
        runner.answer("t", "approve")
    runner.update_state("t", {"down": False})

    assert waiting(runner.invoke(thread_id="t")) == [3]


def test_a_round_whose_approvals_were_asked_one_by_one_goes_on(pay, paid):
    with Store("a.db") as store:
        runner = clerk(pay, True, *amounts(1, 2, 3, 4), store=store)
        runner.invoke(thread_id="t")
        _, *unasked = runner.answer("t", "approve").pending
    with closing(sqlite3.connect("a.db")) as connection, connection:  # as an earlier release left it
        connection.executemany("DELETE FROM studio_pauses WHERE id = ?", [[pause.id] for pause in unasked])
    Path("a.db").rename("b.db")

    with Store("b.db") as store:
        runner = clerk(pay, True, store=store)
        assert waiting(runner.answer("t", "approve", max_iterations=9)) == [3, 4]
        runner.answer("t", "approve")
        assert (runner.answer("t", "approve").status, sorted(paid)) == ("completed", [1, 2, 3, 4])


BANK = """
import time
from mcp.server import MCPServer

server = MCPServer("bank")

@server.tool(name="bank.pay")
def pay(amount: int = 100, force: bool = False) -> str:
    return f"paid {amount}"

@server.tool()
def dump() -> str:
    return "x" * 500_000

server.run()
"""


def test_an_mcp_tool_has_the_same_approvals_and_the_same_bound(tmp_path):
    pytest.importorskip("mcp")
    (tmp_path / "bank.py").write_text(BANK, encoding="utf-8")
    asked = [{"amount": "5"}, {"amount": "60"}, {}, {"amount": 1, "force": "yes"}]
    approval = {"when": "force == true or amount > 50", "edit": ["amount"]}
    script = calls(*(("bank_pay", each) for each in asked), ("dump", {}))
    agent = scripted(script, "Done.", tools=[{"mcp": "python bank.py", "approval": approval}])
    runner = one_node(agent, channels=CHANNELS, messages="messages", folder=tmp_path)

    sixty, default, odd, other = runner.invoke(thread_id="t").pending
    assert (sixty.data["tool"], sixty.data["edit"]) == ("bank.pay", {"amount": 60})
    assert default.data["edit"] == {"amount": 100} and "'yes' is not of type" in odd.message
    assert 'no argument "force"' in other.message and "edit" not in other.data
    with pytest.raises(InputError, match="not of type 'integer'"):
        runner.answer("t", "approve", updates={"amount": 1.5})
    runner.answer("t", "approve", updates={"amount": 30})
    *_, run = [runner.answer("t", choice) for choice in ("approve", "reject", "approve")]

    small, edited, whole, _, dump = tool_results(run)
    assert (small, edited[-7:], whole) == ("paid 5", "paid 30", "paid 100")
    assert len(dump) < 401_000 and "was cut off" in dump
