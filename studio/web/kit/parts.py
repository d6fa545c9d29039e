"""Text, icons and the boxes that hold them."""

from __future__ import annotations

from typing import Any, Literal

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Tone = Literal["plain", "accent", "ok", "warning", "danger"]


def _set_attributes(element: ui.element, classes: str, attributes: dict[str, Any]) -> None:
    # Set one by one: the string form of `props` would parse users' text.
    element.classes(classes)
    element.props.update({name.replace("_", "-"): value for name, value in attributes.items()})


def set_prop(element: ui.element, name: str, value: object) -> None:
    """Setting a property sends the element again, even if the value is the same."""
    if element.props.get(name) != value:
        element.props[name] = value


def tag(name: str, classes: str = "", **attributes: Any) -> ui.element:
    """Any HTML element. An attribute's underscores become hyphens."""
    element = ui.element(name)
    _set_attributes(element, classes, attributes)
    return element


class Text(TextElement):
    """Text that can be changed through `.text`."""

    def __init__(self, text: str = "", classes: str = "", *, tag: str = "div", **attributes: Any) -> None:
        super().__init__(tag=tag, text=text)
        _set_attributes(self, classes, attributes)


def row(classes: str = "", **attributes: Any) -> ui.element:
    return tag("div", f"s-row {classes}", **attributes)


def stack(classes: str = "", **attributes: Any) -> ui.element:
    return tag("div", f"s-stack {classes}", **attributes)


def icon(name: str, classes: str = "") -> ui.element:
    """A Material icon, as decoration."""
    return tag("span", f"s-icon {classes}", data_icon=name, aria_hidden="true")


def tile(name: str, hue: str) -> ui.element:
    """An icon on a tinted square, as on a node's card."""
    return icon(name, "s-tile").style(f"--hue: {hue}")


def chip(text: str, tone: Tone = "plain") -> Text:
    return Text(text, "s-chip", tag="span", data_tone=tone)


def code_block(text: str) -> Text:
    return Text(text, "s-code", tag="pre", tabindex="0")


def fold(title: str, *, is_open: bool = False) -> ui.element:
    """A section that opens and closes. Returns its content."""
    with tag("details", "s-fold", open=is_open):
        Text(title, tag="summary")
        return stack()


def unfold(content: ui.element) -> None:
    """Open the section whose content `fold` returned."""
    next(content.ancestors()).props["open"] = True
