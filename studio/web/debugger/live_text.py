"""Text that changes many times a second."""

from __future__ import annotations

from nicegui import ui


class LiveText(ui.element, component="live_text.js"):
    """Any change to an ordinary element has the browser render the whole page again, and a call does not.

    So it must be made with its page: one made later may not be there yet to hear the first call.
    """

    def __init__(self, classes: str = "", tag: str = "div") -> None:
        super().__init__()
        self._shown = ""
        self.classes(classes).props["element"] = tag

    def show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self.run_method("show", text)
