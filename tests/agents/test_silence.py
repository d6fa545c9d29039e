"""A provider that says nothing."""

import threading

import pytest

from studio.agents.remote import silence
from tests.agents.graphs import data_of, failure, one_node, outcomes
from tests.agents.odd_replies import HOLD, OddProvider, Pings, stream, whole


@pytest.fixture
def server():
    with OddProvider() as provider:
        yield provider


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr(silence, "FIRST_NOTICE", 0.05)


def notices(events):
    return [wait for wait in data_of(events, "waiting") if not wait["over"]]


def test_a_quick_call_leaves_no_trace(server, monkeypatch):
    monkeypatch.setattr(silence, "FIRST_NOTICE", 60)
    server.will(whole())
    events = []

    one_node(server.agent()).invoke(on_event=events.append)

    assert data_of(events, "waiting") == []


@pytest.mark.parametrize("sent", [0, 3], ids=["from the start", "halfway"])
def test_the_wait_is_told_with_its_limit_and_the_error_says_how_to_change_it(server, provider, soon, sent):
    server.will([*stream(provider)[0][:sent], HOLD])
    runner, events = one_node(server.agent(provider, settings={"timeout": 1})), []

    message = failure(runner, on_event=events.append)

    assert "said nothing for 1 s. To wait longer, raise `timeout` in the agent's settings" in message
    assert (notices(events)[0]["limit"], notices(events)[0]["setting"]) == (1, "timeout")
    assert data_of(events, "waiting")[-1]["over"]
    assert outcomes(runner) == {"timed_out": (1, None)}


@pytest.mark.parametrize("setting", ["request_timeout", "first_event_timeout"])
def test_a_deadline_in_the_settings_is_the_limit(server, soon, setting):
    server.will([HOLD])
    events = []

    message = failure(one_node(server.agent(settings={setting: 1})), on_event=events.append)

    assert f"after 1 s. To wait longer, raise `{setting}`" in message
    assert (notices(events)[0]["limit"], notices(events)[0]["setting"]) == (1, setting)


def test_the_nodes_timeout_is_the_limit_if_it_comes_first(server, soon, timeout_when):
    server.will([HOLD])
    events = []
    seconds = timeout_when(lambda: notices(events))
    runner = one_node(server.agent(settings={"timeout": 2 * seconds}), timeout=seconds)

    assert "raise its `timeout`" in failure(runner, on_event=events.append)
    assert notices(events)[0]["setting"] == "node"
    assert seconds - 60 < notices(events)[0]["limit"] <= seconds


def answer_after(server, is_enough, **settings):
    """The events of a reply in whose middle there are only pings, until a notice is enough."""
    (body, end), go_on, events = stream(), threading.Event(), []
    server.will([*body[:2], Pings(go_on), *body[2:], *end])

    def hear(event):
        events.append(event)
        if event.type == "waiting" and data_of(events, "token") and is_enough(event.data):
            go_on.set()

    assert one_node(server.agent(settings=settings)).invoke(on_event=hear).state["reply"] == "The answer is"
    return events


def test_a_wait_is_over_when_the_reply_goes_on(server, soon):
    events = answer_after(server, lambda wait: not wait["over"])

    last = max(at for at, event in enumerate(events) if event.type == "waiting" and not event.data["over"])
    assert (events[last].data["limit"], events[last].data["setting"]) == (600, "default")
    assert events[last + 1].data["over"]


def test_the_limit_moves_when_pings_keep_the_connection_alive(server, soon):
    moved = notices(answer_after(server, lambda wait: wait["setting"] == "kept_alive", timeout=1))[-1]

    assert moved["limit"] > moved["seconds"] > 1


def test_a_timeout_that_is_no_number_is_explained(server):
    assert "`timeout` is a number of seconds" in failure(one_node(server.agent(settings={"timeout": "1m"})))
