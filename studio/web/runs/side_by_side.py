"""One channel's two values, side by side. Folded stretches and further differences open on a click."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from nicegui import ui

from studio.graph.file_values import FileValue
from studio.web.differences import Fold, Line, Row
from studio.web.files.chip import file_chips
from studio.web.kit import Button, Text, tag

_PAGE = 100


class Rows:
    """Rows that are read a page at a time. Making one reads its first page, so do that in a thread."""

    def __init__(
        self, rows: Iterable[Row | Fold], size: int = _PAGE, files: Sequence[list[FileValue]] = ()
    ) -> None:
        self.files = files  # those that only the one side has, and only the other
        rest = _opened(rows)
        self.page, after = list(islice(rest, size)), next(rest, None)
        self.rest = None if after is None else chain([after], rest)


def _opened(rows: Iterable[Row | Fold]) -> Iterator[Row | Fold]:
    for each in rows:
        yield from each.rows if isinstance(each, Fold) and not each.is_long else [each]


def draw(rows: Rows) -> None:
    if any(rows.files):
        with tag("div", "s-sides"):
            for files in rows.files:
                file_chips(files).classes("s-side-files")
    for each in rows.page:
        if isinstance(each, Fold):
            _opener(f"{each.size} the same", each.rows)
        else:
            with tag("div", "s-sides", data_differs=each.differs or None):
                _line(each.old, "del" if each.differs else "div")
                _line(each.new, "ins" if each.differs else "div")
    if rows.rest is not None:
        _opener("Show more", rows.rest)


def _line(line: Line | None, name: str) -> None:
    if line is None:
        tag("div", "s-side-none")
    elif all(kind == "text" for kind, _ in line):
        Text("".join(text for _, text in line), tag=name)
    else:
        with tag(name):
            for kind, text in line:
                Text(text, "s-side-gap" if kind == "gap" else "", tag="mark" if kind == "mark" else "span")


def _opener(label: str, hidden: Iterable[Row | Fold]) -> None:
    unread = [hidden]

    async def show() -> None:
        if unread:  # not on a second click
            rows = await asyncio.to_thread(Rows, unread.pop())
            if not place.is_deleted:
                with place.clear():
                    draw(rows)
                ui.run_javascript(f"getHtmlElement({place.id}).focus({{preventScroll: true}})")

    with tag("div", "s-side-more", tabindex="-1") as place:
        Button(label, show, "unfold_more", look="quiet").classes("s-small")
