"""The list of runs, and two of them side by side."""

import re

import pytest
from playwright.sync_api import expect

from studio import RunFailed
from studio.graph.files.graph_file import read_graph
from studio.runtime.threads import Threads
from studio.store.lifecycle import Assignment
from tests.browser.runs import REVIEW

COUNT = """
name: Count
state: {n: {default: 0}, up_to: {default: 2}}
nodes:
  add: {kind: set, values: {n: n + 1}, router: "'again' if n < up_to else 'done'"}
edges:
  - {from: START, to: add}
  - {from: add, to: add, route: again}
  - {from: add, to: END, route: done}
"""

PAID = """
state: {topic: {default: tides}, text: {}, size: {}}
agents: {writer: {model: scripted, replies: [Two words], price: {input: 0, output: 1000}}}
nodes:
  write: {kind: llm, agent: writer, prompt: Write., into: text}
  is_long: {kind: decision, condition: len(text) > 20}
  cut: {kind: set, values: {size: "'long'"}}
  polish: {kind: llm, agent: writer, prompt: Polish., into: size}
edges:
  - {from: START, to: write}
  - {from: write, to: is_long}
  - {from: is_long, to: cut, route: true}
  - {from: is_long, to: polish, route: false}
"""

WORK = """
nodes: {work: {kind: function, call: "steps.py:work"}}
edges: [{from: START, to: work}]
"""


def line(page, thread_id):
    return page.locator(f'[data-thread="{thread_id}"]')


def listed(page, *thread_ids):
    expect(page.locator("[data-thread] .s-run-name > a")).to_have_text(list(thread_ids))


def choose(page, thread_id, item):
    page.get_by_role("button", name=f"Actions for {thread_id}").click()
    page.get_by_role("menuitem", name=item).click()


def test_runs_appear_live_and_open_in_the_editor(runs, project, page, axe):
    project.visit(page, "/runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert axe(page) == []

    runs.start(COUNT, "<i>a</i>/1?")
    listed(page, "<i>a</i>/1?")
    page.get_by_role("link", name="<i>a</i>/1?").click()

    expect(page.locator('[data-node="add"]')).to_have_attribute("data-status", "done")


def test_filters_narrow_the_list_and_outlast_a_reload(runs, project, page):
    runs.start(COUNT, "100% done")
    runs.runner(REVIEW, "review.graph.yaml").invoke(thread_id="waits")
    project.visit(page, "/runs")

    page.get_by_label("Search runs").fill("%")
    listed(page, "100% done")
    page.get_by_label("Status").select_option("paused")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.get_by_label("Search runs").fill("")
    listed(page, "waits")
    page.get_by_label("Status").select_option("")
    page.get_by_label("Graph", exact=True).select_option(project.relative("g.graph.yaml"))
    listed(page, "100% done")

    page.reload()
    listed(page, "100% done")


def test_a_long_list_comes_in_pages(runs, project, page):
    runner = runs.runner(COUNT)
    for number in range(42):
        runner.invoke(thread_id=f"t{number}")
    project.visit(page, "/runs")
    expect(page.get_by_text("1–20 of 42")).to_be_visible()

    page.get_by_role("button", name="Last page").click()
    listed(page, "t1", "t0")
    runs.threads.delete("t0")
    runs.threads.delete("t1")

    listed(page, *(f"t{number}" for number in range(21, 1, -1)))


def test_a_queued_run_keeps_its_stop_button_when_it_starts(runs, project, page):
    project.write("steps.py", "import time\n\ndef work(state):\n    time.sleep(600)\n")
    graph = read_graph(project.write("g.graph.yaml", WORK))
    Threads(runs.threads.database, Assignment(server=True)).start(graph, thread_id="t")
    stop = project.visit(page, "/runs").get_by_role("button", name="Stop").element_handle()

    server = project.server
    page.request.post(f"{server.url}/api/threads/t/resume", headers=server.headers, data={"wait": False})
    expect(line(page, "t")).to_contain_text("Running")
    stop.click()
    expect(line(page, "t")).to_have_attribute("data-status", "stopped")


def test_a_failed_run_says_why_and_is_resumed_and_a_running_one_stopped(runs, project, page):
    project.write("steps.py", "def work(state):\n    raise ValueError('No <b>luck</b>')\n")
    with pytest.raises(RunFailed):
        runs.start(WORK, "t")
    expect(line(project.visit(page, "/runs"), "t")).to_contain_text("No <b>luck</b>")
    project.write("steps.py", "import time\n\ndef work(state):\n    time.sleep(600)\n")

    page.get_by_role("button", name="Resume").click()
    page.get_by_role("button", name="Stop").click()
    expect(line(page, "t")).to_have_attribute("data-status", "stopped")

    project.write("g.graph.yaml", WORK.replace('function, call: "steps.py:work"', "set, values: {new: 1}"))
    choose(page, "t", "Resume with the current graph")
    assert runs.reaches("t", "completed").state == {"new": 1}


def test_a_busy_runs_steps_count_up_under_its_open_menu(runs, project, page):
    project.write("steps.py", "import time\n\ndef work(state):\n    time.sleep(0.05)\n")
    endless = WORK.replace("}]", "}, {from: work, to: work}]\nmax_iterations: 100000")
    runs.threads.start(read_graph(project.write("g.graph.yaml", endless)), thread_id="t")
    project.visit(page, "/runs").get_by_role("button", name="Resume").click()
    expect(line(page, "t")).to_have_attribute("data-status", "running")
    page.get_by_role("button", name="Actions for t").click()
    steps = line(page, "t").locator(".s-run-steps")

    expect(steps).not_to_have_text(steps.inner_text())
    page.get_by_role("menuitem", name="Stop").click()

    runs.reaches("t", "stopped")


def test_a_run_that_used_up_its_budget_is_resumed_with_a_higher_one(runs, project, page):
    assert runs.start(PAID, "t", budget=0.0001).reason == "budget"
    project.visit(page, "/runs").get_by_role("button", name="Resume").click()
    budget = page.get_by_role("textbox", name="Budget")

    budget.fill("lots")
    budget.press("Enter")
    expect(page.get_by_text("It must be an amount of US dollars")).to_be_visible()
    budget.fill("$5")
    budget.press("Enter")

    expect(line(page, "t")).to_have_attribute("data-status", "completed")
    expect(line(page, "t")).to_contain_text(re.compile(r"\$0\.00\d\dexample"))


def test_deleting_asks_first_and_a_fork_outlives_its_parent(runs, project, page, axe):
    runs.start(COUNT, "parent")
    runs.threads.fork("parent", 1, new_id="child")
    project.visit(page, "/runs")
    expect(line(page, "child")).to_contain_text(re.compile(r"Fork of\s*parent\s*at step 1"))
    assert axe(page) == []
    page.get_by_role("link", name="1 fork").click()
    listed(page, "child")
    project.visit(page, "/runs")

    choose(page, "parent", "Delete")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert runs.threads.count() == 2
    page.get_by_label("Select parent").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()

    listed(page, "child")
    expect(line(page, "child")).to_contain_text("parent (deleted)")
    expect(page.get_by_text("1 selected")).to_be_hidden()


def test_two_runs_are_compared_by_path_state_time_and_cost(runs, project, page, axe):
    runner = runs.runner(PAID)
    runner.invoke(thread_id="first")
    runs.threads.fork("first", 1, {"text": "<b>A text that is much longer</b>"}, new_id="second")
    runner.invoke(thread_id="second")
    page.emulate_media(color_scheme="dark")
    project.visit(page, "/runs").get_by_label("Select first").check()
    expect(page.get_by_role("button", name="Compare")).to_be_disabled()
    page.get_by_label("Select second").check()
    assert axe(page) == []

    page.get_by_role("button", name="Compare").click()

    def cells(table, row):
        return page.get_by_role("table", name=table).get_by_role("row", name=row).get_by_role("cell")

    expect(cells("Totals", "Cost")).to_have_text(
        [re.compile(rf"\${runner.cost_report('first').total:.4f}"), "–"]
    )
    expect(cells("Totals", "Time running")).to_have_text([re.compile(r"\d m?s")] * 2)
    expect(cells("State", "text").locator("del, ins")).to_have_text(
        ["Two words", "<b>A text that is much longer</b>"]
    )
    expect(page.get_by_role("table", name="State")).to_contain_text("2 of 3 channels differ")
    expect(cells("Path", "Other path")).to_contain_text(["Other path", "polish", "cut"])
    expect(cells("Nodes", "polish")).to_contain_text(["1 visit", "Not run"])
    assert axe(page) == []


def test_the_same_nodes_in_another_order_are_no_other_path(runs, project, page):
    for order in ("ab", "ba"):
        edges = f"[{{from: START, to: {order[0]}}}, {{from: START, to: {order[1]}}}]"
        runs.start(f"nodes: {{a: {{kind: set}}, b: {{kind: set}}}}\nedges: {edges}", order)
    path = project.visit(page, "/runs/compare?a=ab&b=ba").get_by_role("table", name="Path")
    expect(path).to_contain_text("The same nodes")
    expect(path.locator(".s-chip")).to_have_text(["Other order", "Other order"])


def test_long_paths_open_where_they_part(runs, project, page):
    runs.start(COUNT, "a", {"up_to": 100}, max_iterations=999)
    runs.start(COUNT, "b", {"up_to": 100}, max_iterations=90)

    project.visit(page, "/runs/compare?a=a&b=b")

    expect(page.get_by_text("They part at step 91")).to_be_visible()
    expect(page.get_by_text("81–101 of 101")).to_be_visible()
