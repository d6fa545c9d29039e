"""What has been entered in a part of a page, as a flat list that can be stored and entered again.

It holds text as it was typed, so it serves also where that text gives no valid value. `kept_text.js` reads
the same list from the page.
"""

from __future__ import annotations

from collections.abc import Iterator

from nicegui import ui

Entered = str | bool | int
Entries = list[list[Entered]]  # each a kind and a value


class Enterable(ui.element):
    """An element that holds one thing that the user enters. Its `data-entry` says which kind."""

    def entered(self) -> Entered:
        raise NotImplementedError

    async def enter(self, value: Entered) -> None:
        """Take `value`, and show whatever else the page shows for it."""
        raise NotImplementedError

    def never_keep(self) -> None:
        """Leave it out of what is stored, as for a field that may be given a secret."""
        self.props.pop("data-entry", None)


def entries_of(part: ui.element) -> Entries:
    return [[each.props["data-entry"], each.entered()] for each in _enterables(part)]


def texts_of(entries: Entries) -> list[str]:
    return [str(value) for kind, value in entries if kind == "text" and value]


async def enter_all(part: ui.element, entries: Entries) -> bool:
    """Returns False, perhaps halfway, if `part` has other fields than the entries came from."""
    found = _enterables(part)
    for kind, value in entries:
        if (each := next(found, None)) is None or each.props["data-entry"] != kind:
            return False
        if each.entered() != value:
            await each.enter(value)
    return next(found, None) is None


def _enterables(part: ui.element) -> Iterator[Enterable]:
    """Lazy, since entering a choice or a number of rows makes the fields that follow."""
    if isinstance(part, Enterable) and "data-entry" in part.props:
        yield part
    for child in part.default_slot.children:
        if "data-keep" not in child.props:
            yield from _enterables(child)
