import pytest
from playwright.sync_api import expect

from tests.browser.sketch import CHAIN, Sketch, middle
from tests.browser.waiting import idle
from tests.live_server import Server, until

NOTED = (
    CHAIN
    + "    notes:\n      why: {text: <b>Because</b>, node: a}\n      far: {text: Far, at: [-900, 900]}\n"
)


def texts(graph):
    return [note.text for note in graph.notes.values()]


def note(page, text):
    return idle(page).get_by_role("note").filter(has_text=text)


def is_within(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    sides = (("x", "width"), ("y", "height"))
    return all(b[at] <= a[at] and a[at] + a[size] <= b[at] + b[size] for at, size in sides)


def test_a_note_is_written_moved_widened_copied_and_deleted_with_the_mouse(project, page, axe):
    sketch, field = Sketch(project, page), page.get_by_label("Text of the note")
    page.get_by_role("button", name="Add Note").dblclick()
    expect(field).to_be_focused()
    page.keyboard.type("Check this\nfirst")
    sketch.saved(lambda graph: texts(graph) == ["Check this\nfirst"])  # while it is still being written
    assert axe(page) == []
    page.mouse.click(*sketch.beside("END", right=-300))
    expect(field).to_have_count(0)

    x, y = sketch.saved(lambda graph: graph.notes).notes["note"].at
    left, top = middle(note(page, "Check"))
    sketch.drag((left, top), (left - 52, top + 31))
    sketch.saved(lambda graph: graph.notes["note"].at == (x - 50, y + 30))
    left, top = middle(grip := note(page, "Check").locator("[data-widen]"))
    sketch.drag(grip, (left - 80, top))
    sketch.saved(lambda graph: graph.notes["note"].width == 160)

    note(page, "Check").dblclick()
    expect(field).to_be_focused()
    page.keyboard.type("!")
    sketch.press("Escape")
    expect(note(page, "first!")).to_have_attribute("data-selected", "true")
    sketch.press("ControlOrMeta+d")
    sketch.saved(lambda graph: texts(graph) == ["Check this\nfirst!"] * 2)
    idle(page)
    sketch.press("Delete")
    sketch.saved(lambda graph: list(graph.notes) == ["note"])
    sketch.press(*["ControlOrMeta+z"] * 3)
    sketch.saved(lambda graph: texts(graph) == ["Check this\nfirst"])


def test_a_note_is_worked_by_keys_and_stays_with_its_node(project, page):
    sketch = Sketch(project, page)
    sketch.select("b")
    sketch.press("t")
    page.keyboard.type("fn, l")  # Each would be a command of the canvas.
    sketch.press("Escape")
    x, y = sketch.saved(lambda graph: texts(graph) == ["fn, l"]).notes["note"].at
    expect(page.get_by_role("note", name="Note on b")).to_have_attribute("data-selected", "true")

    sketch.press("Shift+ArrowDown", "]")
    sketch.saved(lambda graph: (graph.notes["note"].at, graph.notes["note"].width) == ((x, y + 10), 260))
    sketch.press("c")
    sketch.answer("c")
    sketch.saved(lambda graph: graph.notes["note"].node == "c")
    sketch.select("c")
    sketch.press("Shift+ArrowUp", "F2")
    sketch.answer("d")
    sketch.saved(lambda graph: (graph.notes["note"].node, graph.notes["note"].at) == ("d", (x, y)))

    sketch.press("l")
    sketch.answer("Top")
    sketch.saved(lambda graph: graph.notes["note"].at is None)
    sketch.press("ControlOrMeta+f")
    sketch.answer("fn,")
    sketch.press("Enter")
    expect(page.get_by_label("Text of the note")).to_be_focused()
    sketch.press("ControlOrMeta+a", "Backspace", "Escape")
    sketch.saved(lambda graph: not graph.notes)

    before = project.read(sketch.name)
    sketch.press("/")
    sketch.answer("note")
    expect(page.get_by_label("Text of the note")).to_be_focused()
    sketch.press("Escape")
    expect(idle(page).locator(".gs-note")).to_have_count(0)
    assert project.read(sketch.name) == before


def test_a_note_that_is_changed_outside_while_one_types_keeps_both_texts(project, page):
    sketch = Sketch(project, page, NOTED)
    note(page, "Far").dblclick()
    project.write(sketch.name, NOTED.replace("text: Far", "text: Theirs").replace("Because", "Seen"))
    expect(note(page, "Seen")).to_be_visible()
    page.keyboard.type(" and mine")

    sketch.saved(lambda graph: texts(graph)[1:] == ["Theirs", "Far and mine"])
    expect(sketch.canvas.get_by_role("status")).to_contain_text("Both texts are kept")


def test_a_note_that_is_written_while_the_server_stops_is_saved_when_it_is_back(own_project, page):
    sketch, field = Sketch(own_project, page, NOTED), page.get_by_label("Text of the note")
    note(page, "Far").dblclick()
    expect(field).to_be_focused()

    own_project.server.kill()
    expect(page.get_by_role("status", name="Saving")).to_have_text("Offline")
    page.keyboard.type(" and dark")
    sketch.press("Escape")
    expect(page.locator(".s-canvas")).to_have_attribute("inert", "")
    with page.expect_event("load", timeout=180_000):
        own_project.server.start()

    sketch.saved(lambda graph: texts(graph)[1:] == ["Far and dark"])
    expect(field).to_be_focused()
    page.wait_for_function("!Object.keys(sessionStorage).some((item) => item.startsWith('studio-note'))")


@pytest.fixture
def served(tmp_path, project):
    with Server(tmp_path, unattended=True) as server:
        yield type(project)(server)


def test_a_read_only_page_fits_its_notes_and_changes_none(served, page):
    sketch = Sketch(served, page, NOTED)
    before = served.read(sketch.name)
    until(lambda: is_within(note(page, "Far"), sketch.canvas), "the note to be in view")

    note(page, "<b>Because</b>").dblclick()
    sketch.press("Delete", "t", "Enter")
    expect(idle(page).get_by_role("note")).to_have_count(2)
    expect(page.get_by_label("Text of the note")).to_have_count(0)
    assert served.read(sketch.name) == before
