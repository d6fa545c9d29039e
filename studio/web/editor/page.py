"""One tab's editor. It lays the panels out, and keeps them in step with the graph that the canvas shows."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from nicegui import background_tasks, ui

from studio.diagram.overlay import Overlay
from studio.errors import InputError, Problem, StudioError
from studio.graph.model import Graph
from studio.service.studio import Studio
from studio.service.workspace.document import Change, Document
from studio.service.workspace.watcher import FileChange
from studio.web.canvas import Canvas, Selection
from studio.web.canvas.rows import trigger_of
from studio.web.editor.code import CodePane
from studio.web.editor.context import EditorContext
from studio.web.editor.dock import Dock, Grip
from studio.web.editor.export import ExportButton
from studio.web.editor.inspector import Inspector
from studio.web.editor.large_editor import SeenBy
from studio.web.editor.node_form import FormActions
from studio.web.editor.places import GRAPH, Address, is_rename_done
from studio.web.editor.problems import ProblemList
from studio.web.editor.tools import EditingTools
from studio.web.editor.triggers.firings import Firings
from studio.web.editor.unsaved import Unsaved
from studio.web.frame import Frame, graph_address
from studio.web.kit import Banner, Text, reporting, tag
from studio.web.kit.kept_text import Keeper, Key

NodePath = tuple[str, ...]


class Editor:
    """The editor page for a file's document, or for a read-only graph with its `problems`."""

    def __init__(
        self, studio: Studio, path: str, source: Document | Graph, problems: Sequence[Problem] = ()
    ) -> None:
        self.studio, self.path, self.source = studio, path, source
        self.overlay: Callable[[], Overlay | None] = lambda: None
        self.seen_by: SeenBy = lambda node: asyncio.sleep(0)
        self.pin_output: Callable[[NodePath], object] | None = None
        self.try_trigger: Callable[[str], object] | None = None
        self._client = ui.context.client
        self._root = self._context = EditorContext(studio, source, problems)
        self._ran: Graph | None = None
        self._is_stale = self._has_connected = False
        self._flagged: tuple[object, ...] = ()
        self._listeners: defaultdict[str, list[Callable[..., object]]] = defaultdict(list)
        self._visited: dict[Document, EditorContext] = {}
        self._lay_out()
        self._client.on_delete(studio.watcher.subscribers.add(self._files_changed))
        if isinstance(source, Document):
            self._client.on_delete(source.subscribe(self._root_changed))
            self._visit(source, self._root)
        self._client.on_disconnect(studio.drafts.flush)
        self._catch_up()
        self._load_info()

    @property
    def graph(self) -> Graph:
        return self._root.graph

    @property
    def problems(self) -> Sequence[Problem]:
        return self._root.problems

    def on_select(self, listener: Callable[[Selection], object]) -> None:
        self._listeners["select"].append(listener)

    def on_navigate(self, listener: Callable[[NodePath], object]) -> None:
        self._listeners["navigate"].append(listener)

    def on_breakpoints(self, listener: Callable[[set[NodePath]], object]) -> None:
        self._listeners["breakpoints"].append(listener)

    def on_change(self, listener: Callable[[], object]) -> None:
        self._listeners["change"].append(listener)

    def on_reveal(self, listener: Callable[[str], object]) -> None:
        """It hears which part of the page must be in sight: "Details" or "Panels"."""
        self._listeners["reveal"].append(listener)

    def show_version(self, ran: Graph | None) -> None:
        """Show a version of the graph that ran, or with `None` the page's own graph again."""
        self._ran = ran
        self.canvas.show(ran or self.source)
        self._soon()

    def show_dock(self, tab: str) -> None:
        self.dock.open(tab)
        self.dock.set_unfolded(True)

    async def flush(self) -> None:
        """Apply what is being typed, and save. Raises if a file is then not what this tab shows."""
        await self.studio.drafts.flush()
        await self._unsaved.refuse()
        await self.studio.flush()
        for document in self._visited:
            is_needed = document.unsaved or document is self.source
            if is_needed and document.status not in ("saved", "saving"):
                raise InputError(
                    f"{document.path} is not saved as it is shown. See the notice above the canvas."
                )

    def _lay_out(self) -> None:
        self.frame = Frame(self._title())
        with self.frame.body.classes("s-editor"):
            with tag("main", "s-stage"):
                self.notice = Banner()
                trouble = Banner()
                with tag("div", "s-canvas"):
                    self.canvas = Canvas(
                        self.source,
                        open_document=self.studio.documents.open,
                        on_select=self._selected,
                        on_activate=self._activated,
                        on_navigate=self._navigated,
                        on_breakpoints=lambda paths: self._tell("breakpoints", paths),
                    )
                self.dock = Dock()
            Grip("Width of the inspector", "--inspector-width", "x", 340, 280)
            actions = FormActions(
                edit_agent=lambda name: self._inspector.open(self._context, "Agents", name),
                edit_code=lambda ref: self._code().open(self._context, ref),
                write_function=lambda node: self._code().write_function(self._context, node),
                open_subgraph=lambda name: self.canvas.open((*self.canvas.path, name)),
                seen_by=lambda node: self.seen_by(node),
                pin_output=lambda: self.pin_output,
                try_trigger=lambda: self.try_trigger,
            )
            self._inspector = Inspector(self.canvas, actions)
            self._unsaved = Unsaved(self.studio.drafts, self._reveal)
        self.side = self._inspector.tabs
        self._firings = Firings(self.canvas, lambda: self._context, self._soon)
        self._problems = ProblemList(self.dock, self._go_to)
        with self.frame.lead:
            Text("Graphs", "s-crumb", tag="a", href="/")
            self._heading = Text("", "s-title s-clip", tag="h1")
        with self.frame.tools:
            ExportButton(self._graph_to_export, lambda: self.overlay())
        self._tools = (
            None
            if self.studio.unattended
            else EditingTools(
                self.studio, self.frame, self.canvas, self.dock, trouble, lambda: self._context, self._unsaved
            )
        )
        if self._tools:
            self._tools.save_status.on_connect(self._connected)
            self._unsaved.texts.finders[GRAPH] = self._show_field
            self._unsaved.texts.changes.add(lambda _: self._unsaved.follow(self._has_field))

    def _code(self) -> CodePane:
        if self._tools is None:
            raise InputError("`studio serve` does not open code. To edit it, run `studio edit`.")
        return self._tools.code

    def _title(self) -> str:
        named = self._ran if self._ran and self.studio.unattended else self.graph
        return named.name or self.path.rpartition("/")[2].partition(".graph.")[0]

    def _tell(self, event: str, *news: object) -> None:
        for listener in self._listeners[event]:
            with self._client:
                if inspect.isawaitable(result := listener(*news)):
                    background_tasks.create(result, name=event, context=self._client)

    def _soon(self) -> None:
        """Schedule one refresh of the panels, so that they see only the last of a gesture's changes."""
        if not self._is_stale:
            self._is_stale = True
            asyncio.get_running_loop().call_soon(self._catch_up)

    def _catch_up(self) -> None:
        self._is_stale = False
        if self._client.is_deleted:
            return
        context = self._context
        with self._client:
            self._heading.text = self._title()
            self.frame.set_title(self._title())
            if self._tools:
                self._tools.follow(list(self._visited))
            self._inspector.follow(context)
            self._firings.follow()
            self._unsaved.follow(self._has_field)
            self._problems.show(context.problems)
            if (flagged := (context, context.problems)) != self._flagged:
                self._flagged = flagged
                self.canvas.set_problems(context.problems)

    def _connected(self) -> None:
        """Fields take no change from elsewhere while their tab is away, since it may be typing in them."""
        self._soon()
        if self._has_connected:
            self._load_info()
        self._has_connected = True

    def _visit(self, document: Document, context: EditorContext) -> None:
        """Follow a graph for as long as this page lasts: its edits may fail to save after it is left."""
        if document not in self._visited:
            self._client.on_delete(document.subscribe(lambda change: self._changed(document, change)))
        self._visited[document] = context

    def _changed(self, document: Document, change: Change) -> None:
        self._soon()
        if change.kind == "graph" and (moves := self._visited[document].follow_renames(change.before)):
            for old, new in moves.items():
                self._unsaved.texts.rename(old.key, new.key)
            self._inspector.follow_renames(moves)

    def _has_field(self, key: Key) -> bool:
        if key[0] != GRAPH:
            return True
        address = Address.of(key)
        return address.path != self._context.within or address.is_in(self._context.graph)

    async def _show_field(self, key: Key) -> None:
        address = Address.of(key)
        if address.path != self.canvas.path:
            with suppress(StudioError):  # Its text is then offered without the field.
                await self.canvas.open(address.path)
        if address.path == self.canvas.path and address.is_in(self._context.graph):
            self._inspector.show(self._context, address)
        elif (kept := self._unsaved.texts.held.get(key)) and is_rename_done(kept, self._context.graph):
            self._unsaved.texts.discard(key)

    def _reveal(self, field: Keeper) -> None:
        self._tell("reveal", "Panels" if self.dock in field.part.ancestors() else "Details")

    def _root_changed(self, change: Change) -> None:
        if change.kind == "graph":
            self._tell("change")
        elif change.kind == "path" and self._root.document:
            self.path = self._root.document.path
            with self._client:
                address = json.dumps(graph_address(self.path))  # The query names the run that is shown.
                ui.run_javascript(f"history.replaceState(history.state, '', {address} + location.search)")

    def _files_changed(self, changes: list[FileChange]) -> None:
        for context in (self._root, self._context):
            context.note(changes)
        self._load_info()

    def _load_info(self) -> None:
        async def look(tools: EditingTools) -> None:
            await tools.follow_files()
            self._soon()

        if self._tools:
            background_tasks.create_lazy(look(self._tools), name=f"project_info {self._client.id}")

    def _navigated(self, path: NodePath) -> None:
        shown = self.canvas.document or self.canvas.graph
        self._context = self._root if shown is self.source else EditorContext(self.studio, shown)
        self._context.within = path
        if self._context.document:
            self._visit(self._context.document, self._context)
        self._soon()
        self._load_info()
        self._tell("navigate", path)

    async def _selected(self, selection: Selection) -> None:
        self._soon()
        self._tell("select", selection)
        if selection.trigger is not None:  # A run has nothing to say about it.
            self.side.open("Settings")
        if self._tools:
            await self._tools.follow_selection()

    async def _activated(self, name: str | None) -> None:
        """`name` is a node's, or `None` for the selected trigger."""
        if name is not None and self._tools and (ref := self._tools.call_of([name])):
            with reporting():
                await self._tools.code.open(self._context, ref)
        else:
            self._catch_up()
            self._inspector.focus()

    def _go_to(self, problem: Problem) -> None:
        graph, (section, _, name) = self._context.graph, (problem.field or "").partition(".")
        if problem.edge is not None and problem.edge < len(graph.edges):
            self.canvas.select_edge(graph.edges[problem.edge])
            self.side.open("Settings")
        elif problem.node is not None and problem.node in graph.nodes:
            self.canvas.focus(problem.node)
            self.side.open("Settings")
        elif (trigger := trigger_of(problem, graph)) is not None:
            self.canvas.select_trigger(trigger)
            self.side.open("Settings")
        elif tab := {"state": "Channels", "agents": "Agents"}.get(section):
            self._inspector.open(self._context, tab, name)
        else:
            self._inspector.open(self._context, "Settings")

    async def _graph_to_export(self) -> Graph:
        await self.studio.drafts.flush()
        await self._unsaved.refuse()
        return self.canvas.graph
