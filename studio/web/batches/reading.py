"""The choices of how a new batch's files are read. Only those that apply to its files are offered."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.service.batch.drafting import Draft, Reading, table_among
from studio.service.batch.row_files import file_channels
from studio.service.batch.rows import WORKBOOK_SUFFIXES
from studio.web.kit import Choice, Field, tag

_MARKS = {"": "Work it out", "point": "Point: 1,234.5", "comma": "Comma: 1.234,5"}
_ENCODINGS = {
    "": "Work it out",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_LABELS = {
    "each_file": "Run the graph on",
    "into": "Channel for the file",
    "sheet": "Sheet",
    "key": "Key column",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
}
# The readers' messages name the options of the command line.
_PAGE_TERMS = {
    "Name a hidden one with --sheet": "Choose a hidden one above",
    "Add --decimal comma or --decimal point": "Choose the decimal mark above",
    "name its encoding, as in --encoding cp1250": "choose its encoding above",
    "give --encoding another name": "choose another encoding above",
}


def in_page_terms(message: str) -> str:
    for option, choice in _PAGE_TERMS.items():
        message = message.replace(option, choice)
    return message


class ReadingChoices:
    """`how` holds what has been chosen, and `on_change` hears of each choice."""

    def __init__(self, on_change: Callable[[], Awaitable[None]]) -> None:
        self.how, self._on_change = Reading(), on_change
        self._fields: dict[str, tuple[Field, Choice]] = {}
        with tag("div", "s-batch-fields"):
            for name, label in _LABELS.items():
                with Field(label) as field:
                    self._fields[name] = field, Choice(label, [], "", partial(self._choose, name))

    async def match(self, column: str, channel: str) -> None:
        """A column that had this channel gives it up."""
        others = {name: None if its == channel else its for name, its in self.how.channels.items()}
        self.how = replace(self.how, channels=others | {column: channel or None})
        await self._on_change()

    async def _choose(self, name: str, value: str) -> None:
        changes: dict[str, Any] = {name: bool(value) if name == "each_file" else value or None}
        if name in ("sheet", "encoding"):  # the columns may be others
            changes |= {"key": None, "channels": {}}
        self.how = replace(self.how, **changes)
        await self._on_change()

    def show(
        self, graph: Graph, files: Sequence[FileValue], found: Draft | None, sheets: Sequence[str]
    ) -> None:
        offered = {
            name: (options, value) for name, options, value in self._offers(graph, files, found, sheets)
        }
        for name, (field, choice) in self._fields.items():
            field.visible = name in offered
            if name in offered:
                choice.set_options(offered[name][0])
                choice.value = offered[name][1] or ""

    def _offers(
        self, graph: Graph, files: Sequence[FileValue], found: Draft | None, sheets: Sequence[str]
    ) -> Iterator[tuple[str, Mapping[str, str], str | None]]:
        how, channels, table = self.how, file_channels(graph), table_among(files, graph)
        if table and channels:
            yield (
                "each_file",
                {"": f"Each row of {table['name']}", "files": "Each file"},
                "files" * how.each_file,
            )
        if table is None or how.each_file:
            if channels:
                yield "into", {name: name for name in channels}, how.into or channels[0]
            return
        if len(sheets) > 1 or (sheets and not found):
            sheet = found.rows.sheet if found else how.sheet
            yield "sheet", ({} if sheet else {"": "Choose a sheet"}) | {name: name for name in sheets}, sheet
        columns = found.rows.columns if found else filter(None, [how.key])
        yield "key", {"": "The row's number"} | {name: name for name in columns}, how.key
        yield "decimal", _MARKS, how.decimal
        is_text = not table["name"].lower().endswith(WORKBOOK_SUFFIXES)
        if is_text and (how.encoding or found is None or found.rows.encoding_note):
            yield "encoding", _ENCODINGS, how.encoding
