"""The scrolling part of the page: the latest messages, the reply as it comes, and how things stand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from nicegui import ui

from studio.service.replies.turn import Turn
from studio.store.codec import plain
from studio.web.chat.lines import Line, draw_line, lines_of
from studio.web.chat.standing import WORKING, Standing
from studio.web.kit import Button, Text, icon, row, stack, tag
from studio.web.kit.buttons import Action
from studio.web.kit.markdown import Markdown
from studio.web.lists import KeyedList

_PAGE = 20  # turns


class Log:
    def __init__(self, name: str, about: str, greeting: Mapping[str, Line], retry: Action) -> None:
        self._greeting, self._retry = greeting, retry
        self._turns: Sequence[Turn] = ()
        self._first: int | None = None  # of the turns that are drawn
        self._standing: Standing | None = None
        self._scroll = tag("div", "s-talk-scroll", tabindex="0", role="region", aria_label="Conversation")
        with self._scroll, stack("s-talk-column"):
            with stack("s-talk-welcome") as self._welcome:
                icon("chat_bubble_outline", "s-talk-mark")
                Text(name, "s-wrap", tag="h2")
                Text(about, "s-muted s-wrap", tag="p")
            self._more = Button("Show earlier messages", self._show_more, look="quiet")
            self._lines = KeyedList(stack("s-talk-lines", role="log", aria_label="Messages"), draw_line)
            # Outside the log, which a screen reader reads out: it gets each reply once, and whole.
            self._coming = Markdown(classes="s-talk-reply")
            self._coming.props["dir"] = "auto"
            self._status = tag("div", "s-talk-status", role="status")
        self.show((), None)

    def show(self, turns: Sequence[Turn], standing: Standing | None) -> None:
        self._turns = turns
        if self._first is None or not turns:
            self._first = max(len(turns) - _PAGE, 0) if turns else None
        self._draw_lines()
        self._welcome.visible = not turns and standing is None
        self._coming.show(plain(turns[-1].text) if turns and turns[-1].status == "running" else "")
        if standing != self._standing:
            self._standing = standing
            self._draw_standing()

    def go_to_end(self) -> None:
        """Show the end, and drop older messages, so that the page stays quick however long it is used."""
        self._first = max(len(self._turns) - _PAGE, 0)
        self._draw_lines()
        ui.run_javascript(f"getHtmlElement({self._scroll.id}).scrollTop = 0")

    def _show_more(self) -> None:
        self._first = max((self._first or 0) - _PAGE, 0)
        self._draw_lines()
        if not self._first:  # the button is gone
            ui.run_javascript(f"getHtmlElement({self._scroll.id}).focus()")

    def _draw_lines(self) -> None:
        self._more.visible = bool(self._first)
        self._lines.show({**({} if self._first else self._greeting), **lines_of(self._turns[self._first :])})

    def _draw_standing(self) -> None:
        with self._status.clear():
            if (standing := self._standing) == WORKING:
                with row("s-talk-dots"):
                    Text(WORKING.text, "s-unseen")
                    for _ in range(3):
                        tag("i")
            elif standing is not None:
                with row("s-talk-note", data_tone=standing.tone):
                    icon(standing.icon)
                    Text(standing.text, "s-wrap")
                    if standing.can_retry:
                        Button("Try again", self._retry, "refresh").classes("s-small")
