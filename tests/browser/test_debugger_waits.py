"""A run that waits for a signal and then for a time, in the debugger."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging

GRAPH = """
state: {amount: {type: number}, late: {type: boolean}}
nodes:
  paid: {kind: wait, signal: payment, into: amount}
  later: {kind: wait, for: 2d}
  shipped: {kind: wait, signal: shipment, timeout: 7d}
  late: {kind: set, values: {late: true}}
edges:
  - {from: START, to: paid}
  - {from: paid, to: later}
  - {from: later, to: shipped}
  - {from: shipped, to: late, kind: timeout}
"""


def test_each_wait_is_shown_and_can_be_ended(project, page):
    debugging, notice = Debugging(project, page, GRAPH), page.locator(".s-run-notice:visible")
    debugging.run(until="paused")

    notice.get_by_role("button", name="Send the signal").click()
    debugging.fill("amount", "30")
    debugging.confirm("Send")
    expect(notice).to_contain_text('"later" waits until')
    expect(page.get_by_role("button", name="Answer", exact=True)).to_have_count(0)
    notice.get_by_role("button", name="Skip the wait").click()
    notice.get_by_role("button", name="Time out now").click()

    debugging.expect_run("completed")
    debugging.expect_steps("input", "paid", "later", "shipped", "late")
