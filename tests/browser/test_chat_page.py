"""The chat page, as an end user with a `run` token meets it on `studio serve`."""

import subprocess
import sys
from uuid import uuid4

import httpx2
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server

HELPER = """
    format: 1
    name: Kitchen helper
    description: Ask about tea.
    state:
      messages: {type: messages, default: [{role: assistant, content: Welcome to the shop.}]}
    agents:
      helper:
        model: scripted
        settings: {delay: DELAY}
        replies: [REPLY, You are welcome.]
    nodes:
      answer: {kind: llm, agent: helper, messages: messages}
    edges: [{from: START, to: answer}, {from: answer, to: END}]
"""
REFUNDS = """
    format: 1
    state:
      question: {type: string, required: true}
      answer: {type: string}
    output: answer
    nodes:
      drafting: {kind: set, values: {answer: "'A secret draft'"}}
      boss: {kind: approval, message: Is the secret draft right?, edit: [answer]}
    edges:
      - {from: START, to: drafting}
      - {from: drafting, to: boss}
      - {from: boss, to: END, route: approve}
"""
ECHO = """
    format: 1
    state:
      messages: {type: messages}
    nodes:
      echoing: {kind: function, call: "steps.py:echo"}
    edges: [{from: START, to: echoing}, {from: echoing, to: END}]
"""
SCANS = """
    format: 1
    state:
      scan: {type: file, required: true}
      answer: {type: string}
    output: answer
    nodes:
      filing: {kind: set, values: {answer: "'Filed'"}}
    edges: [{from: START, to: filing}, {from: filing, to: END}]
"""
STEPS = """
    from pathlib import Path

    def echo(state):
        said = state["messages"][-1]["content"]
        if said == "Fail" and not Path("mended").exists():
            raise ValueError("a secret fault")
        reply = f"Heard {said}" if isinstance(said, str) else said
        return {"messages": [{"role": "assistant", "content": reply}]}
"""
PLACES = "See tea.py or https://example.com/tea."
MARKED = f'"Use **fresh** water. <img src=x onerror=alert(1)> ![a](http://example.com/a.png) {PLACES}"'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("chats"), unattended=True) as server:
        folder = Folder(server)
        folder.write("helper.graph.yaml", HELPER.replace("DELAY", "0").replace("REPLY", MARKED))
        folder.write("slow.graph.yaml", HELPER.replace("DELAY", "0.1").replace("REPLY", "and on " * 3000))
        folder.write("refunds.graph.yaml", REFUNDS)
        folder.write("echo.graph.yaml", ECHO)
        folder.write("scans.graph.yaml", SCANS)
        folder.write("steps.py", STEPS)
        folder.write("sums.graph.yaml", ECHO.replace("messages: {type: messages}", "total: {type: number}"))
        yield server
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def token(served):
    return served.add_token(f"user-{uuid4().hex[:8]}", "run")


@pytest.fixture
def tab(browser, complaints):
    """In a browser of its own, since a token's cookie holds for all tabs."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE * 500)
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    yield context.new_page()
    context.close()


def visit(page, address):
    page.goto(address)
    return idle(page)


def box(page):
    return page.get_by_role("textbox", name="Message")


def say(page, text):
    idle(page)
    box(page).focus()
    page.keyboard.type(text + "\n")


def messages(page):
    return page.get_by_role("log").locator(".s-talk-said, .s-talk-reply")


def thread_of(page):
    return page.url.partition("?conversation=")[2]


def test_a_conversation_and_a_draft_outlast_a_reload_and_are_found_again(served, tab, axe):
    token = served.add_token("tea", "run", graphs=["helper.graph.yaml"])
    visit(tab, served.address("/chat", token))
    expect(tab.get_by_role("link")).to_have_count(1)
    tab.get_by_role("link", name="Kitchen helper").click()
    expect(box(tab)).to_be_focused()
    idle(tab).keyboard.type("How do I make tea?\n\nThanks")  # Enter twice, and on without a pause

    expect(tab.get_by_role("log").locator("strong")).to_have_text("fresh")
    expect(box(tab)).to_have_value("Thanks")
    idle(tab).reload()
    expect(box(tab)).to_have_value("Thanks")
    say(tab, "")

    reply = f"Use fresh water. <img src=x onerror=alert(1)> [image: a] {PLACES}"
    whole = ["Welcome to the shop.", "How do I make tea?", reply, "Thanks", "You are welcome."]
    expect(messages(tab)).to_have_text(whole)
    expect(tab.get_by_role("log").get_by_role("link")).to_have_attribute("href", "https://example.com/tea")
    assert axe(tab) == []
    tab.get_by_role("link", name="New conversation").click()
    expect(messages(tab)).to_have_text(whole[:1])
    expect(box(idle(tab))).to_have_value("")
    tab.get_by_role("link", name="How do I make tea?").click()
    expect(messages(tab)).to_have_text(whole)


def test_a_reply_streams_to_every_tab_until_it_is_stopped(served, token, tab):
    say(visit(tab, served.address("/chat/slow.graph.yaml", token)), "Go on")
    expect(tab.get_by_text("and on and on")).to_be_visible()
    other = visit(tab.context.new_page(), tab.url)
    expect(other.get_by_text("and on and on")).to_be_visible()

    say(other, "Me too")
    expect(other.get_by_role("alert")).to_contain_text("still to be answered")
    tab.get_by_role("button", name="Stop").click()
    expect(other.get_by_role("status")).to_contain_text("The reply was stopped.")
    say(other, "")

    expect(tab.get_by_text("Not answered, and left out")).to_be_visible()
    expect(tab.locator(".s-talk-said")).to_have_text(["Go on", "Me too"])
    idle(tab).get_by_role("button", name="Stop").click()
    expect(tab.get_by_role("status")).to_contain_text("The reply was stopped.")


def test_a_failure_tells_no_details_and_can_be_tried_again(served, token, tab):
    say(visit(tab, served.address("/chat/echo.graph.yaml", token)), "Fail")
    expect(tab.get_by_role("status")).to_contain_text("Something went wrong")
    tab.reload()
    assert "secret fault" not in idle(tab).content() and "echoing" not in tab.content()

    (served.folder / "mended").touch()
    tab.get_by_role("button", name="Try again").click()
    expect(messages(tab)).to_have_text(["Fail", "Heard Fail"])


def test_a_phone_sends_a_file_gets_one_back_and_has_a_drawer(served, token, phone, axe):
    visit(phone, served.address("/chat/echo.graph.yaml", token))
    file = {"name": "order.txt", "mimeType": "text/plain", "buffer": b"One teapot"}
    phone.locator("input[type=file]").set_input_files(file)
    expect(phone.get_by_role("button", name="Remove order.txt")).to_be_visible()
    idle(phone).get_by_role("button", name="Send").tap()

    reply = phone.locator("[data-role=assistant]")
    with phone.expect_download() as download:
        reply.get_by_role("link", name="Download order.txt").tap()
    assert download.value.path().read_bytes() == b"One teapot"
    expect(phone.get_by_role("button", name="Remove order.txt")).to_have_count(0)
    idle(phone).get_by_role("button", name="Your conversations").tap()
    expect(phone.get_by_role("navigation").get_by_role("link", name="order.txt")).to_be_visible()
    assert axe(phone) == []
    phone.keyboard.press("Escape")
    expect(phone.get_by_role("navigation")).to_be_hidden()


def test_a_chat_that_reads_only_files_drops_no_text(served, token, tab):
    visit(tab, served.address("/chat/scans.graph.yaml", token))
    file = {"name": "bill.txt", "mimeType": "text/plain", "buffer": b"One teapot"}
    tab.locator("input[type=file]").set_input_files(file)
    expect(tab.get_by_role("button", name="Remove bill.txt")).to_be_visible()

    say(tab, "Pay only half")
    expect(tab.get_by_role("alert")).to_contain_text("reads only files")
    expect(box(tab)).to_have_value("Pay only half")
    box(tab).fill("")
    say(tab, "")
    expect(messages(tab)).to_have_text(["Filed"])


def test_a_conversation_can_be_read_while_its_graph_has_errors(served, token, tab):
    file = Folder(served).write("changing.graph.yaml", ECHO)
    say(visit(tab, served.address("/chat/changing.graph.yaml", token)), "Hello")
    expect(messages(tab)).to_have_count(2)

    file.write_text("no: graph")
    tab.reload()
    expect(messages(tab)).to_have_text(["Hello", "Heard Hello"])
    assert tab.request.get(f"{served.url}/chat/changing.graph.yaml").status == 503

    file.unlink()
    say(tab, "Still there?")
    expect(tab.get_by_role("alert")).to_contain_text("This chat is not working just now.")
    assert tab.reload().status == 404


def test_someone_without_a_working_link_is_told_so_in_plain_words(served, tab):
    assert tab.goto(f"{served.url}/chat/echo.graph.yaml").status == 401
    expect(tab.get_by_role("heading")).to_have_text("This chat needs your link")
    visit(tab, served.address("/chat/echo.graph.yaml", served.add_token("leaver", "run")))

    served.revoke_token("leaver")

    expect(tab.get_by_role("heading", name="Your link to this chat does not work")).to_be_visible()
    expect(tab.locator("main")).not_to_contain_text("STUDIO_TOKEN")
    expect(tab.get_by_role("link")).to_have_count(0)


def test_nobody_gets_anothers_conversation_and_a_wrong_address_is_explained(served, token, tab):
    say(visit(tab, served.address("/chat/echo.graph.yaml", token)), "Mine alone")
    expect(messages(tab)).to_have_count(2)
    mine = f"echo.graph.yaml?conversation={thread_of(tab)}"
    stranger = served.add_token("stranger", "run")
    limited = served.add_token("limited", "run", graphs=["helper.graph.yaml"])

    for path, secret, status, words in [
        (mine, token, 200, "Heard Mine alone"),
        (mine, stranger, 404, "This conversation is not here"),
        (mine, served.token, 404, "This conversation is not here"),
        (mine, limited, 403, "This chat is not open to you"),
        ("echo.graph.yaml", stranger, 200, "None yet."),
        ("gone.graph.yaml", stranger, 404, "There is no such chat"),
        ("sums.graph.yaml", stranger, 404, "This is not a chat"),
        ("sums.graph.yaml", served.token, 404, "no clear place for a message"),
    ]:
        headers = {"Authorization": f"Bearer {secret}"}
        page = httpx2.get(f"{served.url}/chat/{path}", headers=headers, timeout=PATIENCE, trust_env=False)
        assert (page.status_code, words in page.text) == (status, True), (path, words)
        assert ("Mine alone" in page.text) == (secret == token)
        assert ("channel" in page.text) == (words == "no clear place for a message")


def test_the_answer_after_an_approval_arrives_by_itself_from_another_process(served, token, tab):
    say(visit(tab, served.address("/chat/refunds.graph.yaml", token)), "My money?")
    expect(tab.get_by_role("status")).to_contain_text("A person needs to look at this first.")
    say(tab, "Hello?")
    expect(tab.get_by_role("alert")).to_contain_text("still to be answered")

    with tab.expect_event("load"):
        served.restart()
    assert "secret draft" not in idle(tab).content()
    # Not a second server, since the first could then take the thread before that does.
    answer = ["resume", thread_of(tab), "--choice", "approve", "--set", "answer=It is on its way."]
    subprocess.run([sys.executable, "-m", "studio", *answer], cwd=served.folder, check=True)

    expect(messages(tab)).to_have_text(["My money?", "It is on its way."])
    expect(box(tab)).to_have_value("Hello?")
