"""Keeping what is typed until it is saved: while its field is gone, over a reload, and with the server down.

The browser notes every edit in its own storage (`kept_text.js`), and drops it only when told that it is safe.
A page that loads sends what is left, and each `Keeper` puts its share back.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nicegui import background_tasks, ui
from pydantic import TypeAdapter, ValidationError

from studio.graph.fields import Json
from studio.service.subscribers import Subscribers
from studio.web.kit.buttons import perform
from studio.web.kit.entries import Entries, enter_all, entries_of
from studio.web.kit.typed_text import TypedText

Key = tuple[str, ...]

_MISFIT = "Its field has changed since."


@dataclass(frozen=True)
class Kept:
    """What was entered at `key`, the value that it was to replace (as JSON), and why it did not."""

    key: Key
    entries: Entries
    base: str
    reason: str = ""
    page: str = ""  # the id of the page in which it was typed


_SENT = TypeAdapter(list[Kept])
_pages: dict[str, KeptTexts] = {}
# A tab that reloads or closes just after a keystroke does not hear that it was saved.
_saved_lately: deque[int] = deque(maxlen=1000)


def install(folder: Path) -> None:
    """Name the project in every page, since another may be served at the same address later."""
    name = hashlib.sha256(bytes(folder)).hexdigest()[:16]
    ui.add_head_html(f'<meta name="studio-project" content="{name}">', shared=True)


def kept_texts() -> KeptTexts:
    """Those of the page that is being built or handled."""
    return _pages[ui.context.client.id]


def _trace(page: str, key: Key, entries: Entries) -> int:
    return hash((page, key[-1], json.dumps(entries)))  # Saving a name changes the rest of its key.


class KeptTexts(TypedText, component="kept_text.js"):
    """All that one page keeps. `Frame` makes it."""

    def __init__(self) -> None:
        super().__init__()
        self.never_keep()
        self.page = self.client.id
        self.held: dict[Key, Kept] = {}
        self.keepers: list[Keeper] = []
        self.changes: Subscribers[None] = Subscribers()
        self.arrivals: Subscribers[list[Kept]] = Subscribers()
        """Subscribers hear what an earlier page has left, oldest first."""
        self.finders: dict[str, Callable[[Key], Any]] = {}
        """By a key's first word: how to show its field. A run waits for the text of these to be saved."""
        _pages[self.page] = self
        self.client.on_delete(lambda: _pages.pop(self.page, None))

    def edited(self) -> None:
        try:
            sent = _SENT.validate_json(self.value)
        except ValidationError:  # as from another release
            return
        left = []
        for kept in (each for each in sent if each.key):
            if kept.page != self.page and _trace(kept.page, kept.key, kept.entries) in _saved_lately:
                self.discard(kept.key)
            else:
                self.held[kept.key] = kept
                left.append(kept)
        for keeper in [each for each in self.keepers if any(each.key == kept.key for kept in left)]:
            keeper.restore()
        self.arrivals.tell([kept for kept in left if kept.page != self.page])
        self.changes.tell(None)

    def keeper_of(self, key: Key) -> Keeper | None:
        return next((each for each in self.keepers if each.key == key and not each.part.is_deleted), None)

    def discard(self, key: Key, seen: Entries | None = None) -> None:
        """With the entries that the server has `seen`, the browser keeps any that are still on their way."""
        self.tell_browser("drop", key, seen)
        if self.held.pop(key, None):
            self.changes.tell(None)

    def rename(self, old: Key, new: Key) -> None:
        """Follow a rename: keys that begin with `old` now begin with `new`."""
        self.tell_browser("rename", old, new)
        for key in [key for key in self.held if key[: len(old)] == old]:
            moved = new + key[len(old) :]
            self.held[moved] = replace(self.held.pop(key), key=moved)
            self.changes.tell(None)

    def tell_browser(self, method: str, *arguments: object) -> None:
        if self.page in _pages:
            self.run_method(method, *arguments)


class Keeper:
    """Keeps what is entered in `part`, a field or an element that holds several. Make it once that is built.

    `base` is the value that the user sets out from. After kept text is put back, `on_restore` is given the
    base of that time. Call `saved` or `discard` when the text is no longer needed.
    """

    def __init__(
        self,
        part: ui.element,
        key: Key | Callable[[], Key],
        base: Json = None,
        *,
        on_restore: Callable[[Json], Any] = lambda _: None,
        on_discard: Callable[[], Any] = lambda: None,
    ) -> None:
        self.part, self._texts, self._tab = part, _pages[part.client.id], part.client
        self._key = key if callable(key) else lambda: key
        self._on_restore, self.on_discard = on_restore, on_discard
        self.key = self._key()
        self.activity = ""
        """What the header says while the text is on its way."""
        self.is_restoring = False
        """While this is true, the handlers of choices and switches are called for what is put back."""
        self.restoring: asyncio.Task[None] | None = None
        self._entries_when_gone: Entries | None = None
        self._base = ""
        self.part.props["data-keep"] = json.dumps(self.key)
        self.set_base(base)
        self._texts.keepers = [each for each in self._texts.keepers if each.is_in_use] + [self]
        self.restore()

    @property
    def is_in_use(self) -> bool:
        return bool(self.activity) or not self.part.is_deleted

    @property
    def held(self) -> Kept | None:
        return self._texts.held.get(self.key)

    @property
    def twins(self) -> list[Keeper]:
        """The other fields of the page that edit the same value."""
        others = (each for each in self._texts.keepers if each is not self and not each.part.is_deleted)
        return [each for each in others if each.key == self.key]

    def set_base(self, base: Json) -> None:
        if (text := json.dumps(base, default=str)) != self._base:
            self._base = text
            if not self.part.is_deleted:
                self.part.props["data-base"] = text

    def set_activity(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            self._texts.changes.tell(None)

    def follow_key(self) -> None:
        """Catch up with a key that is given as a function."""
        if (key := self._key()) != self.key:
            self._texts.rename(self.key, key)
            self.key = key
            if not self.part.is_deleted:
                self.part.props["data-keep"] = json.dumps(key)

    def entries(self) -> Entries:
        return entries_of(self.part) if self._entries_when_gone is None else self._entries_when_gone

    def let_go(self) -> None:
        """Note the entries for good. Call it as the part is deleted, if `hold` or `saved` may follow."""
        self._entries_when_gone = self.entries()

    def hold(self, reason: str = "") -> None:
        """Keep the entries for the next field with this key, also within this page."""
        self.follow_key()
        kept = Kept(self.key, self.entries(), self._base, reason, self._texts.page)
        if kept != self.held:
            self._texts.held[self.key] = kept
            self._texts.tell_browser("hold", vars(kept), self.part.html_id)
            self._texts.changes.tell(None)
        if self.part.is_deleted:
            self.pass_on()

    def pass_on(self) -> None:
        """Have the other fields of this value show what is held, since this one is going."""
        for twin in self.twins if self._texts.page in _pages else ():
            twin.restore()

    def saved(self, entries: Entries | None = None) -> None:
        """The browser may forget these entries, by default the present ones. It keeps any typed since."""
        self.applied(entries)()

    def applied(self, entries: Entries | None = None) -> Callable[[], None]:
        """As `saved`, in two steps: call what it returns once the entries are on disk."""
        self.follow_key()
        entries, base = self.entries() if entries is None else entries, self._base
        if self._texts.held.pop(self.key, None):
            self._texts.changes.tell(None)
        _saved_lately.append(_trace(self._texts.page, self.key, entries))
        return lambda: self._texts.tell_browser("settle", self.key, entries, base, self.part.html_id)

    def discard(self) -> None:
        self._texts.discard(self.key)

    def discard_seen(self) -> None:
        """As `discard`, when it is not the user who gives the text up."""
        self._texts.discard(self.key, self.entries())

    def restore(self) -> None:
        if self.held and not self.part.is_deleted and not self.is_restoring:
            self.is_restoring = True
            self.restoring = background_tasks.create(self._restore(), name="restore", context=self._tab)

    async def _restore(self) -> None:
        try:
            if (kept := self.held) is None or self.part.is_deleted:
                return
            before = self.entries()
            if not await enter_all(self.part, kept.entries):
                await enter_all(self.part, before)
                self._set_aside(kept)
                return
        finally:
            self.is_restoring = False
        await perform(self._on_restore, json.loads(kept.base))

    def _set_aside(self, kept: Kept) -> None:
        """Hold it under a key that no field has, so that it is still offered and nothing overwrites it."""
        aside = replace(kept, key=(*kept.key[:-1], f"{kept.key[-1]} (earlier)"), reason=_MISFIT)
        self._texts.held[aside.key] = aside
        self._texts.tell_browser("hold", vars(aside), None)
        self.discard()
