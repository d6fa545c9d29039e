"""The chat's box for a new message, which begins a turn, waits for one, or replaces an unfinished one."""

from __future__ import annotations

from functools import partial
from time import monotonic

from studio.engine.writes import updates_of
from studio.errors import Conflict
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.service.replies.conversation import conversation_of, opening, user_message
from studio.service.traces import LiveTrace
from studio.web.debugger.commands import Commands
from studio.web.debugger.view import View
from studio.web.editor.page import Editor
from studio.web.files.picker import FilePicker
from studio.web.kit import Button, IconButton, Text, TextBox, row
from studio.web.kit.buttons import perform
from studio.web.kit.kept_text import Keeper

_READING_SECONDS = 1.5  # for a warning that comes up while the user is typing
_ON_MOD_ENTER = """(event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) emit(event.shiftKey);
}"""
_HALTS = {
    "stopped": "This turn was stopped.",
    "failed": "This turn failed.",
    "crashed": "This turn crashed.",
    "ready": "This turn is not finished.",
}


class Composer:
    def __init__(self, editor: Editor, view: View, commands: Commands) -> None:
        self._editor, self._view, self._commands = editor, view, commands
        self._warned: tuple[LiveTrace, int] | None = None  # the run and its last record, as the warning shows
        self._read_by = 0.0
        with row("s-chat-halt s-small", role="status") as self._halt:
            self._warning = Text("", "s-grow s-wrap")
            Button("Resume turn", commands.go_on).classes("s-small")
        self._halt.visible = False
        self._awaits_files = False
        self._picker = FilePicker(
            "Message files", multiple=True, within=".s-run-panel-chat", keep=f"chat files {editor.path}"
        )
        self._picker.classes("s-chat-files")
        with row("s-chat-input") as line:
            self._picker.opens_chooser(IconButton("Attach files", "attach_file"))
            self._box = TextBox("Message", on_enter=self._send, placeholder="Write a message", lines=1)
            self._keeper = Keeper(self._box.classes("s-grow"), ("chat", "message"))
            IconButton("Send", "send", self._send)
        # The debugger's keys would start a run without the message.
        line.props["data-own-keys"] = "Mod+Enter Mod+Shift+Enter"
        line.on("keydown", lambda event: perform(self._send, event.args), js_handler=_ON_MOD_ENTER)
        self._line = line

    def draw(self) -> None:
        is_open = self._commands.can_start and (
            self._commands.status is None or self._commands.may("continue")
        )
        self._line.visible = self._picker.visible = is_open
        run, halt = self._view.run, _HALTS.get(self._commands.status or "")
        warned = (run, run.trace.seq) if run and halt and is_open else None
        if warned != self._warned:
            self._warned = warned
            self._read_by = (
                monotonic() + _READING_SECONDS if self._box.value.strip() or self._picker.files else 0
            )
        self._halt.visible = warned is not None
        self._warning.text = f"{halt} A new message drops it from the conversation." if warned else ""

    async def _send(self, ask: bool = False) -> None:
        """With `ask`, a first message asks for the run's other input. The box keeps what was not sent."""
        commands, text = self._commands, self._box.value.strip()
        if self._box.is_refused:
            self._box.focus()
            return
        if self._awaits_files:
            return
        files, graph = await self._files(), self._editor.graph
        if not (text or files) or commands.is_busy or (name := conversation_of(graph)) is None:
            return
        if (shown := self._view.live_trace) and not (shown.loaded or shown.lost):
            raise Conflict("The conversation is still loading, so nothing was sent.")
        message, clear = user_message(text, files), partial(self._clear, text, files)
        first: dict[str, Json] = {name: [*opening(graph.state[name]), message]}
        if commands.status is None or (run := self._view.run) is None:
            await commands.run(ask=ask, given=first, on_start=clear)
        elif self._warned is None or self._warned[0] is not run:
            await commands.next_turn(run, {name: [message]}, "queue", clear)
        elif monotonic() < self._read_by:
            raise Conflict(
                "The turn has just halted, so nothing was sent. Send again to drop it, or resume it."
            )
        else:
            seen = self._warned[1]
            values = {name: [message]} if run.trace.has_completed else await _first_input(run) | first
            await commands.next_turn(run, values, "discard", clear, seen)

    async def _files(self) -> list[FileValue]:
        """The message's files, once they are all stored."""
        shown, self._awaits_files = self._view.live_trace, True
        try:
            await self._picker.arrived()
        finally:
            self._awaits_files = False
        if self._view.live_trace is not shown:
            raise Conflict("Another conversation was opened during the upload, so nothing was sent.")
        return self._picker.files

    def _clear(self, text: str, files: list[FileValue]) -> None:
        if files:
            self._picker.files = [file for file in self._picker.files if file not in files]
        if self._box.value.strip() == text:
            self._keeper.saved()
            self._box.value = ""


async def _first_input(run: LiveTrace) -> dict[str, Json]:
    """What the first turn was given, such as a required channel. A turn in its place needs that too."""
    step = next(entry.step for entry in reversed(run.trace.steps) if entry.kind == "input")
    return updates_of((await run.change(step or 0))[1])
