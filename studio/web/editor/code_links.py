"""Links to lines of the project's Python, as in a traceback. They open in the Code tab."""

from __future__ import annotations

import re
from functools import partial

from studio.service.workspace.python_files import own_python_file
from studio.web.editor.code import code_pane
from studio.web.kit import Text, tag
from studio.web.kit.buttons import perform

# A frame's first line, and the line of code that it quotes. An exception group draws bars before both.
_FRAME = re.compile(r'^[ |]*File ("(.+)", line (\d{1,9}))(?=.*(?:\n[ |]* {4}(.+))?)', re.MULTILINE)
_PLACE = re.compile(r"(.+?\.py):(\d{1,9})(?=: )")


def code_link(text: str, path: str, line: int, quoted: str = "") -> None:
    """`text` as a link to a line of a file. It is plain text where the Code tab cannot open that file."""
    pane = code_pane()
    if pane is None or (own := own_python_file(pane.project, path)) is None:
        Text(text, tag="span")
        return
    link = Text(text, "s-code-link", tag="button", type="button", title="Open in the Code tab")
    link.on("click", lambda: perform(partial(pane.open_file, own, line, quoted)), args=[])


def draw_traceback(text: str) -> None:
    passed = 0
    with tag("pre", "s-code", tabindex="0"):
        for frame in _FRAME.finditer(text):
            Text(text[passed : frame.start(1)], tag="span")
            code_link(frame[1], frame[2], int(frame[3]), frame[4] or "")
            passed = frame.end(1)
        Text(text[passed:], tag="span")


def draw_error(text: str) -> None:
    """An error's message. One from an import has no traceback, and begins with its place instead."""
    place = _PLACE.match(text)
    with tag("div", "s-wrap"):
        if place:
            code_link(place[0], place[1], int(place[2]))
        Text(text[place.end() if place else 0 :], tag="span")
