"""The chat: a message is sent or kept, tool calls show what became of them, and a budget can be raised."""

from playwright.sync_api import expect

from tests.agents.tooling import STEPS as TOOLS
from tests.browser.answering import leave, press
from tests.browser.debugging import Debugging, threads_of
from tests.browser.test_chat_turns import CHAT, Chatting
from tests.browser.waiting import idle

CLERK = """
    state: {messages: {type: messages, default: [{role: user, content: Refund these.}]}}
    agents:
      clerk:
        model: scripted
        tools: [{call: "steps.py:refund", approval: {when: amount > 50, edit: [amount]}}]
        replies:
          - content: The small one first.
            tool_calls: [{name: refund, arguments: {order: 1, amount: 20}}]
          - tool_calls:
              - {name: refund, arguments: {order: 2, amount: "80"}}
              - {name: refund, arguments: {order: 3, amount: 900}}
              - {name: refund, arguments: {order: 4, amount: 70}}
          - Done.
    nodes:
      help: {kind: llm, agent: clerk, messages: messages}
    edges: [{from: START, to: help}]
    layout: {START: [64, 0], help: [0, 110], END: [64, 240]}
"""
THRIFTY = """
    budget: 0.00000001
    state: {messages: {type: messages, default: [{role: user, content: Hello}]}}
    agents: {clerk: {model: scripted, replies: [One, Two, Three, Four]}}
    nodes:
      first: {kind: llm, agent: clerk, messages: messages}
      second: {kind: llm, agent: clerk, messages: messages}
    edges: [{from: START, to: first}, {from: first, to: second}]
    layout: {START: [64, 0], first: [0, 110], second: [0, 230], END: [64, 350]}
"""


def test_a_message_stays_in_its_box_until_it_is_sent(project, page):
    run = Chatting(project, page, CHAT.replace("default: you", "required: true"))
    box = run.box("Message")
    box.fill("hello")
    box.press("ControlOrMeta+Enter")
    run.confirm("Cancel")
    expect(box).to_have_value("hello")
    page.reload()
    expect(box).to_have_value("hello")

    box.press("ControlOrMeta+Enter")
    run.fill("who", "Ann")
    run.confirm("Run")
    run.expect_run("completed")
    expect(box).to_have_value("")
    box.fill("again")
    box.press("ControlOrMeta+Enter")
    run.expect_chat("hello", "hello: Ann", "again", "again: Ann")
    box.press("ControlOrMeta+Enter")
    idle(page)

    expect(run.dialog).to_have_count(0)
    assert len(threads_of(project).summaries()) == 1
    page.reload()
    run.tab("Chat")
    idle(page)
    expect(box).to_have_value("")


def expect_calls(run, *marks):
    calls = run.shown("Chat").locator(".s-call > summary")
    expect(calls).to_have_text([f"refund{mark}" for mark in marks])
    return calls


def test_the_turn_so_far_shows_while_a_tool_waits_and_each_call_shows_its_verdict(project, page, axe):
    run = Debugging(project, page, CLERK, TOOLS)
    run.run("paused")
    leave(page)
    chat = run.shown("Chat")
    expect(chat).to_contain_text("The small one first.")
    expect_calls(run, "", *["Waits for you"] * 3)
    assert axe(page) == []

    chat.get_by_role("button", name="Answer").click()
    press(run.dialog, "Approve")
    expect(run.dialog.get_by_label("amount")).to_have_value("900")
    run.fill("Comment", "Too <b>much</b>")
    press(run.dialog, "Reject")
    expect(run.dialog.get_by_label("amount")).to_have_value("70")
    expect(page.locator(".s-call .s-status > span:last-child")).to_have_text(
        ["Approved", "Rejected", "Waits for you"]
    )
    run.fill("amount", "60")
    run.confirm("Approve")

    run.expect_run("completed")
    verdicts = "", "Approved", "Rejected", "Approved with edits"
    expect_calls(run, *verdicts).nth(2).click()
    expect(chat.get_by_role("group", name="Comment")).to_contain_text("Too <b>much</b>")
    expect(chat.get_by_text("The call was not made.")).to_be_visible()
    assert axe(page) == []
    project.visit(page, f"/run?thread={threads_of(project).fork(run.thread, 1)}")
    expect_calls(run, *verdicts)


def test_a_spent_budget_is_asked_for_and_example_prices_are_called_so(project, page):
    run = Debugging(project, page, THRIFTY)
    run.run("stopped")
    expect(page.get_by_text("has spent its budget of $0.00000001.")).to_be_visible()
    expect(run.status).to_contain_text("example")
    expect(run.step_row(1)).to_contain_text("example")
    expect(run.shown("Cost").get_by_role("row").nth(1)).to_contain_text("example")
    run.tab("Chat")
    run.enter("Message", "Go on")
    run.confirm("Cancel")
    expect(run.box("Message")).to_have_value("Go on")

    run.control("Resume").click()
    run.fill("Budget", "0")
    run.press("Enter")
    expect(run.dialog).to_contain_text("already spent")
    run.fill("Budget", "$1")
    run.confirm("Resume")

    run.expect_run("completed")
    expect(run.panel.locator(".s-message")).to_have_text(["Hello", "One", "Two"])
