"""The interactive page and `visualize`, in a real browser with no network."""

import webbrowser

import pytest
from playwright.sync_api import expect

from studio.diagram.export import render
from studio.diagram.view import visualize
from studio.errors import InputError, StudioError
from tests.diagram.graphs import fan, make, review

ENGINES = ["dot", "mermaid", "visnetwork"]


@pytest.fixture
def open_graph(open_page):
    def open_graph(graph):
        page = open_page(render(graph, "html").decode())
        page.wait_for_selector("body[data-ready]", state="attached")
        return page

    return open_graph


def test_a_click_on_a_node_shows_its_settings_and_where_it_leads(open_graph):
    page = open_graph(review())

    page.click('[data-node="write"]')
    details = page.get_by_role("complementary")
    expect(details).to_contain_text("Write about {{ topic }}.")

    details.get_by_role("button", name="give up").click()
    expect(details).to_contain_text("The model is unavailable")

    page.keyboard.press("Escape")
    expect(details).to_have_count(0)


def test_the_keyboard_reaches_the_nodes(open_graph):
    page = open_graph(review())

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.get_by_role("complementary", name="Details of write")).to_be_visible()


def test_dragging_pans_the_wheel_zooms_at_the_pointer_and_fit_goes_back(open_graph):
    page = open_graph(review())
    card = page.locator('[data-node="grade"]')
    start = card.bounding_box()
    x, y = start["x"] + start["width"] / 2, start["y"] + start["height"] / 2

    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 120, y - 50, steps=3)
    page.mouse.up()
    assert card.bounding_box() == pytest.approx(start | {"x": start["x"] + 120, "y": start["y"] - 50}, abs=2)
    expect(page.get_by_role("complementary")).to_have_count(0)

    view = page.locator("main > svg").get_attribute("viewBox")
    page.mouse.wheel(0, -100)
    expect(page.locator("main > svg")).not_to_have_attribute("viewBox", view)
    zoomed = card.bounding_box()
    assert zoomed["width"] > start["width"] * 1.1
    assert zoomed["x"] + zoomed["width"] / 2 == pytest.approx(x + 120, abs=2)

    page.get_by_role("button", name="Fit").click()
    assert card.bounding_box() == pytest.approx(start)


def test_a_wide_graph_opens_whole(open_graph):
    page = open_graph(fan(30))

    for name in ("branch 0", "branch 29"):
        expect(page.locator(f'[data-node="{name}"]')).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("engine", ENGINES)
def test_markup_stays_text(open_page, engine):
    markup = "</script><em>'x\"</em>"
    graph = make(
        [("START", markup, markup)], {markup: {"description": markup}}, name=markup, groups={markup: [markup]}
    )

    page = open_page(visualize(graph, engine).html)

    expect(page.locator("main > svg")).to_contain_text(markup, timeout=60_000)
    assert page.title() == markup
    assert page.locator("em").count() == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_shows_in_a_notebook(open_page, engine):
    view = visualize(review(), engine)

    page = open_page("<meta charset=utf-8>" + (view._repr_html_() or view._repr_svg_()))

    output = page if engine == "dot" else page.frame_locator("iframe")
    expect(output.locator("svg").first).to_contain_text("good enough?", timeout=60_000)


def test_show_opens_the_page_in_a_browser_or_says_where_it_is(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    view = visualize(review(), "visnetwork")
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda address: opened.append(address) or len(opened) == 1)

    path = view.show()

    assert opened == [path.as_uri()]
    assert path.read_bytes().decode() == view.html
    with pytest.raises(StudioError, match=r"Open .*\.html in one"):
        view.show()


def test_an_unknown_engine_is_refused():
    with pytest.raises(InputError, match="Use dot, mermaid or visnetwork"):
        visualize(review(), "plotly")
