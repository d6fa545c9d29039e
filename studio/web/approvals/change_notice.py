"""A notice of what changed elsewhere while a dialog was open. It is at the top, far from the answers."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from studio.web.diff import Changes, draw_changes
from studio.web.kit import Button, DelayedButtons, Dialog, Text, icon, row
from studio.web.values import as_text


class ChangeNotice(ui.element):
    def __init__(self, dialog: Dialog) -> None:
        with dialog.head.parent_slot or dialog:
            super().__init__()
        self.classes("s-stack s-news").props("role=alert tabindex=-1 data-tone=warning").move(target_index=1)
        self.is_unread = False
        """Whether it shows changes that the person has not yet confirmed seeing."""
        self.visible = False

    def tell(self, text: str) -> ui.element:
        """Show a message, and return the element that takes its buttons."""
        self.visible, self.is_unread = True, False
        with self.clear(), row():
            icon("warning")
            Text(as_text(text, 600), "s-grow s-wrap")
            return DelayedButtons()

    def show_changes(self, text: str, changes: Changes, on_read: Callable[[], object]) -> None:
        def read() -> None:
            if not button.is_deleted:  # by later changes, which have a button of their own
                self.is_unread = False
                button.delete()
                self.run_method("focus")
                on_read()

        with self.tell(text):
            button = Button("I have seen this", read).classes("s-small")
        if changes:
            with self:
                draw_changes(changes)
        self.is_unread = True

    def hide(self) -> None:
        self.visible = self.is_unread = False
        self.clear()
