"""Records as forms, in an approval beside their document, in the input form and in Edit state."""

import json
import re

from playwright.sync_api import expect

from studio.store import batches
from studio.store.files import StoredFiles
from tests.browser.answering import button, press, review
from tests.browser.dropping import drop
from tests.browser.waiting import idle
from tests.documents import pdf
from tests.live_server import until
from tests.records import INVOICES, invoice


def start(runs, thread_id, record, graph=INVOICES):
    name = thread_id.rpartition("/")[2]
    scan = StoredFiles(runs.threads.database).save(pdf(f"Invoice {name}", "Terms"), f"{name}.pdf")
    runs.start(graph, thread_id, {"scan": scan, "invoice": record})


def field(dialog, label):
    return dialog.get_by_label(label, exact=True)


def note(dialog, label):
    return dialog.locator(".s-part[data-kind]", has=field(dialog.page, label))


def test_a_record_is_corrected_beside_its_document(runs, project, page, axe):
    record = invoice(ledger=12345678901234567891, remark=None)
    start(runs, "t", record)
    project.visit(page, "/approvals")
    expect(page.get_by_role("listitem")).to_contain_text("scan: t.pdf · Vendor: Example Supplies Ltd")
    dialog = review(project, page)
    expect(dialog.get_by_role("img", name="Page 1 of t.pdf")).to_be_visible()

    field(dialog, "Total").fill("1,250")
    field(dialog, "Date").fill("2026-11")
    expect(note(dialog, "Total")).to_contain_text("A comma can be read in two ways")
    press(dialog, "Add a line")
    expect(field(dialog, "Description, line 3")).to_be_focused()
    page.keyboard.type("Staples")
    press(dialog, "Approve")
    expect(note(dialog, "Amount, line 3")).to_contain_text("Amount is needed.")
    expect(note(dialog, "Date")).to_contain_text("Date must be a date such as")
    expect(field(dialog, "Date")).to_be_focused()
    assert axe(page) == []

    idle(page).reload()
    expect(field(dialog, "Description, line 3")).to_have_value("Staples")
    expect(field(dialog, "Date")).to_have_value("2026-11")
    press(note(dialog, "Date"), "Undo")
    expect(field(dialog, "Date")).to_have_value("2026-11-04")
    field(dialog, "Total").fill("125.00")
    expect(note(dialog, "Total")).to_contain_text("Changed from 12.5")
    field(dialog, "Amount, line 3").fill("4")
    press(dialog, "Remove line 2")
    expect(dialog.get_by_text("1 line removed")).to_be_visible()
    press(dialog, "Approve")

    lines = [record["lines"][0], {"description": "Staples", "amount": 4}]
    stored = runs.reaches("t", "completed").state["invoice"]
    assert json.dumps(stored) == json.dumps(record | {"total": 125.0, "lines": lines})


def test_an_edit_elsewhere_is_seen_first_and_a_rejection_needs_no_valid_record(runs, project, page):
    start(runs, "t", invoice())
    dialog = review(project, page)
    field(dialog, "Total").fill("lots")
    idle(page)
    runs.threads.update_state("t", {"invoice": invoice(total=99)})
    expect(field(dialog, "Total")).to_have_value("99")
    expect(button(dialog, "Approve")).to_be_disabled()
    idle(page).keyboard.press("Control+Enter")
    press(dialog, "I have seen this")
    press(dialog, "Put mine back")
    expect(note(dialog, "Total")).to_contain_text("Changed from 99")

    press(dialog, "Reject")
    expect(note(dialog, "Total")).to_contain_text("is not a number")
    expect(button(dialog, "Reject without my edits")).to_be_focused()
    idle(page).keyboard.press("Enter")
    state = runs.reaches("t", "completed").state
    assert (state["verdict"]["choice"], state["invoice"]) == ("reject", invoice(total=99))


def test_a_batch_is_worked_by_keyboard_under_a_name(runs, project, page):
    for name in ("other", "may/a", "may/b", "may/c"):
        start(runs, name, invoice(number=name))
    with runs.threads.database.write() as connection:
        batches.register(connection, "may")
    held = []
    page.route(re.compile(r"b\.pdf.*page=1"), lambda route: held.append(route))
    dialog = project.visit(page, "/approvals?batch=may").get_by_role("dialog")
    expect(dialog).to_contain_text("1 of 3")
    field(dialog, "Reviewer").fill("Zoë; Ng")
    field(dialog, "Total").fill("7")
    while not dialog.get_by_text("page 2 of 2").count():
        page.keyboard.press("PageDown")
    idle(page)

    page.keyboard.down("Control")
    page.keyboard.down("Enter")
    expect(field(dialog, "Number")).to_have_value("may/b")
    expect(field(dialog, "Total")).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.up("Control")
    page.evaluate("new Promise((done) => setTimeout(done, 900))")  # past the wait that needs no document
    page.keyboard.press("Control+Enter")
    expect(dialog.locator(".s-delayed")).to_have_attribute("aria-disabled", "true")
    until(lambda: page.evaluate("true") and held)[0].continue_()
    page.unroute(re.compile(r"b\.pdf.*page=1"))
    idle(page)
    assert runs.threads.summary("may/b").status == "paused"

    for key, number in (("Alt+PageDown", "may/c"), ("Alt+PageUp", "may/b"), ("Control+Shift+Enter", "may/c")):
        page.keyboard.press(key)
        expect(field(dialog, "Number")).to_have_value(number)
        idle(page)
    page.reload()
    expect(field(dialog, "Reviewer")).to_have_value("Zoë; Ng")
    idle(page).keyboard.press("Control+Enter")
    expect(page.get_by_text("Nothing in this batch is waiting")).to_be_visible()
    expect(page.get_by_role("link", name="Back to the batch")).to_be_focused()
    page.context.clear_cookies(name="studio_reviewer")

    answers = {each.thread_id: each.answer for each in runs.threads.inbox(settled=True)}
    assert {name: (each["choice"], each["by"]) for name, each in answers.items()} == {
        "may/a": ("approve", "Zoë; Ng"),
        "may/b": ("reject", "Zoë; Ng"),
        "may/c": ("approve", "Zoë; Ng"),
    }
    assert (answers["may/a"]["updates"]["invoice"]["total"], answers["may/c"]["updates"]) == (7, {})


def test_a_run_waits_for_its_file_and_its_state_is_edited_in_a_form(runs, project, page):
    graph = INVOICES.replace("{type: file}", "{type: file, required: true}")
    project.write("g.graph.yaml", graph.replace("    schema:", "    required: true\n    schema:"))
    project.open(page, "g.graph.yaml").get_by_role("button", name="Run", exact=True).click()
    form = page.get_by_role("dialog", name="Input for this run")
    field(form, "Vendor").fill("Acme")
    press(form, "Run")
    expect(note(form, "Currency")).to_contain_text("Currency is needed.")
    for label, text in {"Number": "007", "Date": "2026-01-02", "Total": "3"}.items():
        field(form, label).fill(text)
    field(form, "Currency").select_option("USD")
    press(form, "Run")
    expect(form.get_by_text("This is required.")).to_be_visible()

    held = []
    page.route("**/api/files", lambda route: held.append(route))
    upload = {"name": "a.pdf", "mimeType": "application/pdf", "buffer": pdf("A")}
    form.locator("input[type=file]").first.set_input_files(upload)
    until(lambda: page.evaluate("true") and held)
    press(form, "Run")
    expect(form.get_by_text("Waiting for the upload")).to_be_visible()
    held[0].continue_()
    page.unroute("**/api/files")
    dialog = page.get_by_role("dialog", name="Check this invoice")
    expect(dialog.get_by_role("img", name="Page 1 of a.pdf")).to_be_visible()
    press(dialog, "Decide later")
    expect(dialog).to_have_count(0)

    press(page, "Edit state")
    editing = page.get_by_role("dialog", name="Edit state")
    field(editing, "Vendor").fill("Acme Ltd")
    editing.locator("input[type=file]").first.set_input_files(upload | {"name": "b.pdf"})
    expect(editing.get_by_role("button", name="Remove b.pdf")).to_be_visible()
    idle(page)
    page.reload()
    expect(editing.get_by_role("button", name="Remove b.pdf")).to_be_visible()
    expect(field(editing, "Vendor")).to_have_value("Acme Ltd")
    press(editing, "Save")
    expect(editing).to_have_count(0)
    state = runs.threads.get(runs.threads.summaries()[0].thread_id).state
    changes = {"vendor": "Acme Ltd", "number": "007", "date": "2026-01-02", "total": 3, "currency": "USD"}
    assert (state["scan"]["name"], state["invoice"]) == ("b.pdf", invoice(**changes, lines=[]))


def test_review_all_goes_on_after_a_reload_and_tab_passes_over_undo(runs, project, page):
    for name in "ab":
        start(runs, name, invoice(number=name))
    press(project.visit(page, "/approvals"), "Review all")
    dialog = page.get_by_role("dialog")
    field(dialog, "Total").fill("7")
    expect(button(dialog, "Undo")).to_be_visible()
    page.keyboard.press("Tab")
    expect(field(dialog, "Currency")).to_be_focused()
    idle(page).reload()
    expect(field(dialog, "Total")).to_have_value("7")
    press(dialog, "Approve")
    expect(field(dialog, "Number")).to_have_value("b")


def test_a_graph_does_not_take_up_a_batchs_row(runs, project, page):
    for name in ("own", "may/a"):
        start(runs, name, invoice(number=name))
    with runs.threads.database.write() as connection:
        batches.register(connection, "may")
    dialog = project.open(page, "g.graph.yaml").get_by_role("dialog")
    expect(field(dialog, "Number")).to_have_value("own")


def test_run_asks_for_a_file_that_is_only_read_and_the_optional_record_never_blocks_it(runs, project, page):
    project.write("g.graph.yaml", INVOICES)
    project.write("a.txt", "An invoice")
    press(project.open(page, "g.graph.yaml"), "Run")
    form = page.get_by_role("dialog", name="Input for this run")
    press(form, "From the project")
    press(page.get_by_role("dialog", name="Files of the project"), "a.txt")
    expect(page.get_by_role("dialog", name="Files of the project")).to_have_count(0)
    expect(field(form, "Currency")).to_be_hidden()

    form.get_by_text("Optional input").click()
    field(form, "Currency").select_option("USD")
    calendar = form.locator("input[type=date]")
    calendar.fill("2026-03-01", force=True)
    expect(field(form, "Date")).to_have_value("2026-03-01")
    form.get_by_text("Optional input").click()
    press(form, "Run")
    expect(form.get_by_text("Vendor is needed.")).to_be_visible()
    expect(field(form, "Vendor")).to_be_focused()

    field(form, "Currency").select_option(label="Choose")
    calendar.fill("", force=True)
    expect(field(form, "Date")).to_have_value("")
    press(form, "Run")
    expect(page.get_by_role("dialog", name="Check this invoice")).to_contain_text("An invoice")
    assert runs.threads.get(runs.threads.summaries()[0].thread_id).state["invoice"] is None


PAYEE = """
from pydantic import BaseModel, field_validator

class Payee(BaseModel):
    vendor: str

    @field_validator("vendor")
    @classmethod
    def allowed(cls, vendor):
        assert vendor != "Bad", "That vendor is blocked"
        return vendor
"""
PAYMENT = """
state:
  payee: {type: object, required: true, schema: "payee.py:Payee"}
  papers: {type: list, schema: {items: {format: file}}}
nodes:
  check: {kind: approval, message: Pay?, edit: [payee, papers]}
edges: [{from: START, to: check}, {from: check, to: END, route: approve}]
"""


def test_an_answer_that_a_class_refuses_is_mended_and_keeps_its_uploads(runs, project, page):
    project.write("payee.py", PAYEE)
    project.write("g.graph.yaml", PAYMENT)
    press(project.open(page, "g.graph.yaml"), "Run")
    form, dialog = (page.get_by_role("dialog", name=name) for name in ("Input for this run", "Pay?"))
    field(form, "Vendor").fill("Good")
    press(form, "Run")
    field(dialog, "Vendor").fill("Bad")
    drop(dialog.get_by_role("group", name="papers"), project.write("a.txt", "A"), project.write("b.txt", "B"))
    expect(button(dialog, "Remove b.txt")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 844})
    names, zoom = (each.bounding_box() for each in (field(dialog, "File"), button(dialog, "Zoom out")))
    page.set_viewport_size({"width": 1440, "height": 900})
    assert names["y"] + names["height"] <= zoom["y"]
    idle(page)
    press(dialog, "Approve")

    expect(page.get_by_role("group", name="Error")).to_contain_text("That vendor is blocked")
    press(page, "Edit state")
    editing = page.get_by_role("dialog", name="Edit state")
    field(editing, "Vendor").fill("Fine")
    press(editing, "Save")
    expect(editing).to_have_count(0)
    press(page, "Resume")
    state = runs.reaches(runs.threads.summaries()[0].thread_id, "completed").state
    assert state["payee"] == {"vendor": "Fine"}
    assert [file["name"] for file in state["papers"]] == ["a.txt", "b.txt"]


TOOL = """
agents:
  clerk:
    model: scripted
    tools: [{call: "booking.py:book", approval: {edit: [stay]}}]
    replies: [{tool_calls: [{name: book, arguments: {stay: {day: "2026-03-01", guests: [Ada]}}}]}, Done.]
nodes:
  help: {kind: llm, agent: clerk, prompt: Help., into: result}
edges: [{from: START, to: help}]
"""
BOOKING = """
import datetime
from pydantic import BaseModel

class Stay(BaseModel):
    day: datetime.date
    guests: list[str]
    pets: bool = False

def book(stay: Stay, room: int = 1) -> str:
    return "Booked."
"""


def test_a_tools_argument_is_a_form(runs, project, page):
    project.write("booking.py", BOOKING)
    runs.start(TOOL, "t")
    dialog = review(project, page)
    field(dialog, "Pets").select_option("Yes")
    press(dialog, "Add a line")
    field(dialog, "Guests, line 2").fill("Bo")
    press(dialog, "Approve")
    runs.reaches("t", "completed")
    stay = {"day": "2026-03-01", "guests": ["Ada", "Bo"], "pets": True}
    assert runs.threads.inbox(settled=True)[0].answer["updates"] == {"stay": stay}
