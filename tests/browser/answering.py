"""The approval dialog, worked as a person does."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browser.waiting import idle

PAY = """
name: Payment
state:
  amount: {type: integer, default: 50}
  payee: {type: string, default: Ada}
  note: {type: string, default: Rent}
  paid: {}
nodes:
  check: {kind: approval, message: "Pay {{ amount }}?", show: [amount], edit: [payee, note], timeout: 3600}
  pay: {kind: set, values: {paid: "[amount, payee, note]"}}
edges:
  - {from: START, to: check}
  - {from: check, to: pay, route: approve}
"""


def review(project, page, name=None):
    project.visit(page, "/approvals").get_by_role("button", name="Review", exact=True).first.click()
    return page.get_by_role("dialog", name=name)


def button(dialog, name):
    return dialog.get_by_role("button", name=name, exact=True)


def press(dialog, name):
    button(dialog, name).click()


def place_of(target):
    """The middle of a button, once it would take a click."""
    expect(target).to_be_enabled()
    idle(target.page)
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def waiting(runs):
    return [asking.thread_id for asking in runs.threads.inbox()]


def leave(page):
    """Put the dialog off, and wait until the server has dealt with all that the tab sent."""
    dialog = page.get_by_role("dialog")
    dialog.locator(".s-later").click()
    expect(dialog).to_have_count(0)
    idle(page)


class Line:
    """A tab's socket, which can hold back what the server sends, or lose what the tab does."""

    def __init__(self, page):
        self._page, self._held, self.is_lossy, self.lost = page, None, False, []
        page.route_web_socket("**/socket.io/**", self._connect)

    def _connect(self, tab):
        self._tab, self._server, self.is_lossy = tab, tab.connect_to_server(), False
        tab.on_message(lambda message: (self.lost.append if self.is_lossy else self._server.send)(message))
        self._server.on_message(
            lambda message: (tab.send if self._held is None else self._held.append)(message)
        )

    def wait_for_answer(self, text):
        """Wait until a message with this text is among those held back."""
        while not any(text in str(message) for message in self._held):
            self._page.evaluate("new Promise(requestAnimationFrame)")

    def cut(self):
        self._server.close()
        self._tab.close()

    @contextmanager
    def lagging(self):
        self._held = []
        yield
        held, self._held = self._held, None
        for message in held:
            self._tab.send(message)
