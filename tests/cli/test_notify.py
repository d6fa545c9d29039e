"""Commands try their own notifications, and tell of those that fail."""

import pytest

from tests.receivers import Receiver

GRAPH = """
state: {topic: {type: string}}
notify: [{on: [completed], url: "{{ env.NOTIFY_URL }}"}]
nodes: {a: {kind: set, values: {topic: "'done'"}}}
edges: [{from: START, to: a}, {from: a, to: END}]
"""


@pytest.fixture
def receiver(folder, monkeypatch):
    monkeypatch.setattr("studio.runtime.notify.sending.BRIEF_SECONDS", 60)  # a busy machine is no failure
    (folder / "told.graph.yaml").write_text(GRAPH)
    with Receiver() as receiver:
        yield receiver


def test_a_failure_is_shown_and_can_be_tried_again(studio, folder, receiver):
    run = studio("run", "told.graph.yaml", "--thread", "t")
    assert run.code == 0 and "NOTIFY_URL is not set" in run.err
    assert "studio notify t" in studio("show", "t").out
    assert studio("show", "t", "--json").json["failed_notifications"][0]["event"] == "completed"
    assert studio("notify", "t").code == 1

    (folder / ".env").write_text(f"NOTIFY_URL={receiver.url}/hook")

    assert (studio("notify", "t").code, receiver.events("/hook")) == (0, ["completed"])
    assert "notif" not in studio("show", "t").out


def test_a_batch_posts_for_each_row(studio, folder, receiver):
    (folder / ".env").write_text(f"NOTIFY_URL={receiver.url}/hook")
    (folder / "rows.csv").write_text("topic\n" + "".join(f"t{number}\n" for number in range(9)))

    assert studio("batch", "told.graph.yaml", "rows.csv").code == 0

    assert len({posted.body["thread_id"] for posted in receiver.posted["/hook"]}) == 9
