"""The Export dialog: its preview is what downloads."""

import struct
from base64 import b64decode
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.exporting import choose, download, open_export
from tests.browser.inspector import Editor
from tests.browser.waiting import idle

DEBATE = (Path(__file__).parents[2] / "samples/debate/debate.graph.yaml").read_text(encoding="utf-8")
NOTE = "end the debate after one round"


def previewed(dialog):
    return b64decode(dialog.get_by_role("img").get_attribute("src").partition(",")[2])


def size(png):
    return struct.unpack(">II", png[16:24])


def test_a_slide_is_previewed_and_downloaded(project, page, axe):
    Editor(project, page, DEBATE)
    dialog = open_export(page)
    width, height = size(previewed(dialog))
    assert width < height
    expect(dialog.get_by_role("switch", name="Show the run")).to_have_count(0)
    choose(dialog, Direction="Left to right")
    width, height = size(previewed(dialog))
    assert width > height

    choose(dialog, Size="Slide (16:9)", Direction="Best fit", Colours="Dark")
    expect(dialog.get_by_role("status")).to_contain_text("g.png · 1920 × 1080 · smallest text 2")
    assert axe(page) == []
    shown = previewed(dialog)
    assert download(dialog) == ("g.png", shown)
    assert size(shown) == (1920, 1080)

    dialog = open_export(page)
    assert previewed(dialog) == shown  # the choices are kept
    choose(dialog, Format="SVG")
    assert NOTE.encode() in previewed(dialog)
    # Download does not wait for the preview here, and must still follow the last choice.
    dialog.get_by_role("switch", name="Show notes").click()
    name, content = download(dialog)
    assert (name, b">settled<" in content, NOTE.encode() in content) == ("g.svg", True, False)


def test_a_wrong_size_is_explained_and_text_and_pages_are_previewed(project, page):
    Editor(project, page, DEBATE)
    dialog = open_export(page)
    choose(dialog, Size="Custom")
    dialog.get_by_role("textbox", name="Width").fill("wide")
    expect(dialog).to_contain_text("Give the width as a whole number of pixels from 1 to 8,000")
    expect(dialog.get_by_role("button", name="Download")).to_be_disabled()
    dialog.get_by_role("textbox", name="Width").fill("640")
    dialog.get_by_role("textbox", name="Height").press_sequentially("480")
    expect(dialog.get_by_role("status")).to_contain_text("640 × 480")
    assert size(previewed(dialog)) == (640, 480)

    choose(dialog, Format="HTML")
    expect(dialog.get_by_role("combobox", name="Size")).to_have_count(0)
    exported = dialog.frame_locator("iframe")
    exported.get_by_role("button", name="settled").click()
    expect(exported.get_by_role("complementary")).to_contain_text(NOTE)

    choose(dialog, Format="Mermaid")
    text = dialog.locator("pre").text_content()
    dialog.get_by_role("button", name="Copy").click()
    idle(page)
    assert page.evaluate("navigator.clipboard.readText()") == text
    assert download(dialog) == ("g.mmd", text.encode())
    assert NOTE in text
