"""The home page: the folder's graphs and the gallery."""

import re

from playwright.sync_api import expect

from studio.service.workspace.gallery import list_samples
from tests.browser.answering import PAY, press
from tests.browser.inspector import Editor
from tests.browser.waiting import idle
from tests.live_server import until

INCLUDING = """
name: Parent
nodes:
  outer:
    kind: subgraph
    graph:
      nodes:
        inner: {kind: subgraph, graph: g.graph.yaml}
      edges:
        - {from: START, to: inner}
edges:
  - {from: START, to: outer}
"""


def card(project, page, name):
    return page.locator(f'[data-graph="{project.relative(name)}"]')


def picture_of(card):
    """The SVG that the card shows, once the browser has drawn it."""
    image = card.locator("img:visible")
    image.scroll_into_view_if_needed()
    expect(image).to_have_js_property("naturalWidth", 300)
    return card.page.request.get(image.evaluate("(image) => image.src")).text()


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
        has_webhook = bool(sample.graph.triggers)
        expect(page.get_by_role("tab", name="Problems")).to_have_text(f"Problems {has_webhook:d}")
        if has_webhook:
            expect(page.get_by_role("img", name="TICKETS_SECRET is not set")).to_be_visible()
        assert list((own_project.path / sample.name).glob("*.graph.yaml"))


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
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_role("link", name=f"New {name}")).to_be_visible()
    assert "# kept" in project.read(renamed)


def test_files_made_outside_appear_broken_ones_too_and_can_be_searched(project, page):
    project.visit(page)
    for number in range(7):
        project.write(f"g{number}.graph.yaml", f"name: Number {number}\n")
    project.write("bad.graph.yaml", "nodes: [\n")

    page.get_by_role("textbox", name="Search graphs").fill(project.relative("bad"))
    expect(page.locator("[data-graph]")).to_have_count(1)
    expect(page.locator("[data-graph]")).to_contain_text("Cannot be read")


def test_cards_show_a_picture_and_the_last_run_and_a_search_finds_them(project, runs, page, axe):
    project.write("g.graph.yaml", PAY)
    project.write("steps.py", "open(__file__ + '.ran', 'w')\ndef go(state): pass")
    project.write(
        "u.graph.yaml", "name: Straße ΟΔΟΣ Über\nnodes: {<b>: {kind: function, call: 'steps.py:go'}}"
    )
    project.write("built.py", "from studio import StateGraph\nopen(__file__ + '.ran', 'w')\ng = StateGraph()")
    payment, cards = card(project, project.visit(page), "g.graph.yaml"), page.locator("[data-graph]")

    light = picture_of(payment)
    assert ">check<" in light and ">&lt;b&gt;<" in picture_of(card(project, page, "u.graph.yaml"))
    expect(card(project, page, "built.py:g")).to_contain_text("Built in Python")
    assert "<use" in picture_of(page.locator(".s-sample").first)
    assert list(project.path.glob("*.ran")) == []
    page.get_by_role("button", name="Switch between light and dark").click()
    assert picture_of(payment) != light
    page.get_by_role("button", name="Switch between light and dark").click()

    expect(payment).to_contain_text("No runs yet")
    runs.start(PAY.replace("check", "verify"), "t")
    expect(payment).to_contain_text("Paused")
    until(lambda: ">verify<" in picture_of(payment), "the picture to follow the file")
    assert axe(page) == []

    search = page.get_by_role("textbox", name="Search graphs")
    search.fill("article REVIEW")
    expect(page.get_by_text("No graph matches")).to_be_visible()
    expect(page.locator(".s-sample:visible").first).to_contain_text("Article review")
    search.fill("ÜBER STRASSE οδος")
    expect(cards).to_contain_text(["Straße"])
    expect(cards).to_have_count(1)
    search.fill("VERIFY")
    expect(cards).to_contain_text(["Payment"])
    idle(page).get_by_role("link", name="Last run").click()
    expect(page).to_have_url(re.compile(r"g\.graph\.yaml\?thread=t$"))
    page.go_back()
    expect(search).to_have_value("VERIFY")
    expect(cards).to_have_count(1)


def test_a_long_list_has_pages_and_loads_no_picture_of_the_other_theme(project, page):
    for number in range(30):
        project.write(f"g{number}.graph.yaml", f"name: Graph {number}\nnodes: {{a: {{kind: set}}}}")
    cards = project.visit(page).locator("[data-graph]")
    expect(cards).to_have_count(24)
    picture_of(cards.first)
    expect(cards.first.locator(".s-when-dark")).to_have_js_property("naturalWidth", 0)

    page.get_by_role("button", name="Next page").click()
    expect(cards).to_have_count(6)
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
    idle(page).reload()
    expect(cards).to_have_count(6)


def test_a_paused_run_is_answered_in_its_open_tab_after_its_graph_is_renamed(project, runs, page, new_page):
    runs.start(PAY, "t")
    project.write("script.py", "FILE = 'g.graph.yaml'")
    parent = Editor(project, new_page(), INCLUDING, "parent.graph.yaml")
    problems = parent.page.get_by_role("tab", name="Problems")
    before = problems.text_content()
    tab = project.visit(new_page(), "/run?thread=t")
    expect(tab.get_by_role("dialog")).to_contain_text("Pay 50?")

    act(project.visit(page), "Payment", "Rename")
    give_name(page, "Rent")

    expect(page.get_by_role("alert").filter(has_text="still name")).to_contain_text("script.py")
    expect(card(project, page, "rent.graph.yaml")).to_contain_text("Paused")
    assert project.read("parent.graph.yaml") == INCLUDING.lstrip().replace("g.graph", "rent.graph")
    idle(parent.page)
    expect(problems).to_have_text(before)
    expect(parent.page.get_by_role("button", name="Undo", exact=True)).to_be_disabled()
    expect(tab).to_have_url(re.compile(r"/rent\.graph\.yaml\?thread=t$"))
    press(tab.get_by_role("dialog"), "Approve")
    assert runs.reaches("t", "completed").state["paid"] == [50, "Ada", "Rent"]
    expect(card(project, page, "rent.graph.yaml")).to_contain_text("Completed")

    expect(project.open(tab, "g.graph.yaml").get_by_role("heading", level=1)).to_have_text("Rent")
    project.write("g.graph.yaml", "name: Newcomer")
    expect(card(project, page, "g.graph.yaml")).to_contain_text("No runs yet")
    act(page, "Rent", "All runs")
    expect(page.locator("[data-thread]")).to_contain_text("Rent")


def test_the_trash_keeps_each_deleted_graph_until_it_is_restored_or_deleted_for_good(
    project, runs, page, new_page, axe
):
    def open_trash():
        page.get_by_role("button", name="Trash (").click()
        return page.get_by_role("dialog", name="Trash")

    runs.start(PAY, "t")
    project.write("parent.graph.yaml", INCLUDING)
    tab = project.visit(new_page(), f"/graph/{project.relative('g.graph.yaml')}?thread=")
    saved = tab.get_by_role("status", name="Saving")

    act(project.visit(page), "Payment", "Delete")
    warning = page.get_by_role("dialog", name="Delete Payment?")
    expect(warning.get_by_role("listitem")).to_contain_text("parent.graph.yaml")
    press(warning, "Cancel")
    expect(warning).to_have_count(0)
    assert (project.path / "g.graph.yaml").exists()
    act(page, "Payment", "Delete")
    press(warning, "Delete anyway")
    expect(saved).to_have_text("Deleted")
    act(page, "Parent", "Delete")
    expect(page.locator("[data-graph]")).to_have_count(0)

    trash = open_trash()
    expect(trash.get_by_role("listitem")).to_contain_text(["Parent", "Payment"])
    assert axe(page) == []
    press(trash, "Restore Payment")
    expect(saved).to_have_text("Saved")
    expect(card(project, page, "g.graph.yaml")).to_contain_text("Paused")
    question = page.get_by_role("dialog", name="for good?")
    press(trash, "Delete Parent for good")
    press(question, "Cancel")
    expect(question).to_have_count(0)
    press(trash, "Delete Parent for good")
    press(question, "Delete for good")
    expect(trash.get_by_role("listitem").filter(has_text=project.path.name)).to_have_count(0)
    assert list((project.server.folder / ".studio/trash").glob(f"*/{project.path.name}")) == []
    press(trash, "Close")

    act(page, "Payment", "Delete")
    expect(saved).to_have_text("Deleted")
    project.write("g.graph.yaml", "name: Newcomer")
    expect(card(project, page, "g.graph.yaml")).to_contain_text("No runs yet")
    expect(open_trash()).to_contain_text(f"comes back as {project.relative('g_2.graph.yaml')}")
    tab.get_by_role("button", name="Restore the file").click()
    expect(tab).to_have_url(re.compile(r"/g_2\.graph\.yaml"))
    expect(trash).not_to_contain_text("Payment")
    expect(card(project, page, "g_2.graph.yaml")).to_contain_text("Paused")
    assert project.read("g.graph.yaml") == "name: Newcomer"
