"""The link to a pause opens that pause, for as long as it waits, and nothing else."""

import io

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from studio.store import pause_links
from studio.store.files import StoredFiles
from tests.browser.answering import PAY, button, press
from tests.browser.test_files import INVOICE
from tests.browser.waiting import idle
from tests.live_server import PATIENCE

GONE = "Nothing is waiting here"
SCAN = """
state:
  scan: {type: file}
  other: {type: file}
nodes:
  check: {kind: approval, message: "Is this the invoice?", edit: [scan]}
edges:
  - {from: START, to: check}
"""
TWICE = PAY + "  - {from: START, to: also}\n"
TWICE = TWICE.replace("nodes:\n", 'nodes:\n  also: {kind: approval, message: "And the other?"}\n')


def link_to(runs, thread_id, node="check"):
    (pause,) = (each for each in runs.threads.pending(thread_id) if each.node == node)
    with runs.threads.database.write() as connection:
        return runs.project.server.url + pause_links.issue(connection, pause.id)


@pytest.fixture
def stranger():
    with httpx.Client(trust_env=False, timeout=PATIENCE) as client:
        yield client


def test_a_link_answers_its_own_pause_on_a_phone_with_no_token(runs, phone, stranger, axe):
    runs.start(TWICE, "t")
    link = link_to(runs, "t")

    phone.goto(link)
    form = idle(phone).get_by_role("dialog", name="Pay 50?")
    phone.keyboard.press("Escape")
    expect(phone.get_by_role("link")).to_have_count(0)
    expect(form.get_by_role("button", name="Next pause")).to_have_count(0)
    assert axe(phone) == []
    form.get_by_label("payee", exact=True).fill("Bo")
    form.get_by_label("Your name").fill("ada")
    press(form, "Approve")

    expect(phone.get_by_role("status")).to_contain_text("Your answer is recorded")
    (answered,) = runs.threads.inbox(settled=True)
    assert (answered.answer["by"], answered.answer["updates"]) == ("ada (via link)", {"payee": "Bo"})
    assert [each.pause.node for each in runs.threads.inbox()] == ["also"]
    assert "And the other?" not in phone.content()
    assert stranger.get(link).status_code == 404


def test_fetching_a_link_answers_nothing_and_opens_nothing_else(runs, stranger, server):
    runs.start(PAY, "t")
    link = link_to(runs, "t")
    from_slack = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}

    for fetched in (stranger.get(link), stranger.head(link), stranger.get(link, headers=from_slack)):
        assert fetched.status_code == 200
        assert fetched.headers["Referrer-Policy"] == "no-referrer"
        assert fetched.headers["Cache-Control"] == "no-store"
        assert "set-cookie" not in fetched.headers

    assert runs.threads.summary("t").status == "paused"
    for path in ("/approvals", "/runs", "/api/pauses", "/api/threads/t", "/_studio/ticket"):
        assert stranger.get(link + path, headers=server.headers).status_code == 404
        assert stranger.get(server.url + path, headers={"Referer": link}).status_code == 401
    assert stranger.post(link + "/api/threads/t/answer", json={"choice": "approve"}).status_code == 404


def test_links_die_with_their_pauses_beside_a_tab_that_keeps_its_token(project, runs, new_page, stranger):
    tabs = {name: new_page() for name in ("answered", "stopped", "deleted")}
    inbox = project.visit(new_page(), "/approvals")
    links = {}
    for name, tab in tabs.items():
        runs.start(PAY, name)
        tab.goto(links.setdefault(name, link_to(runs, name)))
        expect(button(idle(tab), "Approve")).to_be_visible()

    runs.threads.answer("answered", "reject", by="Grace")
    runs.threads.stop("stopped")
    runs.threads.delete("deleted")
    runs.start(PAY, "deleted")

    fates = {"answered": "answered elsewhere.", "stopped": "was withdrawn", "deleted": "was deleted"}
    for name, tab in tabs.items():
        for words in (GONE, fates[name], "No answer from this page was used."):
            expect(tab.get_by_role("status")).to_contain_text(words)
        expect(tab.locator("#app")).not_to_contain_text("Pay 50")
        expect(tab.locator("#app")).not_to_contain_text("Grace")
        assert stranger.get(links[name]).text == stranger.get(links[name] + "x").text
    inbox.reload()
    expect(inbox.get_by_role("link", name="deleted")).to_be_visible()
    pause_links.sweep(runs.threads.database)
    with runs.threads.database.read() as connection:
        assert connection.execute(select(pause_links.LINKS)).all() == []


def test_a_link_takes_no_answer_to_an_unseen_change_and_learns_of_its_end_offline(runs, phone):
    runs.start(PAY, "t")
    phone.goto(link_to(runs, "t"))
    idle(phone)

    runs.threads.update_state("t", {"amount": 5000})
    expect(phone.get_by_text("The state was edited elsewhere.")).to_be_visible()
    expect(button(phone, "Approve")).to_be_disabled()

    phone.evaluate("void window.socket.disconnect()")
    runs.threads.stop("t")
    phone.evaluate("void window.socket.connect()")
    expect(phone.get_by_role("heading", name=GONE)).to_be_visible()


def test_a_link_shows_and_replaces_the_files_of_its_pause_alone(runs, phone, stranger, tmp_path):
    files = StoredFiles(runs.threads.database)
    scan, other = files.save(io.BytesIO(INVOICE), "scan.pdf"), files.save(io.BytesIO(b"Wages"), "wages.txt")
    runs.start(SCAN, "t", {"scan": scan, "other": other})
    link = link_to(runs, "t")
    (tmp_path / "right.txt").write_text("The right one")

    assert stranger.get(f"{link}/api/files/{scan['sha256']}").content == INVOICE
    for route in ("/api/files/{}", "/_studio/files/{}?name=wages.txt&media_type=text/plain"):
        assert stranger.get(link + route.format(other["sha256"])).status_code == 403
    phone.goto(link)
    expect(phone.get_by_text("page 1 of 3")).to_be_visible()
    phone.locator("input[type=file]").first.set_input_files(tmp_path / "right.txt")
    expect(phone.get_by_text("The right one")).to_be_visible()
    press(phone, "Approve")

    expect(phone.get_by_role("status")).to_contain_text("Your answer is recorded")
    assert runs.reaches("t", "completed").state["scan"]["name"] == "right.txt"
