"""Buttons, links that look like them, and menus."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Literal

from nicegui import ui

from studio.web.kit.notices import reporting
from studio.web.kit.parts import Text

Look = Literal["primary", "plain", "quiet", "danger"]
Action = Callable[[], Any]


async def perform(action: Callable[..., Any], *arguments: Any) -> None:
    """Run a widget's handler, sync or async, showing a `StudioError` as a toast."""
    # In the page's own context, since a handler often redraws the widget that called it.
    with ui.context.client, reporting():
        result = action(*arguments)
        # `dialog.close` gives its dialog back, and awaiting a dialog opens it.
        if inspect.isawaitable(result) and not isinstance(result, ui.element):
            await result


class Button(Text):
    """A button. Its action may be async, and a `StudioError` from it is shown as a toast."""

    def __init__(
        self, label: str, action: Action | None = None, icon: str | None = None, *, look: Look = "plain"
    ) -> None:
        super().__init__(label, "s-button", tag="button", type="button", data_look=look)
        if icon:
            self.props["data-icon"] = icon
        if action:
            self.on("click", lambda: perform(action), args=[])

    def set_enabled(self, enabled: bool) -> None:
        if self.props.get("disabled", False) == enabled:
            self.props["disabled"] = not enabled


class IconButton(Button):
    """A button that shows only its icon. The label is its name and its tooltip."""

    def __init__(self, label: str, icon: str, action: Action | None = None) -> None:
        super().__init__("", action, icon, look="quiet")
        self.classes("s-icon-button")
        self.props.update({"aria-label": label, "title": label})


class LinkButton(Text):
    def __init__(self, label: str, address: str, icon: str | None = None, *, look: Look = "plain") -> None:
        super().__init__(label, "s-button", tag="a", href=address, data_look=look)
        if icon:
            self.props["data-icon"] = icon


_ARROWS = """(event) => {
  const items = [...event.currentTarget.querySelectorAll("[role^=menuitem]")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
}"""


class Menu(ui.menu):
    """A menu that drops from the button inside which it is made."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self.classes("s-menu").props('role=menu auto-close anchor="bottom right" self="top right"')
        self.props.update({"aria-label": label, "offset": [0, 4], "transition-duration": 0})
        self.on("keydown", js_handler=_ARROWS)

    def item(self, label: str, action: Action, icon: str | None = None) -> Button:
        with self:
            return Button(label, action, icon, look="quiet").props("role=menuitem")


class MenuOption(Button):
    """A menu item that is on or off, and leaves its menu open."""

    def __init__(self, label: str) -> None:
        super().__init__(label, look="quiet")
        self.props("role=menuitemcheckbox").on("click.stop", lambda: self._set(not self.is_on), args=[])
        self._set(False)

    def _set(self, is_on: bool) -> None:
        self.is_on = is_on
        self.props.update(
            {"aria-checked": is_on, "data-icon": "check_box" if is_on else "check_box_outline_blank"}
        )
