"""Pinning a node's output in the editor."""

from playwright.sync_api import expect

from tests.browser.answering import press
from tests.browser.debugging import STEPS, chain
from tests.browser.trying import Trying
from tests.browser.waiting import idle

STORY = """
    state:
      topic: {type: string, default: tides}
      draft: {type: string}
      talk: {type: messages}
      log: {type: list, default: [], reducer: append}
    output: draft
    agents:
      writer: {model: scripted, replies: [The Moon pulls.], replies_to: {briefly: The Moon.}}
    nodes:
      write: {kind: llm, agent: writer, prompt: "Explain {{ topic }}", into: draft, messages: talk}
      note: {kind: function, call: "steps.py:note"}
      inner:
        kind: subgraph
        shares: [log]
        graph:
          state: {log: {type: list, default: [], reducer: append}}
          nodes: {deep: {kind: function, call: "steps.py:note"}}
          edges: [{from: START, to: deep}]
    edges: [{from: START, to: write}, {from: write, to: note}, {from: note, to: inner}]
    layout: {START: [64, 0], write: [0, 90], note: [0, 200], inner: [300, 200], END: [364, 330]}
"""


class Pinning(Trying):
    def expect_marks(self, **marks):
        for name, words in marks.items():
            mark = self.node(name).locator(".gs-pin")
            expect(mark).to_contain_text(words) if words else expect(mark).to_have_count(0)
        idle(self.page)

    def run_anew(self, until="completed"):
        """Gives the new thread."""
        before = self.page.url
        self.control("Run").click()
        expect(self.page).not_to_have_url(before)
        self.expect_run(until)
        return self.thread

    def pin_from_run(self, name):
        self.inspect(name)
        self.tab("This run")
        idle(self.page)
        self.button("Pin output").click()
        self.expect_marks(**{name: "Pinned"})

    def write_pin(self, name):
        self.inspect(name)
        self.tab("Settings")
        idle(self.page)
        self.unfold("Pinned output")
        self.button("Write the output…").click()


def test_outputs_are_pinned_from_a_run_edited_and_unpinned(project, runs, page, axe):
    editor = Pinning(project, page, STORY)
    file = project.read(editor.name)
    editor.run_anew()
    for name in ("note", "inner", "write"):
        editor.pin_from_run(name)
    editor.button("Edit").click()
    editor.fill("draft", "<b>Mine</b>")
    editor.fill("talk", "Said")
    editor.confirm("Pin")

    state = runs.threads.get(editor.run_anew()).state
    assert (state["draft"], state["log"], editor.ran) == ("<b>Mine</b>", ["note", "deep"], ["note", "deep"])
    assert [message["content"] for message in state["talk"]] == ["Explain tides", "Said"]
    expect(editor.panel).to_contain_text("This node did not run")
    expect(editor.button("Pin output")).to_have_count(0)  # which would pass an old output off as new
    expect(editor.rows.get_by_text("pinned", exact=True)).to_have_count(3)
    assert project.read(editor.name) == file
    assert axe(page) == []

    project.write("steps.py", STEPS.replace('"log": ctx.node', '"log": ctx.node.upper()'))
    editor.expect_marks(note="Changed", inner="Changed", write="Pinned")
    editor.inspect("write")
    editor.tab("Settings")
    idle(page)
    editor.type("Prompt", "Explain it")
    editor.expect_marks(write="Changed")
    expect(editor.section("Pinned output").first).to_contain_text("settings have changed")

    page.get_by_role("button", name="Show pins").click()
    for answer in ("Cancel", "Unpin them"):
        idle(page)
        editor.expect_marks(write="Changed")
        page.get_by_role("button", name="Unpin all").click()
        question = page.get_by_role("dialog", name="Unpin 3 nodes?")
        expect(question).to_contain_text("An output that you wrote or edited is lost.")
        idle(page)
        question.get_by_role("button", name=answer).click()
        expect(question).to_have_count(0)
    expect(editor.dialog).to_have_count(0)
    editor.expect_marks(write=None, note=None, inner=None)
    assert runs.threads.get(editor.run_anew()).state["log"] == ["NOTE", "DEEP"]


def test_a_pinned_node_really_runs_alone_and_its_result_is_pinned_in_a_click(project, runs, page):
    editor = Pinning(project, page, STORY)
    editor.write_pin("write")
    editor.fill("draft", "Mine")
    editor.fill("talk", "Said")
    editor.confirm("Pin")
    assert runs.threads.get(editor.run_anew()).state["talk"] == [{"role": "assistant", "content": "Said"}]
    editor.tab("Settings")
    idle(page)
    editor.type("Prompt", "Explain {{ topic }} briefly")
    editor.expect_marks(write="Changed")

    editor.press("F9")
    editor.expect_try()
    expect(editor.part("Reply, written to draft")).to_contain_text("The Moon.")
    expect(editor.part("In the run")).to_contain_text("its pinned output")
    editor.act("Pin output")
    editor.expect_marks(write="Pinned")

    editor.inspect("inner")
    editor.button("Run this node").click()
    editor.expect_try()
    editor.act("Pin output")
    editor.expect_marks(inner="Pinned")
    project.write("ran", "")
    state = runs.threads.get(editor.run_anew()).state
    assert (state["draft"], state["log"], editor.ran) == ("The Moon.", ["note", "deep"], ["note"])


def test_tabs_share_pins_and_an_answer_goes_on_with_those_that_are_shown(project, runs, new_page):
    text = chain(ask="{kind: approval}", work="note")
    one, two = (Pinning(project, new_page(), text) for _ in range(2))
    for editor, words in ((one, "one"), (two, "two")):
        editor.page.bring_to_front()
        editor.write_pin("work")
        editor.dialog.get_by_role("combobox", name="Add a channel").select_option("log")
        editor.fill("log", words)
    two.confirm("Pin")

    one.page.bring_to_front()
    one.expect_marks(work="Pinned")
    one.dialog.get_by_role("button", name="Pin", exact=True).click()
    expect(one.dialog).to_contain_text("pinned elsewhere")
    one.confirm("Pin")

    thread = one.run_anew("paused")
    press(one.dialog, "Approve")
    assert runs.reaches(thread, "completed").state["log"] == ["one"]
    one.expect_run("completed")
    one.button("Unpin").click()
    two.page.bring_to_front()
    two.expect_marks(work=None)
