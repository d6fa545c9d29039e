"""Text that is not saved is kept, is said to be so, and holds a run back."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.inspector import REVIEW, Editor
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server, until

CHAT = """
    state:
      messages: {type: messages}
    agents:
      helper: {model: scripted, replies: [Hello]}
    nodes:
      answer: {kind: llm, agent: helper, messages: messages}
      note: {kind: set, values: {messages: "[]"}}
    edges: [{from: START, to: answer}, {from: answer, to: note}, {from: note, to: END}]
"""


def status(page):
    return page.get_by_role("status", name="Saving")


def header_button(page, name):
    return page.locator(".s-header").get_by_role("button", name=name, exact=True)


def test_refused_text_outlasts_its_form_and_a_reload_and_nothing_runs_without_it(project, page, axe):
    editor = Editor(project, page, CHAT)
    before = project.read(editor.name)
    editor.inspect("note")
    editor.add_row("Values")
    editor.type("Values 2 value", "a value with no name")
    expect(status(page)).to_have_text("Not saved")
    assert axe(page) == []

    def chat():
        editor.tab("Chat")
        editor.enter("Message", "Hello?")

    presses = [header_button(page, name).click for name in ("Run", "Step", "Export", "Not saved")]
    for act in (*presses, chat, page.reload):
        editor.inspect("answer")
        act()
        expect(editor.box("Values 2 value")).to_be_focused()
        expect(editor.box("Values 2 value")).to_have_value("a value with no name")
        expect(editor.panel).to_contain_text("Not saved. Give each value a name.")
    expect(idle(page).get_by_role("timer")).to_be_hidden()
    assert project.read(editor.name) == before

    editor.button("Discard").click()
    expect(status(page)).to_have_text("Saved")
    page.reload()
    expect(status(idle(page))).to_have_text("Saved")
    header_button(page, "Run").click()
    expect(page.get_by_role("timer")).to_contain_text("Completed")


def test_a_conflict_stays_one_until_it_is_settled(project, page):
    editor = Editor(project, page)
    editor.type("Budget", "lots")
    expect(status(page)).to_have_text("Not saved")
    project.write(editor.name, REVIEW.replace("output: draft", "output: draft\n    budget: 3"))
    expect(editor.button("Keep mine")).to_be_visible()

    editor.inspect("ask")
    expect(page.locator(".s-toast")).to_contain_text("Budget of the graph is not saved")
    header_button(page, "Run").click()
    expect(editor.box("Budget")).to_have_value("lots")
    editor.button("Take theirs").click()
    expect(editor.box("Budget")).to_have_value("3")
    expect(status(page)).to_have_text("Saved")


@pytest.fixture
def lone_page(browser):
    """Its console may complain: a restarted server first refuses it."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE * 1000)
    yield context.new_page()
    context.close()


def test_a_tab_carries_on_after_a_restart_with_what_was_typed_meanwhile(tmp_path, lone_page):
    page = lone_page
    with Server(tmp_path, env={"STUDIO_TOKEN": ""}) as server:
        server.token = server.log.split("?token=")[1].split()[0]
        editor = Editor(Folder(server), page)
        editor.inspect("write")

        server.kill()
        expect(status(page)).to_have_text("Offline")
        expect(editor.notice).to_contain_text("kept in this browser")
        editor.type("Into", "score")
        editor.switch("Wait for approval after it runs")
        editor.type("Prompt", "Typed in the dark")
        editor.project.write(editor.name, REVIEW.replace("into: draft", "into: score_max"))
        with page.expect_event("load", timeout=180_000):
            server.start()

        expect(editor.box("Prompt")).to_be_focused()
        graph = editor.saved(lambda graph: graph.nodes["write"].prompt == "Typed in the dark")
        assert graph.nodes["write"].into == "score_max"
        expect(editor.box("Into")).to_have_value("score")
        expect(status(page)).to_have_text("Not saved")
        editor.button("Keep mine").click()
        assert editor.saved(lambda graph: graph.nodes["write"].into == "score").interrupt_after == ["write"]
        expect(status(page)).to_have_text("Saved")
        page.wait_for_function("!Object.keys(localStorage).some((item) => item.startsWith('studio-kept'))")
        assert "Traceback" not in server.log


def test_text_typed_while_the_connection_is_away_does_not_overwrite_a_change(project, page, new_page):
    editor, other = Editor(project, page), Editor(project, new_page())
    for each in (editor, other):
        each.inspect("ask")
    idle(page).evaluate("void socket.disconnect()")
    expect(status(page)).to_have_text("Offline")
    editor.type("Message", "Mine?")
    other.type("Message", "Theirs?")
    other.saved(lambda graph: graph.nodes["ask"].message == "Theirs?")
    page.evaluate("void socket.connect()")

    expect(editor.button("Keep mine")).to_be_visible()
    expect(editor.box("Message")).to_have_value("Mine?")
    assert "Theirs?" in project.read(editor.name)


STALL = """() => {
  window.held = { emit: [], onevent: [] };
  for (const way in held) socket[way] = (...message) => held[way].push(message);
}"""
DELIVER = "(way) => { delete socket[way]; for (const message of held[way]) socket[way](...message); }"
CUT = "() => { for (const way in held) delete socket[way]; socket.io.engine.close(); }"


@pytest.mark.parametrize("fate", ["delayed", "lost", "reloaded"])
def test_text_typed_before_a_change_has_arrived_does_not_overwrite_it(project, page, new_page, fate):
    editor, other = Editor(project, page), Editor(project, new_page())
    for each in (editor, other):
        each.inspect("ask")
    editor.box("Message").click()
    idle(page).evaluate(STALL)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Mine?")
    other.type("Message", "Theirs?")
    other.saved(lambda graph: graph.nodes["ask"].message == "Theirs?")
    until(lambda: page.evaluate("JSON.stringify(held.onevent).includes('Theirs?')"))
    if fate == "delayed":
        page.evaluate(DELIVER, "emit")
        page.evaluate(DELIVER, "onevent")
    elif fate == "lost":
        page.evaluate(CUT)
    else:  # The change arrives, and the page is replaced before the server has had the text.
        page.evaluate(DELIVER, "onevent")
        expect(editor.box("Message")).to_have_value("Theirs?")
        page.reload()

    expect(editor.button("Keep mine")).to_be_visible()
    expect(editor.box("Message")).to_have_value("Mine?")
    assert "Theirs?" in project.read(editor.name)
    editor.button("Keep mine").click()
    editor.saved(lambda graph: graph.nodes["ask"].message == "Mine?")


def test_typing_goes_on_in_a_part_that_is_renamed_elsewhere(project, page, new_page):
    editor, other = Editor(project, page), Editor(project, new_page())
    editor.inspect("ask")
    editor.type("Message", "Ship")
    editor.saved(lambda graph: graph.nodes["ask"].message == "Ship")
    project.write(editor.name, project.read(editor.name).replace("ask", "sign").replace("good", "fine"))
    editor.expect_heading("sign")
    page.keyboard.type(" it?")
    editor.saved(lambda graph: graph.nodes["sign"].message == "Ship it?")

    editor.press("Escape", "Escape")
    for tab, name, label in (("Channels", "draft", "Default"), ("Agents", "writer", "Instructions")):
        for each in (editor, other):
            each.open_entry(tab, name)
        editor.type(label, "Be")
        other.enter(f"{tab[:-1]} name", f"{name}_2")
        expect(editor.box(f"{tab[:-1]} name")).to_have_value(f"{name}_2")
        page.keyboard.type(" brief")
    graph = editor.saved(lambda graph: graph.agents["writer_2"].instructions == "Be brief")
    assert graph.state["draft_2"].default == "Be brief"


def test_text_whose_node_is_deleted_elsewhere_is_kept_and_its_keys_are_no_commands(project, page, new_page):
    editor, other = Editor(project, page), Editor(project, new_page())
    editor.inspect("ask")
    editor.type("Message", "Ship")
    other.inspect("ask")
    other.press("Delete")

    rescued = page.get_by_role("dialog").get_by_role("textbox", name="Message")
    expect(rescued).to_be_focused()
    page.keyboard.type(" it/them?")
    expect(rescued).to_have_value("Ship it/them?")
    editor.press("Escape")
    header_button(page, "Not saved").click()
    expect(page.get_by_role("dialog")).to_contain_text("Ship it/them?")
    page.get_by_role("button", name="Keep for later").click()

    header_button(other.page, "Undo").click()
    editor.inspect("ask")
    expect(editor.box("Message")).to_have_value("Ship it/them?")


def test_escape_closes_a_list_of_completions_and_then_leads_to_the_canvas(project, page):
    editor = Editor(project, page)
    editor.inspect("good")
    editor.type("Condition", "1 < sc")
    editor.press("Escape")
    expect(editor.panel.get_by_role("listbox")).to_have_count(0)
    expect(editor.box("Condition")).to_be_focused()
    editor.press("Escape")
    expect(editor.canvas).to_be_focused()

    editor.unfold("Interrupts")
    editor.unfold("About")
    for role in ("switch", "combobox"):
        editor.panel.get_by_role(role).last.focus()
        editor.press("Escape")
        expect(editor.canvas).to_be_focused()
    editor.expect_selected("good")


def test_a_tab_undoes_only_its_own_edits_also_after_a_reload(project, page, new_page):
    first, second = Editor(project, page), Editor(project, new_page())
    first.enter("Budget", "1")
    first.enter("Max iterations", "7")
    expect(second.box("Max iterations")).to_have_value("7")
    expect(header_button(second.page, "Undo")).to_be_disabled()
    second.enter("Max iterations", "8")
    second.inspect("ask")
    second.type("Name", "half a na")
    expect(status(second.page)).to_have_text("Editing…")

    page.reload()
    header_button(idle(page), "Undo").click()
    expect(page.locator(".s-toast")).to_contain_text("another tab or program has changed it")
    first.canvas.focus()
    first.press("ControlOrMeta+z")
    graph = first.saved(lambda graph: graph.budget is None and graph.max_iterations == 8)
    assert "ask" in graph.nodes


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_double_click_removes_one_row(project, page, is_slow):
    editor = Editor(project, page, "nodes: {a: {kind: approval, show: [b, c, d, e, f, g, h, i, j]}}")
    page.set_viewport_size({"width": 1440, "height": 500})
    editor.inspect("a")
    for number in (1, 5):
        editor.button(f"Remove Show {number}").hover()
        idle(page)
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            if is_slow:  # The next row's button has come under the pointer, and is ready.
                idle(page)
        idle(page)
    editor.saved(lambda graph: graph.nodes["a"].show == list("cdeghij"))


def test_run_leads_to_each_field_wherever_it_is(project, page):
    project.write("child.graph.yaml", REVIEW)
    editor = Editor(project, page, "nodes: {inner: {kind: subgraph, graph: child.graph.yaml}}")
    editor.inspect("inner")
    editor.button("Open subgraph").click()
    expect(editor.node("write")).to_be_visible()
    editor.open_entry("Channels", "score")
    editor.enter("Channel name", "draft")
    editor.inspect("write")
    editor.unfold("Routing and retries")
    editor.type("Timeout", "soon")
    editor.press("Escape", "Escape", "Escape")
    expect(editor.node("inner")).to_be_visible()

    for label, text in (("Channel name", "draft"), ("Timeout", "soon")):
        header_button(page, "Run").click()
        expect(editor.box(label)).to_be_focused()
        expect(editor.box(label)).to_have_value(text)
        editor.button("Discard").click()
    expect(status(page)).to_have_text("Saved")
