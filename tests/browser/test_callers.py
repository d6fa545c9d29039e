"""Each page shows a named token what it may see, and the server refuses what it may not do."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.answering import PAY, button, press
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, until

REFUSED = "This token does not have the right to do that."
ECHO = """
name: Echo
state:
  question: {type: string, required: true}
  reply: {type: string}
output: reply
nodes:
  secret_recipe: {kind: set, values: {reply: "'You said ' + question"}}
edges:
  - {from: START, to: secret_recipe}
"""


@pytest.fixture
def holder(browser, server):
    """Gives a tab in a browser of its own that has a new named token, and that token's name."""
    contexts = []

    def make(*rights, graphs=()):
        name = f"ada-{uuid4().hex[:4]}"
        contexts.append(context := browser.new_context(viewport={"width": 1440, "height": 900}))
        context.set_default_timeout(PATIENCE * 500)
        tab = context.new_page()
        tab.goto(server.address("/", server.add_token(name, *rights, graphs=graphs)))
        return idle(tab), name

    yield make
    for context in contexts:
        context.close()


def go(tab, server, path):
    tab.goto(server.url + path)
    return idle(tab)


def sections(tab):
    return tab.get_by_role("navigation", name="Sections").locator(".s-nav-label")


def test_answer_opens_the_inbox_of_its_graphs_and_signs_with_its_name(project, runs, server, holder):
    runs.start(PAY, "mine")
    runs.runner(PAY, "other.graph.yaml").invoke(thread_id="theirs")

    tab, name = holder("answer", graphs=[project.relative("g.graph.yaml")])

    expect(sections(tab)).to_have_text(["Approvals"])
    expect(tab.locator("header")).to_contain_text(name)
    expect(tab.locator("[data-waiting]")).to_have_text("1")
    expect(tab.locator(".s-sheet").get_by_role("link")).to_have_count(0)
    expect(tab.locator(".s-sheet")).not_to_contain_text("theirs")
    press(tab, "Review")
    expect(button(tab, "Approve")).to_be_visible()
    expect(tab.get_by_role("textbox", name="Reviewer")).to_have_count(0)
    press(tab, "Approve")
    runs.reaches("mine", "completed")
    assert [each.answer["by"] for each in runs.threads.inbox(settled=True)] == [name]
    assert tab.goto(f"{server.url}/run?thread=mine").status == 403
    expect(tab.get_by_role("heading")).to_have_text("This page is not open to you")


def test_view_sees_everything_in_the_editor_and_changes_nothing(project, runs, server, holder):
    runs.start(PAY, "t")
    tab, _ = holder("view")

    expect(sections(tab)).to_have_text(["Graphs", "Runs", "Batches", "Evals", "Costs"])
    expect(tab.locator(".s-sheet").get_by_role("button")).to_have_count(0)
    for path in ("/batches", "/evals", "/costs", "/runs/compare?a=t&b=t", "/runs"):
        assert tab.goto(server.url + path).status == 200
    idle(tab).get_by_role("button", name="Actions for t").click()
    expect(tab.get_by_role("menuitem")).to_have_text(["Open"])

    go(tab, server, "/run?thread=t")
    expect(tab.get_by_text("Paused at")).to_be_visible()
    for label in ("Continue", "Step", "Stop", "Answer", "Edit state", "Fork here", "Undo"):
        expect(button(tab, label)).to_have_count(0)
    expect(tab.get_by_role("dialog")).to_have_count(0)
    tab.keyboard.press("Shift+F8")
    expect(tab.get_by_text(REFUSED)).to_be_visible()
    assert runs.threads.summary("t").status == "paused"


def test_run_starts_a_graph_and_sees_only_its_own_runs(project, runs, server, holder, page):
    runs.start(ECHO, "theirs", {"question": "Why?"})
    tab, name = holder("run")

    expect(sections(tab)).to_have_text(["Graphs", "Runs"])
    expect(tab.get_by_text("No runs yet")).to_be_visible()
    tab.get_by_role("link", name="Echo", exact=True).click()
    expect(tab.get_by_role("link", name="Chat")).to_be_visible()
    press(idle(tab), "Run")
    tab.get_by_role("textbox", name="question").fill("hello")
    press(tab.get_by_role("dialog"), "Run")

    expect(tab.get_by_text("You said hello")).to_be_visible()
    assert "secret_recipe" not in tab.content()
    expect(go(tab, server, "/runs").locator("[data-thread]")).to_have_count(1)
    assert tab.goto(f"{server.url}/run?thread=theirs").status == 403
    expect(project.visit(page, "/runs").get_by_text(f"Started by {name}")).to_be_visible()


def test_a_token_for_some_graphs_sees_no_other(project, runs, server, holder):
    runs.start(PAY, "mine")
    runs.runner(PAY, "other.graph.yaml").invoke(thread_id="theirs")
    other = project.relative("other.graph.yaml")

    tab, _ = holder("view", "run", "answer", graphs=[project.relative("g.graph.yaml")])

    expect(tab.locator("[data-graph]")).to_have_count(1)
    expect(sections(tab)).to_have_text(["Graphs", "Runs", "Approvals", "Costs"])
    expect(go(tab, server, "/runs").locator("[data-thread]")).to_have_count(1)
    assert other not in tab.content()
    picture = f"/_studio/picture.svg?kind=graph&theme=dark&name={other}"
    for path in (f"/graph/{other}", "/run?thread=theirs", "/runs/compare?a=mine&b=theirs", "/evals", picture):
        assert tab.request.get(server.url + path).status == 403, path
    go(tab, server, f"/graph/{project.relative('g.graph.yaml')}?thread=theirs")
    expect(tab.get_by_text("Paused at")).to_have_count(0)


def test_a_socket_drives_only_a_page_of_its_own_caller(project, runs, holder, page):
    runs.start(PAY, "t")
    project.visit(page, "/run?thread=t")
    click = page.evaluate(
        """(id) => ({
          id, client_id: window.clientId, args: [],
          listener_id: mounted_app.elements[id].events.find((it) => it.type == "click").listener_id,
        })""",
        int(page.locator(".s-controls [data-icon=stop]").get_attribute("id").rpartition("-")[2]),
    )
    tab, _ = holder("view")
    send = "(click) => window.socket.emitWithAck('event', click)"

    assert tab.evaluate(send, click) is False
    assert runs.threads.summary("t").status == "paused"
    page.evaluate(send, click)
    until(lambda: runs.threads.summary("t").status == "stopped")


def test_a_tab_reloads_as_the_token_that_its_browser_has_now(project, server, holder):
    tab, _ = holder("edit")
    other = tab.context.new_page()
    other.goto(server.address("/", server.add_token(name := f"bo-{uuid4().hex[:4]}", "view")))

    tab.evaluate("window.socket.io.engine.close()")

    expect(tab.locator("header")).to_contain_text(name)
