"""The items of one visit of a map, each of which can be opened alone."""

from __future__ import annotations

from functools import partial

from nicegui import ui

from studio.runtime.trace.visits import STANDINGS, Visit
from studio.web.debugger.navigator import Navigator
from studio.web.debugger.notes import section
from studio.web.debugger.tree import preview
from studio.web.debugger.view import View
from studio.web.kit import Text, chip, tag
from studio.web.kit.buttons import perform
from studio.web.kit.parts import Tone
from studio.web.lists import KeyedList, Pager

_PAGE = 10
_TONES: dict[str, Tone] = {
    "done": "ok",
    "failed": "danger",
    "running": "accent",
    "retrying": "warning",
    "paused": "warning",
}


class Items:
    def __init__(self, view: View, navigator: Navigator, visit: Visit) -> None:
        self._view, self._navigator, self._visit, self._items = view, navigator, visit, visit.items or ()
        with section("Items"):
            self._lines = KeyedList(tag("div"), self._line)
            self._pager = Pager(_PAGE, self.draw)

    def draw(self) -> None:
        start = self._pager.fit(len(self._items))
        standings = dict.fromkeys(range(start, min(start + _PAGE, len(self._items))), "done")
        for place in sorted(self._view.places, key=lambda each: -STANDINGS.index(each.standing)):
            for lane in place.lane.outwards():
                if lane.owner is self._visit and lane.item in standings:
                    standings[lane.item] = place.standing if place.standing in _TONES else "waiting"
        self._lines.show({str(item): (item, standing) for item, standing in standings.items()})

    def _line(self, shown: tuple[int, str]) -> ui.element:
        item, standing = shown
        with tag("button", "s-row s-map-item", type="button") as line:
            Text(f"Item {item + 1:,}", "s-strong", tag="span")
            Text(preview(self._items[item]), "s-muted s-grow s-clip", tag="span")
            chip(standing, _TONES.get(standing, "plain"))
        return line.on("click", partial(perform, self._navigator.open, self._visit.inner(item)), args=[])
