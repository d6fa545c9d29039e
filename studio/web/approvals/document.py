"""The files that a pause shows or edits, beside its form."""

from __future__ import annotations

from collections.abc import Sequence

from nicegui import ui

from studio.graph.file_values import files_in
from studio.service.approvals import PauseView
from studio.web.files.viewer import FileViewer
from studio.web.files.wording import distinct
from studio.web.records.files_field import FilesField
from studio.web.values import ValueField


class DocumentPane(ui.element):
    """It is hidden while there is no file. The dialog takes no answer until its first page has appeared."""

    def __init__(self) -> None:
        super().__init__()
        with self:
            self._viewer = FileViewer([])
        self._files: list[object] = []
        self.visible = False

    def show(self, view: PauseView, fields: Sequence[ValueField]) -> None:
        """A file that the person has just chosen is shown in place of the one that it replaces."""
        chosen = {field.name: field.files for field in fields if isinstance(field, FilesField)}
        values = [view.entry.pause.data.get("arguments", {}) | view.editable | chosen, view.shown]
        files = distinct(list(files_in(values)))
        if files != self._files:
            self._files, self.visible = list(files), bool(files)
            self.classes(**{"add" if files else "remove": "s-document s-awaited"})
            self._viewer.show(files)
