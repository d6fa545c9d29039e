"""Webhooks, approval links and chats, with two servers and a Temporal worker on one PostgreSQL."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.test_chat_page import HELPER, REFUNDS, messages, say, thread_of, visit
from tests.browser.test_support_desk import SAMPLE, SECRET
from tests.cluster.deployment import PATIENCE, Deployment
from tests.live_server import Server
from tests.receivers import Receiver


@pytest.fixture(scope="module")
def outside():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def site(postgres, temporal, tmp_path_factory, outside):
    env = {"TICKETS_SECRET": SECRET, "SLACK_URL": f"{outside.url}/slack"}
    with Deployment(tmp_path_factory.mktemp("site"), postgres.new_database(), temporal.address) as site:
        shutil.copytree(SAMPLE, site.folder / "support")
        arguments = site.folder, "--db", site.db, "--temporal", site.address
        with (
            Server(*arguments, env=env, unattended=True) as one,
            Server(*arguments, env=env, unattended=True) as two,
        ):
            site.servers, site.worker = (one, two), site.studio("worker", **env).says("Ready")
            yield site
            assert "Traceback" not in one.log + two.log + site.worker.log


def test_a_ticket_sent_to_both_servers_is_approved_by_link_and_answered_once(site, outside, phone):
    ticket = {"id": 77, "text": "Where is order 1042?", "reply_url": f"{outside.url}/reply"}

    def deliver(server):
        proof = {"Authorization": f"Bearer {SECRET}"}
        url = f"{server.url}/hooks/tickets"
        answer = httpx.post(url, json=ticket, headers=proof, timeout=PATIENCE, trust_env=False)
        return answer.raise_for_status().json()["thread_id"]

    with ThreadPoolExecutor() as senders:
        (thread,) = set(senders.map(deliver, site.servers * 3))

    link = httpx.URL(outside.gets("/slack")[0].body["text"].split()[-1])
    (other,) = (server for server in site.servers if server.port != link.port)
    visit(phone, str(link.copy_with(port=other.port)))
    phone.get_by_role("textbox", name="reply").fill("A new teapot is on its way.")
    phone.get_by_role("button", name="Approve", exact=True).click()

    site.worker.says(f"{thread}: completed")
    assert [posted.body for posted in outside.posted["/reply"]] == [{"text": "A new teapot is on its way."}]
    phone.goto(str(link))
    expect(phone.get_by_text("Nothing is waiting here")).to_be_visible()


def test_a_chat_gets_the_answer_that_was_approved_on_the_other_server(site, phone):
    one, two = site.servers
    Folder(one).write("refunds.graph.yaml", REFUNDS)
    say(visit(phone, one.address("/chat/refunds.graph.yaml", one.add_token("buyer", "run"))), "My money?")
    expect(phone.get_by_role("status")).to_contain_text("A person needs to look at this first.")

    httpx.post(
        f"{two.url}/api/threads/{thread_of(phone)}/answer",
        json={"choice": "approve"},
        headers={"Authorization": f"Bearer {two.add_token('boss', 'answer')}"},
        timeout=PATIENCE,
        trust_env=False,
    ).raise_for_status()

    expect(messages(phone)).to_have_text(["My money?", "A secret draft"])
    site.worker.says(f"{thread_of(phone)}: completed")


def test_a_workers_reply_streams_to_a_chat_on_either_server(site, phone):
    one, two = site.servers
    Folder(one).write("slow.graph.yaml", HELPER.replace("DELAY", "0.1").replace("REPLY", "and on " * 3000))
    token = one.add_token("reader", "run")
    say(visit(phone, one.address("/chat/slow.graph.yaml", token)), "Go on")
    expect(phone.get_by_text("and on and on")).to_be_visible()

    visit(phone, two.address(f"/chat/slow.graph.yaml?conversation={thread_of(phone)}", token))
    expect(phone.get_by_text("and on and on")).to_be_visible()
    phone.get_by_role("button", name="Stop").click()

    expect(phone.get_by_role("status")).to_contain_text("The reply was stopped.")
