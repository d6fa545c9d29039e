"""The main job from end to end: draw a graph, run it, approve it, lose the server, go on, and export it."""

from playwright.sync_api import expect

from tests.browser.debugging import STEPS, Debugging, threads_of
from tests.browser.exporting import export


def test_a_graph_is_drawn_run_approved_stepped_recovered_and_exported(own_project, page):
    own_project.write("steps.py", STEPS)
    own_project.visit(page)
    page.get_by_role("button", name="New graph").first.click()
    page.get_by_role("textbox", name="Name").press_sequentially("g")
    page.keyboard.press("Enter")
    page.wait_for_url("**/graph/g.graph.yaml")
    run = Debugging(own_project, page, own_project.read("g.graph.yaml"))

    run.tab("Channels")
    for name, kind in (("log", "string"), ("size", "integer"), ("text", "string")):
        run.enter("New channel", name)
        expect(run.box("Channel name")).to_have_value(name)
        run.choose("Type", kind)
    run.switch("Required")
    run.tab("Settings")

    def drop(title, name, right, down):
        item = page.locator('[draggable="true"]').filter(has=page.get_by_text(title, exact=True))
        run.drag(item, run.beside("START", right, down))
        run.expect_heading(name)

    drop("Function", "function", -220, 70)
    run.enter("Call", "steps.py:note")
    drop("Set values", "set", -220, 200)
    run.add_pairs("Values", {"size": "len(text)"})
    drop("Decision", "decision", -220, 330)
    run.enter("Condition", "size > 3")
    drop("Approval", "approval", 220, 70)
    run.enter("Message", "Keep {{ size }} letters?")
    run.add_rows("Edit", ["text"])
    drop("note", "note", 220, 200)
    drop("gated", "gated", 220, 330)
    for source, port, target in (
        ("START", "next", "function"),
        ("function", "next", "set"),
        ("set", "next", "decision"),
        ("decision", "route:true", "approval"),
        ("decision", "route:false", "END"),
        ("approval", "route:approve", "note"),
        ("note", "next", "gated"),
        ("gated", "next", "END"),
    ):
        run.drag(run.handle(source, port), run.node(target))
        expect(run.edge(source, target)).to_be_attached()

    run.control("Step").click()
    run.fill("text", "tides")
    run.confirm("Step")
    run.expect_nodes(function="done", set="paused", decision="idle")
    run.control("Step").click()
    run.expect_nodes(set="done", decision="paused")
    run.control("Continue").click()
    expect(run.dialog).to_contain_text("Keep 5 letters?")
    expect(run.edge("decision", "approval")).to_have_attribute("data-state", "taken")

    with page.expect_navigation(timeout=120_000):
        own_project.server.restart()
    run.fill("text", "high tides")
    run.confirm("Approve")
    run.expect_nodes(approval="done", note="done", gated="running")

    with page.expect_navigation(timeout=120_000):
        own_project.server.restart()
    run.expect_run("crashed")
    run.expect_nodes(function="done", note="done", gated="waiting")
    run.let("gated")
    run.control("Resume").click()
    run.expect_run("completed")
    assert run.ran == ["function", "note", "gated"]
    assert threads_of(own_project).get(run.thread).state == {"text": "high tides", "size": 5, "log": "gated"}

    for label, mark in (("SVG", b">approval<"), ("PNG", b"\x89PNG")):
        assert mark in export(page, label)[1]
