"""Files on the pages: previews and downloads wherever state shows, and uploads in the chat."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from studio.engine.files import MAX_FILE_BYTES
from studio.store.files import StoredFiles
from tests.browser.debugging import Debugging, threads_of
from tests.browser.dropping import Held, downloaded, drop, paste_image
from tests.browser.test_editor_unsaved import CUT, STALL
from tests.browser.waiting import idle
from tests.documents import image, pdf

KEEP = """
    state: {scan: {type: file}, more: {type: list, default: []}, kept: {type: file}}
    output: kept
    nodes:
      keep: {kind: set, values: {kept: scan}}
    edges: [{from: START, to: keep}]
    layout: {START: [64, 0], keep: [0, 110], END: [64, 240]}
"""
READ = """
    state: {scan: {type: file, required: true}, said: {type: string}}
    agents: {clerk: {model: scripted, replies: [An invoice]}}
    nodes:
      read: {kind: llm, agent: clerk, prompt: Read this., attach: [scan], into: said}
    edges: [{from: START, to: read}]
    layout: {START: [64, 0], read: [0, 110], END: [64, 240]}
"""
CHAT = """
    state: {messages: {type: messages, default: []}}
    nodes:
      answer: {kind: function, call: "steps.py:answer"}
    edges: [{from: START, to: answer}]
    layout: {START: [64, 0], answer: [0, 110], END: [64, 240]}
"""
ANSWER = """
    import time
    from pathlib import Path

    def answer(state, ctx):
        said = state["messages"][-1]["content"]
        while said == "slow" and not Path("slow").exists():
            time.sleep(0.05)
        parts = [] if isinstance(said, str) else said
        read = sum(len(ctx.files.read(part["file"])) for part in parts if part["type"] == "file")
        content = [{"type": "text", "text": f"**{len(parts)}** parts, {read} bytes"}]
        if said == "link":
            for url in ("https://example.invalid/a.png", "javascript:1"):
                content.append({"type": "image_url", "image_url": {"url": url}})
        return {"messages": {"role": "assistant", "content": content}}
"""
MARKING = "localStorage.setItem('mark', 'ran')"
INVOICE = pdf("Invoice 0412", "Terms", "Appendix")


@pytest.fixture
def save(runs):
    return StoredFiles(runs.threads.database).save


def run_with(project, runs, page, **values):
    runs.start(KEEP, "first", values)
    run = Debugging(project, page, KEEP)
    project.visit(page, "/run?thread=first")
    return run


def choose(viewer, name):
    viewer.get_by_role("combobox", name="File").select_option(label=name)


def test_files_are_previewed_and_downloaded_wherever_state_shows(project, runs, page, save, axe):
    name = "Rechnung <b>№ 1 & 請求書.pdf"
    more = [
        save(image("A receipt"), "receipt.png", "application/octet-stream"),
        save(b"<i>Dear</i> Ann", "letter.txt"),
        save(pdf("Secret", password="x"), "locked.pdf"),
        save(INVOICE[:200], "cut.pdf"),
        save(bytes(range(256)), "model.bin"),
    ]
    run = run_with(project, runs, page, scan=save(INVOICE, name), more=more)
    expect(run.section("Output")).to_contain_text(name)
    assert downloaded(run.value("scan").get_by_role("link"))[1] == INVOICE
    expect(run.value("more")).to_contain_text(
        re.compile(r"receipt.png \([\d.]+ kB\), letter.txt \(15 bytes\)")
    )
    expect(run.value("more").get_by_text("receipt.png")).to_be_visible()
    expect(run.shown("State")).not_to_contain_text("sha256")

    run.shown("Output").get_by_role("button", name=name).click()
    viewer, sheet = run.dialog, run.dialog.get_by_role("img")
    expect(sheet).to_have_accessible_name(f"Page 1 of {name}")
    expect(viewer).to_contain_text("page 1 of 3")
    idle(page)
    fitted = sheet.bounding_box()["width"]
    page.keyboard.press("ArrowRight")
    expect(sheet).to_have_accessible_name(f"Page 2 of {name}")
    viewer.get_by_role("button", name="Next page").click()
    expect(viewer).to_contain_text("page 3 of 3")
    expect(sheet).to_be_visible()
    page.keyboard.press("+")
    expect(viewer).to_contain_text("125%")
    assert sheet.bounding_box()["width"] == pytest.approx(1.25 * fitted, rel=0.03)
    assert downloaded(viewer.get_by_role("link")) == ("Rechnung _b_№ 1 & 請求書.pdf", INVOICE)
    assert axe(page) == []
    page.keyboard.press("Escape")
    expect(viewer).to_have_count(0)

    run.tab("Timeline")
    run.step_row(0).click()
    run.section("State changes").get_by_role("button", name="receipt.png").click()
    expect(sheet).to_have_accessible_name("Page 1 of receipt.png")
    for file, said in {
        "letter.txt": "<i>Dear</i> Ann",
        "locked.pdf": "password",
        "cut.pdf": "damaged",
        "model.bin": "No preview",
    }.items():
        choose(viewer, file)
        expect(viewer.get_by_role("group", name=f"Preview of {file}")).to_contain_text(said)
    assert downloaded(viewer.get_by_role("link")) == ("model.bin", bytes(range(256)))

    runs.start(KEEP, "second", {"scan": save(pdf("Invoice 0413"), name), "more": more})
    project.visit(page, "/runs/compare?a=first&b=second")
    links = page.locator("[data-channel=scan]").get_by_role("link")
    assert [downloaded(links.nth(side))[1] for side in (0, 1)] == [INVOICE, pdf("Invoice 0413")]
    expect(page.get_by_role("table", name="State")).not_to_contain_text("sha256")


def test_the_last_document_is_gone_while_the_next_one_loads(project, runs, page, save):
    slow, gone = save(pdf("Slow", "Slower"), "slow.pdf"), save(pdf("Gone"), "gone.pdf")
    run = run_with(project, runs, page, more=[save(INVOICE, "quick.pdf"), slow, gone])
    held = Held(page, re.compile(f"{slow['sha256']}.*page="))
    run.step_row(0).click()
    run.section("State changes").get_by_role("button", name="quick.pdf").click()
    viewer, sheet = run.dialog, run.dialog.get_by_role("img")
    expect(sheet).to_be_visible()

    choose(viewer, "slow.pdf")
    expect(viewer).to_contain_text("page 1 of 2")
    expect(viewer.locator("img:visible")).to_have_count(0)
    held.next().continue_()
    expect(sheet).to_have_accessible_name("Page 1 of slow.pdf")
    ahead = held.next()
    assert "page=2" in ahead.request.url
    viewer.get_by_role("button", name="Next page").click()
    expect(viewer).to_contain_text("page 2 of 2")
    expect(viewer.locator("img:visible")).to_have_count(0)

    page.route(
        re.compile(gone["sha256"]),
        lambda route: route.continue_(url=route.request.url.replace(gone["sha256"], "0" * 64)),
    )
    choose(viewer, "gone.pdf")
    ahead.continue_()
    expect(viewer).to_contain_text("gone.pdf is no longer stored")
    expect(viewer.locator("img")).to_have_count(0)


def test_a_file_never_runs_as_a_page(project, runs, page, save, complaints):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><script>{MARKING}</script></svg>'.encode()
    html = f"<!doctype html><p>Hello</p><script>{MARKING}</script>".encode()
    files = [
        save(html, "a.html"),
        save(svg, "a.svg"),
        save(svg, "a.xml"),
        save(html, "a.png"),
        save(html, "a.pdf"),
    ]
    run = run_with(project, runs, page, more=files)
    run.step_row(0).click()
    run.section("State changes").get_by_role("button", name="a.html").click()
    for file in files:
        choose(run.dialog, file["name"])
        expect(run.dialog.get_by_role("group", name=f"Preview of {file['name']}")).to_have_attribute(
            "aria-busy", "false"
        )
        with page.expect_download():
            page.evaluate(
                "(address) => location.assign(address)", f"/api/files/{file['sha256']}?name={file['name']}"
            )
    assert page.evaluate("localStorage.mark") is None

    def visit_as_page(*dropped):
        """As a browser or a proxy that takes no notice of the other headers."""

        def show(route):
            response = route.fetch()
            headers = {
                name: value.replace("\n", ", ")
                for name, value in response.headers.items()
                if name not in dropped
            }
            route.fulfill(response=response, headers=headers | {"content-type": "text/html"})

        page.route("**/api/files/*", show, times=1)
        page.goto(f"{project.server.url}/api/files/{files[0]['sha256']}")
        expect(page.get_by_text("Hello")).to_be_visible()
        return project.visit(page, "/costs").evaluate("localStorage.mark")

    assert visit_as_page("content-disposition") is None
    assert "sandboxed" in complaints.pop()
    assert visit_as_page("content-disposition", "content-security-policy") == "ran"


class Attaching(Debugging):
    def __init__(self, project, page):
        super().__init__(project, page, CHAT, ANSWER)
        self.chat = self.shown("Chat")
        self.waiting = self.chat.get_by_role("listitem")
        self.said = self.chat.locator(".s-message[data-role=user]")
        self.replies = self.chat.locator(".s-markdown")

    def expect_files(self, *names, state="stored"):
        expect(self.waiting.locator(".s-picker-name > :first-child")).to_have_text(list(names))
        expect(self.waiting.and_(self.page.locator(f"[data-state={state}]"))).to_have_count(len(names))
        idle(self.page)

    def say(self, text):
        self.box("Message").fill(text)
        self.box("Message").press("Enter")


def written(path: Path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def test_the_chat_takes_files_by_drop_paste_and_paperclip(project, page, tmp_path, axe):
    run, address = Attaching(project, page), page.url
    invoice, note = written(tmp_path / "invoice.pdf", INVOICE), written(tmp_path / "note.txt", b"Pay")
    page.evaluate("addEventListener('dragover', (event) => (window.isKeptOff = event.defaultPrevented))")
    drop(run.header, invoice)
    assert (page.evaluate("isKeptOff"), page.url) == (True, address)
    drop(run.chat, invoice)
    run.expect_files("invoice.pdf")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach files").click()
    chooser.value.set_files([note, invoice])
    run.expect_files("invoice.pdf", "note.txt")
    run.box("Message").focus()
    paste_image(page, image("A receipt"))
    run.expect_files("invoice.pdf", "note.txt", "image.png")
    page.get_by_role("button", name="Remove note.txt").click()
    run.expect_files("invoice.pdf", "image.png")
    page.reload()
    run.tab("Chat")
    run.expect_files("invoice.pdf", "image.png")
    assert axe(page) == []

    run.say("")
    expect(run.replies).to_contain_text(["2 parts"])
    run.expect_files()
    page.reload()
    run.tab("Chat")
    run.expect_files()
    expect(run.said.locator("img")).to_have_js_property("naturalWidth", 480)
    assert downloaded(run.said.get_by_role("link", name="invoice.pdf")) == ("invoice.pdf", INVOICE)
    assert axe(page) == []

    run.say("slow")
    run.expect_run("running")
    drop(run.chat, note)
    run.expect_files("note.txt")
    run.say("And this")
    expect(run.chat.locator(".s-queued")).to_contain_text(re.compile("note.txt.*And this"))
    run.let("slow")
    expect(run.replies.last).to_have_text("2 parts, 3 bytes")
    run.expect_run("completed")

    run.say("link")
    expect(run.chat.get_by_role("link", name="example.invalid")).to_be_visible()
    expect(run.chat.locator("[href^=javascript], [src*=example]")).to_have_count(0)


def test_a_message_waits_for_its_files_and_never_goes_without_one(project, page, tmp_path, complaints):
    run, held = Attaching(project, page), Held(page, "**/api/files")
    with (huge := tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    drop(run.chat, huge)
    expect(run.waiting).to_contain_text("over the limit of 200 MB")
    run.say("Read this")
    expect(page.get_by_text("A file was not uploaded")).to_be_visible()
    page.get_by_role("button", name="Remove huge.pdf").click()
    run.expect_files()

    drop(run.chat, written(tmp_path / "note.txt", b"Pay"))
    run.expect_files("note.txt", state="sending")
    run.box("Message").press("Enter")
    held.refuse_next("The database is busy.")
    expect(run.waiting).to_contain_text("The database is busy.")
    idle(page)
    assert "503" in complaints.pop()
    assert threads_of(project).summaries() == []

    run.waiting.get_by_role("button", name="Try again").click()
    run.expect_files("note.txt", state="sending")
    run.box("Message").press("Enter")
    run.box("Message").press("Enter")
    idle(page)
    held.next().continue_()
    expect(run.replies).to_have_text(["2 parts, 3 bytes"])
    run.expect_run("completed")
    expect(run.said).to_have_text([re.compile("note.txt.*Read this")])


def test_a_dropped_folder_gives_its_files_in_order_without_clutter(project, page, tmp_path):
    run, names = Attaching(project, page), [f"scan {number}.txt" for number in range(120)]
    for name in (*names, ".DS_Store", "~$draft.docx", ".git/config", "week 2/late.txt"):
        written(tmp_path / "scans" / name, name.encode())

    drop(run.chat, tmp_path / "scans")
    expect(run.chat.get_by_text("121 files")).to_be_visible()
    run.say("")

    run.expect_run("completed")
    parts = threads_of(project).get(run.thread).state["messages"][0]["content"]
    assert [part["file"]["name"] for part in parts] == [*names, "late.txt"]


def test_a_field_replaces_its_file_and_run_waits_for_it_through_a_lost_connection(
    project, page, tmp_path, axe
):
    run = Debugging(project, page, READ)
    old, new = written(tmp_path / "old.pdf", pdf("Old")), written(tmp_path / "new.pdf", INVOICE)
    run.control("Run").click()
    field = run.dialog.locator(".s-file-picker")
    drop(field, old, new)
    expect(field).to_contain_text("This takes one file")
    drop(field, old)
    expect(field.get_by_role("button", name="old.pdf", exact=True)).to_be_visible()
    assert axe(page) == []

    held = Held(page, "**/api/files")
    page.evaluate(STALL)
    with page.expect_file_chooser() as chooser:
        field.get_by_role("button", name="Replace").click()
    chooser.value.set_files(new)
    expect(field.get_by_role("progressbar")).to_be_visible()
    page.evaluate(CUT)
    idle(page)
    run.dialog.get_by_role("button", name="Run", exact=True).click()
    idle(page)
    held.next().continue_()

    run.expect_run("completed")
    assert threads_of(project).get(run.thread).state["scan"]["name"] == "new.pdf"
    run.inspect("read")
    assert downloaded(run.section("Prompt").get_by_role("link")) == ("new.pdf", INVOICE)
