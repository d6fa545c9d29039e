"""An `llm` node's agent and instructions in its form, and its prompt in the large editor."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging
from tests.browser.waiting import idle

KEY = "sk-in-the-state-0123456789"
WRITING = f"""
    state:
      topic: {{type: string, default: bread}}
      draft: {{type: string}}
      pasted: {{type: string, default: {KEY}}}
    agents:
      writer: {{model: scripted, instructions: Write., replies: [First draft, Second draft]}}
      critic: {{model: scripted, instructions: Judge., replies: [Good]}}
    nodes:
      write: {{kind: llm, agent: writer, prompt: "About {{{{ topic }}}}", into: draft}}
      revise: {{kind: llm, agent: writer, prompt: "Improve {{{{ draft }}}}", into: draft}}
    edges:
      - {{from: START, to: write}}
      - {{from: write, to: revise}}
    layout: {{START: [64, 0], write: [0, 110], revise: [0, 240]}}
"""


def test_a_nodes_agent_is_chosen_from_a_list_and_instructed_in_place(project, page):
    editor = Debugging(project, page, WRITING)
    editor.inspect("revise")
    expect(editor.panel).to_contain_text('Shared with "write": a change here applies there too.')

    editor.type("Instructions", "Write plainly.")
    editor.choose("Agent", "critic")
    expect(editor.box("Instructions")).to_have_value("Judge.")
    expect(editor.panel).not_to_contain_text("Shared with")
    editor.button("Open the instructions in a large editor").click()
    expect(editor.dialog.get_by_role("textbox")).to_be_focused()
    editor.press("ControlOrMeta+End")
    page.keyboard.type(" Be kind.")
    editor.press("Escape")
    expect(editor.dialog).to_be_hidden()
    expect(editor.box("Instructions")).to_have_value("Judge. Be kind.")
    editor.button("New agent").click()

    graph = editor.saved(lambda graph: graph.nodes["revise"].agent == "revise")
    assert {name: agent.instructions for name, agent in graph.agents.items()} == {
        "writer": "Write plainly.",
        "critic": "Judge. Be kind.",
        "revise": None,
    }
    expect(editor.box("Instructions")).to_have_value("")


def test_a_prompt_is_previewed_from_defaults_and_then_from_what_its_node_saw(project, page, axe):
    project.write(".env", f"PREVIEW_API_KEY={KEY}\n")
    editor = Debugging(project, page, WRITING)
    preview, box = editor.dialog.get_by_role("region", name="Preview"), editor.dialog.get_by_role("textbox")

    def open_prompt():
        editor.inspect("revise")
        editor.tab("Settings")
        editor.button("Open the prompt in a large editor").click()
        expect(box).to_be_focused()
        editor.press("ControlOrMeta+End")

    open_prompt()
    expect(editor.dialog).to_contain_text("With the channels' defaults. No run is open.")
    page.keyboard.type(" on ")
    editor.dialog.get_by_role("button", name="topic").click()
    expect(preview).to_have_text("Improve «draft» on bread")
    assert axe(page) == [] and "{{" not in editor.dialog.inner_text()
    editor.dialog.get_by_role("button", name="Done").click()
    expect(editor.box("Prompt")).to_have_value("Improve {{ draft }} on {{ topic }}")

    editor.run()
    open_prompt()
    expect(preview).to_have_text("Improve First draft on bread")
    expect(editor.dialog).to_contain_text("As revise saw it at step 2 of the open run.")
    page.keyboard.insert_text(" <b>{{ pasted }}</b>")
    expect(preview).to_have_text("Improve First draft on bread <b>[PREVIEW_API_KEY]</b>")
    page.keyboard.insert_text(" {{ topik }}")
    expect(preview.get_by_role("status")).to_contain_text('Did you mean "topic"?')

    editor.saved(lambda graph: "topik" in graph.nodes["revise"].prompt)
    idle(page)
    project.write(editor.name, project.read(editor.name).replace("topik", "topic"))
    expect(preview).to_have_text("Improve First draft on bread <b>[PREVIEW_API_KEY]</b> bread")


def test_a_node_that_has_failed_is_previewed_from_the_state_that_it_failed_on(project, page):
    editor = Debugging(project, page, WRITING.replace("Improve {{ draft }}", "Improve {{ draft.title }}"))
    editor.run(until="failed")
    editor.inspect("revise")
    editor.tab("Settings")
    editor.button("Open the prompt in a large editor").click()
    preview = editor.dialog.get_by_role("region", name="Preview")
    expect(preview).to_contain_text('There is no "title"')

    editor.dialog.get_by_role("textbox").fill("Improve {{ draft }}")

    expect(preview).to_have_text("Improve First draft")
    expect(editor.dialog).to_contain_text("As revise sees it now, in the open run.")
