"""The box for a new message. It keeps text and files, also over a reload, until the message is stored."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from studio.graph.file_values import FileValue
from studio.service.replies.intake import Intake
from studio.store.codec import plain
from studio.web.files.picker import FilePicker
from studio.web.kit import Button, IconButton, TextBox, row, tag
from studio.web.kit.buttons import Action, perform
from studio.web.kit.kept_text import Keeper, Key

MOST_CHARACTERS = 100_000

Send = Callable[[str, list[FileValue]], Awaitable[bool]]  # gives whether the message was stored


class Composer:
    """`key` says whose text it holds and, in its last word, for which conversation. Files are the tab's."""

    def __init__(self, key: Callable[[], Key], send: Send, stop: Action, intake: Intake) -> None:
        self._send = send
        self._is_sending = False
        self._uncut = ""  # sent, and still in the browser's box: a second Enter must not send it again
        self._picker: FilePicker | None = None
        with tag("div", "s-talk-composer"):
            if intake.takes_files:
                self._picker = FilePicker(
                    "Message files", multiple=True, within=".s-talk-main", keep=" ".join(key()[:-1])
                )
            with row("s-talk-input"):
                if self._picker:
                    self._picker.opens_chooser(IconButton("Attach files", "attach_file"))
                self._box = TextBox(
                    "Message",
                    on_edit=self._edited,
                    placeholder="Write a message" if intake.takes_text else "Attach a file",
                    lines=1,
                    autofocus=True,
                    most=MOST_CHARACTERS,
                ).classes("s-grow")
                self._stop = _round_button("Stop", "stop", stop)
                button = _round_button("Send", "arrow_upward").classes("s-talk-send")
        self._stop.classes("s-talk-stop").visible = False
        self._keeper = Keeper(self._box, key)
        self._box.on("cut", self._was_cut)
        # The text is read at once, since the next keystroke may be heard before the action begins.
        self._box.on("enter", lambda: perform(self._submit, self._box.value))
        button.on("click", lambda: perform(self._submit, self._box.value), args=[])

    def offer_stop(self, is_offered: bool) -> None:
        self._stop.visible = is_offered

    def focus(self) -> None:
        self._box.focus()

    async def _submit(self, typed: str) -> None:
        if self._is_sending or self._uncut:
            return
        self.focus()
        if self._box.is_refused:
            return
        self._is_sending = True
        try:
            files = await self._files()
            if (typed.strip() or files) and await self._send(plain(typed.strip()), files):
                self._clear(typed, files)
        finally:
            self._is_sending = False

    async def _files(self) -> list[FileValue]:
        if self._picker is None:
            return []
        await self._picker.arrived()
        return self._picker.files

    def _clear(self, typed: str, files: list[FileValue]) -> None:
        if self._picker and files:
            self._picker.files = [file for file in self._picker.files if file not in files]
        self._keeper.saved([["text", typed]])
        self._uncut = typed
        self._box.run_method("cut", typed)

    def _was_cut(self) -> None:
        self._uncut = ""

    def _edited(self, text: str) -> None:
        if not text.startswith(self._uncut):  # "cut" may be lost with a connection, but edits are repeated
            self._was_cut()
        if not text:
            self._keeper.saved()


def _round_button(label: str, icon: str, action: Action | None = None) -> Button:
    button = IconButton(label, icon, action)
    button.props["data-look"] = "primary"
    return button
