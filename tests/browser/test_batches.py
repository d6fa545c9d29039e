"""Batches in the editor, from a file to a workbook."""

import re
import subprocess
import sys

import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.waiting import idle
from tests.live_server import Server, until
from tests.service.batch.stored import GRAPH, PATH, PLAIN, starts, write_job

FILES = """
state: {scan: {type: file, required: true}, bytes: {}}
nodes: {read: {kind: set, values: {bytes: scan.size}}}
edges: [{from: START, to: read}]
"""


def press(page, name, role="button"):
    idle(page)
    page.get_by_role(role, name=name, exact=True).click()


def confirm(page, name):
    idle(page)
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def give(page, *files):
    page.get_by_label("Files for Rows or files").set_input_files(files)


def is_in(page, state):
    expect(page.locator(".s-batch-standing")).to_have_text(state)


def rows_are(page, *statuses):
    expect(page.locator("[data-row] .s-batch-status")).to_have_text(list(statuses))


def test_a_workbook_is_matched_run_reviewed_retried_and_downloaded(runs, project, page, axe, tmp_path):
    write_job(project.path)
    book = Workbook()
    for line in [
        ("id", "Term", "Size"),
        ("<b>a</b>", "one", 2),
        ("b", "ask", 1),
        ("c", "fail", 1),
        ("d", "x", "big"),
    ]:
        book.active.append(line)
    book.save(tmp_path / "words.xlsx")
    project.open(page, PATH)
    press(page, "More actions")
    press(page, "Run on many rows or files…", "menuitem")
    expect(page.get_by_role("heading", name="New batch")).to_be_visible()
    idle(page)
    give(page, tmp_path / "words.xlsx")

    expect(page.get_by_text('has no column "word"')).to_be_visible()
    page.get_by_label("Channel for Term").select_option("word")
    expect(page.get_by_text("1 invalid row will not run.")).to_be_visible()
    expect(page.get_by_role("group", name="Preview")).to_contain_text('Column "Size"')
    (key := page.get_by_label("Key column")).focus()
    page.keyboard.press("ArrowDown")
    idle(page)
    expect(key).to_have_value("id")
    expect(key).to_be_focused()
    expect(page.get_by_label("Name", exact=True)).to_have_value("words")
    page.get_by_label("Budget").fill("lots")
    press(page, "Run 3 rows")
    expect(page.get_by_text("Give an amount such as")).to_be_visible()
    assert axe(page) == []
    page.get_by_label("Budget").fill("$0.0001")
    page.get_by_label("Rows at a time").fill("1")
    idle(page)
    page.get_by_role("button", name="Run 3 rows").dblclick()

    is_in(page, "Budget spent")
    rows_are(page, "Completed", "Unstarted", "Unstarted", "Invalid")
    expect(page.locator('[data-row="1"] .s-batch-output')).to_contain_text("ONE")
    press(page, "Continue")
    page.get_by_role("dialog").get_by_label("Budget").fill("1")
    confirm(page, "Continue")
    rows_are(page, "Completed", "Paused", "Failed", "Invalid")
    is_in(page, "Waiting")
    assert axe(page) == []

    press(page, "1 failed")
    rows_are(page, "Failed")
    expect(page.locator("[data-row]")).to_contain_text("not this word")
    (project.path / "mended").touch()
    press(page, "Retry 1 failed")
    expect(page.get_by_role("dialog")).to_contain_text("as it is now")
    confirm(page, "Retry")
    expect(page.get_by_role("button", name="2 completed")).to_be_visible()
    press(page, "All 4")
    rows_are(page, "Completed", "Paused", "Completed", "Invalid")
    press(page, "Review")
    confirm(page, "Approve")
    rows_are(page, "Completed", "Completed", "Completed", "Invalid")

    press(page, "Download")
    expect(page.get_by_role("dialog")).to_contain_text("1 of 4 rows has no output: 1 invalid.")
    with page.expect_download() as download:
        confirm(page, "Download")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    titles, *lines = load_workbook(file).active.values
    assert file.name == "words results.xlsx"
    assert [line[titles.index("output.loud")] for line in lines] == ["ONE", "ASK", "FAIL", None]

    project.write(PATH, GRAPH.replace("Write.", "Write well."))
    expect(page.get_by_text('3 rows came from an older graph. Changed since: node "write".')).to_be_visible()
    press(page, "Run again")
    confirm(page, "Run again")
    rows_are(page, "Completed", "Paused", "Completed", "Invalid")
    expect(page.get_by_text("came from an older graph")).to_have_count(0)
    assert starts(project.path) == {"one": 2, "ask": 2, "fail": 3}
    press(page, "<b>a</b>", "link")
    expect(page.locator('[data-node="work"]')).to_have_attribute("data-status", "done")


def test_a_sheet_a_decimal_mark_and_an_encoding_are_chosen(project, page, tmp_path):
    project.write(PATH, PLAIN.replace("integer", "number"))
    book = Workbook()
    book.active.append(["word", "size"])
    (june := book.create_sheet("June")).append(["word", "size"])
    june.append(["june", "1,234"])
    book.save(tmp_path / "months.xlsx")
    (tmp_path / "towns.csv").write_bytes("word\nŁódź\n".encode("cp1250"))
    address, preview = (
        f"/batches/new?graph={project.relative(PATH)}",
        page.get_by_role("group", name="Preview"),
    )

    give(project.visit(page, address), tmp_path / "months.xlsx")
    expect(page.get_by_text('The sheet "Sheet" of months.xlsx has no rows')).to_be_visible()
    page.get_by_label("Sheet").select_option("June")
    expect(preview).to_contain_text("Choose the decimal mark above")
    page.get_by_label("Decimal mark").select_option("comma")
    expect(page.get_by_role("button", name="Run 1 row")).to_be_visible()

    give(project.visit(page, address), tmp_path / "towns.csv")
    expect(page.get_by_text("choose its encoding above")).to_be_visible()
    page.get_by_label("Encoding").select_option("cp1250")
    expect(preview).to_contain_text("Łódź")


def test_each_file_is_a_row_and_a_batch_is_deleted_with_its_runs(runs, project, page, new_page, axe):
    project.write(PATH, FILES)
    files = [project.write(f"{name}.txt", name) for name in ("one", "three")]
    second = new_page()
    for tab in (page, second):
        project.visit(tab, f"/batches/new?graph={project.relative(PATH)}")
        give(tab, *files)
        expect(tab.get_by_role("button", name="Run 2 rows")).to_be_visible()
    press(page, "Run 2 rows")
    is_in(page, "Completed")
    expect(page.locator("[data-row] .s-batch-output")).to_have_text(["3", "5"])
    press(second, "Run 2 rows")
    expect(second.get_by_text('The name "job" is taken')).to_be_visible()

    project.visit(second, "/batches")
    expect(second.locator('[data-batch="job"]')).to_contain_text("2 of 2 completed")
    assert axe(second) == []
    press(page, "More actions")
    press(page, "Delete", "menuitem")
    confirm(page, "Delete")
    for tab in (page, second):
        expect(tab.get_by_text("No batches yet")).to_be_visible()
    assert runs.threads.count() == 0


def test_runs_has_one_line_for_a_batch_of_the_command_line(runs, project, page, axe):
    project.write(PATH, PLAIN)
    project.write("many.csv", "word\n" + "".join(f"w{n}\n" for n in range(1, 31)))
    runs.start(PLAIN, "single", {"word": "a"})
    project.visit(page, "/runs")
    command = [sys.executable, "-m", "studio", "batch", PATH, "many.csv", "--db", str(runs.file)]
    subprocess.run(command, cwd=project.path, check=True, capture_output=True)

    expect(page.locator("tbody .s-run-name > a")).to_have_text(["many", "single"])
    expect(page.locator('[data-batch="many"]')).to_contain_text("30 of 30 completed")
    assert axe(page) == []
    page.get_by_label("Search runs").fill("many/17")
    expect(page.locator("tbody .s-run-name > a")).to_have_text(["many/17"])
    page.get_by_label("Search runs").fill("")
    press(page, "many", "link")
    expect(page.locator("[data-row]")).to_have_count(25)
    press(page, "Next page")
    expect(page.locator("[data-row] .s-batch-output")).to_have_text([f"w{n}" for n in range(26, 31)])


@pytest.mark.parametrize("unattended", [False, True], ids=["edit", "serve"])
def test_a_batch_outlives_its_server(page, tmp_path, unattended):
    write_job(tmp_path)
    (rows := tmp_path / "words.csv").write_text("word\none\nwait\nthree\n", encoding="utf-8")
    with Server(tmp_path, unattended=unattended) as server:
        Folder(server).visit(page, "/batches/new")
        give(page, rows)
        page.get_by_label("Rows at a time").fill("1")
        press(page, "Run 3 rows")
        until(lambda: "wait" in starts(tmp_path))
        rows_are(page, "Completed", "Running", "Unstarted")
        page.goto("about:blank")
        rows.unlink()

        Folder(server.restart()).visit(page, "/batch?name=words")
        if not unattended:
            is_in(page, "Interrupted")
            expect(
                page.get_by_role("alert").filter(has_text=re.compile("server .* ended with 2 rows"))
            ).to_be_visible()
            press(page, "Continue")
        until(lambda: starts(tmp_path)["wait"] == 2)
        (tmp_path / "go").touch()
        is_in(page, "Completed")
        assert starts(tmp_path) == {"one": 1, "wait": 2, "three": 1}
        assert "Traceback" not in server.log, server.log
