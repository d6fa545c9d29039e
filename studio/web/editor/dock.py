"""The tabs under the canvas, which fold down to their strip, and the grips that resize the panels."""

from __future__ import annotations

from typing import Literal

from nicegui import ui

from studio.web.kit import IconButton, Tabs


class Grip(ui.element, component="grip.js"):
    """A resize handle. It sets the CSS `variable` to its distance from the window's right or bottom edge."""

    def __init__(self, label: str, variable: str, axis: Literal["x", "y"], initial: int, least: int) -> None:
        super().__init__()
        self.props.update(label=label, variable=variable, axis=axis, initial=initial, least=least)


class Dock(Tabs):
    def __init__(self) -> None:
        self._grip = Grip("Height of the bottom panel", "--dock-height", "y", 260, 120)
        super().__init__("Bottom panel")
        self.classes("s-dock")
        with self.tools:
            self._fold = IconButton(
                "Bottom panel", "expand_less", lambda: self.set_unfolded(not self.is_unfolded)
            )
        self._fold.classes("s-small")
        self.set_unfolded(False)
        self.on_open(lambda _: self.set_unfolded(True))

    def set_unfolded(self, is_unfolded: bool) -> None:
        self.is_unfolded = self._grip.visible = self.props["data-unfolded"] = is_unfolded
        icon = "expand_more" if is_unfolded else "expand_less"
        self._fold.props.update({"aria-expanded": is_unfolded, "data-icon": icon})
