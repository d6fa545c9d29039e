"""The Code tab never loses a line: not to an outside save, another tab, a reload or a passing Tab key."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import Editor
from tests.browser.test_editor_code import code
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, until

STEPS = 'def first(state):\n    return {"a": 1}\n\n\ndef second(state):\n    return {"b": 2}\n'
BOTH = """
    nodes:
      first: {kind: function, call: "steps.py:first"}
      second: {kind: function, call: "steps.py:second"}
    edges: [{from: START, to: first}, {from: first, to: second}]
"""


def opened(project, page, name="first"):
    editor = Editor(project, page, BOTH)
    editor.node(name).dblclick()
    expect(code(page)).to_be_focused()
    idle(page)
    return editor


def holds(project, text):
    until(lambda: project.read("steps.py") == text)


def status(page):
    return page.get_by_role("status", name="Saving")


def trouble(page):
    return page.get_by_role("group", name="Not saved")


@pytest.mark.parametrize(("start", "encoding"), [("# coding: latin-1\n", "latin-1"), ("\ufeff", "utf-8")])
def test_an_outside_save_merges_with_typing_and_keeps_the_caret_and_the_encoding(
    project, page, start, encoding
):
    def encoded(text):
        return (start + text).replace("\n", "\r\n").encode(encoding)

    steps = project.path / "steps.py"
    steps.write_bytes(encoded(STEPS))
    opened(project, page)
    theirs = "import os\n" + STEPS.replace('"b": 2', '"b": 3') + "\n\ndef third(state):\n    pass\n"

    steps.write_bytes(encoded(theirs))
    page.keyboard.type("  # one")
    expect(code(page)).to_contain_text("def third")
    page.keyboard.type(" two, ")
    page.keyboard.insert_text("café")

    merged = theirs.replace("first(state):", "first(state):  # one two, café")
    until(lambda: steps.read_bytes() == encoded(merged))
    expect(trouble(page)).to_be_hidden()
    page.keyboard.press("ControlOrMeta+z")
    until(lambda: "café".encode(encoding) not in steps.read_bytes())
    assert b"def third" in steps.read_bytes()


def test_two_tabs_type_in_one_file_at_once(project, new_page):
    project.write("steps.py", STEPS)
    one, two = new_page(), new_page()
    opened(project, one, "first")
    opened(project, two, "second")
    for word in ("  # a", " b", " c"):
        one.keyboard.type(word)
        two.keyboard.type(word.upper())
        idle(one)

    holds(
        project, STEPS.replace("t(state):", "t(state):  # a b c").replace("d(state):", "d(state):  # A B C")
    )
    for tab in (one, two):
        expect(code(tab)).to_contain_text("# a b c")
        expect(code(tab)).to_contain_text("# A B C")


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "mine"), ("Take theirs", "theirs")])
def test_a_true_conflict_outlasts_a_reload_and_a_choice_settles_only_its_lines(
    project, new_page, axe, choice, kept
):
    project.write("steps.py", STEPS)
    page = new_page()
    opened(project, page)
    # While the file is away, what is typed stays unsaved, however slow the machine is.
    (project.path / "steps.py").unlink()
    expect(trouble(page)).to_contain_text("has been deleted")
    page.keyboard.type("  # mine")
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.type("# my end")
    idle(page)
    theirs = "import os\n\n" + STEPS.replace("first(state):", "first(state):  # theirs")
    project.write("steps.py", theirs)

    expect(trouble(page).get_by_role("group", name="Mine")).to_contain_text("# mine")
    expect(trouble(page).get_by_role("group", name="Theirs")).to_contain_text("# theirs")
    assert axe(page) == []
    page.reload()
    expect(trouble(page)).to_contain_text("Conflict")
    expect(status(page)).to_have_text("Not saved")
    idle(page).get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".s-toast")).to_contain_text("steps.py is not saved")
    assert project.read("steps.py") == theirs

    idle(page).get_by_role("button", name=choice).press("Enter")  # The toast may lie over it.
    holds(project, theirs.replace("theirs", kept) + "# my end")
    expect(trouble(page)).to_be_hidden()
    expect(code(page)).to_contain_text(f"import osdef first(state):  # {kept}")
    expect(status(page)).to_have_text("Saved")


def test_code_typed_while_the_server_is_down_is_merged_when_it_is_back(own_project, browser):
    own_project.write("steps.py", STEPS)
    with browser.new_context() as context:  # of its own, since a restarting server makes its console complain
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        opened(own_project, page)
        own_project.server.kill()
        expect(status(page)).to_have_text("Offline")
        page.keyboard.type("  # in the dark")
        theirs = STEPS.replace('"b": 2', '"b": 3')
        own_project.write("steps.py", theirs)
        with page.expect_event("load", timeout=180_000):
            own_project.server.start()

        holds(own_project, theirs.replace("first(state):", "first(state):  # in the dark"))
        expect(code(page)).to_contain_text('"b": 3')
        expect(status(page)).to_have_text("Saved")


def test_a_deleted_file_is_restored_with_what_was_typed(project, page):
    project.write("steps.py", STEPS)
    opened(project, page)
    (project.path / "steps.py").unlink()
    expect(trouble(page)).to_contain_text("has been deleted")
    page.keyboard.type("  # mine")
    idle(page).get_by_role("button", name="Restore the file").click()
    expect(trouble(page)).to_be_hidden()
    holds(project, STEPS.replace("first(state):", "first(state):  # mine"))


def test_tab_passes_through_the_code_until_it_is_edited_and_escape_leads_to_the_canvas(project, page):
    project.write("steps.py", STEPS)
    editor = opened(project, page)
    editor.press("ArrowDown", "Escape")
    expect(editor.canvas).to_be_focused()

    page.get_by_role("combobox", name="Python file").focus()
    for key in ("Tab", "Shift+Tab"):
        editor.press(key)
        expect(code(page)).to_be_focused()
        editor.press(key)
        expect(code(page)).not_to_be_focused()
    idle(page)
    assert project.read("steps.py") == STEPS

    editor.press("Tab", "End", "Tab")
    holds(project, STEPS.replace('    return {"a"', '        return {"a"'))
    editor.press("Shift+Tab")
    holds(project, STEPS)


def test_any_python_file_opens_and_a_traceback_leads_to_its_line(project, page):
    calling = "import json\n\nimport parsing\n\n\ndef first(state):\n    return parsing.read(json)\n"
    project.write("steps.py", calling + "\n\ndef second(state):\n    pass\n")
    project.write("parsing.py", 'def read(json):\n    return json.loads("{")\n')
    project.write("tools/other.py", "OTHER = 1\n")
    project.write(".venv/hidden.py", "")
    editor = Editor(project, page, BOTH)
    editor.tab("Code")
    files = page.get_by_role("combobox", name="Python file")
    files.select_option(project.relative("tools/other.py"))
    expect(code(page)).to_contain_text("OTHER = 1")
    expect(files).not_to_contain_text("hidden.py")

    page.get_by_role("button", name="Run", exact=True).click()
    links = page.get_by_role("group", name="Traceback").get_by_role("button")
    expect(links).to_have_text(
        [f'"{project.relative("steps.py")}", line 7', f'"{project.relative("parsing.py")}", line 2'],
        timeout=120_000,
    )
    project.write("parsing.py", "# Moved down.\n" + project.read("parsing.py"))
    idle(page)
    links.last.click()
    expect(code(page)).to_contain_text("def read")
    expect(code(page)).to_be_focused()
    page.keyboard.type("  # here")
    until(lambda: 'json.loads("{")  # here' in project.read("parsing.py"))


def test_an_error_in_importing_a_file_leads_to_its_line(project, page):
    project.write("steps.py", STEPS + "import not_installed\n")
    Editor(project, page, BOTH)
    page.get_by_role("button", name="Run", exact=True).click()
    link = page.get_by_role("group", name="Error").get_by_role("button")
    expect(link).to_have_text(project.relative("steps.py") + ":7", timeout=120_000)
    link.click()
    expect(code(page)).to_be_focused()
    page.keyboard.type("  # here")
    holds(project, STEPS + "import not_installed  # here\n")
