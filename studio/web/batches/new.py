"""The page of a new batch: its graph, its rows as they will be read, its name and its limits."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nicegui import ui

from studio.errors import InputError, StudioError
from studio.graph.file_values import FileValue, files_in
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.service.batch import stored
from studio.service.batch.drafting import Draft, Reading, draft, file_channels, table_among
from studio.service.batch.manager import Limits
from studio.service.studio import Studio
from studio.service.workspace.project import GraphEntry
from studio.web.addresses import batch_address
from studio.web.batches.limits import LimitFields
from studio.web.batches.preview import preview
from studio.web.figures import counted
from studio.web.files.field import FileField
from studio.web.frame import Frame
from studio.web.kit import Banner, Button, Choice, Field, LinkButton, Text, TextBox, row, stack, tag
from studio.web.kit.parts import Tone
from studio.web.lists import keep_in_address
from studio.web.live import trouble_banner
from studio.web.values import as_text

_FILES_HINT = "One file of rows (.xlsx, .csv or .jsonl), or many files, such as PDFs, to run on each."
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
_MOST_NAMED = 5


class NewBatchPage:
    def __init__(self, studio: Studio, graphs: Sequence[GraphEntry], path: str) -> None:
        self._studio, self._lock = studio, asyncio.Lock()
        self._how, self._offered_name, self._is_starting = Reading(), "", False
        self._draft: Draft | None = None
        path = path or (graphs[0].path if len(graphs) == 1 else "")
        options = {"": "Choose a graph"} | {each.path: f"{each.name} ({each.path})" for each in graphs}
        with Frame("New batch", "Batches").sheet().props("role=main"):
            with tag("div"):
                Text("New batch", "s-heading", tag="h1")
                Text("Run a graph on each row of a spreadsheet, or on each of many files.", "s-muted")
            trouble_banner(studio)
            with stack("s-card s-batch-step"):
                with Field("Graph") as self._graph_field:
                    self._graph = Choice("Graph", {path: path} | options, path, self._choose_graph)
                self._files = FileField(
                    "Rows or files", multiple=True, on_change=self._choose_files, hint=_FILES_HINT
                )
            with stack("s-card s-batch-step") as self._rows_step:
                Text("Rows", tag="h2")
                self._options, self._preview = tag("div", "s-batch-fields"), stack()
            with stack("s-card s-batch-step"), tag("div", "s-batch-fields"):
                with Field("Name", "Each row's run is called NAME/KEY.") as self._name_field:
                    self._name = TextBox("Name", on_edit=lambda _: self._name_field.say(None))
                self._limits = LimitFields(Limits(None, 4))
            with row("s-batch-run"):
                self._summary = Text("", "s-muted s-grow", role="status")
                LinkButton("Cancel", "/batches")
                self._run = Button("Run", self._start, "play_arrow", look="primary")

    async def _choose_graph(self, path: str) -> None:
        keep_in_address(graph=path)
        await self._choose(each_file=None, into=None, channels={})

    async def _choose_files(self, _: object) -> None:
        table = self._draft and self._draft.table
        if table not in self._chosen_files():  # the choices were made for another table
            self._how = Reading(into=self._how.into)
        await self.reload()

    async def _choose(self, **choices: Any) -> None:
        self._how = replace(self._how, **choices)
        await self.reload()

    async def _match(self, column: str, channel: str) -> None:
        """A column that had this channel gives it up."""
        others = {name: None if its == channel else its for name, its in self._how.channels.items()}
        await self._choose(channels=others | {column: channel or None})

    def _chosen_files(self) -> list[FileValue]:
        return list(files_in(self._files.value))

    async def reload(self) -> None:
        async with self._lock:
            await self._read()

    async def _read(self) -> Bundle | None:
        """Read the rows for the graph as it now is, and show them."""
        path, files, bundle = self._graph.value, self._chosen_files(), None
        self._summary.text = "Reading…" if files else ""
        try:
            bundle = await self._bundle(path) if path else None
            self._graph_field.say(None)
        except StudioError as error:
            self._graph_field.say(str(error))
        found: Draft | None = None
        failure = None
        if bundle is not None and files:
            try:
                found = await asyncio.to_thread(draft, self._studio.files, bundle.graphs[0], files, self._how)
                await self._offer_name(found.name_for(path))
            except StudioError as error:
                failure = str(error)
        self._draft, self._rows_step.visible = found, bool(bundle and files)
        if bundle is not None and files:
            self._show_options(bundle.graphs[0], files)
            self._show_rows(bundle.graphs[0], failure)
        self._sum_up()
        return bundle

    async def _bundle(self, path: str) -> Bundle:
        """Opening an address must not run a Python file."""
        built = self._studio.python_graphs.built.get(path)
        if is_python_graph(path) and (built is None or built.is_stale()):
            raise InputError(
                "This graph is built in Python. Open it in the editor first, which runs its file."
            )
        return await self._studio.runs.bundle(path)

    async def _offer_name(self, wanted: str) -> None:
        """Once Run is pressed, the name that is shown stays. If it has been taken since, the page says so."""
        if self._name.value == self._offered_name and not (self._is_starting and self._offered_name):
            name = await asyncio.to_thread(stored.free_name, self._studio.database, wanted)
            if self._name.value == self._offered_name:
                self._name.value = self._offered_name = name

    def _show_options(self, graph: Graph, files: list[FileValue]) -> None:
        found, how, channels = self._draft, self._how, file_channels(graph)
        table = table_among(files, graph)
        with self._options.clear():
            if table and channels:
                options = {"": f"Each row of {table['name']}", "files": "Each file"}
                with Field("Run the graph on"):
                    chosen = "files" if how.each_file else ""
                    Choice("Run the graph on", options, chosen, lambda it: self._choose(each_file=bool(it)))
            if table is None or how.each_file:
                if channels:
                    self._option(
                        "Channel for the file", "into", {name: name for name in channels}, channels[0]
                    )
                return
            if found and len(found.rows.sheets) > 1:
                sheets = {name: name for name in found.rows.sheets}
                self._option("Sheet", "sheet", sheets, found.rows.sheet or "")
            elif how.sheet:  # it could not be read
                self._option("Sheet", "sheet", {"": "The first", how.sheet: how.sheet})
            columns = found.rows.columns if found else filter(None, [how.key])
            self._option("Key column", "key", {"": "The row's number"} | {name: name for name in columns})
            self._option("Decimal mark", "decimal", _MARKS)
            if how.encoding or (found and found.rows.encoding_note):
                self._option("Encoding", "encoding", _ENCODINGS)

    def _option(self, label: str, name: str, options: Mapping[str, str], usual: str = "") -> None:
        async def choose(value: str) -> None:
            afresh = (
                {"key": None, "channels": {}} if name in ("sheet", "encoding") else {}
            )  # the columns differ
            await self._choose(**afresh, **{name: value or None})

        with Field(label):
            Choice(label, options, getattr(self._how, name) or usual, choose)

    def _show_rows(self, graph: Graph, failure: str | None) -> None:
        with self._preview.clear():
            if (found := self._draft) is None:
                _notice(failure or "", "danger")
                return
            rows = found.rows
            if rows.problem:
                _notice(f"{rows.problem} Choose each column's channel below.", "danger")
            if found.unused and not rows.problem:
                named = ", ".join(found.unused[:_MOST_NAMED]) + (
                    "…" if len(found.unused) > _MOST_NAMED else ""
                )
                _notice(f"No valid row names {counted(len(found.unused), 'file')}: {named}", "warning")
            for warning in filter(None, (rows.encoding_note, *rows.warnings)):
                _notice(warning, "warning")
            preview(rows, graph, self._match if found.table else None)
            for note in rows.notes:
                Text(as_text(note), "s-muted s-small s-wrap")

    def _sum_up(self) -> None:
        rows = self._draft.rows.rows if self._draft and not self._draft.rows.problem else []
        valid = sum(row.problem is None for row in rows)
        invalid = len(rows) - valid
        self._run.text = f"Run {counted(valid, 'row')}" if valid else "Run"
        self._summary.text = f"{counted(invalid, 'invalid row')} will not run." if invalid else ""

    async def _start(self) -> None:
        if self._is_starting:  # this is the second click of two
            return
        self._is_starting = True
        self._run.set_enabled(False)
        name = None
        try:
            name = await self._submit()
        finally:
            self._is_starting = name is not None
            self._run.set_enabled(name is None)
        if name is not None:
            ui.navigate.to(batch_address(name))

    async def _submit(self) -> str | None:
        """Gives the batch's name if it has started. Otherwise the page says why not."""
        was_uploading = self._files.is_uploading
        await self._files.arrived()
        async with self._lock:
            seen = self._draft
            bundle, found, limits = await self._read(), self._draft, self._limits.read()
            if not self._graph.value:
                self._graph_field.say("Choose the graph to run.")
            if not self._chosen_files():
                self._files.set_error("Choose a file of rows, or the files to run on.")
            if bundle is None or found is None or limits is None:
                return None
            if found.rows.problem or all(row.problem is not None for row in found.rows.rows):
                raise InputError("No row can run yet. The preview says why.")
            if seen != found and (found.table or not was_uploading):
                raise InputError(
                    "The rows are now read as the preview shows. Check it, then press Run again."
                )
            name = self._name.value.strip() or self._offered_name
            new = stored.NewBatch(
                name,
                self._graph.value,
                bundle,
                found.origin,
                found.rows.columns,
                found.rows.rows,
                limits.budget,
                limits.concurrency,
            )
            try:
                stored.check_name(name)
            except InputError as error:
                self._name_field.say(str(error))
                return None
            try:
                await self._studio.batches.start(new)
            except stored.NameTaken as error:
                self._name_field.say(str(error))
                return None
            return name


def _notice(message: str, tone: Tone) -> None:
    Banner().classes("s-batch-notice").show(as_text(message), tone)
