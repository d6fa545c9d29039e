"""A round of tool approvals in the dialog and the inbox."""

from playwright.sync_api import expect

from tests.agents.tooling import REFUNDS, STEPS, refunds_in
from tests.browser.answering import button, press, review


def test_a_round_is_answered_in_any_order_with_an_edited_argument(runs, project, page, axe):
    project.write("refunds.py", STEPS)
    runs.start(REFUNDS, "t")
    dialog = review(project, page, "Let clerk call refund?")
    expect(dialog).to_contain_text("1 of 2")
    expect(dialog.get_by_role("group", name="customer")).to_contain_text("Ada Lovelace")
    assert axe(page) == []

    press(dialog, "Next pause")
    expect(dialog.get_by_label("amount")).to_have_value("900")
    dialog.get_by_label("amount").fill("-1")
    press(dialog, "Approve")
    expect(dialog).to_contain_text("minimum of 0")
    dialog.get_by_label("amount").fill("90")
    press(dialog, "Approve")

    expect(dialog.get_by_label("amount")).to_have_value("80")
    runs.reaches("t", "paused")
    assert refunds_in(project.path) == {}
    dialog.get_by_label("amount").fill("not used")
    press(dialog, "Reject")

    runs.reaches("t", "completed")
    assert refunds_in(project.path) == {1: "20.0 ''", 3: "90.0 ''"}
    past = page.get_by_role("region", name="Past answers").get_by_role("listitem")
    expect(past.filter(has_text="Edited amount")).to_contain_text("order: 3 · amount: 90")


def test_a_shown_channel_that_is_edited_elsewhere_must_be_seen_first(runs, project, page):
    project.write("refunds.py", STEPS)
    runs.start(REFUNDS, "t")
    dialog = review(project, page)
    dialog.get_by_label("amount").fill("60")

    runs.threads.update_state("t", {"customer": "Eve"})

    expect(dialog.get_by_role("group", name="customer")).to_contain_text("Eve")
    expect(button(dialog, "Approve")).to_be_disabled()
    press(dialog, "I have seen this")
    expect(dialog.get_by_label("amount")).to_have_value("60")
    press(dialog, "Approve")
    expect(dialog.get_by_label("amount")).to_have_value("900")
