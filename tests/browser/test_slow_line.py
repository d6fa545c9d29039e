"""What a person does is not reordered or undone by a slow connection."""

import re

from playwright.sync_api import expect

from tests.browser.answering import Line
from tests.browser.exporting import download, open_export
from tests.browser.inspector import Editor
from tests.browser.runs import REVIEW
from tests.browser.waiting import idle


def test_what_is_done_before_the_page_connects_is_sent_in_order(runs, project, page):
    runs.start(REVIEW, "t")
    line = Line(page)
    with line.lagging():
        page.goto(project.server.address("/runs"))
        page.wait_for_function("window.socket")
        page.evaluate("sent = [], socket.onAnyOutgoing((_, event) => sent.push(event.args)), null")
        page.get_by_label("Search runs").press_sequentially("q" * 30)
    idle(page)

    typed = re.findall(r'"(q+)"', str(page.evaluate("sent")))
    assert list(map(len, typed)) == list(range(1, 31))


def test_the_answer_to_a_pick_does_not_undo_the_next(project, page):
    line = Line(page)
    Editor(project, page)
    dialog = open_export(page)
    choice = dialog.get_by_role("combobox", name="Format")
    with line.lagging():
        choice.press("ArrowDown")
        line.wait_for_answer("A picture that is sharp at any size.")
        line.is_lossy = True
        choice.press("ArrowDown")
    expect(dialog).to_contain_text("A picture that is sharp at any size.")

    line.is_lossy = False
    choice.press("ArrowDown")
    assert download(dialog)[0] == "g.mmd"
