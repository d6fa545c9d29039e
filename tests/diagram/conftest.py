import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome", "chrome"))
    executable = os.environ.get("STUDIO_TEST_BROWSER") or next(filter(None, found), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file. A console error, or a request for anything else, fails the test."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    page.set_default_timeout(90_000)
    file = tmp_path / "page.html"
    faults = []

    def refuse_others(route):
        if route.request.url == file.as_uri():
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    page.route("**/*", refuse_others)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []
