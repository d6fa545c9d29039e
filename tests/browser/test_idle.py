"""Once a page says that it is idle, what it shows and what is on disk can be read with no further wait."""

from studio.graph.files.graph_file import read_graph
from tests.browser.debugging import Debugging, chain
from tests.browser.inspector import Editor
from tests.browser.runs import REVIEW
from tests.browser.waiting import idle


def test_typed_text_is_saved_checked_and_drawn(project, page):
    editor = Editor(project, page)
    editor.inspect("good")
    editor.type("Condition", "scor > 1")

    idle(page)

    assert read_graph(project.path / editor.name).nodes["good"].condition == "scor > 1"
    assert page.get_by_role("tab", name="Problems").inner_text() == "Problems 1"
    assert editor.node("good").get_attribute("data-problem") == "error"


def test_a_runs_link_is_loaded_and_its_dialog_is_open(runs, project, page):
    runs.start(REVIEW, "t")

    project.visit(page, "/run?thread=t")

    assert page.get_by_role("dialog").count() == 1
    assert page.locator('[data-node="sign_off"][data-status="paused"]').count() == 1


def test_a_filter_is_applied_and_a_question_to_the_user_is_no_work(runs, project, page):
    for name in ("one", "two"):
        runs.start(REVIEW, name)
    project.visit(page, "/runs").get_by_label("Search runs").press_sequentially("two")
    assert idle(page).locator("[data-thread]").count() == 1

    page.get_by_label("Select two").check()
    page.get_by_role("button", name="Delete").click()
    assert idle(page).get_by_role("dialog").count() == 1
    page.keyboard.press("Escape")
    assert idle(page).get_by_role("dialog").count() == 0


def test_a_page_is_idle_while_its_run_waits_in_a_node(project, page):
    run = Debugging(project, page, chain(a="gated"))
    run.run("running")
    assert idle(page).get_by_role("button", name="Pause").count() == 1
    run.let("a")
    run.expect_run("completed")


def test_a_question_that_is_lost_with_the_connection_is_asked_again(project, page):
    project.visit(page, "/runs")

    is_connected = page.evaluate("""async () => {
        const isIdle = studioIdle();
        socket.io.engine.close();
        await isIdle;
        return socket.connected;
    }""")

    assert is_connected
