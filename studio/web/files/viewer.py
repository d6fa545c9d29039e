"""Shows files: PDFs and images as pictures of their pages, and other documents as their text."""

from __future__ import annotations

from collections.abc import Sequence

from nicegui import ui

from studio.graph.file_values import FileValue
from studio.text.wording import size_of
from studio.web.files import labels
from studio.web.kit import Dialog, IconButton


class FileViewer(ui.element, component="file_viewer.js"):
    """Fills its parent, which must have a height. Paging and zoom stay in the browser."""

    def __init__(self, files: Sequence[FileValue], first: int = 0) -> None:
        super().__init__()
        self.show(files, first)

    def show(self, files: Sequence[FileValue], first: int = 0) -> None:
        """Show other files, beginning with that at `first`. The same files keep their page and zoom."""
        shown = [
            {
                "name": labels.name_of(file),
                "size": size_of(file["size"]),
                "download": labels.download_address(file),
                "preview": labels.preview_address(file),
                "pictured": labels.has_page_images(file),
            }
            for file in files
        ]
        if shown != self.props.get("files"):
            self.props.update(files=shown, first=first)


class _Preview(Dialog):
    def __init__(self, files: Sequence[FileValue], first: int) -> None:
        super().__init__("Preview", width=920)
        self.classes("s-file-preview")
        self.head.visible = False
        with self.body, FileViewer(files, first).props("grab"):
            IconButton("Close the preview", "close", self.close).classes("s-small")


def preview(files: Sequence[FileValue], first: int = 0) -> None:
    """Open the files in a dialog, unless a press just before has done so."""
    if not any(isinstance(each, _Preview) and each.value for each in ui.context.client.layout):
        _Preview(files, first).open()
