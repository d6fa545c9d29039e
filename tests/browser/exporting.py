"""The Export dialog, as a user works it."""

from tests.browser.waiting import idle


def open_export(page):
    page.get_by_role("button", name="Export").click()
    dialog = page.get_by_role("dialog", name="Export")
    dialog.wait_for()
    idle(page)
    return dialog


def choose(dialog, **choices):
    for label, option in choices.items():
        dialog.get_by_role("combobox", name=label).select_option(label=option)
    idle(dialog.page)


def download(dialog):
    """The file's name and its content."""
    with dialog.page.expect_download() as started:
        dialog.get_by_role("button", name="Download").click()
    dialog.wait_for(state="detached")
    return started.value.suggested_filename, started.value.path().read_bytes()


def export(page, format, **choices):
    dialog = open_export(page)
    choose(dialog, Format=format, **choices)
    return download(dialog)
