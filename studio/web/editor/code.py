"""The Code tab, which opens any of the project's Python files."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import PurePosixPath

from nicegui import ui

from studio.graph import edits
from studio.service.studio import Studio
from studio.service.workspace.open_code import OpenCode
from studio.service.workspace.python_files import (
    ensure_function,
    find_line,
    list_python_files,
    locate_function,
)
from studio.web.editor.code_view import KEY, CodeView
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.dock import Dock
from studio.web.kit import Choice, Text, empty_state, row, stack
from studio.web.kit.kept_text import kept_texts

TAB = "Code"
_HINT = "Saved as you type. Esc leaves the code."
_MOST_OPEN = 8  # files that keep their caret and their undo history

_panes: dict[str, CodePane] = {}


def code_pane() -> CodePane | None:
    """The Code tab of the page that is being built or handled. `studio serve` has none."""
    return _panes.get(ui.context.client.id)


class CodePane:
    def __init__(self, studio: Studio, dock: Dock) -> None:
        self.project = studio.project
        self._drafts, self._dock = studio.drafts, dock
        self._views: dict[str, CodeView] = {}  # the one in view comes last
        self._files: list[str] = []
        self._listeners: list[Callable[[], object]] = []
        self._writing, self._opening = asyncio.Lock(), asyncio.Lock()
        with dock.add(TAB).classes("s-code-pane"), stack() as self._body:
            with row("s-code-head"):
                self._picker = Choice("Python file", {}, on_change=self._picked).classes("s-mono")
                self._note = Text("", "s-code-note s-small s-grow", aria_live="polite")
            empty_state("code", "No code is open", "Select a function node, or choose a file above.")
        self._empty = self._body.default_slot.children[-1]
        self._draw()
        dock.on_open(lambda name: self._list_files() if name == TAB else None)
        kept_texts().finders[KEY] = lambda key: self.open_file(key[1])
        client = ui.context.client
        _panes[client.id] = self
        client.on_delete(lambda: _panes.pop(client.id, None))

    @property
    def is_in_view(self) -> bool:
        return self._dock.is_unfolded and self._dock.current == TAB

    def on_show(self, listener: Callable[[], object]) -> None:
        """Hear when the user has asked for some code."""
        self._listeners.append(listener)

    async def write_function(self, context: EditorContext, node: PartRef) -> None:
        """Give a node a working stub: the function that it names, or else one named after it."""
        await self._drafts.flush()
        async with self._writing:  # so that the second click of two finds the function there
            if (part := context.part(node)) is None:
                return
            named = getattr(part, "call", None) or ""
            ref = await asyncio.to_thread(ensure_function, self.project, context.path, named, node.name)
            context.apply(edits.UpdateNode(node.name, {"call": ref}))
            await self.open(context, ref)

    async def open(self, context: EditorContext, ref: str, *, focus: bool = True) -> None:
        path, line = await asyncio.to_thread(locate_function, self.project, context.path, ref)
        await self.open_file(path, line or 1, focus=focus)

    async def open_file(
        self, path: str, line: int | None = None, quoted: str = "", *, focus: bool = True
    ) -> None:
        """Show a file. If its `line` no longer reads `quoted`, go to the nearest one that does."""
        async with self._opening:
            if (view := self._views.get(path)) is None:
                code = await asyncio.to_thread(OpenCode, self.project, path)
                if self._body.is_deleted:
                    return
                with self._body:
                    view = CodeView(code, self._drafts, self._draw)
            self._bring_forward(view)
            self._dock.open(TAB)
            self._dock.set_unfolded(True)
            for listener in self._listeners if focus else ():
                listener()
            await view.follow_file()
            if not view.is_deleted:
                view.reveal(line and find_line(view.code.on_disk, line, quoted), focus=focus)
        await self._list_files()

    async def reload(self) -> None:
        """Catch up with the project's files."""
        for view in list(self._views.values()):
            if view.visible or view.is_held:
                await view.follow_file()
        if self._dock.current == TAB:
            await self._list_files()

    async def _picked(self, path: str) -> None:
        try:
            if path:
                await self.open_file(path, focus=False)  # The arrow keys may be going on to another file.
        finally:
            self._draw()

    def _bring_forward(self, view: CodeView) -> None:
        self._views.pop(view.code.path, None)
        self._views[view.code.path] = view
        for path, other in list(self._views.items())[:-_MOST_OPEN]:
            if not other.is_held:
                del self._views[path]
                other.delete()
        for other in self._views.values():
            other.visible = other is view
        self._empty.visible = False
        self._draw()

    async def _list_files(self) -> None:
        self._files = await asyncio.to_thread(list_python_files, self.project)
        self._draw()

    def _draw(self) -> None:
        if self._body.is_deleted:
            return
        code = next((view.code for view in reversed(self._views.values())), None)
        stuck = {path for path, view in self._views.items() if view.code.is_stuck}
        paths = sorted({*self._files, *self._views}, key=lambda path: (PurePosixPath(path).parent, path))
        options = {path: f"{path} (not saved)" if path in stuck else path for path in paths}
        self._picker.set_options(options if code else {"": "Choose a file…"} | options)
        self._picker.value = code.path if code else ""
        problems = [f"Line {each.line or 1}: {each.message}" for each in (code.problems if code else ())]
        self._note.text = " ".join(problems) or (_HINT if code and not code.is_stuck else "")
        self._note.props["data-tone"] = "danger" if problems else "plain"
        self._dock.set_label(TAB, TAB, "warning" if stuck else "plain")
