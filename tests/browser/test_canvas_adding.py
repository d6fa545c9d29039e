import pytest
from playwright.sync_api import expect

from studio.graph.kinds import KINDS
from tests.browser.sketch import Sketch


@pytest.fixture
def sketch(project, page):
    return Sketch(project, page)


def palette(page, title):
    return page.locator('[draggable="true"]').filter(has_text=title)


def test_a_palette_item_becomes_a_node_where_it_is_dropped(sketch, page):
    x, y = sketch.beside("c", down=150)
    sketch.drag(palette(page, "Decision"), (x, y))

    graph = sketch.saved(lambda graph: "decision" in graph.nodes)
    assert graph.layout["decision"] == (320, 350)
    sketch.expect_selected("decision")
    expect(sketch.node("decision").locator("[data-port^=route]")).to_have_text(["true", "false"])


def test_a_palette_item_dropped_on_an_edge_goes_into_it(sketch, page):
    sketch.drag(palette(page, "Approval"), sketch.on_edge("a", "b"))

    sketch.saved_ways("START>a", "a>approval", "approval>b:approve", "b>END")
    assert sketch.crossings() == []


def test_a_loose_node_dropped_on_an_edge_goes_into_it_and_is_undone_in_one_step(sketch):
    sketch.drag(sketch.node("c"), sketch.on_edge("START", "a"), release=False)
    expect(sketch.edge("START", "a")).to_have_attribute("data-aimed", "true")
    sketch.page.mouse.up()

    sketch.saved_ways("START>c", "c>a", "a>b", "b>END")
    assert sketch.crossings() == []
    sketch.press("ControlOrMeta+z")
    assert sketch.saved_ways("START>a", "a>b", "b>END").layout["c"] == (320, 200)


def test_a_double_click_on_empty_space_searches_for_what_to_add_there(sketch, page):
    page.mouse.dblclick(*sketch.beside("c", down=150))
    # The functions that other tests have put in the project follow the kinds.
    titles = sketch.canvas.get_by_role("option").locator(".gs-name")
    expect(titles).to_contain_text([kind.title for kind in KINDS.values()])
    sketch.answer("each")

    assert sketch.saved(lambda graph: "map" in graph.nodes).layout["map"] == (320, 350)


def test_the_search_says_when_nothing_matches_and_escape_adds_nothing(sketch, page):
    sketch.press("/")
    page.keyboard.type("zzz")
    expect(sketch.canvas.get_by_text("Nothing matches.")).to_be_visible()
    sketch.press("Enter", "Escape")

    expect(sketch.canvas).to_be_focused()
    expect(page.locator("[data-node]")).to_have_count(5)


def test_the_search_offers_the_projects_functions(project, page):
    project.write("steps.py", "def tidy(state):\n    return {}\n")
    sketch = Sketch(project, page)
    expect(palette(page, "tidy")).to_be_visible()
    sketch.press("/")
    sketch.answer("tidy")

    assert sketch.saved(lambda graph: "tidy" in graph.nodes).nodes["tidy"].call == "steps.py:tidy"


def test_a_connection_dropped_on_empty_space_adds_a_connected_node(sketch):
    sketch.drag(sketch.handle("c", "next"), sketch.beside("c", down=150))
    sketch.answer("finish")

    assert sketch.saved_ways("START>a", "a>b", "b>END", "c>finish").layout["finish"] == (320, 350)


def test_a_node_added_after_the_selected_one_makes_room_for_itself(sketch, page):
    sketch.select("b")
    palette(page, "HTTP request").click()

    sketch.saved_ways("START>a", "a>b", "b>http", "http>END")
    assert sketch.crossings() == []


def test_a_graph_is_drawn_without_a_mouse(project, page):
    sketch = Sketch(project, page, "name: Blank\n")
    sketch.press("ArrowDown", "/")
    sketch.answer("set")
    sketch.expect_selected("set")
    sketch.press("/")
    sketch.answer("decision")
    sketch.expect_selected("decision")
    for route, target in (("true", "END"), ("false", "set")):
        sketch.press("c")
        sketch.answer(route)
        sketch.answer(target)
    sketch.press("ArrowUp", "F2")
    sketch.answer("count")

    sketch.saved_ways("START>count", "count>decision", "decision>END:true", "decision>count:false")
    sketch.expect_selected("count")
    assert sketch.crossings() == []
