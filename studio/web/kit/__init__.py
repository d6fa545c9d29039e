"""The widgets that all pages are made of: plain HTML elements, styled by `kit.css`.

Whatever text they are given is shown as text, never as markup.
"""

from studio.web.kit.buttons import Button, IconButton, LinkButton, Menu
from studio.web.kit.dialogs import DelayedButtons, Dialog, ask_name
from studio.web.kit.inputs import Choice, Field, Switch, TextBox
from studio.web.kit.notices import Banner, empty_state, reporting, toast
from studio.web.kit.parts import Text, chip, code_block, fold, icon, row, set_prop, stack, tag, tile
from studio.web.kit.tabs import Tabs

__all__ = [
    "Banner",
    "Button",
    "Choice",
    "DelayedButtons",
    "Dialog",
    "Field",
    "IconButton",
    "LinkButton",
    "Menu",
    "Switch",
    "Tabs",
    "Text",
    "TextBox",
    "ask_name",
    "chip",
    "code_block",
    "empty_state",
    "fold",
    "icon",
    "reporting",
    "row",
    "set_prop",
    "stack",
    "tag",
    "tile",
    "toast",
]
