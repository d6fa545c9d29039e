"""Buttons that fill a text field with an uploaded file's content, or with a project file's path."""

from __future__ import annotations

import asyncio
from functools import partial
from pathlib import Path

from nicegui import events, ui

from studio.errors import GraphError, InputError
from studio.service.workspace.project import Project
from studio.text.decoding import decode
from studio.web.callers import page_caller
from studio.web.files.project_files import choose_path
from studio.web.kit import IconButton, Text, icon, row
from studio.web.values import MOST_EDITED, ValueField, as_text

MAX_BYTES = 20_000_000


class FileOffers:
    def __init__(self, field: ValueField, project: Project, folder: Path) -> None:
        self._field = field
        self.text: str | None = None
        """A file's content that is too long for the field, and takes its place."""
        self._is_sending = self._is_decoding = False
        with field.head:
            self._upload = ui.upload(
                auto_upload=True,
                max_file_size=MAX_BYTES,
                on_upload=self._load,
                on_rejected=lambda: field.say(
                    f"That file is over {MAX_BYTES // 1_000_000} MB. Give its path instead."
                ),
            ).classes("hidden")
            self._upload.on("start", self._started, args=[])
            self._upload.on("finish", self._finished, args=[])
            self._upload.on("failed", lambda: field.say("The file did not arrive. Choose it again."), args=[])
            # In the browser, which opens its file chooser only during a click.
            pick = f"() => runMethod({self._upload.id}, 'pickFiles', [])"
            IconButton("Use a file's content", "upload_file").classes("s-small").on("click", js_handler=pick)
            choose = partial(choose_path, project, folder, self._fill)
            if page_caller().may("change"):  # The list has every file of the project.
                IconButton("Use a file's path", "folder_open", choose).classes("s-small")
        with field:
            self._held = row("s-held-file")

    def check_arrived(self) -> None:
        """Raise `InputError` if a file is still uploading, and show its message by the field."""
        if self._is_sending or self._is_decoding:
            self._field.say(message := "The file is still being read. Try again once it is here.")
            raise InputError(message)

    def _started(self) -> None:
        self._is_sending = True

    def _finished(self) -> None:
        self._is_sending = False
        self._upload.reset()  # or the same file could not be chosen again

    async def _load(self, event: events.UploadEventArguments) -> None:
        name, self._is_decoding = as_text(event.file.name, 200), True
        try:
            text = (await asyncio.to_thread(decode, await event.file.read()))[0]
        except GraphError:
            self._field.say(f"{name} is not UTF-8 text. Save it as that, or give its path instead.")
            return
        finally:
            self._is_decoding = False
        self._fill(text if len(text) <= MOST_EDITED else "")
        if len(text) > MOST_EDITED:
            self.text = text
            with self._held:
                icon("description")
                Text(f"{name}, {len(text):,} characters", "s-grow s-clip")
                IconButton("Remove the file", "close", lambda: self._fill("")).classes("s-small")

    def _fill(self, text: str) -> None:
        self.text, self._field.draft = None, text
        self._held.clear()
        self._field.say(None)
