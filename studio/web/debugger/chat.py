"""The Chat tab: turn after turn on one thread, for a graph whose state holds a conversation."""

from __future__ import annotations

from nicegui import ui

from studio.graph.fields import Json
from studio.service.replies.conversation import conversation_of, opening
from studio.web.debugger.commands import Commands
from studio.web.debugger.composer import Composer
from studio.web.debugger.contents import Contents, contents_of, draw_attached
from studio.web.debugger.live_text import LiveText
from studio.web.debugger.messages import draw_line, lines_of
from studio.web.debugger.tool_turns import ToolTurns
from studio.web.debugger.view import View
from studio.web.editor.page import Editor
from studio.web.kit import Button, Text, stack, tag
from studio.web.lists import KeyedList
from studio.web.values import as_text

_PAGE = 40
_ASKS = "The run waits for an answer."


def _contents_of(values: dict[str, Json], name: str) -> list[Contents]:
    """What a queued input says. One from a script or the API may hold anything."""
    given = values.get(name) or values
    messages = given if isinstance(given, list) else [given]
    return [contents_of(each.get("content", each) if isinstance(each, dict) else each) for each in messages]


def _draw_queued(messages: list[Contents]) -> ui.element:
    with stack("s-message s-queued", data_role="user") as element:
        for contents in messages:
            draw_attached(contents)
        if text := "\n".join(each.text for each in messages if each.text):
            Text(as_text(text), "s-bubble s-wrap")
        Text("Waiting for this turn to finish", "s-muted s-small")
    return element


class Chat:
    def __init__(self, editor: Editor, view: View, commands: Commands) -> None:
        self._editor, self._view, self._commands = editor, view, commands
        self._shown = _PAGE
        self._turns: ToolTurns | None = None
        # Reversed by its style, which keeps the scroll at the end while messages come.
        with tag("div", "s-chat-log", role="log", aria_label="Messages", tabindex="0"), stack():
            self._more = Button("Show earlier messages", self._show_more, look="quiet").classes("s-small")
            self._hint = Text(
                "Your message starts a run. Each further one is another turn of it.", "s-muted s-chat-hint"
            )
            self._lines = KeyedList(stack(), draw_line)
            self._unwritten = KeyedList(stack("s-turn-so-far"), draw_line)
            self._stream = LiveText("s-bubble s-wrap")
            self._waits = Text("", "s-muted s-small")
            self._answer = Button("Answer", commands.answer).classes("s-small s-chat-answer")
            self._answer.visible = False
            self._queued = KeyedList(stack(), _draw_queued)
        self._composer = Composer(editor, view, commands)

    def _show_more(self) -> None:
        self._shown += _PAGE
        self._view.redraw()

    async def draw(self) -> None:
        graph, run, entry = self._editor.graph, self._view.run, self._view.entry
        if (name := conversation_of(graph)) is None:
            return
        messages, streams = opening(graph.state[name]), []
        if run is None or self._turns is None or self._turns.run is not run:
            self._turns = None if run is None else ToolTurns(self._view.studio.database, run)
        if (turns := self._turns) is not None:
            await turns.catch_up()
            messages = (await self._view.state(turns.run)).get(name) or []
        if run is not None and entry is None:
            streams = [visit.text for visit in run.trace.open.values() if visit.text and run.running]
        messages = messages if isinstance(messages, list) else []
        first = max(len(messages) - self._shown, 0)
        lines = lines_of(messages[first:], turns.asked_about if turns else lambda _: ())
        self._lines.show({str(first + index): line for index, line in lines.items()})
        self._unwritten.show(turns.unwritten() if turns and entry is None else {})
        self._more.visible, self._hint.visible = first > 0, run is None and self._commands.can_start
        self._stream.show(as_text(streams[0][-4000:]) if streams else "")
        self._waits.text = "" if streams or entry else self._why_it_waits()
        self._answer.visible = self._waits.text == _ASKS and self._commands.may("answer")
        queued = run.queued if run is not None and entry is None else []
        self._queued.show({str(index): _contents_of(values, name) for index, values in enumerate(queued)})
        self._composer.draw()

    def _why_it_waits(self) -> str:
        commands = self._commands
        if (run := self._view.run) is not None and run.summary.is_waiting:
            return run.summary.detail or ""
        if commands.status == "paused":
            return "The run is paused. Press Continue to go on." if commands.held else _ASKS
        return "Working…" if commands.is_going else ""
