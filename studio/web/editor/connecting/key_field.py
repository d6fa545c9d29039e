"""The field for an API key. A key travels only to the server: no element's state ever holds it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from nicegui.events import GenericEventArguments

from studio.service.connecting import KeyPlace
from studio.service.workspace.key_file import is_tracked
from studio.web.kit import Field, Text, tag


class KeyField(Field):
    def __init__(self, project_folder: Path, on_change: Callable[[], object]) -> None:
        super().__init__("API key")
        self._folder, self._on_change = project_folder, on_change
        self.pasted = ""
        with self:
            self._holder = tag("div")
            self._about = Text("", "s-note")
            self._warning = Text(
                "", "s-remarks s-small s-wrap s-key-warning", data_tone="warning", role="alert"
            )
        self._warning.visible = False
        self.forget()

    def forget(self) -> None:
        """Empty the field, so that one provider's key is never sent to the next."""
        self.pasted = ""
        with self._holder.clear():
            self._box = tag(
                "input",
                "s-input s-mono",
                type="password",
                aria_label="API key",
                autocomplete="off",
                maxlength=10_000,
            )
            self._box.on("input", self._take, js_handler="(event) => emit(event.target.value)")

    def focus(self) -> None:
        self._box.run_method("focus")

    async def explain(self, place: KeyPlace) -> None:
        tracked = await asyncio.to_thread(is_tracked, place.file)
        if self.is_deleted:
            return
        file = Path(os.path.relpath(place.file, self._folder)).as_posix()
        hints = {"found": "Leave it empty to use the key that is set", "missing": "Paste the key"}
        self._box.props["placeholder"] = hints.get(place.status.state, "Only if it needs one")
        self._about.text = _about(place, file, will_be_ignored=not tracked)
        self._warning.visible = tracked
        self._warning.text = (
            f"Git already tracks {file}, so your next commit would include the key. "
            f"To stop that, run: git rm --cached {file}"
        )

    def _take(self, event: GenericEventArguments) -> None:
        if event.sender is self._box:
            self.pasted = str(event.args)
            self.say(None)
            self._on_change()


def _about(place: KeyPlace, file: str, *, will_be_ignored: bool) -> str:
    status = place.status
    where = f"in {file}{', which git ignores' if will_be_ignored else ''}"
    if place.instead_of:
        return (
            f"{place.instead_of} is set in the environment, which wins over .env. "
            f"So a key pasted here is saved as {place.variable} {where}, and used in its place."
        )
    if status.state == "found" and status.variable == place.variable:
        return f"{status.variable} is set in {file}. A key pasted here replaces it, for all graphs."
    saving = f"A key is saved as {place.variable} {where}. It is never shown again."
    return f"{status} {saving}" if status.state == "found" else saving
