"""Messages to the user: toasts, banners and empty states."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nicegui import ui

from studio.errors import StudioError
from studio.web.kit.parts import Text, Tone, icon, row, stack

_ICONS = {"plain": "info", "accent": "info", "ok": "check_circle", "warning": "warning", "danger": "error"}


def toast(message: str, tone: Tone = "plain") -> None:
    seconds = 8 if tone in {"warning", "danger"} else 3
    ui.notify(message, icon=_ICONS[tone], classes=f"s-toast s-toast-{tone}", timeout=seconds * 1000)


@contextmanager
def reporting() -> Iterator[None]:
    """Show a `StudioError` raised in the block as a toast."""
    client = ui.context.client  # The element that was clicked may be gone by the time the error comes.
    try:
        yield
    except StudioError as error:
        with client:
            toast(str(error), "danger")


class Banner(ui.element):
    """A strip with a message, hidden until `show`. Buttons go in what `show` returns."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("s-banner s-row").props("role=alert")
        self.visible = False

    def show(self, message: str, tone: Tone = "warning") -> ui.element:
        self.props["data-tone"] = tone
        self.visible = True
        with self.clear():
            icon(_ICONS[tone])
            Text(message, "s-grow s-wrap")
            return row()

    def hide(self) -> None:
        if self.visible:
            self.visible = False
            self.clear()


def empty_state(icon_name: str, title: str, hint: str = "") -> ui.element:
    """Says why there is nothing here. Buttons go in what it returns."""
    with stack("s-empty"):
        icon(icon_name)
        Text(title, "s-strong")
        if hint:
            Text(hint, "s-muted s-wrap")
        return row()
