"""The bar that switches between the canvas, the bottom panel and the inspector on a phone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from studio.web.editor.code import code_pane
from studio.web.editor.page import Editor
from studio.web.kit import Button, tag

_ICONS = {"Graph": "hub", "Panels": "view_timeline", "Details": "info"}


class Panes:
    """The bar and its choice, which `panes.css` applies only in a narrow window."""

    def __init__(self, editor: Editor, redraw: Callable[[], None]) -> None:
        self._editor, self._redraw = editor, redraw
        with editor.frame.body, tag("nav", "s-panes", aria_label="Parts of the page"):
            self._buttons = {
                name: Button(name, partial(self._pick, name), icon, look="quiet")
                for name, icon in _ICONS.items()
            }
        self.show("Graph")
        editor.on_reveal(self.show)
        if pane := code_pane():
            pane.on_show(partial(self.show, "Panels"))

    def show(self, name: str) -> None:
        self._editor.frame.body.props["data-pane"] = name
        for other, button in self._buttons.items():
            button.props["aria-pressed"] = other == name

    def _pick(self, name: str) -> None:
        self.show(name)
        if name == "Panels":
            self._editor.dock.set_unfolded(True)
        self._redraw()
