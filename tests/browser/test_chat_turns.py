"""Writing in the chat while a turn is not over."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging, threads_of
from tests.browser.waiting import idle

STEPS = """
    import time
    from pathlib import Path

    def answer(state, ctx):
        said = state["messages"][-1]["content"]
        while said.startswith("slow") and not Path(said).exists():
            time.sleep(0.05)
        if "bad" in said:
            raise ValueError("No luck")
        more = ctx.ask("Refund?", choices=["yes", "no"]) if said == "refund" else state["who"]
        return {"messages": {"role": "assistant", "content": f"{said}: {more}"}}
"""
CHAT = """
    state:
      messages: {type: messages, default: [{role: assistant, content: Welcome}]}
      who: {type: string, default: you}
    nodes:
      answer: {kind: function, call: "steps.py:answer"}
    edges: [{from: START, to: answer}]
    layout: {START: [64, 0], answer: [0, 110], END: [64, 240]}
"""
WARNING = "A new message drops it from the conversation."
SEND_AS_IT_WARNS = """(chat, warning) => new MutationObserver((_, observer) => {
    if (!chat.textContent.includes(warning)) return;
    observer.disconnect();
    chat.querySelector('[aria-label="Send"]').click();
}).observe(chat, {subtree: true, childList: true, characterData: true})"""


class Chatting(Debugging):
    def __init__(self, project, page, text=CHAT):
        super().__init__(project, page, text, STEPS)
        self.chat = self.shown("Chat")
        self.queued = self.chat.locator(".s-queued .s-bubble")

    def say(self, text, until=None):
        self.box("Message").fill(text)
        self.box("Message").press("Enter")
        expect(self.box("Message")).to_have_value("")
        if until:
            self.expect_run(until)

    def expect_chat(self, *texts):
        expect(self.chat.locator(".s-message")).to_have_text(["Welcome", *texts])


def test_after_a_stop_a_message_replaces_the_turn_and_one_that_waited_follows(project, page, axe):
    run = Chatting(project, page)
    run.say("hello", "completed")
    run.say("slow", "running")
    run.say("any <b>news</b>?")
    expect(run.queued).to_have_text(["any <b>news</b>?"])
    expect(run.chat).not_to_contain_text(WARNING)
    run.control("Stop").click()
    expect(run.chat).to_contain_text(f"This turn was stopped. {WARNING}")
    assert axe(page) == []

    run.say("again")

    run.expect_chat("hello", "hello: you", "again", "again: you", "any <b>news</b>?", "any <b>news</b>?: you")
    expect(run.chat).not_to_contain_text(WARNING)
    expect(run.rows.filter(has_text="discarded")).to_have_count(1)
    expect(run.step_row(2)).to_contain_text("discarded")
    assert axe(page) == []


def test_a_failed_first_turn_is_replaced_with_its_other_input_kept(project, page):
    run = Chatting(project, page, CHAT.replace("default: you", "required: true"))
    run.enter("Message", "bad")
    run.fill("who", "Ann")
    run.confirm("Run")
    expect(run.chat).to_contain_text(f"This turn failed. {WARNING}")

    run.say("good")

    run.expect_chat("good", "good: Ann")


def test_a_stopped_turn_can_be_resumed_and_a_message_waits_for_an_approval(project, page):
    run = Chatting(project, page)
    run.say("slow", "running")
    run.control("Stop").click()
    run.expect_run("stopped")
    run.let("slow")
    run.chat.get_by_role("button", name="Resume turn").click()
    run.expect_chat("slow", "slow: you")
    run.say("refund")
    expect(run.dialog.or_(page.get_by_text("The run waits for your answer"))).to_be_visible()
    idle(page)
    run.press("Escape")  # the dialog stays shut if the user was typing a moment ago
    run.say("well?")
    expect(run.queued).to_have_text(["well?"])

    run.chat.get_by_role("button", name="Answer").click()
    run.confirm("Yes")

    run.expect_chat("slow", "slow: you", "refund", "refund: yes", "well?", "well?: you")


def test_a_turn_that_another_process_halts_while_the_user_types_is_not_dropped_unseen(project, page):
    run = Chatting(project, page)
    run.say("slow", "running")
    run.box("Message").fill("meant to wait")
    run.chat.evaluate(SEND_AS_IT_WARNS, WARNING)

    threads_of(project).stop(run.thread)

    expect(page.get_by_text("nothing was sent")).to_be_visible()
    expect(run.box("Message")).to_have_value("meant to wait")
    run.expect_chat("slow")
