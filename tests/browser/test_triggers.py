"""Triggers and notifications: made and tried in the editor, and watched while a server fires them."""

import re

import httpx
from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.inspector import Editor
from tests.browser.sketch import middle
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server, until
from tests.receivers import Receiver

GREET = """
    # Greets whoever signs up.
    state:
      email: {type: string, default: ""}  # from the sender
      greeting: {type: string, default: ""}
    nodes:
      greet: {kind: set, values: {greeting: "'Hello ' + email"}}
    edges:
      - {from: START, to: greet}
      - {from: greet, to: END}
"""
HOOKED = f"""{GREET}
    triggers:
      signup: {{webhook: signup, secret_env: HOOK_SECRET, key: body.id, input: {{email: body.email}}}}
"""


def card(page, name):
    return page.locator(f'[data-trigger="{name}"]')


def test_triggers_and_a_notification_are_made_and_tried_in_the_editor(project, runs, page, axe):
    editor = Editor(project, page, GREET)
    dialog = page.get_by_role("dialog")

    page.get_by_role("button", name="Add Schedule").click()
    editor.expect_heading("schedule")
    editor.choose("Repeats", "@ * * 1-5")
    editor.choose("Time of day", "02:30")
    editor.enter("Time zone", "Asia/Tokyo")
    expect(editor.box("Cron text")).to_have_value("30 2 * * 1-5")
    expect(card(page, "schedule")).to_contain_text("At 02:30 on Monday through Friday · Asia/Tokyo")
    expect(card(page, "schedule").locator("[data-fact=Next]")).to_contain_text("02:30 · if served")
    expect(editor.panel.get_by_role("list", name="Next firings").get_by_role("listitem")).to_have_count(4)
    editor.add_pairs("Input", {"email": "time[10:]"})
    editor.button("Try it").click()
    expect(dialog.get_by_role("definition")).to_have_text("T02:30:00+09:00")
    dialog.get_by_role("button", name="Cancel").click()
    expect(dialog).to_have_count(0)

    editor.switch("Enabled")
    expect(card(page, "schedule")).to_contain_text("Not while it is off")
    editor.switch("Enabled")
    expect(card(page, "schedule")).to_contain_text("if served")
    card(page, "schedule").click()
    editor.press("Delete")
    editor.saved(lambda graph: not graph.triggers)
    editor.press("ControlOrMeta+z")
    editor.saved(lambda graph: graph.triggers and graph.triggers["schedule"].input)

    # A node that is dropped on the card makes it give way.
    editor.press("f")
    idle(page)
    editor.drag(editor.node("greet"), middle(card(page, "schedule")))
    editor.saved(lambda graph: graph.layout)
    idle(page)
    moved, node = card(page, "schedule").bounding_box(), editor.node("greet").bounding_box()
    assert moved["y"] + moved["height"] < node["y"]
    editor.press("ControlOrMeta+z")
    editor.saved(lambda graph: not graph.layout)
    idle(page)
    x, y = middle(card(page, "schedule"))
    editor.drag((x, y), (x - 120, y))
    editor.saved(lambda graph: graph.layout and graph.layout["START"][0] < graph.layout["greet"][0])

    page.get_by_role("button", name="Add Webhook").click()
    editor.expect_heading("webhook")
    editor.enter("Webhook name", "signup")
    editor.type("Key", "body.id")
    editor.add_pairs("Input", {"email": "body.data.email"})
    expect(card(page, "webhook")).to_contain_text("POST /hooks/signup")
    expect(card(page, "webhook").get_by_role("img")).to_have_accessible_name(
        re.compile("HOOK_SECRET is not set")
    )
    assert axe(page) == []
    editor.button("Try it").click()
    payload = dialog.get_by_role("textbox", name="Sample payload")
    payload.fill('{"id": "evt_1"}')
    expect(dialog.get_by_role("status")).to_contain_text('The input "email" cannot be worked out')
    payload.fill(sample := '{"id": "evt_1", "data": {"email": "ada@example.com"}}')
    expect(dialog.get_by_role("status")).to_contain_text("evt_1")
    assert axe(page) == []
    dialog.get_by_role("button", name="Run").click()
    expect(editor.node("greet")).to_have_attribute("data-status", "done")
    (thread,) = runs.threads.summaries()
    assert thread.via is None
    assert runs.reaches(thread.thread_id, "completed").state["greeting"] == "Hello ada@example.com"

    project.open(page, editor.name)
    expect(card(page, "webhook")).to_contain_text("Never fired")
    card(page, "webhook").click()
    editor.button("Try it").click()
    expect(payload).to_have_value(sample)
    dialog.get_by_role("button", name="Cancel").click()

    editor.button("Back to the graph's settings").click()
    editor.unfold("Notifications")
    editor.add_row("Notification")
    editor.panel.get_by_role("checkbox", name="Fails").click()
    editor.type("Notification 1 message", "Look: {{ message }}")
    with Receiver() as receiver:
        receiver.answers["/gone"] = lambda: (404, {})
        for path, outcome in (("/gone", "404"), ("/team", "Sent")):
            editor.type("Notification 1 URL", receiver.url + path)
            editor.button("Send a test").dblclick()
            expect(editor.panel.locator(".s-outcome")).to_contain_text(outcome)
        (posted,) = receiver.posted["/team"]
    assert posted.body["text"].startswith("Look: This is a test")
    saved = editor.saved(lambda graph: graph.notify and graph.notify[0].url.endswith("/team"))
    assert (saved.notify[0].on, saved.notify[0].json_) == (["failed"], {"text": "Look: {{ message }}"})
    assert "# Greets whoever signs up." in project.read(editor.name)
    assert "# from the sender" in project.read(editor.name)


def test_a_served_graph_shows_its_webhooks_address_and_each_firing_as_it_comes(tmp_path, page):
    with Server(tmp_path, env={"HOOK_SECRET": "a-secret-for-tests"}, unattended=True) as server:
        editor = Editor(Folder(server), page, HOOKED)
        last = card(page, "signup").locator("[data-fact=Last]")

        def deliver(**body):
            headers = {"Authorization": "Bearer a-secret-for-tests"}
            return httpx.post(address, json=body, headers=headers, trust_env=False, timeout=PATIENCE)

        card(page, "signup").click()
        expect(editor.panel.get_by_role("note")).to_contain_text("being served")
        expect(editor.box("Webhook name")).to_be_disabled()
        expect(editor.button("Try it")).to_have_count(0)
        editor.button("Copy the address").click()
        address = f"{server.url}/hooks/signup"
        until(lambda: page.evaluate("navigator.clipboard.readText()") == address)

        deliver(email="ada@example.com")
        expect(last).to_contain_text("The key")
        thread_id = deliver(id=1, email="ada@example.com").json()["thread_id"]
        expect(last).to_contain_text("completed")
        last.get_by_role("link").click()
        expect(editor.node("greet")).to_have_attribute("data-status", "done")
        assert thread_id in page.url
        expect(card(page, "signup")).to_be_visible()
        page.goto("about:blank")
        assert "Traceback" not in server.log, server.log
