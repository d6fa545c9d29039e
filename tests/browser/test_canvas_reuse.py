"""Nodes that move to another graph, by a paste or as a subgraph, and what a run and a double click do."""

from playwright.sync_api import expect

from studio import Store, load
from studio.graph.files.graph_file import read_graph
from tests.browser.debugging import Debugging, chain
from tests.browser.sketch import Sketch, ways
from tests.browser.waiting import idle
from tests.live_server import until

SOURCE = """
    state: {log: {default: [], reducer: append}}
    agents: {bot: {model: scripted, replies: [NAME]}}
    nodes:
      work: {kind: function, call: "steps.py:work"}  # by hand
      ask: {kind: llm, agent: bot, prompt: Hi, into: log}
      enough: {kind: decision, condition: len(log) > 3}
    edges:
      - {from: START, to: work}
      - {from: work, to: ask}
      - {from: ask, to: enough}
      - {from: enough, to: work, route: false}
      - {from: enough, to: END, route: true}
"""
STEPS = "def work(state):\n    return {'log': 'NAME works'}\n"


def log_of(file):
    return load(file).compile(checkpointer=Store(":memory:")).invoke(thread_id="t").state["log"]


def test_nodes_pasted_in_another_folder_run_what_they_ran(project, page):
    for name in "ab":
        project.write(f"{name}/steps.py", STEPS.replace("NAME", name))
    sketch = Sketch(
        project, page, SOURCE.replace("NAME", "a") + "    interrupt_after: [ask]\n", "a/g.graph.yaml"
    )
    sketch.select("work", "ask")
    sketch.press("ControlOrMeta+x")
    until(lambda: "ask" in page.evaluate("navigator.clipboard.readText()"), "the nodes to be copied")

    target = "agents: {bot: {model: scripted, replies: [b]}}\nnodes: {own: {kind: set}}"
    sketch = Sketch(project, page, target, "b/g.graph.yaml")
    sketch.press("ControlOrMeta+v")
    report = sketch.canvas.get_by_role("status")
    expect(report).to_contain_text('another agent "bot", so the pasted one is "bot_2"')
    report.get_by_role("button", name="Dismiss").click()
    expect(report).to_have_count(0)
    sketch.select("START")
    sketch.press("c")
    sketch.answer("work")

    assert sketch.saved_ways("START>work", "work>ask").interrupt_after == ["ask"]
    assert log_of(project.path / sketch.name) == ["a works", "a"]


def test_a_selection_becomes_a_subgraph_in_one_step(project, page):
    project.write("steps.py", STEPS)
    project.write("round.graph.yaml", "name: Taken")
    sketch = Sketch(project, page, SOURCE)
    text, log = project.read(sketch.name), log_of(project.path / sketch.name)
    sketch.select("work", "enough")
    sketch.press("s")
    expect(sketch.refusal).to_contain_text('Edges come in at "work" and "enough"')

    sketch.select("ask", "work")
    sketch.press("s")
    sketch.answer("round")
    sketch.expect_selected("round")
    sketch.saved_ways("START>round", "round>enough", "enough>round:false", "enough>END:true")
    assert ways(read_graph(project.path / "round_2.graph.yaml")) == {"START>work", "work>ask", "ask>END"}
    assert "# by hand" in project.read("round_2.graph.yaml")
    assert (project.read("round.graph.yaml"), log_of(project.path / sketch.name)) == ("name: Taken", log)

    sketch.press("ControlOrMeta+z")
    until(lambda: project.read(sketch.name) == text, "the file to be as it was")
    sketch.select("ask", "enough")
    page.get_by_role("button", name="Make a subgraph").dblclick()
    expect(idle(page).get_by_role("dialog")).to_have_count(1)
    page.get_by_role("dialog").get_by_role("button", name="Make subgraph").click()
    sketch.saved_ways("START>work", "work>subgraph", "subgraph>work:work", "subgraph>END:end")
    assert log_of(project.path / sketch.name) == log


def test_a_subgraph_node_creates_its_file(project, page):
    text = (
        "nodes: {new: {kind: subgraph}, named: {kind: subgraph, graph: parts/p.graph.yaml, inputs: {x: 1}}}"
    )
    sketch, crumbs = Sketch(project, page, text), page.get_by_role("navigation", name="Subgraphs")
    for name in ("new", "named"):
        sketch.select(name)
        idle(page).get_by_role("button", name="Create its file").click()
        expect(crumbs).to_contain_text(name)
        crumbs.get_by_role("button").click()
        idle(page)

    sketch.saved(lambda graph: graph.nodes["new"].graph == "new.graph.yaml")
    assert list(read_graph(project.path / "parts/p.graph.yaml").state) == ["x"]
    sketch.select("named")
    expect(page.get_by_role("button", name="Open subgraph")).to_be_visible()


def test_a_double_click_adds_one_node(project, page):
    sketch = Sketch(project, page)
    page.get_by_role("button", name="Add Decision").dblclick()
    sketch.expect_selected("decision")
    page.mouse.dblclick(*sketch.beside("c", down=200))
    idle(page)
    sketch.canvas.get_by_role("option", name="HTTP request").dblclick()

    idle(page)
    sketch.expect_selected("http")
    expect(sketch.canvas.get_by_role("dialog")).to_have_count(0)
    assert list(sketch.saved(lambda graph: "http" in graph.nodes).nodes) == [*"abc", "decision", "http"]


def test_a_run_moves_no_card_edge_or_label(project, page):
    text = chain(a="note", ok="{kind: decision, condition: true}", b="note")
    Debugging(project, page, text.replace("to: b}", "to: b, route: true}").replace("360]", "320]"))
    shapes = """() => [...document.querySelectorAll("[data-node], .gs-label, .gs-stroke")]
        .map((each) => each.getAttribute("d") ?? [each.offsetHeight, each.offsetTop])"""
    before = idle(page).evaluate(shapes)
    page.locator("header").get_by_role("button", name="Run", exact=True).click()

    expect(page.locator("[data-node=b]")).to_contain_text("1 visit")
    assert idle(page).evaluate(shapes) == before
    card, line = (page.locator(f"[data-node=b]{part}").bounding_box() for part in ("", " .gs-line"))
    assert line["y"] + line["height"] <= card["y"] + card["height"]
