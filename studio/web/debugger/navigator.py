"""Chooses the graph that the canvas shows during a run, and reveals the nodes that need attention.

The graph stays editable whenever it can: only going back to a step that ran on another version pins that one.
A read-only page always shows the version that ran.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress

from studio.errors import StudioError
from studio.graph.fields import START
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph
from studio.runtime.bundle import Bundle
from studio.runtime.trace.visits import Entry, Lane
from studio.service.traces import LiveTrace
from studio.service.workspace.document import Document
from studio.web.debugger.view import View
from studio.web.editor.page import Editor

THIS_RUN = "This run"


class Navigator:
    """Steers the canvas. `version` is given if the editor's graph has no file, and so cannot change."""

    def __init__(self, editor: Editor, view: View, version: str | None) -> None:
        self._editor, self._view, self._canvas = editor, view, editor.canvas
        self._version, self._measured = version, None if version is None else editor.graph
        self._has_file = version is None and not is_python_graph(editor.path)
        self._pinned: str | None = None
        self._served: str | None = None  # the file's version, which a read-only page does not follow
        self._shown_entry: Entry | None = None
        self._noticed: object = None
        self._held: set[str] = set()

    @property
    def has_changed(self) -> bool:
        """Whether the graph's file is no longer the version that the run is on."""
        run = self._view.run
        return run is not None and self._is_editable and self._version not in (None, run.trace.version)

    @property
    def hides_the_file(self) -> bool:
        """Whether the canvas shows a version that ran, in the place of a graph that could be edited."""
        return self._pinned is not None and self._is_editable

    @property
    def shows_earlier_version(self) -> bool:
        """Whether an unattended server shows a version of the graph that it no longer serves."""
        run = self._view.run
        return run is not None and self._served not in (None, (self._view.entry or run.trace).version)

    @property
    def _is_editable(self) -> bool:
        return isinstance(self._editor.source, Document)

    def files_changed(self) -> None:
        if self._has_file:
            self._measured = None  # a subgraph may have changed
            self._view.redraw()

    async def reveal(self, lane: Lane, node: str | None) -> None:
        with suppress(StudioError):  # the graph shown may have lost that subgraph
            if lane.address != self._canvas.path:
                await self._canvas.open(lane.address)
            if node is None or node not in (START, *self._canvas.graph.nodes):
                self._canvas.select()
            else:
                self._canvas.focus(node)

    async def open(self, lane: Lane | None) -> None:
        """Show one item of a map or one call of a subgraph alone; with `None`, the whole run again."""
        before = self._view.lane
        self._view.open(lane)
        self._view.go_to(None)
        if lane is not None and lane.owner is not None:
            await self.reveal(lane, None)
        elif before is not None and before.owner is not None:
            await self.reveal(before.owner.lane, before.owner.node)

    async def draw(self) -> None:
        run, entry = self._view.run, self._view.entry
        if run is not None and self._has_file and self._measured is not self._editor.graph:
            self._measured = graph = self._editor.graph
            self._version = await asyncio.to_thread(self._digest, graph)
            if self._editor.studio.unattended:
                self._served = await asyncio.to_thread(self._digest, None)
        await self._pin(run, entry)
        if entry is not self._shown_entry and entry is not None:
            await self.reveal(entry.lane, entry.node)
            self._editor.side.open(THIS_RUN)
        self._shown_entry = entry
        if run is not None and entry is None:
            await self._notice(run)

    def _digest(self, graph: Graph | None) -> str:
        """The version of a graph, or with `None` of the file as it stands."""
        studio = self._editor.studio
        try:
            bundle = Bundle.gathered(graph or studio.project.read_graph(self._editor.path))
            return bundle.version(studio.folder).digest
        except StudioError:
            return ""  # like no version that ran

    async def _pin(self, run: LiveTrace | None, entry: Entry | None) -> None:
        wanted = None
        if run is not None and (entry is not None or not self._is_editable):
            version = (entry or run.trace).version
            # A graph built in Python is run as its file stands, so its latest version is the one shown.
            shown = run.trace.version if self._version is None else self._version
            wanted = None if version == shown else version
        if wanted == self._pinned:
            return
        self._pinned = wanted
        self._editor.show_version(None if run is None or wanted is None else run.bundles[wanted].nested())
        await asyncio.sleep(0)  # so that the canvas runs this job before any other

    async def _notice(self, run: LiveTrace) -> None:
        failure = (run, run.summary.updated) if run.summary.status == "failed" else None
        held = {pause.id for pause in run.pending if pause.kind == "step"}
        if failure is not None and failure != self._noticed:
            failed = [place for place in run.places if place.standing == "failed"]
            await (
                self.reveal(failed[0].lane, failed[0].node) if failed else self.reveal(run.trace.root, None)
            )
            if self._editor.side.current != "Chat":  # where the user may just write again
                self._editor.side.open(THIS_RUN)
        elif new := [pause for pause in run.pending if pause.id in held - self._held]:
            at = [
                place for place in run.places if (place.lane.path, place.node) == (new[0].path, new[0].node)
            ]
            if at and at[0].lane.address != self._canvas.path:
                await self.reveal(at[0].lane, None)
        self._noticed, self._held = failure, held
