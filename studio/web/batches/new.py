"""The page of a new batch: its graph, its rows as they will be read, its name and its limits."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from posixpath import dirname

from nicegui import ui

from studio.errors import InputError, StudioError
from studio.graph.file_values import FileValue, files_in
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.service.batch import stored
from studio.service.batch.batches import Limits
from studio.service.batch.drafting import Draft, Reading, draft, sheets_in, table_among
from studio.service.studio import Studio
from studio.service.workspace.project import GraphEntry
from studio.web.addresses import batch_address
from studio.web.batches.limits import LimitFields
from studio.web.batches.preview import Preview
from studio.web.batches.reading import ReadingChoices, in_page_terms
from studio.web.figures import counted
from studio.web.files.field import FileField
from studio.web.files.project_files import offer_project_files
from studio.web.frame import Frame
from studio.web.kit import Banner, Button, Choice, Field, LinkButton, Text, TextBox, row, stack, tag
from studio.web.kit.parts import Tone
from studio.web.lists import keep_in_address
from studio.web.live import trouble_banner
from studio.web.values import as_text

_FILES_HINT = "One file of rows (.xlsx, .csv or .jsonl), or many files, such as PDFs, to run on each."
_MOST_NAMED = 5


class NewBatchPage:
    def __init__(self, studio: Studio, graphs: Sequence[GraphEntry], path: str) -> None:
        self._studio, self._lock = studio, asyncio.Lock()
        self._offered_name, self._is_starting = "", False
        self._table: FileValue | None = None  # that the choices were made for
        self._draft: Draft | None = None
        path = path or (graphs[0].path if len(graphs) == 1 else "")
        options = {"": "Choose a graph"} | {each.path: f"{each.name} ({each.path})" for each in graphs}
        options |= {built: built for built in sorted(studio.python_graphs.built)}
        with Frame("New batch", "Batches").sheet().props("role=main"):
            with tag("div"):
                Text("New batch", "s-heading", tag="h1")
                Text("Run a graph on each row of a spreadsheet, or on each of many files.", "s-muted")
            trouble_banner(studio)
            with stack("s-card s-batch-step"):
                with Field("Graph") as self._graph_field:
                    self._graph = Choice(
                        "Graph", options | {path: options.get(path, path)}, path, self._choose_graph
                    )
                self._files = FileField(
                    "Rows or files", multiple=True, on_change=lambda _: self.reload(), hint=_FILES_HINT
                )
                with self._files.head:
                    offer_project_files(
                        studio, self._files, lambda: studio.folder / dirname(self._graph.value)
                    )
            with stack("s-card s-batch-step") as self._rows_step:
                Text("Rows", tag="h2")
                self._choices = ReadingChoices(self.reload)
                self._notices = stack("s-batch-notices")
                self._preview = Preview(self._choices.match)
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
        self._choices.how = replace(self._choices.how, each_file=False, into=None, channels={})
        await self.reload()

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
        failure, sheets = None, []
        if bundle is not None and (table := table_among(files, bundle.graphs[0])) != self._table:
            self._table, self._choices.how = table, Reading(into=self._choices.how.into)
        if bundle is not None and files:
            try:
                found = await asyncio.to_thread(
                    draft, self._studio.files, bundle.graphs[0], files, self._choices.how
                )
                sheets = found.rows.sheets
                await self._offer_name(found.name_for(path))
            except StudioError as error:
                failure = str(error)
                sheets = await asyncio.to_thread(sheets_in, self._studio.files, self._table)
        self._draft, self._rows_step.visible = found, bool(bundle and files)
        if bundle is not None and files:
            self._choices.show(bundle.graphs[0], files, found, sheets)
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

    def _show_rows(self, graph: Graph, failure: str | None) -> None:
        self._preview.visible = self._draft is not None
        with self._notices.clear():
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
        self._preview.show(rows, graph, may_match=found.table is not None)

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
    Banner().classes("s-batch-notice").show(as_text(in_page_terms(message)), tone)
