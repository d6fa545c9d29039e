"""An eval's page, worked by the names that users read."""

from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.waiting import idle

LOADING = 90_000  # an SDK, on a busy machine


class EvalPage:
    def __init__(self, page):
        self.page, self.dialog = page, page.get_by_role("dialog")
        self.said, self.status = page.locator(".s-eval-said"), page.locator(".s-eval-status")
        self.names = page.locator("[data-case] .s-eval-name")
        self.panel = page.get_by_role("region", name="Chosen case")

    def open(self, project, name):
        project.visit(self.page, "/evals/" + quote(project.relative(name)))
        return self

    def press(self, name, role="button"):
        idle(self.page)
        self.page.get_by_role(role, name=name, exact=True).click()

    def confirm(self, name):
        idle(self.page)
        self.dialog.get_by_role("button", name=name, exact=True).click()
        expect(self.dialog).to_have_count(0)

    def has_run(self, number):
        expect(self.said).to_contain_text(f"#{number} ran", timeout=LOADING)
        idle(self.page)

    def tile(self, name):
        return self.page.locator(".s-eval-tiles").get_by_role("group", name=name, exact=True)

    def line(self, name):
        return self.page.locator(f'[data-case="{name}"]')

    def choose(self, name):
        idle(self.page)
        self.line(name).click()
        expect(self.panel.get_by_role("heading", level=2)).to_have_text(name)

    def marks_are(self, *marks):
        for at, mark in enumerate(marks):
            cell = self.page.locator("[data-case] .s-eval-new").nth(at)
            expect(cell.locator("[data-mark]")).to_have_attribute("data-mark", mark, timeout=LOADING)
