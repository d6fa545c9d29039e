"""The Code tab: a project's Python file, edited in place and saved as it is typed."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from studio.errors import Conflict, GraphError, Problem, StudioError
from studio.graph import edits
from studio.graph.fields import Json
from studio.graph.python.source import parse_python
from studio.service.studio import Studio
from studio.service.workspace.python_files import ensure_function, locate_function, read_code, write_code
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.dock import Dock
from studio.web.forms.control import Binding, Control
from studio.web.forms.inputs import Input
from studio.web.kit import Text, empty_state
from studio.web.kit.typed_text import TypedText

TAB = "Code"


class _Source(TypedText, Input, component="code_box.js"):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.classes("s-code-box")
        self.props["label"] = f"The code of {path}"

    def show(self, value: Json) -> None:
        self.value = value

    def read(self) -> Json:
        return self.value

    def reveal(self, line: int, *, focus: bool) -> None:
        self.run_method("reveal", line, focus)

    def edited(self) -> None:
        self.changed(done=False)


class _File:
    """A Python file as it was last read or written."""

    def __init__(self, studio: Studio, path: str) -> None:
        self._project, self.path = studio.project, path
        self.text = ""
        self.problems: Sequence[Problem] = ()
        self._lock = asyncio.Lock()

    async def load(self) -> None:
        async with self._lock:
            await self._take(await asyncio.to_thread(read_code, self._project, self.path))

    async def save(self, text: str) -> None:
        try:
            async with self._lock:
                await asyncio.to_thread(write_code, self._project, self.path, text, self.text)
                await self._take(text)
        except Conflict:
            await self.load()
            raise

    async def _take(self, text: str) -> None:
        try:
            await asyncio.to_thread(parse_python, text, self.path)
            self.problems = ()
        except GraphError as error:
            self.problems = [Problem(f"Line {each.line}: {each.message}") for each in error.problems]
        self.text = text


class CodePane:
    def __init__(self, studio: Studio, dock: Dock) -> None:
        self._studio, self._dock = studio, dock
        self._panel = dock.add(TAB).classes("s-code-pane")
        self._file: _File | None = None
        self._writing = asyncio.Lock()
        with self._panel:
            empty_state("code", "No code is open", "Select a function node to edit its Python here.")

    @property
    def is_in_view(self) -> bool:
        return self._dock.is_unfolded and self._dock.current == TAB

    async def write_function(self, context: EditorContext, node: PartRef) -> None:
        """Give a node a working stub: the function that it names, or else one named after it."""
        await self._studio.drafts.flush()
        async with self._writing:  # so that the second click of two finds the function there
            if (part := context.part(node)) is None:
                return
            named = getattr(part, "call", None) or ""
            ref = await asyncio.to_thread(
                ensure_function, self._studio.project, context.path, named, node.name
            )
            context.apply(edits.UpdateNode(node.name, {"call": ref}))
            await self.open(context, ref)

    async def open(self, context: EditorContext, ref: str, *, focus: bool = True) -> None:
        path, line = await asyncio.to_thread(locate_function, self._studio.project, context.path, ref)
        if self._file is None or self._file.path != path:
            await self._studio.drafts.flush()
            file = _File(self._studio, path)
            await file.load()
            self._build(file)
        await self.reload()
        self._dock.open(TAB)
        self._dock.set_unfolded(True)
        self._source.reveal(line or 1, focus=focus)

    async def reload(self) -> None:
        """Load changes that were saved elsewhere. A deleted file keeps its text here."""
        if self._file:
            with suppress(StudioError):
                if self._studio.project.resolve(self._file.path).exists():
                    await self._file.load()
            if not self._control.is_deleted:
                self._control.refresh()

    def _build(self, file: _File) -> None:
        def source(path: str) -> _Source:
            self._source = _Source(path)
            return self._source

        self._file = file
        binding = Binding(self._studio.drafts, lambda: file.text, file.save, lambda: file.problems)
        with self._panel.clear():
            self._control = Control(binding, file.path, source)
        with self._control.field.head:
            Text("Saved as you type. Esc, then Tab, leaves the code.", "s-muted s-small")
