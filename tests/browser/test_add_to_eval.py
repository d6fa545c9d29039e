"""Add to eval, in the debugger."""

from urllib.parse import quote_plus

from playwright.sync_api import expect

from studio.service.evals.files.reading import read_eval
from tests.browser.debugging import Debugging
from tests.browser.waiting import idle

GRAPH = """
    state:
      ticket: {type: string, default: <b>Charged</b> twice}
      result: {type: object, schema: {properties: {label: {type: string}}, required: [label]}}
    output: result
    nodes:
      sort: {kind: function, call: "steps.py:sort"}
    edges: [{from: START, to: sort}]
"""
STEPS = """
    from pathlib import Path

    def sort(state):
        assert not Path("broken").exists()
        return {"result": {"label": "bug", "sure": True}}
"""
LABELS = "graph: g.graph.yaml\nchecks:\n  label: output.label == expected  # kept\n"


def test_from_a_wrong_run_and_a_failed_one_to_cases(project, page, runs, axe):
    editor = Debugging(project, page, GRAPH, STEPS)
    dialog, box = editor.dialog, editor.dialog.get_by_role("textbox", name="expected")

    def press(name):
        dialog.get_by_role("button", name=name, exact=True).click()

    def expect_title(title):
        expect(dialog.get_by_role("heading")).to_have_text(title)
        idle(page)

    def close():
        press("Close")
        expect(dialog).to_have_count(0)
        idle(page)

    def expected_in(name):
        return [case.expected for case in read_eval(project.path / name).cases]

    editor.run()
    editor.button("Add to eval").click()
    expect_title("Added to g.eval.yaml")
    expect(dialog).to_contain_text("<b>Charged</b> twice")
    assert expected_in("g.eval.yaml") == [{"label": "bug", "sure": True}]
    link = dialog.get_by_role("link", name="Open eval")
    case = quote_plus("<b>Charged</b> twice")
    expect(link).to_have_attribute("href", f"/evals/{project.relative('g.eval.yaml')}?case={case}")
    assert axe(page) == []
    dialog.get_by_role("textbox", name="label").fill("idea")
    expect(link).to_be_hidden()  # which would lose the edit
    page.mouse.click(5, 300)  # nor does a stray click
    press("Save expected")
    expect(dialog.get_by_role("status")).to_have_text("Saved. This run fails “expected”.")
    assert expected_in("g.eval.yaml") == [{"label": "idea", "sure": True}]
    close()

    project.write("labels.eval.yaml", LABELS)
    editor.menu("Add to eval")
    expect_title("Add to eval")
    press(project.relative("labels.eval.yaml"))
    expect_title("Added to labels.eval.yaml")
    expect(box).to_have_value("bug")
    box.fill("billing")
    press("Save expected")
    expect(dialog.get_by_role("status")).to_have_text("Saved. This run fails “label”.")
    assert expected_in("labels.eval.yaml") == ["billing"]
    assert project.read("labels.eval.yaml").startswith(LABELS)
    close()

    for name in ("g.eval.yaml", "labels.eval.yaml"):
        (project.path / name).unlink()
    editor.let("broken")
    editor.run("failed")
    editor.menu("Add to eval")
    expect(dialog).to_contain_text("The run failed. Say what the output should be.")
    idle(page)
    press("Add")
    expect(dialog).to_contain_text("Label is needed.")
    assert not (project.path / "g.eval.yaml").exists()
    dialog.get_by_role("textbox", name="label").fill("billing")
    press("Add")
    expect_title("Added to g.eval.yaml")
    assert expected_in("g.eval.yaml") == [{"label": "billing"}]
