"""Dialogs. Each is made for one question, and removed once it has closed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from nicegui import ui

from studio.errors import StudioError
from studio.web.kit.buttons import Button
from studio.web.kit.inputs import Field, TextBox
from studio.web.kit.parts import Text, row, stack


class Dialog(ui.dialog):
    """A titled dialog: fill `body` and `actions`, then `open()` it, or await it for what `submit` gives."""

    def __init__(self, title: str, *, width: int = 440) -> None:
        # Made at the page's root, so that redrawing the panel that opened it does not close it.
        with ui.context.client.layout:
            super().__init__()
        self.props.update({"aria-label": title, "transition-duration": 100, "no-route-dismiss": True})
        self.on("hide", self.delete, args=[])
        with self, stack("s-dialog").style(f"width: {width}px"):
            with row() as self.head:
                self._title = Text(title, "s-dialog-title s-grow s-wrap", tag="h2")
            self.body = stack("s-dialog-body")
            self.actions = row("s-dialog-actions")

    def set_title(self, title: str) -> None:
        self._title.text = self.props["aria-label"] = title


class DelayedButtons(ui.element, component="delayed_buttons.js"):
    """Holds buttons that ignore presses at first, which may be meant for what was there before."""


def ask_name(title: str, yes: str, use: Callable[[str], Awaitable[object]], value: str = "") -> None:
    """Ask for a name and `use` it. If that raises a `StudioError`, the dialog stays open and says why."""
    lock = asyncio.Lock()

    async def submit() -> None:
        async with lock:  # A second Enter or click must not use the name again.
            if not dialog.value or box.is_refused:
                return
            try:
                await use(box.value.strip())
            except StudioError as error:
                field.say(str(error))
            else:
                dialog.close()

    dialog = Dialog(title)
    with dialog.body, Field("Name") as field:
        box = TextBox("Name", value, on_enter=submit, autofocus=True)
    with dialog.actions:
        Button("Cancel", dialog.close)
        Button(yes, submit, look="primary")
    dialog.open()
