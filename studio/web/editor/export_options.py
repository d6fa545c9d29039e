"""The choices of the Export dialog."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from studio.diagram.export import PICTURES
from studio.diagram.overlay import Overlay
from studio.diagram.slide import SLIDE
from studio.errors import InputError
from studio.web.kit import Choice, Field, Switch, TextBox, row

MOST_PIXELS = 8000

_FORMATS = {"png": "PNG", "svg": "SVG", "html": "HTML", "mmd": "Mermaid", "dot": "DOT", "py": "Python"}
_USES = {
    "png": "A picture that goes anywhere.",
    "svg": "A picture that is sharp at any size.",
    "html": "A page with pan, zoom and each node's settings, prompts included.",
    "mmd": "Text for Markdown viewers that draw Mermaid.",
    "dot": "Text for Graphviz.",
    "py": "Code that builds the same graph. Save it beside the graph.",
}
_SIZES = {"own": "Fit the graph", "slide": "Slide (16:9)", "custom": "Custom"}
_DIRECTIONS = {"TD": "Top down", "LR": "Left to right"}


@dataclass(frozen=True)
class Choices:
    format: str = "png"
    size: str = "own"
    width: str = str(SLIDE[0])
    height: str = ""
    direction: str = ""
    theme: str = "light"
    notes: bool = True
    run: bool = False

    @property
    def size_in_use(self) -> str | None:
        return self.size if self.format in ("png", "svg") else None

    def options(self, overlay: Overlay | None) -> dict[str, Any]:
        """The keywords for `draw`."""
        is_custom = self.size_in_use == "custom"
        return {
            "theme": self.theme,
            "direction": self.direction or None,
            "width": _pixels("width", self.width) if is_custom else None,
            "height": _pixels("height", self.height) if is_custom else None,
            "slide": self.size_in_use == "slide",
            "notes": self.notes,
            "overlay": overlay if self.run and self.format in PICTURES else None,
        }


def _pixels(side: str, text: str) -> int | None:
    if not (text := text.strip()):
        return None
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MOST_PIXELS):
        raise InputError(
            f"Give the {side} as a whole number of pixels from 1 to {MOST_PIXELS:,}, or leave it empty."
        )
    return int(text)


class ChoicesForm:
    """Shows only the choices that apply to the format."""

    def __init__(
        self,
        choices: Choices,
        on_change: Callable[[Choices], Awaitable[None]],
        has_notes: bool,
        has_run: bool,
    ) -> None:
        self._choices, self._on_change, self._has_run = choices, on_change, has_run
        with Field("Format") as self._format:
            Choice("Format", _FORMATS, choices.format, partial(self._set, "format"))
        with Field("Size") as self._size:
            Choice("Size", _SIZES, choices.size, partial(self._set, "size"))
        with row("s-export-sides") as self._sides:
            for side, value in (("Width", choices.width), ("Height", choices.height)):
                with Field(side):
                    TextBox(side, value, on_edit=partial(self._set, side.lower()), placeholder="Automatic")
        with Field("Direction") as self._direction:
            self._directions = Choice("Direction", (), choices.direction, partial(self._set, "direction"))
        with Field("Colours") as self._theme:
            Choice("Colours", {"light": "Light", "dark": "Dark"}, choices.theme, partial(self._set, "theme"))
        Switch("Show notes", choices.notes, partial(self._set, "notes")).set_visibility(has_notes)
        self._run = Switch("Show the run", choices.run, partial(self._set, "run"))
        self._show()

    async def _set(self, name: str, value: Any) -> None:
        self._choices = replace(self._choices, **{name: value})
        self._show()
        await self._on_change(self._choices)

    def _show(self) -> None:
        format, size = self._choices.format, self._choices.size_in_use
        self._format.say(_USES[format], "plain")
        self._size.visible, self._sides.visible = size is not None, size == "custom"
        self._direction.visible = self._theme.visible = format != "py"
        self._directions.set_options(
            {"": "Best fit" if size == "slide" else "As on the canvas"} | _DIRECTIONS
        )
        self._run.visible = self._has_run and format in PICTURES
