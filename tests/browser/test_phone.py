"""Reading a run and answering it on a phone, by touch."""

from time import time

import pytest
from playwright.sync_api import expect

from tests.browser.answering import PAY, button, leave, place_of, waiting

CHAT = """
state:
  messages: {type: messages, default: [{role: user, content: Pay the rent}]}
  amount: {type: integer, default: 50}
agents:
  clerk: {model: scripted, replies: [I will ask first.]}
nodes:
  reply: {kind: llm, agent: clerk, messages: messages}
  check: {kind: approval, message: "Pay {{ amount }}?", show: [amount]}
edges:
  - {from: START, to: reply}
  - {from: reply, to: check}
  - {from: check, to: END, route: approve}
"""
# What is cut off at the screen's edge, but for the canvas and the strips of tabs, which are panned.
OVERFLOWING = """() => [...document.querySelectorAll(".s-frame *, .s-dialog *")]
  .filter((each) => each.checkVisibility({ visibilityProperty: true }))
  .filter((each) => !each.closest(".s-canvas, .s-tab-list"))
  .filter((each) => each.getBoundingClientRect().right > 360.5).map((each) => each.outerHTML.slice(0, 120))"""


@pytest.fixture
def page(phone):
    phone.set_viewport_size({"width": 360, "height": 640})
    return phone


def test_a_runs_link_can_be_read_and_answered(runs, project, page, axe):
    runs.start(CHAT, "t")
    dialog = project.visit(page, "/run?thread=t").get_by_role("dialog", name="Pay 50?")
    expect(button(dialog, "Approve")).to_be_in_viewport(ratio=1)
    button(dialog, "Decide later").tap()
    expect(page.locator("[data-run]")).to_contain_text("Paused")

    for pane, tab, text in (
        ("Panels", "Timeline", "reply"),
        ("Panels", "State", "amount"),
        ("Panels", "Cost", "Total"),
        ("Panels", "Log", "Pay 50?"),
        ("Details", "Chat", "I will ask first."),
        ("Details", "This run", "Paused at"),
    ):
        button(page, pane).tap()
        page.get_by_role("tab", name=tab).tap()
        expect(page.get_by_role("tabpanel", name=tab).get_by_text(text).first).to_be_in_viewport()
        assert page.evaluate(OVERFLOWING) == []
    assert axe(page) == []
    button(page, "Graph").tap()
    expect(page.locator('[data-node="check"]')).to_be_in_viewport(ratio=1)

    button(page, "Continue").tap()
    button(dialog, "Approve").tap()
    expect(page.locator("[data-run]")).to_contain_text("Completed")


def test_the_status_has_dots_between_its_parts_only_where_it_cannot_wrap(runs, project, page):
    runs.start(CHAT, "t")
    status = project.visit(page, "/run?thread=t").get_by_role("timer")
    button(page, "Decide later").tap()

    expect(status).to_contain_text("$")
    assert "·" not in status.aria_snapshot()
    page.set_viewport_size({"width": 1280, "height": 800})
    assert status.aria_snapshot().count("·") == 2


def test_a_long_message_many_fields_and_news_keep_the_buttons_on_screen(runs, project, page):
    names = [f"field_{number}" for number in range(30)]
    channels = "".join(f"  {name}: {{type: string, default: old}}\n" for name in names)
    text = PAY.replace("  paid:", channels + "  paid:").replace("payee, note], t", f"{', '.join(names)}], t")
    runs.start(text.replace("Pay {{ amount }}?", "Is all of this right? " * 200), "t")
    button(project.visit(page, "/approvals"), "Review").tap()
    dialog = page.get_by_role("dialog")
    expect(button(dialog, "Approve")).to_be_in_viewport(ratio=1)

    runs.threads.update_state("t", dict.fromkeys(names, "new"))

    for name in ("I have seen this", "Approve", "Reject", "Decide later"):
        expect(button(dialog, name)).to_be_in_viewport(ratio=1)
    assert page.evaluate(OVERFLOWING) == []
    button(dialog, "I have seen this").tap()
    dialog.get_by_label("field_29").tap()
    button(dialog, "Approve").tap()
    runs.reaches("t", "completed")


def test_a_double_tap_answers_one_pause(runs, project, page):
    runs.start(PAY, "first")
    runs.start(PAY, "second", {"amount": 5000})
    button(project.visit(page, "/approvals"), "Review all").tap()
    dialog = page.get_by_role("dialog")
    touch = page.context.new_cdp_session(page)

    def tap(at):
        """Stamped with its time, as a real tap is, so that it is as quick on a slow machine."""
        x, y = place_of(button(dialog, "Approve"))
        for kind, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": at})

    expect(button(dialog, "Approve")).to_be_enabled()
    tap(first := time())
    expect(dialog.get_by_role("heading")).to_have_text("Pay 5000?")
    tap(first + 0.2)

    leave(page)
    assert waiting(runs) == ["second"]
