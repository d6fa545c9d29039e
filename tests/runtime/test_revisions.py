"""A pause shows the state as it is, and an answer counts only for what was shown."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from studio import AlreadyAnswered, Channel, Conflict, InputError, Store
from studio.runtime.threads import Threads
from studio.service.approvals import view_of
from studio.store.database import Database
from tests.engine.graphs import broken, draw

MONEY = {"amount": Channel(default=50), "payee": Channel(default="Acme"), "note": Channel()}
CHECK = {"kind": "approval", "message": "Pay {{ amount }}?", "show": ["payee"], "edit": ["amount"]}


def pay(state):
    return {"log": state["amount"]}


@pytest.fixture
def store(target):
    with Store(target) as opened:
        yield opened


@pytest.fixture
def threads(target):
    with closing(Database(target)) as database:
        yield Threads(database)


@pytest.fixture
def payment(store):
    runner = draw("START>check>pay", MONEY, check=CHECK, pay=pay).compile(store)
    runner.invoke(thread_id="t")
    return runner


def test_an_approval_follows_an_edit_under_its_id(payment, threads):
    (before,) = payment.get_run("t").pending
    payment.update_state("t", {"amount": 5000})

    (after,) = payment.invoke(thread_id="t").pending
    assert (after.id, after.message, after.revision) == (before.id, "Pay 5000?", before.revision + 1)
    assert after.data == {"show": {"payee": "Acme"}, "edit": {"amount": 5000}}
    assert [each.pause for each in threads.inbox()] == payment.get_run("t").pending == [after]
    told = [e.data for _, events in threads.events("t") for e in events if e.type == "pause"]
    assert [(each["message"], each["revision"]) for each in told] == [("Pay 50?", 1), ("Pay 5000?", 2)]


def test_an_answer_to_an_older_view_is_refused(payment, threads):
    payment.update_state("t", {"amount": 5000})

    with pytest.raises(Conflict, match="has changed: it is at revision 2, not 1"):
        payment.answer("t", "approve", revision=1)
    with pytest.raises(InputError, match="whole number"):
        payment.answer("t", "approve", revision="2")

    assert payment.get_run("t").status == "paused"
    assert payment.answer("t", "approve", revision=2).state["log"] == [5000]
    assert threads.inbox(settled=True)[0].pause.message == "Pay 5000?"


def test_only_what_is_shown_raises_the_revision_and_it_never_goes_back(payment):
    revisions = []
    for edit in ({"note": "x"}, {"amount": 50}, {"amount": 50.0}, {"payee": "Evil"}, {"payee": "Acme"}):
        payment.update_state("t", edit)
        revisions.append(payment.get_run("t").pending[0].revision)
    assert revisions == [1, 1, 2, 3, 4]


def test_an_answer_that_is_not_yet_acted_on_does_not_cover_a_later_edit(payment, threads):
    threads.answer("t", "approve")
    payment.update_state("t", {"amount": 5000})

    run = payment.invoke(thread_id="t")
    assert (run.state["log"], [pause.message for pause in run.pending]) == ([], ["Pay 5000?"])

    threads.answer("t", "approve")
    payment.update_state("t", {"note": "shown to nobody"})
    assert payment.invoke(thread_id="t").state["log"] == [5000]


def test_an_interrupt_is_revised_when_its_branchs_state_changes(store):
    runner = draw("START>pay", MONEY, pay=pay).compile(store, interrupt_before=["pay"])
    runner.invoke(thread_id="t")
    runner.update_state("t", {"amount": 50})
    runner.update_state("t", {"amount": 5000})

    with pytest.raises(Conflict, match="revision 2"):
        runner.answer("t", "approve", revision=1)
    assert runner.answer("t", "approve", revision=2).state["log"] == [5000]


def test_each_item_and_each_call_follows_only_the_edits_that_reach_it(store, threads):
    child = draw("START>check", MONEY, check=CHECK)
    graph = draw(
        "START>each each>check:body START>call",
        MONEY,
        each={"kind": "map", "over": "[1, 2]", "as_": "item"},
        check={"kind": "approval", "message": "{{ item }} for {{ amount }}?"},
        call={"kind": "subgraph", "graph": child},
    )
    graph.compile(store).invoke(thread_id="t")

    threads.update_state("t", {"amount": 7})
    threads.update_state("t", {"item": 9}, within=("each", 1))

    assert {(each.message, each.revision) for each in threads.pending("t")} == {
        ("1 for 7?", 2),
        ("9 for 7?", 3),
        ("Pay 50?", 1),
    }
    threads.update_state("t", {"amount": 8}, within=("call",))
    assert ("Pay 8?", 2) in {(each.message, each.revision) for each in threads.pending("t")}


@pytest.mark.parametrize("kind", ["approval", "interrupt"])
def test_a_join_keeps_showing_what_a_python_reducer_made_of_its_branches(store, threads, kind):
    graph = draw(
        "START>a>check START>b>check",
        MONEY | {"parts": Channel(default=[], reducer=lambda old, new: old + new)},
        a=lambda state: {"parts": ["a"]},
        b=lambda state: {"parts": ["b"]},
        check={"kind": "approval", "message": "{{ amount }} {{ parts }}"} if kind == "approval" else {},
    )
    runner = graph.compile(store, interrupt_before=["check"] if kind == "interrupt" else [])
    runner.invoke(thread_id="t")

    def shown():
        (pause,) = threads.pending("t")
        values = view_of(threads.database, pause.id).editable
        return pause.message if kind == "approval" else f"{values['amount']} {json.dumps(values['parts'])}"

    threads.update_state("t", {"amount": 7})
    assert shown() == '7 ["a", "b"]'
    threads.update_state("t", {"parts": ["c"]})
    assert shown() == '7 ["c"]'


def test_a_handlers_message_keeps_its_error_and_one_that_cannot_be_worked_out_says_so(store):
    check = {"kind": "approval", "message": "{{ error.message }}: {{ amount - 1 }}"}
    runner = draw("START>a a>check!error", MONEY, a=broken, check=check).compile(store)
    runner.invoke(thread_id="t")

    runner.update_state("t", {"amount": "many"})
    assert runner.get_run("t").pending[0].message.startswith("The message cannot be worked out")
    runner.update_state("t", {"amount": 3})
    assert runner.get_run("t").pending[0].message == "broke: 2"


def asks_twice(state, ctx):
    first = ctx.ask(f"Pay {state['amount']}?")
    return {"log": [state["amount"], first, ctx.ask("Sure?")]}


def test_an_answer_is_not_used_for_a_question_that_an_edit_has_changed(store):
    runner = draw("START>ask", MONEY, ask=asks_twice).compile(store)
    runner.invoke(thread_id="t")
    (second,) = runner.answer("t", value="yes to 50").pending
    runner.update_state("t", {"amount": 5000})

    assert [pause.message for pause in runner.invoke(thread_id="t").pending] == ["Pay 5000?"]
    with pytest.raises(AlreadyAnswered, match="withdrawn"):
        runner.answer("t", value="sure of 50", pause=second.id)
    runner.update_state("t", {"amount": 6000})
    assert [pause.message for pause in runner.answer("t", value="yes to 5000").pending] == ["Pay 6000?"]

    runner.answer("t", value="yes")
    runner.update_state("t", {"note": "changes no question"})
    assert runner.answer("t", value="sure").state["log"] == [[6000, "yes", "sure"]]


def test_a_question_that_differs_each_time_is_asked_again_only_after_an_edit(store):
    calls = Counter()

    def ask(state, ctx):
        calls["ask"] += 1
        return {"log": ctx.ask(f"Call {calls['ask']}")}

    runner = draw("START>ask", MONEY, ask=ask).compile(store)
    runner.invoke(thread_id="t")
    runner.update_state("t", {"amount": 1})

    assert runner.answer("t", value="early").status == "paused"
    assert runner.answer("t", value="late").state["log"] == ["late"]


@pytest.mark.parametrize("target", ["sqlite"], indirect=True)
def test_an_approval_that_the_first_release_left_behind_an_edit_reads_as_edited(payment, target):
    payment.update_state("t", {"amount": 5000})
    with closing(sqlite3.connect(target)) as connection, connection:  # as that release stored it
        connection.execute("DELETE FROM studio_records WHERE data ->> 'revision' = 2")
        connection.execute("UPDATE studio_records SET data = json_remove(data, '$.revision')")
        connection.execute(
            "UPDATE studio_pauses SET seq = (SELECT seq FROM studio_records WHERE kind = 'pause')"
        )

    (pause,) = payment.get_run("t").pending
    assert (pause.message, pause.revision) == ("Pay 5000?", 2)
    payment.update_state("t", {"amount": 50})
    (pause,) = payment.get_run("t").pending
    assert (pause.message, pause.revision) == ("Pay 50?", 3)


def test_an_edit_does_not_overwrite_a_value_that_has_changed_since_it_was_shown(payment, threads):
    shown = threads.get("t").state
    payment.update_state("t", {"amount": 5000})

    with pytest.raises(Conflict, match='"amount" was changed elsewhere'):
        threads.update_state("t", {"note": "lost", "amount": 60}, seen=shown)
    threads.update_state("t", {"payee": "Other"}, seen=shown)

    assert threads.get("t").state == shown | {"amount": 5000, "payee": "Other"}
