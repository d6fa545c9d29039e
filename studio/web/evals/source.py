"""The eval file's text in a dialog: saved as it is typed or, under `studio serve`, only shown."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence

from studio.service.studio import Studio
from studio.service.workspace.open_code import OpenCode
from studio.web.editor.code_view import CodeView
from studio.web.kit import Button, Dialog, Text, code_block, set_prop, tag
from studio.web.values import as_text


class SourceDialog(Dialog):
    def __init__(self, studio: Studio, code: OpenCode, on_save: Callable[[], None]) -> None:
        super().__init__(code.path, width=860)
        # The editor loses its place if it measures itself while the dialog grows.
        self.props["transition-show"] = "fade"
        self._view: CodeView | None = None
        self._hint = "To edit it, run studio edit." if studio.unattended else "Saved as you type."
        with self.body:
            if studio.unattended:
                code_block(as_text(code.on_disk))
            else:
                with tag("div", "s-eval-source"):
                    self._view = CodeView(code, studio.drafts, on_save)
            self._note = Text("", "s-code-note s-small s-wrap s-eval-source-note", role="status")
        with self.actions:
            Button("Close", self.close)

    @classmethod
    async def of(cls, studio: Studio, path: str, on_save: Callable[[], None]) -> SourceDialog:
        return cls(studio, await asyncio.to_thread(OpenCode, studio.project, path), on_save)

    def reveal(self, line: int) -> None:
        if (view := self._view) is not None:
            self.on("show", lambda: view.reveal(line, focus=True), args=[])
        self.open()

    def show_problems(self, problems: Sequence[str]) -> None:
        self._note.text = as_text("\n".join(problems)) or self._hint
        set_prop(self._note, "data-tone", "danger" if problems else "plain")

    async def follow_file(self) -> None:
        if self._view is not None:
            await self._view.follow_file()
