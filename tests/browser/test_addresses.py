"""Back and a reload keep a list's filters and its page."""

from playwright.sync_api import expect

from tests.browser.runs import REVIEW
from tests.browser.test_runs_page import COUNT, listed
from tests.browser.waiting import idle


def test_back_leads_to_the_same_page_of_the_same_search(runs, project, page):
    runner = runs.runner(COUNT)
    for name in (*(f"Übung {number}" for number in range(22)), "other"):
        runner.invoke(thread_id=name)
    project.visit(page, "/runs").get_by_label("Search runs").fill("übung")
    expect(page.get_by_text("1–20 of 22")).to_be_visible()
    page.get_by_role("button", name="Next page").click()
    listed(page, "Übung 1", "Übung 0")

    page.get_by_role("link", name="Übung 0").click()
    expect(page.locator('[data-node="add"]')).to_be_visible()
    page.go_back()

    listed(page, "Übung 1", "Übung 0")
    expect(page.get_by_label("Search runs")).to_have_value("übung")
    idle(page).get_by_label("Search runs").fill("")
    expect(page.get_by_text("1–20 of 23")).to_be_visible()
    page.reload()
    expect(page.get_by_text("1–20 of 23")).to_be_visible()
    for number, shown in {"99": "21–23 of 23", "0": "1–20 of 23", "x": "1–20 of 23"}.items():
        expect(project.visit(page, f"/runs?page={number}").get_by_text(shown)).to_be_visible()


def test_the_inbox_keeps_its_page(runs, project, page):
    runner = runs.runner(REVIEW)
    for number in range(16):
        runner.invoke(thread_id=f"t{number}")
    project.visit(page, "/approvals").get_by_role("button", name="Next page").click()

    page.get_by_role("link", name="t15").click()
    expect(page.locator('[data-node="sign_off"]')).to_be_visible()
    page.go_back()

    expect(page.get_by_text("16–16 of 16")).to_be_visible()
