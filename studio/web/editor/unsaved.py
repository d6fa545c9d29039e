"""The fields of a tab whose text is not saved: finding them again, and holding a run back for them."""

from __future__ import annotations

import json
from collections.abc import Callable

from nicegui import background_tasks, ui

from studio.errors import InputError
from studio.service.workspace.drafts import Drafts
from studio.web.editor.places import describe
from studio.web.forms.control import NOWHERE
from studio.web.kit import Button, Dialog, Text, code_block, toast
from studio.web.kit.buttons import perform
from studio.web.kit.entries import texts_of
from studio.web.kit.kept_text import Keeper, Kept, Key, kept_texts


class Unsaved(ui.element, component="caret.js"):
    """`reveal` is told of a field that is about to get the caret."""

    def __init__(self, drafts: Drafts, reveal: Callable[[Keeper], object]) -> None:
        super().__init__()
        self._drafts, self._reveal = drafts, reveal
        self.texts = kept_texts()
        self._in_sight: set[Key] = set()
        self.texts.arrivals.add(self._arrived)
        self.on("discard", lambda event: self._discard(tuple(json.loads(event.args))))

    @property
    def fields(self) -> list[Kept]:
        return [kept for kept in self.texts.held.values() if self._counts(kept.key)]

    @property
    def activity(self) -> str:
        return next((keeper.activity for keeper in self.texts.keepers if keeper.activity), "")

    def follow(self, can_show: Callable[[Key], bool]) -> None:
        """Say so when a field goes out of sight with its message."""
        before, self._in_sight = self._in_sight, set()
        for kept in self.fields:
            if self.texts.keeper_of(kept.key):
                self._in_sight.add(kept.key)
            elif kept.key in before and kept.reason and can_show(kept.key):
                with self.client:
                    toast(
                        f"{describe(kept.key)} is not saved, but your text is kept. {kept.reason}", "warning"
                    )

    async def refuse(self) -> None:
        """Raise, and lead to the field, if there is one whose text is not saved."""
        if self.fields:
            await self.lead(self.fields[0])
            await self._drafts.flush()  # Text that had not been tried yet may be fine.
        if self.fields:
            kept = self.fields[0]
            raise InputError(
                f"{describe(kept.key)} is not saved. Mend or discard it first. {kept.reason}".strip()
            )

    async def lead(self, kept: Kept) -> None:
        if keeper := await self._find(kept.key):
            self._reveal(keeper)
            self.texts.tell_browser("reveal", keeper.part.html_id)
        elif kept.key in self.texts.held:
            self._offer(kept)

    def _discard(self, key: Key) -> None:
        self.texts.discard(key)
        if keeper := self.texts.keeper_of(key):  # Its field has come back meanwhile.
            keeper.on_discard()

    def _counts(self, key: Key) -> bool:
        return key[0] == NOWHERE or key[0] in self.texts.finders

    async def _find(self, key: Key) -> Keeper | None:
        if finder := self.texts.finders.get(key[0]):
            await perform(finder, key)
        if (keeper := self.texts.keeper_of(key)) and keeper.restoring:
            await keeper.restoring
        return keeper

    def _arrived(self, left: list[Kept]) -> None:
        async def take_up() -> None:
            *earlier, last = ours
            for kept in earlier:
                if not kept.reason:
                    await self._find(kept.key)
                    await self._drafts.flush()
            await self.lead(self.texts.held.get(last.key, last))

        if ours := [kept for kept in left if self._counts(kept.key)]:
            background_tasks.create(take_up(), name="kept text", context=self.client)

    def _offer(self, kept: Kept) -> None:
        def discard() -> None:
            self._discard(kept.key)
            dialog.close()

        def copy() -> None:
            ui.clipboard.write(text)
            toast("Copied.", "ok")

        text = "\n".join(texts_of(kept.entries))
        with self.client:
            dialog = Dialog(f"{describe(kept.key)} is not saved")
        with dialog.body:
            Text("Its field is no longer there. Copy what you need, and then discard it.", "s-muted")
            code_block(text).visible = bool(text)
        with dialog.actions:
            Button("Keep for later", dialog.close)
            Button("Copy", copy, "content_copy").visible = bool(text)
            Button("Discard", discard, look="danger")
        dialog.open()
