"""Running one node alone in the editor."""

from playwright.sync_api import expect

from studio.store.listing import Filter
from tests.agents import tooling
from tests.browser.answering import press
from tests.browser.trying import Trying
from tests.browser.waiting import idle

STORY = """
    state:
      topic: {type: string, default: tides}
      words: {type: integer, default: 5}
      draft: {type: string}
      scan: {type: file}
      text: {type: string}
    agents:
      writer:
        model: scripted
        replies: [The Moon pulls the sea twice a day.]
        replies_to:
          briefly: The Moon lifts the sea twice a day.
          bread: Yeast makes <b>it</b> rise.
    nodes:
      write: {kind: llm, agent: writer, prompt: "Explain {{ topic }} in {{ words }} words", into: draft}
      good: {kind: decision, condition: "'Moon' in draft"}
      read: {kind: extract, file: scan, into: text}
      ask: {kind: approval}
    edges:
      - {from: START, to: write}
      - {from: write, to: good}
      - {from: good, to: END, route: true}
      - {from: good, to: read, route: false}
      - {from: read, to: ask}
    layout: {START: [64, 0], write: [0, 90], good: [0, 200], read: [300, 200], ask: [300, 90], END: [64, 330]}
"""


def test_a_prompt_is_edited_and_tried_beside_its_last_result(project, runs, page, axe):
    editor = Trying(project, page, STORY)
    editor.inspect("ask")
    expect(editor.button("Run this node")).to_be_hidden()
    runs.start(STORY, "whole")
    editor.expect_run("completed")
    editor.inspect("write")
    editor.tab("Settings")
    idle(page)

    editor.type("Prompt", "Explain {{ topic }} briefly in {{ words }} words")
    editor.press("F9")
    editor.expect_try()
    reply = editor.part("Reply, written to draft")
    expect(reply.locator("mark")).to_have_text(["pulls", "lifts"])
    expect(editor.part("Prompt").locator("ins mark")).to_contain_text("briefly")
    expect(editor.part("In the run")).to_contain_text("example")
    expect(editor.result).to_contain_text("On the state that it saw at step 1 in the run whole.")
    expect(editor.box("Prompt")).to_be_focused()
    assert axe(page) == []

    editor.button("Run this node").dblclick()
    editor.expect_try()
    expect(editor.part("The try before")).to_be_visible()
    expect(reply).to_contain_text("Same")

    editor.act("Type a state…")
    editor.fill("topic", "bread")
    editor.fill("words", "many")
    editor.dialog.get_by_role("button", name="Run on this state").click()
    expect(editor.dialog).to_contain_text("number")
    editor.fill("words", "3")
    editor.confirm("Run on this state")
    editor.expect_try()
    expect(editor.part("Prompt").locator("ins")).to_have_text("Explain bread briefly in 3 words")

    editor.type("Prompt", "Explain {{ topic }}")
    editor.press("F9")
    editor.expect_try()
    expect(reply.locator("ins")).to_have_text("Yeast makes <b>it</b> rise.")
    expect(editor.result).to_contain_text("On topic, words as typed in")
    editor.act("Drop the typed values")
    expect(editor.result.get_by_role("button", name="Drop the typed values")).to_be_hidden()

    editor.node("good").click(button="right")
    expect(editor.result).to_contain_text("It has not run alone yet")
    page.get_by_role("option", name="Run this node").click()
    editor.expect_try()
    expect(editor.part("Route")).to_contain_text("true → End")

    editor.inspect("read")  # which was not reached, and lacks its file
    editor.button("Run this node").click()
    expect(editor.dialog).to_contain_text("which had not reached it")
    idle(page)
    letter = {"name": "letter.txt", "mimeType": "text/plain", "buffer": b"Dear Ann"}
    editor.dialog.locator("input[type=file]").set_input_files(letter)
    expect(editor.dialog).to_contain_text("letter.txt")
    editor.confirm("Run on this state")
    editor.expect_try()
    expect(editor.part("Output: text")).to_contain_text("Dear Ann")

    page.reload()
    idle(page)
    editor.inspect("read")
    editor.tab("Node result")
    expect(editor.part("Output: text")).to_contain_text("Dear Ann")
    editor.press("F9")
    editor.expect_try()
    expect(editor.part("Output: text")).to_contain_text("Same")
    assert [each.thread_id for each in runs.threads.summaries()] == [editor.thread]
    assert runs.threads.count(Filter(with_tries=True)) == 6


def test_a_try_asks_about_a_tool_streams_and_is_stopped(project, runs, page):
    project.write("refunds.py", tooling.STEPS)
    endless = tooling.REFUNDS.replace("- Done.", "- " + "word " * 3000).replace("amount > 50", "amount > 100")
    endless = endless.replace("    tools:", "    settings: {delay: 0.1}\n    tools:")
    editor = Trying(project, page, endless.replace("nodes:", "nodes:\n  other: {kind: set}"))
    editor.inspect("help")
    editor.button("Run this node").click()

    expect(editor.dialog).to_contain_text("Let clerk call refund?")
    assert (runs.threads.inbox(), tooling.refunds_in(project.path)) == ([], {})
    press(editor.dialog, "Approve")
    expect(editor.part("So far")).to_contain_text("word word")

    editor.inspect("other")
    expect(editor.result.get_by_role("heading")).to_have_text("other")
    expect(editor.result).not_to_contain_text("word")
    editor.inspect("help")
    expect(editor.part("So far")).to_contain_text("word word")
    editor.act("Stop this node")
    editor.expect_status("Stopped")
    expect(editor.status).to_be_hidden()  # it never became the open run
