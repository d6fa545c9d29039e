"""What is typed in an answer outlives the page, and never goes with a request that has changed unseen."""

from playwright.sync_api import expect

from tests.browser.answering import PAY, button, press, review
from tests.browser.runs import Runs
from tests.browser.waiting import idle


def test_an_answer_that_was_begun_survives_a_restart_and_shows_what_changed_meanwhile(own_project, page):
    runs, server = Runs(own_project), own_project.server
    runs.start(PAY, "t")
    dialog = review(own_project, page)
    dialog.get_by_label("payee").fill("Grace")
    dialog.get_by_label("note").fill("Deposit")
    idle(page)
    server.kill()
    dialog.get_by_label("Comment").fill("Typed in the dark")
    runs.threads.update_state("t", {"amount": 5000, "note": "Car"})

    server.start()

    expect(dialog.get_by_role("alert").first).to_contain_text("has changed since you began your answer")
    expect(dialog.locator("del").first).to_have_text("Pay 50?")
    expect(button(dialog, "Approve")).to_be_disabled()
    expect(dialog.get_by_label("payee")).to_have_value("Grace")
    expect(dialog.get_by_label("Comment")).to_have_value("Typed in the dark")
    expect(dialog.get_by_label("note")).to_have_value("Car")
    expect(dialog).to_contain_text("You had typed: Deposit")
    press(dialog, "Decide later")
    press(page, "Review")
    expect(button(dialog, "Approve")).to_be_disabled()
    press(dialog, "I have seen this")
    press(dialog, "Approve")
    assert runs.reaches("t", "completed").state["paid"] == [5000, "Grace", "Car"]


def test_a_reload_returns_to_the_answer_or_says_why_it_cannot(runs, project, page):
    runs.start(PAY, "t")
    dialog = review(project, page)
    dialog.get_by_label("payee").fill("Grace")
    idle(page)
    page.reload()
    expect(dialog.get_by_label("payee")).to_have_value("Grace")
    expect(button(dialog, "Approve")).to_be_enabled()

    project.visit(page, "/costs")
    runs.threads.answer("t", "reject")
    project.visit(page, "/approvals")

    expect(page.get_by_text("What you had typed in an answer was not used.")).to_be_visible()
    idle(page)
    page.reload()
    idle(page)
    expect(page.get_by_text("What you had typed")).to_have_count(0)
