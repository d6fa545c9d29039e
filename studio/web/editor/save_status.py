"""A tab's save status with undo and redo in the header, and a banner when the user must act."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nicegui import ui
from nicegui.events import GenericEventArguments

from studio.service.workspace.document import Document
from studio.service.workspace.drafts import Drafts
from studio.web.editor.places import describe
from studio.web.editor.unsaved import Unsaved
from studio.web.kit import Banner, Button, IconButton
from studio.web.kit.buttons import perform

_TROUBLES = {"invalid": "File invalid", "conflict": "Conflict", "deleted": "Deleted", "failed": "Not saved"}
_MOST_CLASHES = 3
_OFFLINE = "The server does not answer, so nothing can be saved or run."
_IF_OFFLINE = {
    "s-offline": "What you type in a field is kept in this browser, and saved when the server is back.",
    "s-offline s-unkept": "This browser cannot store what you have typed: copy it before the page reloads.",
}


class _Label(ui.element, component="save_label.js"):
    def __init__(self) -> None:
        super().__init__()
        self.props["heard"] = 0
        for event in ("typed", "connected"):
            self.on(event, self._hear)

    def show(self, text: str, *, trouble: bool = False, leads: str = "") -> None:
        shown = {"text": text, "trouble": trouble, "leads": leads}
        if any(self.props.get(name) != value for name, value in shown.items()):
            self.props.update(shown)

    def _hear(self, event: GenericEventArguments) -> None:
        self.props["heard"] = event.args


class SaveStatus:
    def __init__(self, drafts: Drafts, banner: Banner, unsaved: Unsaved) -> None:
        self._drafts, self._banner, self._unsaved = drafts, banner, unsaved
        self._document: Document | None = None
        self._others: Sequence[Document] = ()
        self._trouble: tuple[object, ...] = ()
        self._label = _Label()
        self._label.on("lead", lambda: perform(self._lead))
        self._undo = IconButton("Undo", "undo", lambda: self._undo_or_redo(Document.undo))
        self._redo = IconButton("Redo", "redo", lambda: self._undo_or_redo(Document.redo))
        unsaved.texts.changes.add(lambda _: self._show_label())
        for classes, advice in _IF_OFFLINE.items():
            with banner.parent_slot or banner:
                offline = Banner().classes(classes)
            offline.show(f"{_OFFLINE} {advice}", "danger")
            offline.move(target_index=0)

    def on_connect(self, listener: Callable[[], object]) -> None:
        """It is called once all that the tab did while it was disconnected has arrived."""
        self._label.on("connected", listener, args=[])

    def follow(self, document: Document | None, others: Sequence[Document]) -> None:
        """`others` are the further graphs that this tab has shown, and may have edited."""
        self._document, self._others = document, others
        self._undo.set_enabled(document is not None and document.can_undo)
        self._redo.set_enabled(document is not None and document.can_redo)
        self._show_label()
        if (troubled := self.troubled) is None:
            self._trouble = ()
            self._banner.hide()
        elif (
            trouble := (troubled, troubled.status, str(troubled.error), *troubled.conflicts)
        ) != self._trouble:
            self._trouble = trouble
            self._explain(troubled)

    @property
    def troubled(self) -> Document | None:
        """A graph whose file is not as this tab shows it, or as it was left."""
        watched = (self._document, *(other for other in self._others if other.unsaved))
        return next((each for each in watched if each and each.status in _TROUBLES), None)

    def _show_label(self) -> None:
        if self._label.is_deleted:
            return
        if troubled := self.troubled:
            self._label.show(_TROUBLES[troubled.status], trouble=True)
        elif fields := self._unsaved.fields:
            self._label.show("Not saved", trouble=True, leads=f"Show {describe(fields[0].key)}")
        elif activity := self._unsaved.activity:
            self._label.show(activity)
        elif any(each and each.unsaved for each in (self._document, *self._others)):
            self._label.show("Saving…")
        else:
            self._label.show("Saved" if self._document else "Read-only")

    async def _lead(self) -> None:
        if fields := self._unsaved.fields:
            await self._unsaved.lead(fields[0])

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
