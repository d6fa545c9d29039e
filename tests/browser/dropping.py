"""Giving files to a page as a user does, and finding them there."""

import json
from base64 import b64encode

from playwright.sync_api import expect

from tests.browser.waiting import idle

_PASTE_IMAGE = """async (data) => {
    const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
    const picture = new Blob([bytes], {type: "image/png"});
    await navigator.clipboard.write([new ClipboardItem({"image/png": picture})]);
}"""


def drop(target, *paths):
    """Drag files or folders from outside the browser, and let go of them over the middle of `target`."""
    expect(target).to_be_visible()
    box, page = idle(target.page) and target.bounding_box(), target.page
    at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **at})
    session.detach()


def paste_image(page, png):
    page.evaluate(_PASTE_IMAGE, b64encode(png).decode())
    page.keyboard.press("ControlOrMeta+v")


def downloaded(link):
    with link.page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


class Held:
    """Keeps the page's requests to an address waiting, until each is let through or answered."""

    def __init__(self, page, address):
        self._page, self._routes = page, []
        page.route(address, lambda route: self._routes.append(route))

    def next(self):
        while not self._routes:
            idle(self._page)
        return self._routes.pop(0)

    def refuse_next(self, detail):
        self.next().fulfill(status=503, body=json.dumps({"detail": detail}))
