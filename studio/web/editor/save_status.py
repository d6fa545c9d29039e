"""A document's save status with undo and redo in the header, and a banner when the user must act."""

from __future__ import annotations

from collections.abc import Callable

from studio.service.workspace.document import Document
from studio.service.workspace.drafts import Drafts
from studio.web.kit import Banner, Button, IconButton, Text

_WORDS = {
    "saved": "Saved",
    "saving": "Saving…",
    "invalid": "File invalid",
    "conflict": "Conflict",
    "deleted": "Deleted",
}
_MOST_CLASHES = 3


class SaveStatus:
    def __init__(self, drafts: Drafts, banner: Banner) -> None:
        self._drafts, self._banner = drafts, banner
        self._document: Document | None = None
        self._trouble: tuple[object, ...] = ()
        self._label = Text("", "s-saved s-small", role="status", aria_label="Saving")
        self._undo = IconButton("Undo", "undo", lambda: self._undo_or_redo(Document.undo))
        self._redo = IconButton("Redo", "redo", lambda: self._undo_or_redo(Document.redo))

    def follow(self, document: Document | None) -> None:
        self._document = document
        self._undo.set_enabled(document is not None and document.can_undo)
        self._redo.set_enabled(document is not None and document.can_redo)
        self._label.text = _WORDS.get(document.status, "Not saved") if document else "Read-only"
        if document is None or document.status in ("saved", "saving"):
            self._trouble = ()
            self._banner.hide()
        elif (trouble := (document.status, str(document.error), *document.conflicts)) != self._trouble:
            self._trouble = trouble
            self._explain(document)

    def _explain(self, document: Document) -> None:
        if document.status == "conflict":
            clashes = " ".join(document.conflicts[:_MOST_CLASHES])
            with self._banner.show(f"{document.path} was changed outside while you edited it. {clashes}"):
                Button("Keep mine", lambda: document.resolve("mine")).classes("s-small")
                Button("Take theirs", lambda: document.resolve("theirs")).classes("s-small")
        elif document.status == "deleted":
            with self._banner.show(f"{document.path} has been deleted or moved. This is how it last was."):
                Button("Restore the file", document.restore).classes("s-small")
        elif document.status == "invalid":
            then = (
                "This is its last good version."
                if document.loaded
                else "It opens here as soon as it can be read."
            )
            self._banner.show(f"{document.error}\nMend the file in a text editor. {then}", "danger")
        else:
            with self._banner.show(f"Your edits are not saved yet. {document.error}", "danger"):
                Button("Try again", document.flush).classes("s-small")

    async def _undo_or_redo(self, method: Callable[[Document], object]) -> None:
        await self._drafts.flush()
        if self._document:
            method(self._document)
