"""The dialog that edits a run's state: that of the whole run, of its subgraph calls and of its map items."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from studio.engine.records import Path
from studio.errors import Conflict, InputError
from studio.graph.merge import same
from studio.runtime.edit_effects import Effects
from studio.runtime.editing import Edit
from studio.web.approvals.change_notice import ChangeNotice
from studio.web.approvals.late_edits import Lateness, LateNotice, lateness_of
from studio.web.debugger.parts import Part, PartFields, holds, key_of, name_of
from studio.web.debugger.state_form import StateForm
from studio.web.diff import Changes, changes_between
from studio.web.kit import Choice, Field, Text, tag
from studio.web.kit.kept_text import Key, kept_texts
from studio.web.values import ValueField, as_text

_NOT_SAVED = "Nothing was saved. Look at what has changed first."
_GONE_ON = "Nothing was saved: the run has gone on meanwhile. Fork, or press Save again."


def _label(path: Path) -> str:
    return name_of(path) or "The whole run"


class EditForm(StateForm[list[Edit]]):
    """Shows one part of a run's state at a time, and gives the edits of all parts to `use`.

    It opens on the innermost part that holds `near`. `fork` gets a step and the edits, if they come too late
    by `effects` and the person chooses to fork. For a state that others can change, `reread` gives the parts
    near some paths as they now stand, and `recheck` the effects. `about` introduces the form, by its effects.
    """

    def __init__(
        self,
        title: str,
        about: Callable[[Effects], str],
        yes: str,
        parts: Sequence[Part],
        near: Path,
        *,
        key: Key,
        effects: Effects,
        use: Callable[[list[Edit]], Awaitable[object]],
        fork: Callable[[int, list[Edit]], Awaitable[object]],
        reread: Callable[[Sequence[Path]], Sequence[Part]] | None = None,
        recheck: Callable[[], Effects] | None = None,
    ) -> None:
        super().__init__(title, yes, partial(self._save, use), key)
        self._parts, self._effects, self._reread = parts, effects, reread
        self._about, self._recheck = about, recheck
        self._notice = ChangeNotice(self)
        self._pages: dict[int, PartFields] = {}
        self._forked_in: Path = ()  # the innermost part that the offered fork still has
        with self.body:
            self._intro = Text(about(effects), "s-muted")
            with Field("State of") as self._chooser:
                self._choice = Choice("State of", {}, "", lambda index: self._show(int(index)))
            self._chooser.visible = len(parts) > 1
            self._place = tag("div")
        with self.actions:
            self._late = LateNotice(lambda step: self.send_to(partial(self._fork, fork, step)))
        self._late.move(target_index=0)
        first = max(index for index, part in enumerate(parts) if holds(part.path, near))
        typed_in = {each[len(key)] for each in kept_texts().held if each[: len(key)] == key}
        for index in [index for index, part in enumerate(parts) if key_of(part.path) in typed_in] or [first]:
            self._show(index)
        if typed_in - {key_of(part.path) for part in parts}:
            self.problem.show("Some of your edits were left out: their call or item has finished.")

    def fields(self) -> list[ValueField]:
        return [field for page in self._pages.values() for field in page.fields]

    def values(self) -> list[Edit]:
        edits = []
        for index, page in self._pages.items():
            try:
                edits.append(page.read())
            except InputError:
                self._show(index)
                raise
        return [each for each in edits if each.updates]

    def _show(self, index: int) -> None:
        if index not in self._pages:
            with self._place:
                self._pages[index] = PartFields(self._parts[index], self.kept, self.send, self._follow_edits)
        self._choice.value = str(index)
        for each, page in self._pages.items():
            page.visible = each == index
        self._follow_edits()

    @property
    def _edited(self) -> dict[Path, list[str]]:
        return {page.part.path: names for page in self._pages.values() if (names := page.edited)}

    def _follow_edits(self) -> None:
        edited = self._edited
        self._choice.set_options(
            {
                str(index): _label(part.path) + (" (edited)" if part.path in edited else "")
                for index, part in enumerate(self._parts)
            }
        )
        unseen = [_label(path) for path in edited if path != self._parts[int(self._choice.value)].path]
        self._chooser.say(as_text(f"Also edited: {', '.join(unseen)}.", 300) if unseen else None, "plain")
        self._late.show(self._lateness(edited) if edited else None)

    def _lateness(self, edited: dict[Path, list[str]]) -> Lateness | None:
        if self._effects.is_over:
            self._forked_in = ()
            if (step := self._effects.after_writers(edited.get((), ()))) is None:
                return Lateness("No step came after the one that wrote this, so none would run on it.")
            text = f"To run the steps after step {step:,} again on your values, fork there."
            return Lateness(f"{text} This run stays as it is.", f"Fork after step {step:,}", step)
        if not (missed := self._effects.too_late_for(edited)):
            return None
        lateness, self._forked_in = lateness_of(missed), missed[0].part
        left_out = [_label(path) for path in edited if not holds(path, self._forked_in)]
        if left_out and lateness.step is not None:
            note = as_text(f" It leaves out your edits of {', '.join(left_out)}.", 200)
            return lateness._replace(text=lateness.text + note)
        return lateness

    async def _fork(
        self, fork: Callable[[int, list[Edit]], Awaitable[object]], step: int, edits: list[Edit]
    ) -> None:
        await fork(step, [each for each in edits if holds(each.within, self._forked_in)])

    async def _save(self, use: Callable[[list[Edit]], Awaitable[object]], edits: list[Edit]) -> None:
        """Save the edited values only. One that has changed elsewhere is shown, and not overwritten."""
        if self._notice.is_unread:
            raise Conflict(_NOT_SAVED)
        if await self._has_become_late():
            raise Conflict(_GONE_ON)
        try:
            await use(edits)
        except Conflict:
            if not await self._show_changes():
                raise  # for another reason, such as that the run has gone on
            raise Conflict(_NOT_SAVED) from None

    async def _has_become_late(self) -> bool:
        """Catch up with a run that has gone on elsewhere. Says whether the edits miss more than was shown."""
        if self._recheck is None:
            return False
        before, now = self._effects, await asyncio.to_thread(self._recheck)
        if self.is_deleted or not (edited := self._edited):
            return False
        self._effects, self._intro.text = now, self._about(now)
        self._follow_edits()
        if now.is_over:
            return not before.is_over
        return any(each not in before.readings for each in now.too_late_for(edited))

    async def _show_changes(self) -> bool:
        """Show what has changed elsewhere, if that includes an edited value."""
        pages = {page.part.path: index for index, page in self._pages.items()}
        parts = await asyncio.to_thread(self._reread, list(pages)) if self._reread else ()
        pairs = [(self._pages[pages[now.path]], now) for now in parts if now.path in pages]
        clashing = [
            now.path
            for page, now in pairs
            if not all(same(page.part.values.get(name), now.values.get(name)) for name in page.edited)
        ]
        if not clashing:
            return False
        changes: Changes = {}
        for page, now in pairs:
            found = await asyncio.to_thread(changes_between, page.part.values, now.values)
            within = f"{name_of(now.path)} › " if now.path and len(pairs) > 1 else ""
            changes |= {within + name: change for name, change in found.items()}
        if not self.is_deleted:
            for page, now in pairs:
                page.show(now)
            self._show(pages[clashing[0]])
            self._notice.show_changes("The state was changed elsewhere.", changes, self.problem.hide)
        return True
