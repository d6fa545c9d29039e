"""Text that is typed in the browser. It comes in pieces, so that none is too long for the socket."""

from __future__ import annotations

from typing import Any

from nicegui.events import GenericEventArguments

from studio.web.kit.entries import Enterable, Entered

MOST_TYPED = 2_000_000  # characters. A browser's text field crawls with more.


class TypedText(Enterable, dependencies=["typed_text.js"]):
    """The server's half of a component that mixes in `typed_text.js`."""

    def __init__(self, value: str = "", most: int = MOST_TYPED) -> None:
        super().__init__()
        self._value, self._pieces = value, list[str]()
        self._last_edit = 0
        self.is_late = False
        """Whether `value` was typed before the browser had the last text that was set."""
        self.is_refused = False
        """Whether too much text was entered. The box says so, and `value` is then stale: do not use it."""
        self.props.update(text=value, stamp=0, most=most)
        self.props["data-entry"] = "text"
        self.on("piece", self._take_piece)
        self.on("refuse", self._take_refusal)

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, text: str) -> None:
        if text != self._value or self.is_refused:
            self._value, self.is_refused = text, False
            self.show_value()

    def show_value(self) -> None:
        """Replace whatever the browser shows."""
        self.is_late = False
        self.props.update(text=self._value, stamp=self.props["stamp"] + 1)

    def entered(self) -> Entered:
        return self._value

    async def enter(self, value: Entered) -> None:
        self.value = str(value)

    def edited(self) -> Any:
        """Called when the user has changed `value`."""

    def _take_piece(self, event: GenericEventArguments) -> Any:
        piece, is_first, is_last, edit, stamp = event.args
        self._pieces = [piece] if is_first else [*self._pieces, piece]
        if not is_last:
            return None
        text, self._pieces = "".join(self._pieces), []
        if edit <= self._last_edit:  # repeated after a reconnection
            return None
        self._value, self._last_edit, self.is_late = text, edit, stamp != self.props["stamp"]
        with self.props.suspend_updates():
            self.props["text"] = text
        return self.edited()

    def _take_refusal(self, event: GenericEventArguments) -> None:
        self.is_refused = event.args
