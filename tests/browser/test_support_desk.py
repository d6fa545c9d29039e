"""The support sample from its webhook to its reply, with the server killed at each stage."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

import httpx
import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server, until
from tests.receivers import Receiver

SAMPLE = Path(__file__).parents[2] / "samples/support"
SECRET = "whsec_c2VjcmV0LWZvci10aGUtdGVzdHMtb25seQ=="
HELD_TOOL = """
import functools, os, time

_track_order = track_order

@functools.wraps(_track_order)
def track_order(number):
    open("tracking", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.05)
    return _track_order(number)
"""


def held_until(event):
    return lambda: (event.wait(5 * PATIENCE), (200, {}))[1]


@pytest.mark.timeout(900)
def test_a_ticket_gets_its_reply_whenever_the_server_is_killed(tmp_path, browser):
    shutil.copytree(SAMPLE, folder := tmp_path / "support")
    with (folder / "tools.py").open("a") as tools:
        tools.write(HELD_TOOL)
    notified, replied = Event(), Event()
    with (
        Receiver() as outside,
        Server(
            tmp_path, env={"TICKETS_SECRET": SECRET, "SLACK_URL": f"{outside.url}/slack"}, unattended=True
        ) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as client,
        browser.new_context(viewport={"width": 390, "height": 844}) as phone,
    ):
        outside.answers = {"/slack": held_until(notified), "/reply": held_until(replied)}
        ticket = json.dumps({"id": 77, "text": "Where is order 1042?", "reply_url": f"{outside.url}/reply"})

        def deliver():
            now = datetime.now(UTC)
            proof = {
                "webhook-id": "msg_1",
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": Webhook(SECRET).sign("msg_1", now, ticket),
                "content-type": "application/json",
            }
            answer = client.post("/hooks/tickets", content=ticket, headers=proof)
            assert answer.status_code == 202, answer.text
            return answer.json()["thread_id"]

        def read(path=""):
            return (
                client.get(f"/api/threads/{thread}{path}", headers=server.headers).raise_for_status().json()
            )

        thread = deliver()
        server.restart()  # with the webhook just taken
        assert deliver() == thread

        until((folder / "tracking").exists)
        server.restart()  # in the agent's tool
        (folder / "go").touch()

        outside.gets("/slack")
        server.kill()  # before Slack has answered
        notified.set()
        server.start()
        first, again, *_ = outside.gets("/slack", 2)
        assert first.headers["Webhook-Id"] == again.headers["Webhook-Id"]
        link = first.body["text"].split()[-1]

        assert client.get(link).is_success and read()["status"] == "paused"  # as Slack's preview does
        server.restart()  # while the approval waits
        (page := phone.new_page()).set_default_timeout(PATIENCE * 1000)
        page.goto(link)
        idle(page).get_by_role("textbox", name="reply").fill("A new teapot is on its way.")
        page.get_by_role("button", name="Approve", exact=True).click()

        until(lambda: outside.posted["/reply"] or [it["kind"] for it in read()["pending"]] == ["timer"])
        server.restart()  # in the wait

        outside.gets("/reply")
        server.kill()  # before the helpdesk has answered
        replied.set()
        server.start()
        until(lambda: read()["status"] == "completed")

        replies = {(it.headers["Idempotency-Key"], it.body["text"]) for it in outside.posted["/reply"]}
        assert replies == {("reply-77", "A new teapot is on its way.")}
        steps = [step["node"] for step in read("/history")["items"]]
        assert [steps.count(node) for node in ("draft", "second_thoughts", "send")] == [1, 1, 1]
        assert [row["calls"] for row in read("/costs")["rows"]] == [2]
        assert deliver() == thread
        assert client.get("/api/threads", headers=server.headers).json()["total"] == 1
        page.goto(link)
        expect(page.get_by_text("Nothing is waiting here")).to_be_visible()
