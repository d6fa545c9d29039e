"""One setting has several fields: in a node's form, under Agents, and in the large editor."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging
from tests.browser.test_editor_unsaved import status
from tests.browser.test_prompts import WRITING
from tests.browser.waiting import idle

THEIRS = WRITING.replace("Write.", "Theirs.")


def instructions(graph):
    return [agent.instructions for agent in graph.agents.values()]


def in_conflict(project, page, other_page):
    """A node's form whose instructions were changed outside while they were typed in."""
    editor = Debugging(project, page, WRITING)
    other = Debugging(project, other_page, WRITING)
    other.inspect("revise")
    editor.inspect("revise")
    idle(page).evaluate("void socket.disconnect()")
    editor.type("Instructions", "My")
    project.write(editor.name, THEIRS)
    expect(other.box("Instructions")).to_have_value("Theirs.")
    page.reload()  # which leads to the agent's own entry
    expect(editor.button("Keep mine")).to_be_visible()
    editor.inspect("revise")
    expect(editor.box("Instructions")).to_have_value("My")
    return editor


def test_unsaved_instructions_stay_with_their_agent_when_the_node_gets_another(project, page, new_page):
    editor = in_conflict(project, page, new_page())
    editor.type("Instructions", "Mine.")

    editor.choose("Agent", "critic")

    expect(editor.box("Instructions")).to_have_value("Judge.")
    graph = editor.saved(lambda graph: graph.nodes["revise"].agent == "critic")
    assert instructions(graph) == ["Theirs.", "Judge."]
    editor.control("Run").click()
    expect(editor.box("Agent name")).to_have_value("writer")
    expect(editor.box("Instructions")).to_have_value("Mine.")
    editor.button("Keep mine").click()
    editor.saved(lambda graph: instructions(graph) == ["Mine.", "Judge."])
    expect(status(page)).to_have_text("Saved")


def test_typing_follows_a_renamed_agent_but_not_the_node_to_another(project, page):
    editor = Debugging(project, page, WRITING)
    editor.inspect("revise")
    editor.type("Instructions", "Be")
    editor.saved(lambda graph: instructions(graph) == ["Be", "Judge."])
    project.write(editor.name, project.read(editor.name).replace("writer", "author"))
    expect(editor.button("Edit author")).to_be_visible()
    page.keyboard.type(" brief")
    editor.saved(lambda graph: instructions(graph) == ["Be brief", "Judge."])

    text = project.read(editor.name)
    project.write(editor.name, text.replace('author, prompt: "Improve', 'critic, prompt: "Improve'))
    expect(editor.dialog.get_by_role("textbox")).to_be_focused()
    page.keyboard.type(" and kind")
    editor.press("Escape")
    expect(editor.box("Instructions")).to_have_value("Judge.")
    editor.control("Not saved").click()
    editor.saved(lambda graph: instructions(graph) == ["Be brief and kind", "Judge."])


def open_large_editor(editor):
    editor.button("Open the instructions in a large editor").click()
    expect(editor.dialog.get_by_role("textbox")).to_be_focused()
    idle(editor.page)


def test_a_conflict_passes_between_the_large_editor_and_its_field(project, page, new_page):
    editor = in_conflict(project, page, new_page())
    open_large_editor(editor)
    editor.fill("Instructions", "Mine.")
    editor.confirm("Done")
    expect(editor.box("Instructions")).to_have_value("Mine.")
    expect(status(page)).to_have_text("Not saved")

    open_large_editor(editor)
    editor.dialog.get_by_role("button", name="Take theirs").click()
    editor.confirm("Done")
    expect(editor.box("Instructions")).to_have_value("Theirs.")
    expect(status(page)).to_have_text("Saved")


def test_text_typed_in_the_large_editor_while_the_server_is_down_is_saved(own_project, page):
    editor = Debugging(own_project, page, WRITING)
    editor.inspect("revise")
    open_large_editor(editor)
    own_project.server.kill()
    editor.dialog.get_by_role("textbox").fill("Typed in the dark")

    with page.expect_event("load", timeout=180_000):
        own_project.server.start()

    editor.saved(lambda graph: instructions(graph) == ["Typed in the dark", "Judge."])
