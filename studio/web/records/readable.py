"""A value laid out for reading: labels and values, small tables, and files by their names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.readable import columns_of, in_words, is_figure, is_simple, label_of
from studio.web.files.chip import file_chip, file_chips
from studio.web.kit import Text, tag
from studio.web.values import MOST_SHOWN, as_text, show_value

T = TypeVar("T")

_MOST_VALUES, _MOST_CHARACTERS, _DEEPEST = 1500, 5 * MOST_SHOWN, 6


def show_readable(value: Json) -> None:
    if isinstance(value, dict | list):
        _Layout().draw(value, 0)
    else:
        show_value(value)


class _Layout:
    """Draws only so much of a value, and says where it leaves something out."""

    def __init__(self) -> None:
        self._values, self._characters = _MOST_VALUES, _MOST_CHARACTERS

    def draw(self, value: Json, depth: int) -> None:
        if is_file(value):
            file_chip(value)
        elif is_simple(value):
            Text(self._words(value), "s-wrap" if value or value == 0 else "s-muted")
        elif depth >= _DEEPEST:
            Text(self._words(as_text(value)), "s-wrap s-mono")
        elif isinstance(value, dict):
            with tag("dl", "s-facts"):
                for key in self._some(list(value), "dt"):
                    wide = {} if is_simple(value[key]) else {"data_wide": ""}
                    Text(as_text(label_of(key), 200), tag="dt", **wide)
                    with tag("dd", **wide):
                        self.draw(value[key], depth + 1)
        elif all(map(is_file, value)):
            file_chips(value)
        elif columns := columns_of(value):
            self._table(value, columns)
        elif all(map(is_simple, value)):
            with tag("ul", "s-bullets"):
                for item in self._some(value, "li"):
                    Text(self._words(item), "s-wrap", tag="li")
        else:
            with tag("div", "s-items"):
                for item in self._some(value, "div"):
                    self.draw(item, depth + 1)

    def _table(self, items: list[Json], columns: list[str]) -> None:
        figures = [
            key for key in columns if all(item.get(key) is None or is_figure(item[key]) for item in items)
        ]
        looks = {key: {"data_figure": ""} if key in figures else {} for key in columns}
        with tag("div", "s-small-table", tabindex="0"), tag("table", "s-table"):
            with tag("tr"):
                for key in columns:
                    Text(as_text(label_of(key), 200), tag="th", scope="col", **looks[key])
            for item in self._some(items, "caption"):
                with tag("tr"):
                    for key in columns:
                        Text(self._words("" if item.get(key) is None else item[key]), tag="td", **looks[key])

    def _some(self, items: list[T], note_tag: str) -> Iterator[T]:
        for index, item in enumerate(items):
            if self._values <= 0 or self._characters <= 0:
                Text(
                    f"{len(items) - index:,} more are not shown.", "s-muted s-small s-left-out", tag=note_tag
                )
                return
            yield item

    def _words(self, value: Json) -> str:
        text = as_text(in_words(value))
        self._values, self._characters = self._values - 1, self._characters - len(text)
        return text
