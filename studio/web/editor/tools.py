"""The parts of the editor's page that exist to change files. An unattended server builds none of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from studio.errors import StudioError
from studio.service.studio import Studio
from studio.service.workspace.document import Document
from studio.service.workspace.python_files import ProjectFunction
from studio.web.canvas import Canvas
from studio.web.editor.code import CodePane
from studio.web.editor.context import EditorContext
from studio.web.editor.dock import Dock
from studio.web.editor.old_names import OldNames
from studio.web.editor.palette import Palette
from studio.web.editor.save_status import SaveStatus
from studio.web.editor.unsaved import Unsaved
from studio.web.frame import Frame
from studio.web.kit import Banner


class EditingTools:
    """The palette, the Code tab, and the save status with undo. `context` gives the graph that is shown."""

    def __init__(
        self,
        studio: Studio,
        frame: Frame,
        canvas: Canvas,
        dock: Dock,
        trouble: Banner,
        context: Callable[[], EditorContext],
        unsaved: Unsaved,
    ) -> None:
        self._canvas, self._context = canvas, context
        self._offered: list[ProjectFunction] = []
        with frame.body:
            self._palette = Palette(canvas)
        self._palette.panel.move(target_index=0)
        self.code = CodePane(studio, dock)
        with trouble.parent_slot or trouble:
            self._old_names = OldNames()
        self._old_names.move(target_index=0)
        dock.on_open(lambda _: self.follow_selection())
        with frame.lead:
            self.save_status = SaveStatus(studio.drafts, trouble, unsaved)

    def follow(self, visited: Sequence[Document]) -> None:
        self.save_status.follow(self._context().document, visited)
        self._palette.follow(self._context())
        self._old_names.follow(self._context().document)

    async def follow_files(self) -> None:
        context = self._context()
        await context.load_info()
        await self.code.reload()
        self._old_names.look_again()
        if not self._canvas.is_deleted and context.info.functions is not self._offered:
            self._offered = context.info.functions
            self._canvas.set_functions(function.ref for function in self._offered)

    async def follow_selection(self) -> None:
        if self.code.is_in_view and (ref := self.call_of(self._canvas.selection.nodes)):
            with suppress(StudioError):  # The node's form says what is wrong with it.
                await self.code.open(self._context(), ref, focus=False)

    def call_of(self, names: list[str]) -> str | None:
        ref = getattr(self._context().graph.nodes.get(names[0]), "call", None) if len(names) == 1 else None
        return ref if isinstance(ref, str) else None
