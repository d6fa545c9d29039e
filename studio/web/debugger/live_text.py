"""Text that changes many times a second."""

from __future__ import annotations

from nicegui import ui


class LiveText(ui.element, component="live_text.js"):
    """Text that is updated by a method call, since changing an element renders the whole page again.

    It must be made with its page: one made later may not be there yet to receive the first call.
    """

    def __init__(self, classes: str = "", tag: str = "div") -> None:
        super().__init__()
        self._shown = ""
        self.classes(classes).props["element"] = tag

    def show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self.run_method("show", text)
