"""The invoices sample, from a folder of documents to a reviewed workbook."""

from datetime import datetime
from io import BytesIO

import yaml
from openpyxl import load_workbook
from playwright.sync_api import expect

from studio.service.workspace.gallery import copy_sample
from studio.service.workspace.project import Project
from tests.browser.answering import button, press
from tests.browser.dropping import downloaded, drop
from tests.browser.waiting import idle
from tests.samples.invoice_documents import write_documents

GRAPH = "invoices/invoices.graph.yaml"


def open_new_batch(project, page):
    project.open(page, GRAPH)
    press(page, "More actions")
    page.get_by_role("menuitem", name="Run on many rows or files…").click()
    expect(page.get_by_role("heading", name="New batch")).to_be_visible()
    idle(page)


def table(sheet):
    titles, *rows = sheet.values
    return [dict(zip(titles, row, strict=True)) for row in rows]


def test_twenty_documents_become_a_reviewed_workbook(project, page, tmp_path):
    copy_sample(Project(project.path), "invoices")
    documents = write_documents(tmp_path / "november", 20)
    graph = yaml.safe_load(project.read(GRAPH))
    clerk = graph["agents"]["clerk"]  # It keeps its two mistakes, and learns the further documents.
    clerk["replies_to"] = {path.stem: record for path, record in documents.items()} | clerk["replies_to"]
    project.write(GRAPH, yaml.safe_dump(graph, sort_keys=False))

    open_new_batch(project, page)
    drop(page.get_by_role("group", name="Rows or files"), tmp_path / "november")
    expect(button(page, "Run 20 rows")).to_be_visible()
    idle(page).get_by_label("Name", exact=True).fill(project.path.name)
    press(page, "Run 20 rows")
    page.get_by_role("link", name="Review 9").click()

    dialog, reviewed = page.get_by_role("dialog"), {}
    number = dialog.get_by_label("Number", exact=True)
    dialog.get_by_label("Reviewer").fill("Accounts")
    for _ in range(9):
        shown = idle(page) and number.input_value()
        (path,) = (path for path, record in documents.items() if record["number"] == shown)
        expect(dialog.get_by_role("img", name=path.name)).to_be_visible()
        if shown == "0412":
            dialog.get_by_label("Total", exact=True).fill("125.00")
        elif shown == "0418":
            press(dialog, "Add a line")
            dialog.get_by_label("Description, line 2").fill("Pallet")
            dialog.get_by_label("Amount, line 2").fill("120")
        elif shown == "0419":
            dialog.get_by_label("Comment").fill("=Paid already")
        reviewed[path.name] = "reject" if shown == "0419" else "approve"
        press(dialog, reviewed[path.name].title())
        expect(page.get_by_role("img", name=path.name)).to_have_count(0)
    expect(page.get_by_text("Nothing in this batch is waiting")).to_be_visible()
    idle(page).get_by_role("link", name="Back to the batch").click()
    expect(page.locator(".s-batch-standing")).to_have_text("Completed")
    press(idle(page), "Download")
    _, content = downloaded(button(dialog, "Download"))

    book = load_workbook(BytesIO(content))
    rows, lines = ({row["file"]: row for row in table(book.worksheets[0])}, table(book.worksheets[1]))
    assert list(rows) == [path.name for path in documents]
    assert {name: row["review"] for name, row in rows.items() if row["reviewed_by"] == "Accounts"} == reviewed
    rejected = rows["invoice-0419.jpg"]
    assert (rejected["status"], rejected["output.total"]) == ("rejected", None)
    assert rejected["review_comment"] == "=Paid already"
    assert all(cell.data_type != "f" for row in book.worksheets[0] for cell in row)
    kept = {path.name: record for path, record in documents.items() if record["number"] != "0419"}
    for name, record in kept.items():
        expected = record | {"date": datetime.fromisoformat(record["date"]), "lines": len(record["lines"])}
        assert {key: rows[name][f"output.{key}"] for key in record} == expected
    assert [line["amount"] for line in lines] == [
        line["amount"] for record in kept.values() for line in record["lines"]
    ]


def test_its_own_documents_are_chosen_from_the_project(project, page):
    copy_sample(Project(project.path), "invoices")
    files = page.get_by_role("dialog", name="Files of the project")
    press(project.open(page, GRAPH), "Run")
    form = page.get_by_role("dialog", name="Input for this run")
    press(form, "From the project")
    press(files, "documents/invoice-0412.pdf")
    expect(files).to_have_count(0)
    press(form, "Run")
    dialog = page.get_by_role("dialog", name="Check this invoice. Its lines do not add up to its total.")
    expect(dialog.get_by_role("img", name="Page 1 of invoice-0412.pdf")).to_be_visible()
    press(dialog, "Approve")
    expect(dialog).to_have_count(0)

    open_new_batch(project, page)
    press(page, "From the project")
    press(files, "documents/ (8 files)")
    expect(button(page, "Run 8 rows")).to_be_visible()
