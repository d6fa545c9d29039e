"""What changes under a run that is held: its state at any depth, its graph, and the store's health."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.debugging import Debugging, chain, threads_of

EACH = """
    state: {all: {type: list, default: [], reducer: append}, got: {}}
    output: all
    nodes:
      each: {kind: map, over: "[10, 20]", as: item, locals: [got]}
      call: {kind: subgraph, graph: child.graph.yaml, inputs: {n: item}, outputs: {got: n}}
      keep: {kind: set, values: {all: "[item, got]"}}
    edges: [{from: START, to: each}, {from: each, to: call, route: body}, {from: call, to: keep}]
    layout: {START: [64, 0], each: [0, 110], call: [280, 240], keep: [280, 370], END: [64, 370]}
"""
CHILD = """
    state: {n: {type: integer, default: 0}}
    nodes:
      add: {kind: set, values: {n: n + 1}}
      double: {kind: set, values: {n: n * 2}}
    edges: [{from: START, to: add}, {from: add, to: double}]
    layout: {START: [64, 0], add: [0, 110], double: [0, 240], END: [64, 370]}
"""


def test_step_stays_in_a_call_whose_state_is_shown_and_edited_as_is_an_items(project, page, axe):
    project.write("child.graph.yaml", CHILD)
    run = Debugging(project, page, EACH)
    run.control("Step").click()
    for held in ("item 1 › call", "item 1 › call › add", "item 1 › call › double"):
        expect(run.notice.get_by_role("button").first).to_have_text(held)
        run.expect_run("paused")
        expect(run.node(held.rpartition(" › ")[2])).to_be_visible()  # Step goes by the graph on the canvas
        if not held.endswith("double"):
            run.control("Step").click()
    expect(run.shown("State")).to_contain_text("Now, in each › item 1 › call")
    expect(run.value("n")).to_contain_text("11")

    run.menu("Edit state")
    run.fill("n", "50")
    assert axe(page) == []
    run.confirm("Save")
    expect(run.value("n")).to_contain_text("50")
    run.menu("Edit state")
    run.dialog.get_by_label("State of").select_option(label="each › item 2")
    run.fill("item", "30")
    run.confirm("Save")
    run.control("Continue").click()
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == [[10, 100], [30, 62]]


def test_a_fork_from_inside_a_call_edits_that_call(project, page):
    project.write("child.graph.yaml", CHILD)
    run = Debugging(project, page, EACH)
    run.run()
    parent = run.thread
    row = run.rows.filter(has_text="item 2 › call").filter(has_text="add")
    row.click()
    row.get_by_role("button", name="Fork here").click()
    expect(run.dialog.get_by_role("textbox", name="n", exact=True)).to_have_value("21")
    run.fill("n", "4")
    run.confirm("Fork and run")
    expect(run.rows.filter(has_text="edit")).to_contain_text("item 2 › call")
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == [[10, 22], [20, 8]]
    assert threads_of(project).get(parent).output == [[10, 22], [20, 42]]


def test_a_run_goes_on_without_the_graphs_changes_or_takes_them_before_an_answer(project, page):
    def ending_in(word):
        last = f"{{kind: set, values: {{log: \"'{word}'\"}}}}"
        return chain(a="note", b="note", ask="{kind: approval}", last=last)

    run = Debugging(project, page, ending_in("first"))
    run.control("Step").click()
    run.expect_nodes(b="paused")
    project.write(run.name, ending_in("second"))
    run.notice.get_by_role("button", name="Go on without them").click()
    run.confirm("Approve")
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == ["a", "b", "first"]

    run.control("Run").click()
    run.confirm("Decide later")
    project.write(run.name, ending_in("third"))
    run.notice.get_by_role("button", name="Use the changes").click()
    expect(run.notice).to_have_count(0)
    run.expect_run("paused")
    run.control("Continue").click()
    run.confirm("Approve")
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == ["a", "b", "third"]


def test_a_failing_store_is_named_on_each_page_and_the_run_goes_on_once_it_is_back(
    own_project, page, new_page
):
    def rename(old, new):
        with closing(sqlite3.connect(own_project.path / ".studio/studio.db", timeout=60)) as database:
            database.execute(f"ALTER TABLE {old} RENAME TO {new}")

    run = Debugging(own_project, page, chain(a="note", b="note"))
    run.control("Step").click()
    run.expect_run("paused")
    rename("studio_threads", "away")
    expect(run.notice).to_contain_text("studio.db failed")
    other = new_page()
    for path in ("/approvals", "/costs", "/runs"):
        expect(own_project.visit(other, path).locator(".s-banner:visible")).to_contain_text(
            "studio.db failed"
        )

    rename("away", "studio_threads")
    expect(other.get_by_role("link", name=run.thread)).to_be_visible()
    page.bring_to_front()
    expect(run.notice).to_have_count(0)
    run.control("Continue").click()
    run.expect_run("completed")
