"""Running a graph in the editor: input, live nodes, the controls, and failures."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from studio.service.workers.processes import has_ended
from tests.agents.loopback import Loopback, Turn
from tests.browser.debugging import LOG, STEPS, Debugging, chain, threads_of
from tests.live_server import until

FORK = f"""
    state: {{{LOG}}}
    nodes:
      left: {{kind: function, call: "steps.py:gated"}}
      right: {{kind: function, call: "steps.py:gated"}}
      join: {{kind: function, call: "steps.py:note"}}
    edges:
      - {{from: START, to: left}}
      - {{from: START, to: right}}
      - {{from: left, to: join}}
      - {{from: right, to: join}}
    layout: {{START: [204, 0], left: [0, 110], right: [280, 110], join: [140, 250], END: [204, 390]}}
"""

TYPED = """
    state:
      text: {type: string, required: true}
      count: {type: integer, required: true}
      path: {type: string, default: ""}
      loud: {type: boolean, default: false}
      tags: {type: list, default: []}
      size: {type: integer, default: 0}
    nodes:
      measure: {kind: set, values: {size: len(text)}}
    edges: [{from: START, to: measure}]
    layout: {START: [64, 0], measure: [0, 110], END: [64, 240]}
"""

SUBGRAPH = "{kind: subgraph, graph: child.graph.yaml, outputs: {log: log}}"


def test_parallel_branches_light_up_together_and_their_join_says_whom_it_waits_for(project, page, axe):
    run = Debugging(project, page, FORK)
    run.run("running")
    run.expect_nodes(left="running", right="running", join="idle")
    for branch in ("left", "right"):
        expect(run.edge("START", branch)).to_have_attribute("data-state", "active")
    run.let("right")
    run.expect_nodes(left="running", right="done", join="waiting")
    expect(run.node("join")).to_contain_text("waits for left")
    expect(run.node("right")).to_contain_text("1 visit")
    expect(run.edge("right", "join")).to_have_attribute("data-state", "taken")

    page.reload()
    run.expect_nodes(left="running", right="done", join="waiting")
    run.let("left")
    run.expect_run("completed")
    run.expect_steps("input", "right", "left", "join")
    assert axe(page) == []


def test_the_input_form_has_typed_fields_takes_files_and_remembers(project, page, tmp_path, axe):
    project.write("notes.md", "# Notes")
    run = Debugging(project, page, TYPED)
    run.control("Run").click()
    run.dialog.get_by_role("button", name="Run", exact=True).click()
    expect(run.dialog).to_contain_text("This is required.")
    run.fill("count", "2.5")
    run.press("Enter")
    expect(run.dialog).to_contain_text("Give a whole number.")
    run.fill("count", "3")
    (tmp_path / "mine.txt").write_bytes("Café\r\nau lait".encode("utf-16"))
    with page.expect_file_chooser() as chooser:
        run.dialog.get_by_role("button", name="Use a file's content").first.click()
    chooser.value.set_files(tmp_path / "mine.txt")
    expect(run.dialog.get_by_role("textbox", name="text")).to_have_value("Café\nau lait")
    run.dialog.get_by_text("Optional input").click()
    run.dialog.get_by_role("switch", name="loud").click()
    run.fill("tags", '["a"]')
    run.dialog.get_by_role("button", name="Use a file's path").last.click()
    page.get_by_role("button", name="notes.md", exact=True).click()
    expect(page.get_by_role("textbox", name="path")).to_have_value("notes.md")
    expect(run.dialog).to_have_count(1)
    assert axe(page) == []
    run.confirm("Run")
    run.expect_run("completed")
    given = {"text": "Café\nau lait", "count": 3, "path": "notes.md", "loud": True, "tags": ["a"]}
    assert threads_of(project).get(run.thread).state == given | {"size": 12}

    project.open(page, run.name)
    run.control("Run").click()
    expect(run.dialog.get_by_role("textbox", name="count")).to_have_value("3")
    (tmp_path / "long.txt").write_text("word " * 400_000, encoding="utf-8")
    with page.expect_file_chooser() as chooser:
        run.dialog.get_by_role("button", name="Use a file's content").first.click()
    chooser.value.set_files(tmp_path / "long.txt")
    expect(run.dialog).to_contain_text("long.txt, 2,000,000 characters")
    run.confirm("Run")
    expect(run.value("size")).to_contain_text("2000000")
    run.value("text").click()
    expect(run.shown("State")).to_contain_text("1–5,000 of 2,000,000")


def test_a_graph_with_errors_does_not_start_and_shows_them(project, page):
    run = Debugging(project, page, chain(a="missing"))
    run.control("Run").click()
    expect(page.get_by_text("The graph has 1 error to mend first.")).to_be_visible()
    expect(page.get_by_role("tabpanel", name="Problems")).to_contain_text("missing")


def test_step_runs_one_node_at_a_time_and_enters_a_subgraph(project, page):
    project.write("child.graph.yaml", chain(x="note", y="note"))
    run = Debugging(project, page, chain(a="note", sub=SUBGRAPH, b="note"))
    run.control("Step").click()
    run.expect_nodes(a="done", sub="paused")
    run.expect_run("paused")
    run.press("F10")
    run.expect_nodes(x="paused", y="idle")
    run.press("F10")
    run.expect_nodes(x="done", y="paused")
    run.press("F10")
    run.expect_nodes(sub="done", b="paused")
    assert run.ran == ["a", "x", "y"]
    expect(run.dialog).to_have_count(0)
    run.press("ControlOrMeta+Enter")
    run.expect_run("completed")

    run.inspect("sub")
    run.button("Open this call").click()
    run.expect_nodes(x="done", y="done")
    run.expect_steps("x", "y")
    page.get_by_title("Show the whole run").click()
    run.expect_nodes(a="done", b="done")


def test_with_several_branches_paused_the_user_picks_one(project, page):
    run = Debugging(project, page, FORK)
    run.let("left", "right")
    run.break_at("left")
    run.break_at("right")
    run.run("paused")
    run.notice.get_by_role("button", name="right").click()
    run.expect_nodes(left="paused", right="done", join="waiting")
    assert run.ran == ["right"]

    run.menu("Start a new run")
    run.expect_nodes(left="paused", right="paused")
    run.expect_run("paused")
    run.inspect("right")
    run.control("Step").click()
    run.expect_nodes(left="paused", right="done")


def test_a_breakpoint_set_during_a_run_holds_it_and_leaves_the_file_alone(project, page):
    run = Debugging(project, page, chain(a="gated", b="gated", c="note", d="note"))
    before = project.read(run.name)
    run.run("running")
    run.control("Pause").click()
    expect(run.control("Continue")).to_be_visible()
    run.let("a")
    run.expect_nodes(a="done", b="paused")
    run.control("Continue").click()
    run.expect_nodes(b="running")
    run.break_at("d")
    until(lambda: threads_of(project).summary(run.thread).breakpoints)
    run.let("b")
    run.expect_nodes(c="done", d="paused")
    expect(run.dialog).to_have_count(0)
    assert project.read(run.name) == before

    project.open(page, run.name)
    run.expect_nodes(d="paused")
    expect(page.get_by_role("button", name="Breakpoint on d")).to_have_attribute("aria-pressed", "true")
    run.menu("Edit state")
    run.fill("log", '["edited"]')
    run.confirm("Save")
    run.control("Continue").click()
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == ["edited", "d"]


@pytest.mark.parametrize("node", ["spin", SUBGRAPH], ids=["a busy loop", "a subgraph"])
def test_stop_leaves_nothing_running(project, page, node):
    project.write("child.graph.yaml", chain(x="spin"))
    run = Debugging(project, page, chain(a="note", busy=node, b="note"))
    run.run("running")
    until((project.path / "pid").exists)
    run.control("Stop").click()
    run.expect_run("stopped")
    assert has_ended(int(project.read("pid")))
    expect(run.node("busy")).to_contain_text("interrupted")
    expect(run.control("Resume")).to_be_enabled()
    assert run.ran == ["a"]


def test_stop_harms_no_other_run_and_a_terminals_run_stops_after_its_node(project, page, new_page):
    other = Debugging(project, new_page(), chain(x="gated", y="note"), name="other.graph.yaml")
    other.run("running")
    run = Debugging(project, page, chain(a="gated", b="note"))
    run.run("running")
    run.control("Stop").click()
    run.expect_run("stopped")
    other.let("x")
    other.page.bring_to_front()
    other.expect_run("completed")

    page.bring_to_front()
    run.menu("Close this run")
    expect(run.status).to_be_hidden()
    project.visit(page, f"/graph/{project.relative(run.name)}?thread=")  # without the first run's toasts
    command = [sys.executable, "-m", "studio", "run", run.name]
    with subprocess.Popen(command, cwd=project.path, stdin=subprocess.DEVNULL):
        try:
            expect(run.node("a")).to_have_attribute("data-status", "running", timeout=120_000)
            run.control("Stop").click()
            expect(page.get_by_text("finishes its current nodes first")).to_be_visible()
        finally:
            run.let("a")
    run.expect_run("stopped")
    run.expect_nodes(a="done", b="waiting")
    assert run.ran == ["x", "y", "a"]


def test_model_text_streams_in_and_stop_hangs_up(project, page):
    with Loopback() as provider:
        provider.will(Turn("The tide is", ending="held"))
        agent = provider.agent()
        agents = f"\nagents: {{poet: {{model: '{agent.model}', base_url: '{agent.base_url}'}}}}"
        run = Debugging(
            project, page, chain(write="{kind: llm, agent: poet, prompt: Go, into: log}") + agents
        )
        run.run("running")
        expect(run.node("write")).to_contain_text("The tide is", timeout=120_000)
        run.inspect("write")
        expect(run.section("Reply so far")).to_contain_text("The tide is")
        run.press("Shift+F8")
        run.expect_run("stopped")
        until(provider.hung_up.is_set)


def test_a_failure_shows_on_its_node_and_one_click_resumes_with_the_changes(project, page):
    broken = '\n    def grade(state):\n        print("about to divide")\n        return {"log": 1 // 0}\n'
    graph = chain(a="note", grade="grade", last="{kind: set, values: {log: \"'old'\"}}")
    run = Debugging(project, page, graph, STEPS + broken)
    run.run("failed")
    run.expect_nodes(a="done", grade="failed")
    expect(run.node("grade")).to_contain_text("ZeroDivisionError")
    expect(run.section("Traceback")).to_contain_text('return {"log": 1 // 0}')
    expect(run.section("Traceback")).not_to_contain_text("engine")
    expect(run.section("Printed")).to_contain_text("about to divide")
    expect(run.shown("Log")).to_contain_text("about to divide")

    project.write("steps.py", STEPS + broken.replace("// 0", "// 1"))
    project.write(run.name, graph.replace("old", "new"))
    expect(run.notice).to_contain_text("The graph has changed")
    run.button("Try again with my changes").click()
    run.expect_run("completed")
    assert threads_of(project).get(run.thread).output == ["a", 1, "new"]
    assert run.ran == ["a"]


def test_a_node_that_is_tried_again_says_so(project, page):
    flaky = "\n    def flaky(state):\n        raise OSError('no luck')\n"
    node = "{kind: function, call: 'steps.py:flaky', retry: {attempts: 3, wait: 600}}"
    run = Debugging(project, page, chain(a=node), STEPS + flaky)
    run.run("paused")  # for a wait as long as this
    expect(run.node("a").get_by_role("img", name="retrying")).to_be_visible()
    expect(run.node("a")).to_contain_text("attempt 2 of 3: OSError: no luck")
    run.notice.get_by_role("button", name="Try again now").click()
    expect(run.node("a")).to_contain_text("attempt 3 of 3: OSError: no luck")
    run.expect_run("paused")
    run.control("Stop").click()
    run.expect_run("stopped")


def test_a_node_that_ends_its_process_is_explained_and_resumed(project, page):
    run = Debugging(project, page, chain(a="note", b="leave"))
    run.run("crashed")
    expect(run.notice).to_contain_text('exited with code 7 in "b"')
    run.let("mended")
    run.control("Resume").click()
    run.expect_run("completed")
    assert run.ran == ["a", "b"]


def test_a_map_shows_its_progress_and_each_item_opens(project, page):
    graph = f"""
        state: {{{LOG}}}
        nodes:
          each: {{kind: map, over: "['-x', '-y', '-z']", as: item}}
          work: {{kind: function, call: "steps.py:gated"}}
        edges: [{{from: START, to: each}}, {{from: each, to: work, route: body}}, {{from: each, to: END}}]
        layout: {{START: [64, 0], each: [0, 110], work: [280, 240], END: [64, 370]}}
    """
    run = Debugging(project, page, graph)
    run.let("work-y")
    run.run("running")
    expect(run.node("each")).to_contain_text("1 of 3 items")
    run.inspect("each")
    items = run.section("Items").get_by_role("button", name="Item")
    expect(items.locator(".s-chip")).to_have_text(["running", "done", "running"])
    items.nth(1).click()
    run.expect_nodes(work="done")
    run.expect_steps("work")
    expect(run.value("item")).to_contain_text("-y")
    page.get_by_title("Show the whole run").click()
    run.expect_nodes(work="running")
    run.let("work-x", "work-z")
    expect(run.node("each")).to_contain_text("3 of 3 items")
    expect(run.node("work")).to_contain_text("3 visits")


def test_a_question_and_a_tool_call_open_the_dialog_and_step_holds_after_the_answer(project, page):
    steps = """
    def ask(state, ctx):
        return {"log": ctx.ask("Which sea?")}

    def sail(sea: str) -> str:
        return sea
    """
    agents = """
agents:
  captain:
    model: scripted
    tools: [{call: "steps.py:sail", approval: true}]
    replies: [{tool_calls: [{name: sail, arguments: {sea: Baltic}}]}, Arrived]"""
    graph = chain(ask="ask", go="{kind: llm, agent: captain, prompt: Go, into: log}") + agents
    run = Debugging(project, page, graph, steps)
    run.control("Step").click()
    expect(run.dialog).to_contain_text("Which sea?")
    run.fill("Answer", "North")
    run.confirm("Send")
    run.expect_nodes(ask="done", go="paused")
    run.expect_run("paused")
    run.control("Continue").click()
    expect(run.dialog).to_contain_text("Baltic", timeout=120_000)
    run.confirm("Approve")
    expect(run.status).to_have_attribute("data-run", "completed", timeout=120_000)
    assert threads_of(project).get(run.thread).output == ["North", "Arrived"]


def test_a_run_from_the_terminal_appears_live_and_is_answered_here(project, page):
    run = Debugging(project, page, chain(a="gated", ask="{kind: approval, message: Go on?}", b="note"))
    command = [sys.executable, "-m", "studio", "run", run.name]
    with subprocess.Popen(command, cwd=project.path, stdin=subprocess.DEVNULL) as terminal:
        try:
            expect(run.node("a")).to_have_attribute("data-status", "running", timeout=120_000)
        finally:
            run.let("a")
    assert terminal.returncode == 3
    expect(run.dialog).to_contain_text("Go on?")
    run.confirm("Decide later")
    run.expect_nodes(ask="paused")
    run.control("Continue").click()
    run.confirm("Approve")
    run.expect_run("completed")
    assert run.ran == ["a", "b"]
