import pytest
from playwright.sync_api import expect

from tests.browser.sketch import Sketch

CHAINED = ("START>a", "a>b", "b>END")
ROUTES = """
    nodes:
      ask: {kind: decision, condition: x}
      pick: {kind: switch, value: x}
      work: {kind: function, call: "steps.py:work"}
      done: {kind: finish}
    layout:
      {START: [64, 0], ask: [-260, 100], pick: [0, 100], work: [260, 100], done: [0, 300], END: [64, 450]}
"""


@pytest.fixture
def sketch(project, page):
    return Sketch(project, page)


@pytest.fixture
def routes(project, page):
    project.write("steps.py", "def work(state):\n    return {}\n")
    return Sketch(project, page, ROUTES)


def test_a_handle_dragged_to_a_node_connects_them(sketch):
    sketch.drag(sketch.handle("a", "next"), sketch.node("c"))

    sketch.saved_ways(*CHAINED, "a>c")
    expect(sketch.edge("a", "c")).to_be_visible()


def test_escape_calls_a_connection_off(sketch, page):
    sketch.drag(sketch.handle("a", "next"), sketch.node("c"), release=False)
    sketch.press("Escape")
    page.mouse.up()
    sketch.drag(sketch.handle("c", "next"), sketch.node("END"))

    sketch.saved_ways(*CHAINED, "c>END")


def test_each_route_has_its_own_handle(routes):
    routes.drag(routes.handle("ask", "route:false"), routes.node("done"))
    expect(routes.edge("ask", "done")).to_be_visible()
    routes.drag(routes.handle("ask", "route:true"), routes.node("END"))

    routes.saved_ways("ask>done:false", "ask>END:true")
    expect(routes.canvas.locator("[data-label-of]")).to_have_text(["false", "true"])


def test_a_switch_gets_new_routes_by_name(routes):
    for route, target in (('5" <b>disk', "done"), ("default", "END")):
        routes.drag(routes.handle("pick", "new"), routes.node(target))
        routes.answer(route)
        expect(routes.canvas.locator("[data-label-of]").last).to_have_text(route)

    routes.saved_ways('pick>done:5" <b>disk', "pick>END:default")


def test_error_timeout_and_jump_edges_are_drawn_and_look_different(routes):
    routes.drag(routes.handle("work", "error"), routes.node("done"))
    for kind, target in (("timeout", "END"), ("jump", "pick")):
        routes.drag(routes.handle("work", "more"), routes.node(target))
        routes.answer(kind)

    routes.saved_ways("work>done:error", "work>END:timeout", "work>pick:jump")
    dashes = "paths => paths.map((path) => getComputedStyle(path).strokeDasharray)"
    assert len(set(routes.canvas.locator(".gs-stroke").evaluate_all(dashes))) == 3


@pytest.mark.parametrize(("target", "reason"), [("b", "already"), ("START", "START")])
def test_a_connection_that_cannot_be_is_refused_with_the_reason(sketch, page, target, reason):
    sketch.drag(sketch.handle("a", "next"), sketch.node(target))

    expect(sketch.refusal).to_contain_text(reason)
    expect(page.locator("[data-edge]")).to_have_count(3)


def test_either_end_of_an_edge_is_moved_by_dragging_it(sketch, page):
    sketch.drag(sketch.edge("a", "b").locator('[data-grip="target"]'), sketch.node("c"))
    sketch.saved_ways("START>a", "a>c", "b>END")

    page.mouse.click(*sketch.on_edge("b", "END"))
    sketch.drag(sketch.edge("b", "END").locator('[data-grip="source"]'), sketch.node("c"))
    sketch.saved_ways("START>a", "a>c", "c>END")


def test_an_edge_is_led_elsewhere_changed_and_deleted_from_the_keyboard(sketch):
    sketch.press("ArrowDown", "ArrowDown", "e", "c")
    sketch.answer("c")
    expect(sketch.edge("a", "c")).to_have_attribute("data-selected", "true")
    sketch.press("Shift+C")
    sketch.answer("error")
    sketch.saved_ways("START>a", "a>c:error", "b>END")
    expect(sketch.page.locator('[data-edge][data-kind="error"][data-selected]')).to_be_attached()

    sketch.press("Delete")
    sketch.saved_ways("START>a", "b>END")


def test_a_jump_in_the_source_is_drawn_but_is_not_the_canvass_to_delete(routes, project, page):
    project.write("steps.py", "def work(state):\n    return Command(goto='done')\n")
    expect(routes.edge("work", "done")).to_have_attribute("data-kind", "jump")

    page.mouse.click(*routes.on_edge("work", "done"))
    routes.press("Delete")
    expect(routes.refusal).to_contain_text('Python of "work"')
    assert "jump" not in project.read(routes.name)
