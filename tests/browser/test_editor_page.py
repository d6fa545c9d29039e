"""The editor as a page: exports, themes, keys, small screens, and users' text."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.exporting import export, open_export
from tests.browser.inspector import Editor

MARKUP = '<img src="http://elsewhere.invalid/x" onerror="window.injected=1"></script>{{7*7}}${7*7}'
SIGNS = {
    "SVG": b"<svg",
    "PNG": b"\x89PNG",
    "Mermaid": b"flowchart",
    "DOT": b"digraph",
    "HTML": b"<html",
    "Python": b"StateGraph",
}


def test_every_export_downloads_with_what_was_just_typed(project, page):
    editor = Editor(project, page)
    editor.inspect("ask")
    editor.type("Name", "sign_off")
    files = {label: export(page, label) for label in SIGNS}

    assert [name for name, _ in files.values()] == [
        "g.svg",
        "g.png",
        "g.mmd",
        "g.dot",
        "g.html",
        "g_graph.py",
    ]
    for label, (_, content) in files.items():
        assert SIGNS[label] in content
        assert label == "PNG" or b"sign_off" in content
    assert export(page, "SVG", Colours="Dark") != files["SVG"]


def test_an_export_that_cannot_draw_some_text_says_so(project, page):
    Editor(project, page, json.dumps({"nodes": {"a\U0010fffd": {"kind": "set"}}}, ensure_ascii=False))
    expect(open_export(page).get_by_role("alert")).to_contain_text("No installed font can draw")


def test_markup_stays_text_everywhere(project, page):
    graph = {
        "name": MARKUP,
        "description": MARKUP,
        "state": {MARKUP: {"default": MARKUP}},
        "agents": {MARKUP: {"model": MARKUP}},
        "nodes": {MARKUP: {"kind": "llm", "agent": MARKUP, "into": MARKUP + "?"}},
    }
    editor = Editor(project, page, json.dumps(graph))
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    editor.open_entry("Channels", MARKUP)
    expect(editor.box("Default")).to_have_value(MARKUP)
    editor.tab("Problems")
    page.get_by_role("tabpanel", name="Problems").get_by_role("button", name="is not a channel").click()
    editor.expect_heading(MARKUP)
    editor.button(f"Edit {MARKUP}").click()
    expect(editor.box("Model")).to_have_value(MARKUP)
    assert page.evaluate("[window.injected, document.images.length]") == [None, 0]

    project.visit(page, "/")
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    assert page.evaluate("window.injected") is None
    expect(page.locator("img:not(.s-miniature > img)")).to_have_count(0)


def test_the_page_itself_refuses_a_remote_image(project, page, complaints):
    project.visit(page, "/")
    blocked = page.evaluate("""() => new Promise((tell) => {
        document.addEventListener("securitypolicyviolation", (event) => tell(event.effectiveDirective));
        new Image().src = `http://localhost:${location.port}/favicon.ico`;  // our server, but another origin
    })""")
    assert blocked == "img-src"
    page.reload()
    complaints.clear()


def test_the_theme_is_remembered_across_pages(project, page):
    Editor(project, page)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.get_by_role("link", name="Graphs", exact=True).click()
    expect(page.get_by_role("heading", name="Samples")).to_be_visible()
    expect(page.locator("body")).to_contain_class("body--dark")


def test_a_node_is_added_and_filled_in_without_a_mouse(project, page):
    editor = Editor(project, page, "name: Empty\n")

    def tab_to(locator):
        for _ in range(80):
            if locator.evaluate("(element) => element === document.activeElement"):
                return
            editor.press("Tab")
        pytest.fail(f"Tab never reaches {locator}")

    tab_to(page.get_by_role("button", name="Add Decision"))
    editor.press("Enter")
    tab_to(editor.box("Condition"))
    page.keyboard.type("1 < 2")
    editor.saved(lambda graph: [node.condition for node in graph.nodes.values()] == ["1 < 2"])

    tab_to(page.get_by_role("button", name="Export"))
    editor.press("Enter")
    expect(page.get_by_role("combobox", name="Format")).to_be_focused()
    editor.press("ArrowDown", "ArrowDown", "ArrowDown")
    tab_to(page.get_by_role("button", name="Download"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == "g.mmd"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_at_1280_by_720_nothing_overflows_and_axe_finds_nothing_serious(project, page, axe, scheme):
    def check():
        assert axe(page) == []
        boxes = page.locator("html, .s-header, .s-body, .s-palette, .s-tab-panel")
        too_wide = (
            "(all) => all.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className)"
        )
        assert boxes.evaluate_all(too_wide) == []

    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme=scheme)
    project.write("steps.py", 'def grade(state):\n    """Marks it."""\n    return {"score": 1}  # so far\n')
    editor = Editor(project, page)
    expect(page.locator("body")).to_contain_class(f"body--{scheme}")
    editor.open_entry("Agents", "writer")
    editor.add_rows("Tools", ["steps.py:grade"])
    editor.button("Edit grade").click()
    expect(page.get_by_role("textbox", name="The code of")).to_contain_text("def grade")
    check()

    editor.tab("Problems")
    editor.inspect("write")
    editor.type("Prompt", "{{ sc")
    editor.expect_problems(1)
    check()

    page.get_by_role("button", name="Run", exact=True).click()
    text = page.locator("body").evaluate("(body) => getComputedStyle(body).color")
    expect(page.locator(".s-toast").get_by_text("to mend first")).to_have_css("color", text)

    expect(open_export(page).get_by_role("img")).to_be_visible()
    check()

    project.visit(page, "/")
    check()
    page.get_by_role("button", name="New graph").click()
    expect(page.get_by_role("dialog", name="New graph").get_by_role("textbox")).to_be_focused()
    check()
