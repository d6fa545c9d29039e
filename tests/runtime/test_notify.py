"""Which events are posted, what they say, and what becomes of those that fail."""

import asyncio
import logging
from itertools import pairwise
from time import time

import pytest

from studio import END, START, Channel, RunFailed, StateGraph, Store
from studio.errors import StudioError
from studio.graph.notify import EVENTS
from studio.runtime.driving import drive
from studio.runtime.inputs import Options
from studio.runtime.notify import sender
from studio.runtime.notify.failures import failures_of, try_again
from studio.runtime.notify.sending import send_once
from studio.runtime.threads import Threads
from studio.service.notifications import note_address, send_test
from studio.store import lifecycle, outbox, pause_links, rows
from studio.store.outbox import Scope
from tests.live_server import until
from tests.receivers import Receiver

PATH = "/services/T0AAAA/B0BBBB/k7Qz9XwPl2Vm"
ASK = {"kind": "approval", "message": "Send {{ text }}?"}
HOSTILE = "<!channel> <@U1> <https://a.test|b> @here *b* _i_ ~s~ `c` R&D a_b a@b.org"


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr("studio.runtime.notify.sending.BRIEF_SECONDS", 60)  # a busy machine is no failure
    with Receiver() as receiver:
        monkeypatch.setenv("NOTIFY_URL", receiver.url + PATH)
        yield receiver


@pytest.fixture
def store(target):
    with Store(target) as opened:
        yield opened


def graph_of(*nodes, **entry):
    notify = [{"on": list(EVENTS), "url": "{{ env.NOTIFY_URL }}", **entry}]
    graph = StateGraph({"text": Channel(default="it")}, name="Mail", notify=notify)
    names = [f"n{index}" for index in range(len(nodes))]
    for name, node in zip(names, nodes, strict=True):
        graph.add_node(name, **node)
    for (source, target), node in zip(pairwise([START, *names, END]), [{}, *nodes], strict=True):
        graph.add_edge(source, target, route="approve" if node is ASK else None)
    return graph


def database_of(runner):
    return runner._threads().database


def test_each_pause_and_each_end_is_posted_once_with_a_link(store, receiver):
    runner = graph_of(ASK).compile(store)
    note_address(database_of(runner), "https://studio.test", is_public=True, unattended=True)
    note_address(database_of(runner), "http://127.0.0.1:1", is_public=False, unattended=False)

    (pause,) = runner.invoke(thread_id="t").pending
    runner.invoke(thread_id="t")
    (asked,) = receiver.posted[PATH]
    with database_of(runner).read() as connection:
        secret = asked.body["link"].removeprefix("https://studio.test/answer/")
        assert pause_links.pause_of(connection, secret) == pause.id
    assert asked.body["text"] == f'Mail (thread t) waits for an answer at "n0": Send it? {asked.body["link"]}'

    runner.answer("t", "approve")
    assert (
        receiver.posted[PATH][1].body["text"] == "Mail (thread t) completed. https://studio.test/run?thread=t"
    )
    asyncio.run(runner.ainvoke(thread_id=(fork := runner.fork("t", 0))))
    runner.stop(fork)
    assert receiver.events(PATH) == ["pause", "completed", "pause", "stopped"]
    assert len({posted.headers["Webhook-Id"] for posted in receiver.posted[PATH]}) == 4


def test_a_pause_in_a_subgraph_and_each_queued_turn_are_posted(store, receiver):
    child = graph_of(ASK, url="{{ env.NOTIFY_URL }}/child")
    runner = graph_of({"fn": child, "shares": ["text"]}).compile(store)
    runner.invoke(thread_id="t")
    runner.invoke({"text": "more"}, thread_id="t", if_unfinished="queue")

    runner.answer("t", "approve")
    runner.answer("t", "approve")

    assert sorted(receiver.events(PATH)) == ["completed", "completed", "pause", "pause"]
    assert list(receiver.posted) == [PATH]


def test_a_failed_run_says_why(store, receiver):
    with pytest.raises(RunFailed):
        graph_of({"fn": lambda state: 1 / 0}, on="failed").compile(store).invoke()

    assert "division by zero" in receiver.posted[PATH][0].body["message"]


@pytest.mark.parametrize(
    "kept_out", [{"experiment": 1}, {"trial": {"node": ["n0"], "error": None}}], ids=["eval", "try"]
)
def test_evals_and_tries_notify_nobody(store, receiver, kept_out):
    runner = graph_of(ASK).compile(store)
    Threads(database_of(runner)).start(graph_of(ASK).model, thread_id="t")
    with database_of(runner).write() as connection:
        rows.change(connection, rows.require(connection, "t").key, **kept_out)

    assert runner.invoke(thread_id="t").status == "paused"
    runner.stop("t")

    assert not receiver.posted


def test_a_wait_and_the_debuggers_step_are_not_posted(store, receiver):
    graph = graph_of({"kind": "wait", "signal": "paid"})
    runner = graph.compile(store)
    database = database_of(runner)
    stepped = Threads(database).start(graph.model, options=Options(breakpoints=[["n0"]]))

    runs = runner.invoke(), drive(database, stepped)

    assert [run.pending[0].kind for run in runs] == ["signal", "step"]
    assert (send_once(database, Scope()), receiver.posted) == ([], {})


def test_only_a_crash_that_nothing_resumes_is_posted(store, receiver):
    database = database_of(graph_of(ASK).compile(store))
    Threads(database).start(graph_of(ASK).model, thread_id="t")

    for _ in range(lifecycle.MAX_CRASHES):
        with database.write() as connection:
            lifecycle.retry(connection, lifecycle.lose_driver(connection, lifecycle.lock(connection, "t")))
    send_once(database, Scope())

    assert [posted.body["message"][:45] for posted in receiver.posted[PATH]] == [
        "Mail (thread t) crashed: It lost its worker 5"
    ]
    with database.read() as connection:
        assert not connection.exec_driver_sql("SELECT id FROM studio_outbox").all()


def test_values_add_no_markup_for_slack_and_reach_other_keys_unchanged(store, receiver):
    text = "<!here> *New:* {{ message }} <{{ link }}|Open>"
    body = {"text": text, "blocks": [{"text": {"text": "{{ message }}"}}], "raw": "{{ message }}"}
    runner = graph_of(ASK, json=body, headers={"X-Event": "{{ event }}"}).compile(store)
    note_address(database_of(runner), "https://studio.test", is_public=True, unattended=True)

    runner.invoke({"text": HOSTILE})

    (posted,) = receiver.posted[PATH]
    inert = posted.body["blocks"][0]["text"]["text"]
    assert not [mark for mark in ("<", ">", "@here", "*", "_i", "~", "`") if mark in inert]
    assert inert.endswith("R&amp;D a_b a@b.org?")
    assert posted.body["text"].startswith(f"<!here> *New:* {inert} <https://studio.test/answer/")
    assert HOSTILE in posted.body["raw"] and posted.headers["X-Event"] == "pause"


@pytest.mark.parametrize(
    ("entry", "status", "words"),
    [
        ({}, 404, "answered 404 (Cannot POST "),
        ({}, 302, "Redirects are not followed"),
        ({"url": "{{ env.NO_SUCH_URL }}"}, 200, "NO_SUCH_URL is not set"),
        ({"url": "{{ env.NOTIFY_URL[1:] }}"}, 200, "must start with http"),
        ({"json": {"a": "{{ message.b }}"}}, 200, 'no "b"'),
    ],
)
def test_a_failure_shows_without_the_url_and_does_not_harm_the_run(
    tmp_path, receiver, caplog, entry, status, words
):
    receiver.answers[PATH] = lambda: (status, {"Location": "/elsewhere"})
    with Store(tmp_path / "runs.db") as store, caplog.at_level(logging.INFO):
        runner = graph_of({"kind": "set"}, **entry).compile(store)
        assert runner.invoke(thread_id="t").status == "completed"
        (failure,) = failures_of(database_of(runner), "t")

    assert words in failure.error and failure.error in caplog.text and failure.next_attempt
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("runs.db*")).decode(errors="replace")
    assert "k7Qz9XwPl2Vm" not in caplog.text + stored


def test_it_heeds_retry_after_gives_up_in_the_end_and_can_be_sent_again(store, receiver, monkeypatch):
    monkeypatch.setattr(sender, "MAX_ATTEMPTS", 2)
    receiver.answers[PATH] = lambda: (429, {"Retry_After": 5000})
    runner = graph_of({"kind": "set"}).compile(store)
    runner.invoke(thread_id="t")
    database = database_of(runner)
    assert failures_of(database, "t")[0].next_attempt > time() + 4000

    try_again(database, "t")
    send_once(database, Scope())
    assert [(each.attempts, each.next_attempt) for each in failures_of(database, "t")] == [(2, None)]

    receiver.answers.clear()
    try_again(database, "t")
    assert (send_once(database, Scope()), failures_of(database, "t")) == ([], [])
    assert len(ids := [each.headers["Webhook-Id"] for each in receiver.posted[PATH]]) == 3
    assert len(set(ids)) == 1


def test_that_of_an_answered_pause_or_a_deleted_thread_is_dropped(store, receiver):
    receiver.answers[PATH] = lambda: (503, {"Retry_After": 5000})
    runner = graph_of(ASK, on="pause").compile(store)
    database = database_of(runner)
    for name in ("answered", "deleted"):
        runner.invoke(thread_id=name)
        try_again(database, name)

    runner.answer("answered", "approve")
    Threads(database).delete("deleted")

    assert (send_once(database, Scope()), len(receiver.posted[PATH])) == ([], 2)


def test_a_claim_keeps_others_away_until_its_lease_ends(store, receiver):
    database = database_of(graph_of(ASK).compile(store))
    Threads(database).stop(Threads(database).start(graph_of(ASK).model))
    with database.write() as connection:
        (due,) = outbox.receivers_due(connection, Scope())
        (claim,) = outbox.claim(connection, due, Scope(), 4, 5000)

    send_once(database, Scope())
    assert not receiver.posted
    with database.write() as connection:
        outbox.renew(connection, claim, 0)
    until(lambda: send_once(database, Scope()) or receiver.posted)
    assert receiver.events(PATH) == ["stopped"]


def test_a_test_is_posted_or_says_what_failed(store, receiver):
    graph = graph_of(ASK).model
    arguments = database_of(graph_of(ASK).compile(store)), graph, "mail.graph.yaml", graph.notify[0]

    asyncio.run(send_test(*arguments))
    receiver.answers[PATH] = lambda: (403, {})

    assert receiver.posted[PATH][0].body["text"] == "This is a test notification from Mail."
    with pytest.raises(StudioError, match="answered 403"):
        asyncio.run(send_test(*arguments))
