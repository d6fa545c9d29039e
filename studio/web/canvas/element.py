"""The canvas as a NiceGUI element: what the page can ask of it, and what it does with the user's gestures."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from nicegui import background_tasks, events, ui

from studio.errors import InputError, Problem, StudioError
from studio.graph.edits.clipboard import copy_nodes
from studio.graph.kinds import KINDS, SubgraphNode
from studio.graph.model import Edge, Graph
from studio.runtime.alone import RUN_ALONE
from studio.service.workspace.document import Change, Document
from studio.web import idle
from studio.web.canvas.breadcrumbs import Breadcrumbs, OpenDocument, Source, graph_of
from studio.web.canvas.browser_tables import BrowserTables
from studio.web.canvas.editing import Editing
from studio.web.canvas.graph_sync import GraphSync
from studio.web.canvas.job_queue import JobQueue
from studio.web.canvas.overlay import EdgeState, NodeRun
from studio.web.canvas.recipes import offers, recipe
from studio.web.canvas.rows import edge_id
from studio.web.canvas.selection import Selection, successor
from studio.web.kit.buttons import perform

T = TypeVar("T")
NodePath = tuple[str, ...]
Callback = Callable[[T], object]

_HERE = Path(__file__).parent
# A wheel holds the bundle; a checkout has it where it was built.
BUNDLE = (_HERE if (_HERE / "dist").is_dir() else _HERE.parents[2] / "static") / "dist/studio_canvas.js"
_RUN_FRAME_SECONDS = 0.06


class Canvas(ui.element, component=BUNDLE):
    """Shows a `Document` to edit, or a `Graph` to read. It fills its parent."""

    def __init__(
        self,
        source: Source,
        *,
        open_document: OpenDocument,
        on_select: Callback[Selection],
        on_activate: Callback[str | None],
        on_navigate: Callback[NodePath],
        on_breakpoints: Callback[set[NodePath]],
    ) -> None:
        if self.component is None:
            raise StudioError("The canvas has not been built. Run `pip install -e .` in the checkout.")
        super().__init__()
        self.selection = Selection()
        self.breakpoints: set[NodePath] = set()
        self._open_document, self._offers_breakpoints = open_document, True
        self._run_alone: Callable[[], object] = lambda: None
        self._on_select, self._on_activate = on_select, on_activate
        self._on_navigate, self._on_breakpoints = on_navigate, on_breakpoints
        self._tables = BrowserTables(lambda message: self.run_method("receive", message))
        self._sync = GraphSync(self._tables)
        self._jobs = JobQueue(self._draw)
        self._unsubscribe: Callable[[], object] = lambda: None
        self._bind(Breadcrumbs(source, source))
        self._tables.patch("page", {"offers": offers()})
        idle.busy_while(lambda: self._jobs.is_waiting or self._tables.is_waiting)
        self.on("gesture", self._handle)
        self._jobs.redraw()

    @property
    def graph(self) -> Graph:
        return graph_of(self._breadcrumbs.shown)

    @property
    def document(self) -> Document | None:
        """The document that takes edits; `None` when the graph shown is read-only."""
        return self._breadcrumbs.shown if isinstance(self._breadcrumbs.shown, Document) else None

    @property
    def path(self) -> NodePath:
        """The subgraph nodes that lead from the root to the graph shown."""
        return self._breadcrumbs.path

    def show(self, source: Source) -> None:
        """Show another version of the root graph, keeping the view, and the open subgraph if it has that."""

        async def descend() -> None:
            try:
                await self._go(source, self.path)
            except StudioError:
                await self._go(source, ())

        if self.path:
            self._jobs.soon(descend)
        elif source is not self._breadcrumbs.root:
            before = self.graph
            self._bind(Breadcrumbs(source, source))
            self._changed(Change("graph", before))
            self._notify(self._on_navigate, ())

    async def open(self, path: Iterable[str]) -> None:
        """Show a subgraph, by the names of the nodes that lead to it."""
        async with self._jobs.exclusive():
            await self._go(self._breadcrumbs.root, tuple(path))

    def select(self, *names: str) -> None:
        self._select(Selection(list(names)))

    def focus(self, name: str) -> None:
        """Select a node and bring it into view."""
        self._select(Selection([name]), reveal=True)

    def select_group(self, name: str) -> None:
        self._select(Selection(group=name))

    def select_trigger(self, name: str) -> None:
        self._select(Selection(trigger=name), reveal=True)

    def select_edge(self, edge: Edge) -> None:
        """Select an edge, with its start brought into view."""
        self._call("select", **Selection([edge.source]).row(), reveal=True)
        self._select(Selection(edges=[edge]))

    def add(self, kind: str, name: str | None = None, **fields: Any) -> None:
        """Add a node after the selected one, or else in a free spot in view."""
        self._call("add", recipe=recipe(kind, name, **fields))

    def search(self) -> None:
        self._call("search")

    def shortcuts(self, keys: Mapping[str, str]) -> None:
        """List the page's own shortcuts in the help sheet, such as `{"Run": "Mod+Enter"}`."""
        self._tables.patch("page", {"shortcuts": list(keys.items())})

    def offer_run(self, run: Callable[[], object]) -> None:
        """Put "Run this node" in the menu of each node that can run alone. `run` is for the selected one."""
        self._run_alone = run
        kinds = [name for name, kind in KINDS.items() if issubclass(kind, RUN_ALONE)]
        self._tables.patch("page", {"alone": kinds})

    def set_problems(self, problems: Iterable[Problem]) -> None:
        self._sync.show_problems(self.graph, problems)

    def set_functions(self, calls: Iterable[str]) -> None:
        """Offer these functions in the search. Call it when the Python changes: its jumps are read again."""
        self._tables.patch("page", {"offers": offers(calls)})
        self._jobs.when_quiet(self._read_python)

    def offer_breakpoints(self, is_offered: bool) -> None:
        """If not, those that a run has are still shown."""
        self._offers_breakpoints = is_offered
        self._tables.patch("page", {"fixedBreakpoints": not is_offered})

    def set_breakpoints(self, paths: Iterable[NodePath]) -> None:
        self.breakpoints = set(paths)
        self._tables.replace("breakpoints", {at[-1]: True for at in self.breakpoints if at[:-1] == self.path})

    def set_pins(self, marks: Mapping[str, tuple[str, str]]) -> None:
        """For each marked node of the graph shown, a `Pin`'s look and its text."""
        self._tables.replace(
            "pins", {name: {"look": look, "text": text} for name, (look, text) in marks.items()}
        )

    def set_firings(self, facts: Mapping[str, Iterable[Mapping[str, object]]]) -> None:
        """For each trigger, the lines of its card: each a `Fact` of static/src/protocol.ts."""
        self._tables.replace("firings", {name: list(lines) for name, lines in facts.items()})

    def show_run(self, nodes: Mapping[str, NodeRun], edges: Mapping[Edge, EdgeState | None]) -> None:
        """Set what a run shows on the nodes and edges. A burst of changes is sent as one."""
        runs = {name: run.row() for name, run in nodes.items()}
        lit = {edge_id(edge): state for edge, state in edges.items()}
        self._tables.replace("runs", runs, within=_RUN_FRAME_SECONDS)
        self._tables.replace("lit", lit, within=_RUN_FRAME_SECONDS)
        if self._sync.set_jumps(edge for edge, state in edges.items() if state):
            self._jobs.redraw()

    def clear_run(self) -> None:
        self.show_run({}, {})

    async def _handle(self, event: events.GenericEventArguments) -> None:
        gesture, text, refusal = event.args, None, None
        try:
            async with self._jobs.exclusive():
                text = await self._perform(gesture)
        except StudioError as error:
            refusal = str(error)
        finally:
            self._tables.call("reply", id=gesture["id"], text=text, refusal=refusal)
            self._tables.flush()

    async def _perform(self, gesture: Mapping[str, Any]) -> str | None:
        match gesture:
            case {"do": "ready"}:
                self._send_selection(reveal=False)
                self._tables.start()
            case {"do": "select", "nodes": nodes, "edges": ids, "notes": notes, "group": group}:
                edges = [self._sync.edges[key] for key in ids if key in self._sync.edges]
                names = [name for name in nodes if name in self._sync.places]
                self.selection = Selection(names, edges, group, notes, gesture.get("trigger"))
                self._notify(self._on_select, self.selection)
            case {"do": "activate", "node": name}:
                node = self.graph.nodes.get(name)
                if isinstance(node, SubgraphNode) and node.graph:
                    await self._go(self._breadcrumbs.root, (*self.path, name))
                elif node:
                    self._notify(self._on_activate, name)
            case {"do": "open_trigger"}:
                self._notify(self._on_activate, None)
            case {"do": "leave", "depth": depth}:
                await self._go(self._breadcrumbs.root, self.path[:depth])
            case {"do": "run"}:
                self._notify(lambda _: perform(self._run_alone), None)
            case {"do": "breakpoint", "node": name}:
                if self._offers_breakpoints:
                    self._break_at(self.breakpoints ^ {(*self.path, name)})
            case {"do": "copy", "nodes": names, "notes": notes}:
                if self.graph.nodes.keys().isdisjoint(names) and not notes:
                    raise InputError("Select the nodes to copy first. Start and End cannot be copied.")
                corners = self._sync.note_corners(notes)
                return await asyncio.to_thread(copy_nodes, self.graph, names, self._sync.places, corners)
            case {"do": "write_note", "path": path} if tuple(path) != self.path:
                raise InputError("This note belongs to another graph. Go back there to save it.")
            case _:
                return await self._edit(gesture)
        return None

    async def _edit(self, gesture: Mapping[str, Any]) -> str | None:
        if self.document is None:
            raise InputError("The graph shown is read-only.")
        result = await Editing(self.document, self._sync).perform(gesture)
        if result.made:
            await self._jobs.catch_up()
            self.selection = result.made
            self._send_selection(reveal=result.reveal)
            self._notify(self._on_select, self.selection)
        if result.title is not None:
            self._tables.call("remark", title=result.title, remarks=result.remarks)
        return result.text

    def _bind(self, breadcrumbs: Breadcrumbs) -> None:
        self._unsubscribe()
        self._breadcrumbs = breadcrumbs
        self._sync.keep_places()
        self._unsubscribe = self.document.subscribe(self._changed) if self.document else lambda: None

    async def _go(self, root: Source, path: NodePath) -> None:
        breadcrumbs = await Breadcrumbs.follow(root, path, self._open_document)
        if breadcrumbs.shown is self._breadcrumbs.shown and path == self.path:
            self._breadcrumbs = breadcrumbs
            return
        moved = path != self.path
        self._bind(breadcrumbs)
        if moved:
            self._sync.forget()
            self.selection = Selection()
        self._jobs.redraw()
        await self._jobs.catch_up()
        if moved:
            self.clear_run()
            self.set_problems([])
            self.set_breakpoints(self.breakpoints)
        self._notify(self._on_navigate, path)
        self._notify(self._on_select, self.selection)

    def _changed(self, change: Change) -> None:
        if change.kind != "graph":
            return
        old, new = change.before, self.graph
        self._jobs.redraw()
        if new.nodes is not old.nodes or new.edges is not old.edges:
            self._jobs.when_quiet(self._read_python)
        if (selection := self.selection.after(old, new)) != self.selection:
            self._select(selection)
        here = {at for at in self.breakpoints if at[:-1] == self.path}
        renamed = {(*self.path, successor(at[-1], old.nodes, new.nodes) or at[-1]) for at in here}
        if renamed != here:
            self._break_at(self.breakpoints - here | renamed)

    async def _draw(self) -> None:
        if not self._sync.places:
            await self._sync.find_jumps(self.graph)
        await self._sync.draw(self.graph)
        self._tables.patch(
            "page", {"editable": self.document is not None, "crumbs": self._breadcrumbs.crumbs()}
        )

    async def _read_python(self) -> None:
        """Find the jumps in the graph's Python. It reads files, so it is debounced and delays no edit."""
        if await self._sync.find_jumps(self.graph):
            self._jobs.redraw()

    def _select(self, selection: Selection, *, reveal: bool = False) -> None:
        changed, self.selection = selection != self.selection, selection

        self._jobs.soon(lambda: self._send_selection(reveal=reveal))
        if changed:
            self._notify(self._on_select, selection)

    def _send_selection(self, *, reveal: bool) -> None:
        self._tables.call("select", **self.selection.row(), reveal=reveal)

    def _break_at(self, paths: set[NodePath]) -> None:
        self.set_breakpoints(paths)
        self._notify(self._on_breakpoints, set(paths))

    def _call(self, call: str, **arguments: Any) -> None:
        self._jobs.soon(lambda: self._tables.call(call, **arguments))

    def _notify(self, callback: Callback[T], value: T) -> None:
        if self.is_deleted:
            return
        # The change may have come from another tab, in whose context this runs.
        with self.client:
            if inspect.isawaitable(result := callback(value)):
                background_tasks.create(result, name="canvas callback", context=self.client)

    def _handle_delete(self) -> None:
        self._unsubscribe()
        super()._handle_delete()
