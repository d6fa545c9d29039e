"""A node's Python, edited in its real file; and graphs that are built in Python."""

from urllib.parse import quote

from playwright.sync_api import expect

from studio.graph.python.references import import_function
from tests.browser.inspector import Editor
from tests.browser.waiting import idle
from tests.live_server import until

STEPS = """
    import pathlib

    pathlib.Path(__file__).with_name("ran").touch()


    def grade(state):
        return {"score": 1}
"""
GRADED = """
    nodes:
      grade: {kind: function, call: "steps.py:grade"}
    edges: [{from: START, to: grade}]
"""
BUILT = """
    import os
    import pathlib

    from studio import END, START, StateGraph

    pathlib.Path(__file__).with_name("ran").write_text(str(os.getpid()))
    print("noise")
    graph = StateGraph(name="Built")
    graph.add_node("count", lambda state: {"n": 1})
    graph.add_edge(START, "count")
    graph.add_edge("count", END)
"""


def code(page):
    return page.get_by_role("textbox", name="The code of")


def test_a_function_is_edited_in_its_real_file_and_never_run(project, page):
    project.write("steps.py", STEPS)
    editor = Editor(project, page, GRADED)
    editor.node("grade").dblclick()
    expect(code(page)).to_be_focused()

    page.keyboard.insert_text("\n    half = (")
    expect(page.get_by_role("tabpanel", name="Code")).to_contain_text("Line 7: Python cannot read it")
    editor.expect_problems(1)
    page.keyboard.insert_text("0.5)")
    editor.expect_problems(0)

    assert 'def grade(state):\n    half = (0.5)\n    return {"score": 1}\n' in project.read("steps.py")
    assert not (project.path / "ran").exists()


def test_python_saved_outside_shows_in_the_code_and_the_palette(project, page):
    project.write("steps.py", STEPS)
    editor = Editor(project, page, GRADED)
    editor.inspect("grade")
    editor.button("Edit code").click()
    expect(code(page)).to_contain_text("def grade")

    project.write("steps.py", project.read("steps.py") + "\n\ndef publish(state):\n    pass\n")
    expect(code(page)).to_contain_text("def publish")
    page.get_by_role("button", name="Add publish").click()
    graph = editor.saved(lambda graph: "publish" in graph.nodes)
    assert graph.nodes["publish"].call == "steps.py:publish"


def test_a_function_dragged_from_the_palette_starts_from_a_working_stub(project, page):
    editor = Editor(project, page, "name: Empty\n")
    editor.drag(page.get_by_role("button", name="Add Function"), editor.beside("START", 250, 100))
    editor.enter("Name", "Count words")
    editor.expect_heading("Count words")
    editor.button("New function").evaluate("(button) => { button.click(); button.click(); }")

    expect(code(page)).to_contain_text("def count_words(state):")
    graph = editor.saved(lambda graph: getattr(graph.nodes.get("Count words"), "call", None))
    assert import_function(graph.nodes["Count words"].call, project.path)({}) == {}
    editor.enter("Name", "Count")
    assert editor.saved(lambda graph: "Count" in graph.nodes).nodes["Count"].call == "steps.py:count_words"
    assert project.read("steps.py").count("def ") == 1


def test_the_code_of_a_deleted_file_stays_in_view(project, page):
    steps = project.write("steps.py", STEPS)
    editor = Editor(project, page, GRADED)
    editor.node("grade").dblclick()
    expect(code(page)).to_contain_text("def grade")

    steps.unlink()
    project.write("more.py", "def publish(state):\n    pass\n")
    expect(page.get_by_role("button", name="Add publish", exact=True)).to_be_visible()
    expect(code(page)).to_contain_text("def grade")


def test_code_outside_the_project_or_in_its_secrets_is_not_opened(project, page):
    secret = project.write(".env", "KEY=sk-planted\n")
    (project.path / "steps.py").symlink_to(secret)
    editor = Editor(project, page, GRADED)
    editor.node("grade").dblclick()
    expect(page.locator(".s-toast")).to_contain_text("is private")

    editor.enter("Call", "../../outside.py:grade")
    editor.button("New function").click()
    expect(page.locator(".s-toast", has_text="outside the project folder")).to_be_visible()
    assert "sk-planted" not in page.content()
    assert not (project.server.folder.parent / "outside.py").exists()


def test_a_graph_built_in_python_opens_read_only_once_the_user_agrees_and_runs(project, page):
    project.write("built.py", BUILT)
    project.visit(page, "/")
    page.get_by_role("link", name=project.relative("built.py:graph")).click()
    expect(page.get_by_text("to open its graph?")).to_be_visible()
    assert not (project.path / "ran").exists()

    idle(page).get_by_role("button", name="Run the file").click()
    page.locator('[data-node="count"]').click()
    assert int(project.read("ran")) != project.server.process.pid
    expect(page.get_by_role("textbox", name="Call")).to_be_disabled()
    expect(page.get_by_role("button", name="Add LLM")).to_be_disabled()
    expect(page.get_by_role("tab", name="Problems")).to_have_text("Problems 0")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator('[data-node="count"]')).to_have_attribute("data-status", "done", timeout=120_000)

    (project.path / "ran").unlink()
    project.write("built.py", BUILT.replace('"count"', '"tally"'))
    again = page.get_by_role("button", name="Run the file again")
    expect(again).to_be_visible()
    assert not (project.path / "ran").exists()
    again.click()
    expect(page.locator('[data-node="tally"]')).to_be_visible()


def test_a_file_that_fails_to_build_its_graph_shows_its_own_line(project, page):
    project.write("built.py", "x = 1\ngraph = x / 0\n")
    project.visit(page, "/graph/" + quote(project.relative("built.py:graph")))
    page.get_by_role("button", name="Run the file").click()
    failure = page.get_by_role("alert").filter(has_text="ZeroDivisionError")
    expect(failure).to_contain_text("line 2")

    project.write("built.py", "import os\nos._exit(3)\n")
    page.get_by_role("button", name="Run the file").click()
    until(lambda: "ended its process, with the code 3" in page.content())
