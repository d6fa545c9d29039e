"""Long lists that change while they are read: a page at a time, redrawing only the lines that differ."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, TypeVar

from nicegui import ui

from studio.web.kit import IconButton, Text

T = TypeVar("T")
E = TypeVar("E", bound=ui.element)

_KEEP = """(values) => {
  const address = new URL(location);
  for (const [name, value] of Object.entries(values)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(history.state, "", address);
}"""


class KeyedList(Generic[T, E]):
    """Keeps a container's children in step with keyed values. Unchanged ones keep their focus and menus.

    A click is lost if its line is drawn afresh meanwhile. So a line stays while its value's `signature` does,
    and its owner changes the rest in place.
    """

    def __init__(
        self,
        container: ui.element,
        draw: Callable[[T], E],
        signature: Callable[[T], object] = lambda value: value,
    ) -> None:
        self._container, self._draw, self._signature = container, draw, signature
        self._drawn: dict[str, tuple[object, E]] = {}

    def __getitem__(self, key: str) -> E:
        return self._drawn[key][1]

    def show(self, values: Mapping[str, T]) -> None:
        for key, (signature, line) in list(self._drawn.items()):
            if key not in values or self._signature(values[key]) != signature:
                line.delete()
                del self._drawn[key]
        for index, (key, value) in enumerate(values.items()):
            if key not in self._drawn:
                with self._container:
                    self._drawn[key] = self._signature(value), self._draw(value)
            if self._container.default_slot.children[index] is not (line := self._drawn[key][1]):
                line.move(target_index=index)


def keep_in_address(**values: str) -> None:
    """Set these parameters of the page's address, for Back and a reload. Empty ones are dropped."""
    ui.run_javascript(f"({_KEEP})({json.dumps(values)})")


class Pager(ui.element):
    """Buttons that move `offset` and then call `reload`. It is hidden while one page holds everything.

    With a `name`, the page's number is that parameter of the address. Otherwise it opens at the item `first`.
    """

    def __init__(self, size: int, reload: Callable[[], object], name: str = "", first: int = 0) -> None:
        super().__init__()
        self.size, self._total, self._reload, self._name = size, 0, reload, name
        self.offset = self._usual = first // size * size
        page = ui.context.client.request.query_params.get(name, "") if name else ""
        if page.isdecimal() and len(page) < 10:
            self.offset = (int(page) - 1) * size
        with self.classes("s-row s-pager"):
            self._range = Text("", "s-muted s-small", aria_live="polite")
            self._back = [
                IconButton("First page", "first_page", lambda: self._move(-self._total)),
                IconButton("Previous page", "chevron_left", partial(self._move, -size)),
            ]
            self._forward = [
                IconButton("Next page", "chevron_right", partial(self._move, size)),
                IconButton("Last page", "last_page", lambda: self._move(self._total)),
            ]

    def fit(self, total: int) -> int:
        """Set the length of the list. Returns the offset, moved back if its page is gone."""
        self._total = total
        self.offset = max(min(self.offset, (total - 1) // self.size * self.size), 0)
        self.visible = total > self.size
        self._range.text = f"{self.offset + 1:,}–{min(self.offset + self.size, total):,} of {total:,}"
        for button in self._back:
            button.set_enabled(self.offset > 0)
        for button in self._forward:
            button.set_enabled(self.offset + self.size < total)
        return self.offset

    def _move(self, by: int) -> object:
        self.offset += by
        self.fit(self._total)
        if self._name:
            page = "" if self.offset == self._usual else str(self.offset // self.size + 1)
            keep_in_address(**{self._name: page})
        return self._reload()  # the button awaits it, if it is async
