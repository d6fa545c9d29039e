"""The editor's Node result tab, worked by the names that users read."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging
from tests.browser.waiting import idle


class Trying(Debugging):
    def __init__(self, project, page, text, **how):
        super().__init__(project, page, text, **how)
        self.result = page.get_by_role("tabpanel", name="Node result")
        self._seen = [""]

    def part(self, title):
        return self.result.get_by_role("group", name=title, exact=True)

    def act(self, label):
        self.result.get_by_role("button", name=label, exact=True).click()

    def expect_try(self, status="Completed"):
        """Wait for a try that has not been seen before."""
        new = self.result.locator("[data-try]" + "".join(f':not([data-try="{it}"])' for it in self._seen))
        expect(new).to_be_visible()
        self._seen.append(new.get_attribute("data-try"))
        self.expect_status(status)

    def expect_status(self, status):
        expect(self.result.locator(".s-status")).to_have_text(status)
        idle(self.page)
