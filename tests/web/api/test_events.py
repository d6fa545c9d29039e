"""Following a thread over server-sent events."""

import json
import signal
import sys

import pytest

from tests.live_server import PATIENCE


def events_in(lines):
    event = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if name:
            event[name] = json.loads(value) if name == "data" else value
        elif event and not line:
            yield event
            event = {}


def stored(api, thread, last=None):
    response = api.get(f"{thread}/events", headers={"Last-Event-ID": last} if last else {})
    return list(events_in(response.text.split("\n")))


def up_to(events, kind):
    return next(event for event in events if event["event"] == kind)


def test_events_arrive_while_the_run_goes_and_end_with_it(api, start, tmp_path):
    thread, run = start("gate", {"gate": str(tmp_path / "gate")}, wait=False)

    with api.stream("GET", f"{thread}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        events = events_in(response.iter_lines())
        assert up_to(events, "node_start")["data"]["thread_id"] == run["thread_id"]
        (tmp_path / "gate").write_text("odd", encoding="utf-8")
        rest = list(events)

    assert up_to(rest, "node_end")["data"]["data"]["updates"] == {"said": "half a pair: \ud800"}
    assert (rest[-1]["event"], rest[-1]["data"]["data"]["status"]) == ("run_end", "completed")


def test_a_client_that_comes_back_after_any_event_gets_exactly_the_rest(api, start):
    thread, _ = start("count")
    events = stored(api, thread)
    assert [event["event"] for event in events].count("node_end") == 3

    for at, event in enumerate(events):
        assert stored(api, thread, event["id"]) == events[at + 1 :]

    assert api.get(f"{thread}/events", headers={"Last-Event-ID": events[-1]["id"]}).status_code == 204


def test_a_long_run_is_given_whole(api, start):
    thread, _ = start("count", {"up_to": 600}, max_iterations=600)

    ends = [event["data"]["iteration"] for event in stored(api, thread) if event["event"] == "node_end"]

    assert ends == list(range(1, 601))


def test_a_follower_stays_through_a_pause_and_is_told_of_deletion(api, start):
    thread, _ = start("review")

    with api.stream("GET", f"{thread}/events?follow=true") as response:
        events = events_in(response.iter_lines())
        assert up_to(events, "run_end")["data"]["data"]["status"] == "paused"
        api.post(f"{thread}/answer", json={"choice": "approve"})
        assert up_to(events, "run_end")["data"]["data"]["status"] == "completed"
        api.delete(thread)

        assert [event["event"] for event in events] == ["closed"]


def test_a_crash_ends_the_stream_with_the_reason(api, start, tmp_path):
    (gate := tmp_path / "gate").write_text("die", encoding="utf-8")
    thread, _ = start("gate", {"gate": str(gate)}, wait=False)

    last = stored(api, thread)[-1]

    assert last["event"] == "closed"
    assert last["data"]["detail"] == api.get(thread).json()["detail"]


def test_a_stream_that_cannot_start_is_refused_as_json(api, start):
    assert api.get("/threads/nobody/events").json()["type"] == "NotFound"
    assert api.get(f"{start('count')[0]}/events", headers={"Last-Event-ID": "x"}).status_code == 422


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there.")
def test_a_stream_ends_quietly_with_the_server_and_goes_on_after_its_restart(api, server, start):
    thread, _ = start("review")
    with api.stream("GET", f"{thread}/events?follow=true") as response:
        events = events_in(response.iter_lines())
        last = up_to(events, "run_end")["id"]
        server.process.send_signal(signal.SIGINT)
        assert list(events) == []
    server.process.wait(PATIENCE)
    log = server.log
    server.start()

    api.post(f"{thread}/answer", json={"choice": "approve"})

    assert "Traceback" not in log, log
    ends = [event["data"]["node"] for event in stored(api, thread, last) if event["event"] == "node_end"]
    assert ends == ["sign_off", "publish"]


def test_a_client_that_leaves_with_events_on_their_way_is_no_error(api, server, start):
    thread, _ = start("count", {"up_to": 600}, max_iterations=600)

    for _ in range(10):
        with api.stream("GET", f"{thread}/events") as response:
            next(response.iter_lines())

    assert stored(api, thread)[-1]["event"] == "run_end"
    assert "Traceback" not in server.log, server.log


def test_a_long_value_that_was_stored_as_a_change_is_sent_whole(api, start):
    doc = {f"key {number}": "x" * 100 for number in range(100)}
    thread, _ = start("revise", {"doc": doc})
    ends = [event for event in stored(api, thread) if event["event"] == "node_end"]

    assert [event["data"]["data"]["updates"]["doc"] for event in ends] == [
        {**doc, "key 5": number} for number in (1, 2)
    ]
    assert up_to(stored(api, thread, ends[0]["id"]), "node_end") == ends[1]
