"""Export: the graph that is shown, as a picture, as diagram text or as Python, with a preview."""

from __future__ import annotations

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable

from nicegui import ui

from studio.diagram.export import FORMATS, PICTURES, Drawing, draw
from studio.diagram.overlay import Overlay
from studio.errors import StudioError
from studio.graph.model import Graph
from studio.web.editor.export_options import Choices, ChoicesForm
from studio.web.kit import Banner, Button, Dialog, Text, code_block, empty_state, stack, tag, toast


class ExportButton:
    """It keeps the last choices for the next export."""

    def __init__(self, graph: Callable[[], Awaitable[Graph]], overlay: Callable[[], Overlay | None]) -> None:
        self._graph, self._overlay = graph, overlay
        self._last: _ExportDialog | None = None
        Button("Export", self._open, "download").props("aria-haspopup=dialog")

    async def _open(self) -> None:
        graph, last = await self._graph(), self._last
        if last is None or not last.value:  # or this is the second click of two
            self._last = _ExportDialog(graph, self._overlay(), last.choices if last else Choices())
            self._last.open()
            await self._last.choose(self._last.choices)


class _ExportDialog(Dialog):
    """It holds the graph and the run as they were when it opened, and downloads the bytes that it shows."""

    def __init__(self, graph: Graph, overlay: Overlay | None, choices: Choices) -> None:
        super().__init__("Export", width=1120)
        self.choices, self._graph, self._overlay = choices, graph, overlay
        self._lock = asyncio.Lock()
        self._shown: Choices | None = None
        self._drawing: Drawing | None = None
        self.on("show", js_handler="() => document.querySelector('.s-export select')?.focus()")
        with self.body, tag("div", "s-export"):
            with stack("s-export-choices"):
                ChoicesForm(choices, self.choose, bool(graph.notes), overlay is not None)
            with stack("s-export-result"):
                self._preview = tag("div", "s-export-preview", role="group", aria_label="Preview")
                self._warnings = Banner()
        with self.actions:
            self._facts = Text("", "s-muted s-grow s-export-facts", role="status")
            Button("Cancel", self.close)
            self._copy = Button("Copy", self._copy_text, "content_copy")
            self._download = Button("Download", self._save, "download", look="primary")

    async def choose(self, choices: Choices) -> None:
        self.choices = choices
        self._copy.visible = choices.format not in PICTURES
        await self._current()

    async def _current(self) -> Drawing | None:
        """Brings the preview up to date. Choices that are overtaken while one is being drawn are skipped."""
        async with self._lock:
            while self.value and (choices := self.choices) != self._shown:
                self._preview.props["aria-busy"] = "true"
                result: Drawing | StudioError
                try:
                    options = choices.options(self._overlay)
                    result = await asyncio.to_thread(draw, self._graph, choices.format, **options)
                except StudioError as error:
                    result = error
                if self.value and choices == self.choices:
                    self._show(result)
            if not self.value:
                return None
            self._preview.props["aria-busy"] = "false"
            return self._drawing

    def _show(self, result: Drawing | StudioError) -> None:
        self._shown, self._drawing = self.choices, result if isinstance(result, Drawing) else None
        for button in (self._copy, self._download):
            button.set_enabled(self._drawing is not None)
        self._warnings.hide()
        self._facts.text = ""
        with self._preview.clear():
            if isinstance(result, StudioError):
                empty_state("error_outline", "This cannot be exported", str(result))
                return
            _preview(result, self.choices.format)
        if result.warnings:
            self._warnings.show("\n".join(result.warnings))
        facts = [self._file_name()]
        if result.size and result.smallest_text:
            facts += ["{} × {}".format(*result.size), f"smallest text {result.smallest_text:.0f} px"]
        self._facts.text = " · ".join(facts)

    def _file_name(self) -> str:
        stem = self._graph.file.name.partition(".")[0] if self._graph.file else "graph"
        # Plain `steps.py` or `graph.py` could take the place of the code that the graph calls.
        return f"{stem}_graph.py" if self.choices.format == "py" else f"{stem}.{self.choices.format}"

    async def _save(self) -> None:
        if drawing := await self._current():
            ui.download.content(drawing.content, self._file_name(), FORMATS[self.choices.format])
            self.close()

    async def _copy_text(self) -> None:
        if (drawing := await self._current()) and self.choices.format not in PICTURES:
            ui.clipboard.write(drawing.content.decode("utf-8"))
            toast("Copied", "ok")


def _preview(drawing: Drawing, format: str) -> None:
    if format == "html":
        # The sandbox keeps the page's script away from the editor.
        page = drawing.content.decode("utf-8")
        tag("iframe", title="The exported page", sandbox="allow-scripts", tabindex="-1", srcdoc=page)
    elif format in PICTURES:
        source = f"data:{FORMATS[format]};base64,{b64encode(drawing.content).decode()}"
        tag("img", alt="The exported picture", src=source)
    else:
        code_block(drawing.content.decode("utf-8"))
