"""The pages of `studio serve` work runs as the editor's do, and change no file."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.debugging import Debugging, chain
from tests.browser.evals import EvalPage
from tests.browser.test_phone import CHAT, OVERFLOWING
from tests.browser.waiting import idle
from tests.live_server import PATIENCE, Server, until

ASK = '{kind: approval, message: "Go on?"}'
ASKING = chain(first="note", ask=ASK).replace("to: END}", "to: END, route: approve}")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), unattended=True) as server:
        yield server


def files_of(project):
    root = project.server.folder
    files = (file for file in root.rglob("*") if file.is_file() and ".studio" not in file.parts)
    return {file: file.read_bytes() for file in files}


def start(project, thread_id):
    body = {"graph": project.relative("g.graph.yaml"), "thread_id": thread_id}
    with httpx.Client(headers=project.server.headers, trust_env=False, timeout=PATIENCE) as client:
        return client.post(f"{project.server.url}/api/threads", json=body).json()["status"]


def test_the_home_page_lists_the_graphs_and_leads_to_their_runs(project, runs, page, axe):
    runs.start(CHAT, "theirs")
    project.write("broken.graph.yaml", "nodes: [")

    main = project.visit(page).locator(".s-sheet")

    expect(main.locator("[data-graph]")).to_have_count(2)
    expect(main.get_by_text("not valid YAML")).not_to_contain_text(str(project.server.folder))
    expect(main.get_by_role("button")).to_have_count(0)  # no New graph, no sample, no menu
    assert axe(page) == []
    main.get_by_role("link", name="Runs of g").click()
    expect(page.get_by_role("link", name="theirs")).to_be_visible()


def test_the_home_page_lists_by_name_and_marks_what_cannot_be_read(project, page):
    project.write("z.graph.yaml", "name: apples")
    project.write("berries.graph.yaml", "nodes: [")
    project.write("a.graph.yaml", "name: Cherries")
    project.write("dates.graph.yaml", "").write_bytes(b"name: \xff")

    lines = project.visit(page).locator("[data-graph]")

    expect(lines).to_contain_text(["apples", "berries", "Cherries", "dates"])
    expect(lines.filter(has_text="Cannot be read")).to_contain_text(["berries", "dates"])
    expect(lines.filter(has_text="Cannot be read")).to_have_count(2)


def test_no_gesture_or_key_changes_a_graph_or_opens_its_code(project, page, axe):
    view = Debugging(project, page, chain(a="note", b="note"))
    before, place = files_of(project), view.beside("a")

    view.drag(view.node("a"), view.beside("a", right=200))
    view.node("b").dblclick()
    view.expect_heading("b")
    expect(view.box("Call")).to_be_disabled()
    assert axe(page) == []
    view.node("b").click()
    view.press("ControlOrMeta+c", "ControlOrMeta+v", "ControlOrMeta+d", "ControlOrMeta+g", "Shift+ArrowLeft")
    view.press("F2", "c", "l", "n", "/", "ControlOrMeta+x", "Delete", "ControlOrMeta+z")
    page.mouse.dblclick(*view.beside("b", right=300))
    view.node("b").click(button="right")
    expect(view.canvas.get_by_role("option")).to_contain_text(["Open", "Breakpoint", "Copy"])
    expect(view.canvas.get_by_role("option")).to_have_count(3)
    view.press("Escape", "?")
    expect(page.get_by_role("dialog")).to_contain_text("Fit to view")
    expect(page.get_by_role("dialog")).not_to_contain_text("Add a node")
    headings = page.get_by_role("dialog").get_by_role("heading", level=3)
    expect(headings).to_have_text(["Selected node", "Select", "View", "Run", "Mouse"])
    view.press("Escape")

    expect(idle(page).locator("[data-node]")).to_have_count(4)
    for gone in (page.get_by_label("Palette"), page.get_by_role("tab", name="Code"), view.control("Undo")):
        expect(gone).to_have_count(0)
    assert files_of(project) == before
    page.reload()
    assert view.beside("a") == place


def test_settings_show_defaults_and_problems_but_invite_no_typing(project, page):
    def style(element, part, name):
        return element.evaluate(f"(each) => getComputedStyle(each, '{part}').{name}")

    view = Debugging(project, page, chain(a="note", b="{kind: function}"))
    unseen = "rgba(0, 0, 0, 0)"

    assert style(view.panel.locator(".s-choice").first, "::after", "content") == "none"
    assert style(view.box("Output"), "::placeholder", "color") != unseen  # "the whole state"
    view.inspect("a")
    expect(view.panel.get_by_text("such as steps.py:grade")).to_be_hidden()
    view.inspect("b")
    assert style(view.box("Call"), "::placeholder", "color") == unseen
    expect(view.panel.locator("[data-tone=danger] > .s-note")).to_be_visible()


def test_the_server_refuses_an_edit_that_the_page_should_not_have_sent(project, page):
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    view = Debugging(project, page, chain(a="note"))
    before = files_of(project)

    page.evaluate("""() => {
        const [id] = Object.entries(mounted_app.elements).find(([, each]) => each.tag.includes("canvas"));
        getElement(id).$emit("gesture", {id: 0, do: "remove", nodes: ["a"], edges: []});
    }""")

    until(lambda: idle(page) and any("is read-only" in frame for frame in frames), "the refusal")
    expect(view.node("a")).to_be_visible()
    assert files_of(project) == before


def test_a_run_is_started_stopped_resumed_and_answered(project, page):
    view = Debugging(project, page, ASKING.replace("steps.py:note", "steps.py:gated"))

    view.run(until="running")
    view.control("Stop").click()
    view.expect_run("stopped")
    view.let("first")
    view.control("Resume").click()
    expect(view.dialog).to_contain_text("Go on?")
    idle(page)
    view.confirm("Approve")

    view.expect_run("completed")
    view.expect_nodes(first="done", ask="done")
    expect(view.value("log")).to_be_visible()
    expect(view.shown("Cost")).to_be_visible()


def test_a_graphs_page_takes_up_nobody_elses_run(project, page):
    view = Debugging(project, page, ASKING)

    assert start(project, "theirs") == "paused"
    expect(page.get_by_role("link", name="Approvals 1 waiting")).to_be_visible()
    expect(idle(page).locator("[data-run]")).to_have_count(0)
    page.reload()
    expect(idle(page).locator("[data-run]")).to_have_count(0)
    expect(view.dialog).to_have_count(0)


def test_one_visitors_breakpoint_does_not_hold_the_next_ones_run(project, page):
    view = Debugging(project, page, chain(a="note", b="note"))
    view.break_at("b")
    view.run(until="paused")

    project.open(page, "g.graph.yaml")
    view.run(until="completed")


def test_a_run_is_shown_on_its_own_version_after_the_file_has_changed(project, page):
    view = Debugging(project, page, ASKING)
    assert start(project, "old") == "paused"

    project.write("g.graph.yaml", chain(newer="note"))
    expect(view.notice).to_contain_text("has changed since this page was opened")
    view.notice.get_by_role("button", name="Reload").click()
    expect(view.node("newer")).to_be_visible()

    project.visit(page, "/run?thread=old")
    expect(view.node("first")).to_be_visible()
    expect(view.node("newer")).to_have_count(0)
    idle(page)
    view.confirm("Approve")
    view.expect_run("completed")
    assert view.ran == ["first"]

    view.menu("Close this run")
    expect(view.node("newer")).to_be_visible()


def test_a_run_on_an_earlier_version_has_that_versions_name_and_says_so(project, page, axe):
    view = Debugging(project, page, "name: Before\n" + chain(a="note"))
    heading, note = view.header.get_by_role("heading"), page.get_by_role("note")
    view.run()
    expect(note).to_have_count(0)

    project.write("g.graph.yaml", "name: After\n" + chain(b="note"))
    expect(note).to_contain_text("earlier version")
    page.reload()
    expect(note).to_contain_text("earlier version")
    expect(heading).to_have_text("Before")
    expect(page).to_have_title("Before · Graph Studio")
    assert axe(page) == []

    view.menu("Close this run")
    expect(heading).to_have_text("After")
    expect(note).to_have_count(0)


def test_a_run_that_is_newer_than_its_page_is_not_called_earlier(project, page):
    view = Debugging(project, page, "name: Before\n" + chain(a="note"))
    project.write("g.graph.yaml", "name: After\n" + chain(b="note"))
    expect(view.notice).to_contain_text("has changed since this page was opened")

    view.run()

    expect(view.header.get_by_role("heading")).to_have_text("After")
    expect(page.get_by_role("note")).to_have_count(0)


def test_a_run_that_waits_for_an_answer_is_moved_to_the_current_graph_only_once_stopped(project, runs, page):
    view = Debugging(project, page, ASKING)
    assert start(project, "t") == "paused"
    project.write("g.graph.yaml", "name: After\n" + ASKING)
    actions = project.visit(page, "/runs").get_by_role("button", name="Actions for t")

    actions.click()
    expect(page.get_by_role("menuitem")).to_have_text(["Open", "Stop", "Delete"])
    page.get_by_role("menuitem", name="Stop").click()
    expect(page.locator("[data-thread=t]")).to_have_attribute("data-status", "stopped")
    idle(page)
    actions.click()
    page.get_by_role("menuitem", name="Resume with the current graph").click()

    runs.reaches("t", "paused")
    project.visit(page, "/run?thread=t")
    expect(view.dialog).to_contain_text("Go on?")
    assert runs.threads.graph("t").name == "After"


def test_a_run_at_a_breakpoint_is_resumed_with_the_current_graph(project, runs, page):
    view = Debugging(project, page, chain(a="note", b="note"))
    view.break_at("b")
    view.run(until="paused")
    thread = view.thread
    project.write("g.graph.yaml", chain(a="note", b="note", c="note"))

    project.visit(page, "/runs").get_by_role("button", name=f"Actions for {thread}").click()
    page.get_by_role("menuitem", name="Resume with the current graph").click()

    assert runs.reaches(thread, "completed").state["log"] == ["a", "b", "c"]


def test_every_page_fits_a_phone_and_every_link_leads_somewhere(project, runs, phone):
    runs.start(CHAT, "t")
    phone.set_viewport_size({"width": 360, "height": 640})
    links = set()

    for path in ("/", "/runs", "/approvals", "/costs", "/run?thread=t"):
        project.visit(phone, path)
        assert phone.evaluate(OVERFLOWING) == [], path
        links |= set(phone.locator("a[href]").evaluate_all("links => links.map((link) => link.href)"))

    assert any("/graph/" in link for link in links)
    assert {link for link in links if not phone.request.get(link).ok} == set()


def test_a_browser_without_the_token_is_asked_for_it_and_then_gets_what_it_came_for(project, runs, phone):
    runs.start(CHAT, "t")
    asked = []
    phone.on("request", lambda request: asked.append(request.url))
    phone.emulate_media(color_scheme="dark")

    assert phone.goto(address := f"{project.server.url}/run?thread=t").status == 401
    expect(phone.locator("body")).to_have_css("color-scheme", "dark")
    expect(phone.get_by_role("alert")).to_have_count(0)
    assert asked == [address]
    phone.get_by_label("Token").fill("wrong")
    phone.get_by_role("button", name="Open").tap()
    expect(phone.get_by_role("alert")).to_contain_text("was not accepted")
    phone.get_by_label("Token").fill(project.server.token)
    phone.get_by_role("button", name="Open").tap()

    expect(phone.get_by_role("dialog", name="Pay 50?")).to_be_visible()
    assert project.server.token not in phone.url


def test_a_link_from_another_site_needs_no_second_token(project, phone):
    project.visit(phone)
    phone.goto(f"data:text/html,<a href='{project.server.url}/approvals'>Mail</a>")

    phone.get_by_role("link", name="Mail").tap()  # which goes without the cookie
    phone.get_by_role("link", name="try again").tap()

    expect(phone.get_by_role("heading", name="Approvals")).to_be_visible()


def test_an_eval_runs_offline_and_none_of_its_files_can_be_changed(project, page):
    project.write(
        "g.graph.yaml", "output: n\nnodes: {a: {kind: set, values: {n: '1'}}}\nedges: [{from: START, to: a}]"
    )
    project.write("g.eval.yaml", "graph: g.graph.yaml\ncases: [{name: one, input: {}, expected: 2}]")
    before = files_of(project)
    expect(project.visit(page, "/evals").get_by_role("button", name="New eval")).to_have_count(0)

    evals = EvalPage(page).open(project, "g.eval.yaml")
    evals.press("Run eval")
    expect(evals.said).to_contain_text("#1 (offline) ran 1 case")
    evals.choose("one")
    for name in ("Add case", "Accept as expected", "Edit file"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
    evals.press("View file")

    expect(evals.dialog).to_contain_text("expected: 2")
    expect(evals.dialog.get_by_role("textbox")).to_have_count(0)
    assert files_of(project) == before
