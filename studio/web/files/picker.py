"""The files that a user has chosen, dropped or pasted. The browser uploads them, and reports their values."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from nicegui import events, ui

from studio.engine.files import MAX_FILE_BYTES
from studio.errors import InputError
from studio.graph.file_values import FileValue, is_file
from studio.text.wording import size_of
from studio.web.files import labels
from studio.web.files.viewer import preview
from studio.web.kit.buttons import perform


class FilePicker(ui.element, component="file_picker.js"):
    """Lists the files, with those that are on their way or were refused.

    With `within`, a selector, it has no target of its own: the nearest such ancestor takes the files.
    Under the name `keep`, the tab keeps the list through a reload.
    """

    def __init__(
        self,
        label: str,
        *,
        multiple: bool,
        on_change: Callable[[], Any] | None = None,
        within: str = "",
        keep: str = "",
    ) -> None:
        super().__init__()
        self._multiple, self._on_change = multiple, on_change
        self._files: list[FileValue] = []
        self._coming: list[FileValue] = []
        self._refused = self._withdrawn = 0
        self._settled = asyncio.Event()
        self._settled.set()
        self.props.update(label=label, multiple=multiple, within=within, keep=keep, files=[], taken=0)
        self.props["limit"] = {"bytes": MAX_FILE_BYTES, "text": size_of(MAX_FILE_BYTES)}
        self.on("stored", self._stored)
        self.on("state", self._heard)
        self.on("remove", lambda event: self._remove(event.args))
        self.on("open", lambda event: self._open(event.args))
        self.client.on_delete(self._give_up)

    @property
    def files(self) -> list[FileValue]:
        return list(self._files)

    @files.setter
    def files(self, files: Iterable[FileValue]) -> None:
        self._files = list(files)
        self.props["files"] = [
            {
                "key": _key(file),
                "name": labels.name_of(file),
                "size": size_of(file["size"]),
                "icon": labels.icon_of(file),
                "value": file if self.props["keep"] else None,
            }
            for file in self._files
        ]

    @property
    def is_uploading(self) -> bool:
        return not self._settled.is_set()

    async def arrived(self) -> None:
        """Wait for the uploads. Raises `InputError` if one is cancelled, or is listed as refused."""
        withdrawn = self._withdrawn
        while self.is_uploading:
            await self._settled.wait()
        if self._refused:
            raise InputError("A file was not uploaded. Remove it, or try it again.")
        if self._withdrawn != withdrawn:
            raise InputError("An upload was cancelled, so nothing was sent.")

    def opens_chooser(self, button: ui.element) -> None:
        """Have `button` open the file chooser, which a browser allows only during the click."""
        button.on("click", js_handler=f"() => getElement({self.id}).choose()")

    def _stored(self, event: events.GenericEventArguments) -> None:
        """Each value comes with the number of its report, which is repeated after a reconnection."""
        taken = self.props["taken"]
        self._coming += [file for report, file in event.args["files"] if report > taken and is_file(file)]

    def _heard(self, event: events.GenericEventArguments) -> Any:
        state = event.args
        self._refused = state["refused"]
        self._withdrawn += state["cancelled"]
        if state["busy"]:
            self._settled.clear()
            return None
        coming, self._coming = self._coming, []
        self.props["taken"] = state["taken"]
        self._settled.set()
        return self.add(coming) if coming else None

    def add(self, coming: list[FileValue]) -> Any:
        """Take stored files as the user's choice."""
        # A file that is there already, such as from a folder dropped twice, is not added again.
        known = {_key(file) for file in self._files}
        new = {_key(file): file for file in coming if _key(file) not in known}
        return self._change([*self._files, *new.values()] if self._multiple else coming[-1:])

    def _remove(self, key: str) -> Any:
        """An empty key stands for all files."""
        return self._change([file for file in self._files if key not in ("", _key(file))])

    def _change(self, files: list[FileValue]) -> Any:
        self.files = files
        return perform(self._on_change) if self._on_change else None

    def _open(self, key: str) -> None:
        if key in (keys := [_key(file) for file in self._files]):
            preview(self._files, keys.index(key))

    def _give_up(self) -> None:
        self._withdrawn += 1
        self._settled.set()

    def _handle_delete(self) -> None:
        self._give_up()
        super()._handle_delete()


def _key(file: FileValue) -> str:
    return f"{file['sha256'][:16]} {labels.name_of(file)}"
