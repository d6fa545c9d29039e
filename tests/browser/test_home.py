"""The home page: the folder's graphs and the gallery."""

import re

from playwright.sync_api import expect

from studio.service.workspace.gallery import list_samples
from tests.browser.inspector import Editor


def act(page, name, action):
    page.get_by_role("button", name=f"Actions for {name}", exact=True).click()
    page.get_by_role("menuitem", name=action).click()


def give_name(page, name):
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def test_an_empty_folder_offers_a_new_graph_and_samples_that_open_sound(own_project, page):
    own_project.visit(page)
    expect(page.get_by_text("No graphs here yet")).to_be_visible()
    page.get_by_role("button", name="New graph").click()
    give_name(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("with a letter or a digit")
    page.get_by_role("dialog").get_by_role("textbox").fill("My first graph")
    page.get_by_role("button", name="Create").evaluate("(button) => { button.click(); button.click(); }")
    expect(page).to_have_url(re.compile(r"/graph/my_first_graph\.graph\.yaml$"))
    expect(page.locator('[data-node="START"]')).to_be_visible()
    assert len(list(own_project.path.glob("*.graph.yaml"))) == 1

    assert list_samples()
    for sample in list_samples():
        own_project.visit(page)
        page.locator(".s-sample", has=page.get_by_text(sample.title, exact=True)).click()
        expect(page.locator("[data-node]")).to_have_count(len(sample.graph.nodes) + 2)
        expect(page.get_by_role("tab", name="Problems")).to_have_text("Problems 0")
        assert (own_project.path / sample.name / f"{sample.name}.graph.yaml").is_file()


def test_rename_duplicate_delete_and_undo(project, page, new_page):
    name = f"Plan {project.path.name}"
    editor = Editor(project, new_page(), f"name: {name}  # kept\n")
    project.visit(page)

    act(page, name, "Duplicate")
    expect(page.get_by_role("link", name=f"{name} copy")).to_be_visible()

    act(page, name, "Rename")
    give_name(page, f"New {name}")
    renamed = f"new_plan_{project.path.name}.graph.yaml"
    expect(editor.page).to_have_url(re.compile(re.escape(renamed)))
    expect(editor.page.get_by_role("heading", level=1)).to_have_text(f"New {name}")

    act(page, f"New {name}", "Delete")
    expect(page.get_by_role("link", name=f"New {name}")).to_have_count(0)
    assert [file.name for file in project.path.iterdir()] == ["g_copy.graph.yaml"]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("link", name=f"New {name}")).to_be_visible()
    assert "# kept" in project.read(renamed)


def test_files_made_outside_appear_broken_ones_too_and_can_be_filtered(project, page):
    project.visit(page)
    for number in range(7):
        project.write(f"g{number}.graph.yaml", f"name: Number {number}\n")
    project.write("bad.graph.yaml", "nodes: [\n")

    page.get_by_role("textbox", name="Filter graphs").fill(project.relative("bad"))
    expect(page.locator("[data-graph]")).to_have_count(1)
    expect(page.locator("[data-graph]")).to_contain_text("Cannot be read")
