"""Looking into a run: going back, forking, costs, chat, and runs whose graph is not a file."""

import csv
import json
import re
from urllib.parse import quote

from playwright.sync_api import expect

from studio import START, StateGraph, Store, load
from studio.runtime.costs import cost_report
from studio.web.addresses import run_address
from tests.browser import exporting
from tests.browser.debugging import Debugging, chain, threads_of
from tests.browser.waiting import idle
from tests.live_server import until

DRAFTS = """
    state:
      draft: {type: string, default: ""}
      round: {type: integer, default: 0}
    output: draft
    agents:
      writer:
        model: scripted
        tools: ["steps.py:look_up"]
        replies:
          - Tides come from the Moon.
          - tool_calls: [{name: look_up, arguments: {word: tide}}]
          - Tides are the breathing of the sea.
          - A third draft.
    nodes:
      write: {kind: llm, agent: writer, prompt: "Draft {{ round }}", into: draft}
      count: {kind: set, values: {round: round + 1}}
      enough: {kind: decision, condition: round >= 2}
    edges:
      - {from: START, to: write}
      - {from: write, to: count}
      - {from: count, to: enough}
      - {from: enough, to: END, route: true}
      - {from: enough, to: write, route: false}
    layout: {START: [64, 0], write: [0, 100], count: [0, 220], enough: [0, 340], END: [64, 470]}
"""
TOOLS = """
    def look_up(word: str) -> str:
        return f"A {word} rises twice a day."
"""

CHAT = """
    state:
      messages: {type: messages}
    agents:
      helper:
        model: scripted
        replies:
          - "**Hello** <img src=x onerror=alert(1)> ![cat](https://example.invalid/cat.png)
            [run](javascript:alert(1))"
          - Second answer
    nodes:
      answer: {kind: llm, agent: helper, messages: messages}
    edges: [{from: START, to: answer}]
    layout: {START: [64, 0], answer: [0, 110], END: [64, 240]}
"""


def test_a_step_shows_the_canvas_and_state_as_they_were_with_its_diff_and_calls(project, page, axe):
    run = Debugging(project, page, DRAFTS, TOOLS)
    run.run()
    run.expect_steps("input", "write", "count", "enough→ false", "write", "count", "enough→ true")
    expect(run.node("count")).to_contain_text(re.compile(r"2 visits · [\d.]+ m?s"))
    totals = run.node("write").locator(".gs-line")
    expect(totals).to_have_text(re.compile(r"2 visits · .*\$[\d.]+ example"))
    assert totals.evaluate("line => line.scrollWidth <= line.clientWidth")
    starts = run.rows.locator(".s-step-track i").evaluate_all("bars => bars.map(bar => bar.offsetLeft)")
    assert starts == sorted(starts) and starts[0] < starts[-1]

    run.step_row(4).click()
    run.expect_heading("write")
    expect(run.section("Prompt")).to_contain_text("Draft 1")
    expect(run.section("Tool look_up")).to_contain_text("A tide rises twice a day.")
    expect(run.section("Reply").last).to_contain_text("breathing of the sea")
    expect(run.section("State changes").locator("del")).to_have_text("Tides come from the Moon.")
    expect(run.section("State changes").locator("ins")).to_have_text("Tides are the breathing of the sea.")
    expect(run.panel).to_contain_text("2 of 2")
    assert axe(page) == []

    run.press("ArrowUp", "ArrowUp")
    run.expect_heading("count")
    expect(run.node("write")).to_contain_text("1 visit ")
    run.expect_nodes(count="done", enough="waiting")
    expect(run.edge("enough", "write")).not_to_have_attribute("data-state", "taken")
    expect(run.value("draft")).to_contain_text("Tides come from the Moon.")
    run.button("Next visit").click()
    expect(run.value("round")).to_contain_text("2")
    expect(run.shown("Timeline").get_by_role("row", selected=True)).to_have_attribute("data-step", "5")

    page.get_by_role("grid").press("Escape")
    expect(run.node("enough")).to_contain_text("2 visits")
    expect(run.shown("Output")).to_contain_text("breathing of the sea")


def test_going_back_shows_the_version_that_ran(project, page):
    run = Debugging(project, page, chain(a="note", b="note", old="note"))
    run.run()
    project.write(run.name, chain(a="note", b="note", new="note"))
    expect(run.node("new")).to_be_visible()
    run.step_row(3).click()
    run.expect_nodes(old="done")
    expect(run.node("new")).to_have_count(0)
    expect(run.panel).to_contain_text("Read-only")
    page.get_by_title("Back to now").click()
    expect(run.node("new")).to_be_visible()
    run.step_row(3).click()
    expect(run.notice).to_contain_text("The graph is shown as it ran.")
    idle(page)
    run.notice.get_by_role("button", name="Edit the graph").click()
    expect(run.node("new")).to_be_visible()

    parent = run.thread
    run.step_row(1).click()
    run.step_row(1).get_by_role("button", name="Fork here").click()
    run.confirm("Fork and run")
    run.expect_steps("input", "a", "b", "new")
    run.expect_run("completed")
    assert run.ran == ["a", "b", "old", "b", "new"]
    assert threads_of(project).summary(run.thread).parent == parent

    project.visit(page, run_address(parent, 2))
    run.button("Edit and fork").click()
    run.dialog.get_by_role("switch", name="Use the current graph").click()
    run.confirm("Fork and run")
    until(lambda: run.ran[5:] == ["old"])


def test_a_fork_takes_edits_and_does_not_pay_for_earlier_steps(project, page):
    run = Debugging(project, page, DRAFTS, TOOLS)
    run.run()
    parent, threads = run.thread, threads_of(project)
    run.step_row(1).click()
    run.button("Edit and fork").click()
    run.fill("round", "5")
    run.confirm("Fork and run")
    run.expect_steps("input", "write", "edit", "count", "enough→ true")
    run.expect_run("completed")
    assert threads.get(run.thread).state == {"draft": "Tides come from the Moon.", "round": 6}
    assert cost_report(threads.database, run.thread).total == 0
    expect(run.shown("Cost")).to_contain_text("paid for by its parent")
    assert threads.get(parent).state["round"] == 2

    project.visit(page, run_address(parent, 4))
    run.expect_heading("write")
    run.button("Run again from here").click()
    page.wait_for_url(lambda url: parent not in url)
    idle(page)  # Until then, the status is the parent's.
    run.expect_run("completed")
    assert threads.summary(run.thread).parent_step == 3
    assert cost_report(threads.database, run.thread).rows[0]["calls"] == 2


def test_the_cost_tab_heats_the_canvas_and_an_export_shows_the_run(project, page):
    run = Debugging(project, page, DRAFTS, TOOLS)
    run.run()
    expect(run.status).to_contain_text("$")
    costs = run.shown("Cost")
    expect(costs.get_by_role("row").nth(1).get_by_role("cell").nth(1)).to_have_text("3")
    expect(costs).to_contain_text("example prices")
    costs.get_by_label("Heat on the canvas").select_option("cost")
    expect(page.locator('[data-node][style*="--heat: 1"]')).to_have_attribute("data-node", "write")

    dialog = exporting.open_export(page)
    exporting.choose(dialog, Format="SVG")
    dialog.get_by_role("switch", name="Show the run").click()
    picture = exporting.download(dialog)[1].decode()
    assert "2 visits" in picture and run.thread in picture
    assert re.search(r"completed · \$[\d.]+ example<", picture)


def test_the_state_the_output_and_the_costs_are_downloaded(project, page):
    run = Debugging(project, page, DRAFTS, TOOLS)
    run.run()
    expect(run.shown("Output")).to_contain_text("breathing")
    assert run.download("Download the output") == ("output.txt", "Tides are the breathing of the sea.")
    expect(run.shown("Cost")).to_contain_text("example prices")
    name, table = run.download("Download as CSV")
    assert name == "costs.csv"
    assert [(row["node"], row["calls"]) for row in csv.DictReader(table.splitlines())] == [("write", "3")]
    run.tab("Timeline")
    run.step_row(2).click()
    expect(run.shown("State")).to_contain_text("After step 2")
    name, state = run.download("Download the state")
    assert (name, json.loads(state)) == ("state.json", {"draft": "Tides come from the Moon.", "round": 1})


def test_a_long_timeline_holds_only_the_rows_in_sight(project, page):
    graph = """
        state: {n: {type: integer, default: 0}}
        nodes:
          often: {kind: loop, times: 700}
          add: {kind: set, values: {n: n + 1}}
        edges: [{from: START, to: often}, {from: often, to: add, route: body}]
        layout: {START: [64, 0], often: [0, 110], add: [0, 240], END: [64, 370]}
    """
    run = Debugging(project, page, graph)
    run.run()
    expect(run.step_row(701)).to_be_in_viewport()
    assert run.rows.count() < 100
    page.get_by_role("grid").press("Home")
    expect(run.step_row(0)).to_be_in_viewport()
    page.get_by_role("grid").hover()
    page.mouse.wheel(0, 27 * 300)
    run.step_row(302).click()
    expect(run.section("State changes").locator("ins")).to_have_text("301")
    expect(run.node("add")).to_contain_text("301 visits")


def test_a_chat_takes_turn_after_turn_on_one_thread_and_its_markdown_is_safe(project, page, axe):
    run = Debugging(project, page, CHAT)
    chat = run.shown("Chat")
    run.enter("Message", "Hi <b>there</b>")
    expect(chat.locator("strong")).to_have_text("Hello")
    expect(chat).to_contain_text("Hi <b>there</b>")
    expect(chat).to_contain_text("[image: cat]")
    expect(chat.locator("img, a, b")).to_have_count(0)
    run.expect_run("completed")
    thread = run.thread
    run.enter("Message", "And then?")
    expect(chat.locator(".s-message")).to_have_count(4)
    expect(chat.locator(".s-message").last).to_have_text("Second answer")
    expect(run.box("Message")).to_have_value("")
    assert run.thread == thread
    assert axe(page) == []


def test_a_run_whose_graph_is_a_script_or_a_deleted_file_is_shown_on_its_pinned_graph(project, page):
    run = Debugging(project, page, chain(a="note"))
    threads, store = threads_of(project), Store(project.server.folder / ".studio" / "studio.db")
    built = StateGraph()
    for name in ("first", "second"):
        built.add_node(name, lambda state: {"seen": True})
    built.add_edge(START, "first")
    built.add_edge("first", "second")
    odd = f"{project.path.name}/a b?&#"
    built.compile(checkpointer=store, interrupt_before=["second"]).invoke(thread_id=odd)
    project.visit(page, run_address(odd))
    run.confirm("Approve")
    run.expect_nodes(first="done", second="waiting")
    expect(run.notice).to_contain_text(f'again with the thread id "{odd}"')

    file = project.write("gone.graph.yaml", chain(only="{kind: set, values: {log: '1'}}"))
    gone = load(file).compile(checkpointer=store).invoke().thread_id
    file.unlink()
    project.visit(page, run_address(gone))
    run.expect_nodes(only="done")
    expect(run.control("Run")).to_be_disabled()
    threads.delete(gone)
    expect(run.notice).to_contain_text("has been deleted")

    project.visit(page, f"/graph/{quote(project.relative(run.name))}?thread=nobody")
    expect(page.get_by_text('There is no run "nobody"')).to_be_visible()
