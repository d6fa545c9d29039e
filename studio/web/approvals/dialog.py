"""Going through what waits for a person, one pause after another, in one tab.

The store decides what is open, and the dialog follows it. But only the person moves it on to another pause.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from nicegui import background_tasks, ui

from studio.errors import NotFound, StudioError
from studio.graph.fields import Json
from studio.runtime.answers import PauseEntry
from studio.runtime.edit_effects import missed_by_answer
from studio.service.approvals import entry_of, open_pauses, view_of
from studio.service.runs import script_advice
from studio.service.studio import Studio
from studio.store.listing import Summary
from studio.web.approvals import wording
from studio.web.approvals.contents import changes_of
from studio.web.approvals.form import NOT_USED, Draft, Form, Reply
from studio.web.approvals.late_edits import LateAnswer
from studio.web.kept_values import KeptValues
from studio.web.kit import toast
from studio.web.kit.kept_text import Kept, kept_texts
from studio.web.live import on_change, outage_allowed


class Approvals:
    """A page's dialog for answering pauses. Make it while the page is built.

    After a reload it opens again on a pause whose answer was begun, if the page `shows` its thread.
    With a `batch`, it goes through the pauses of that batch only. An answered thread goes on with the
    pinned outputs that `pins` gives, or else with those that it has.
    """

    def __init__(
        self,
        studio: Studio,
        shows: Callable[[str], bool] = lambda _: True,
        batch: str | None = None,
        pins: Callable[[Summary], Awaitable[list[Json] | None]] | None = None,
    ) -> None:
        self._pins = pins or (lambda thread: studio.pins.of_thread(thread.thread_id))
        self._studio, self._database, self._batch = studio, studio.database, batch
        self._client = ui.context.client
        self._lock = asyncio.Lock()
        self._form: Form | None = None
        self._thread_id: str | None = None
        self._queue: list[str] = []
        self._passed: set[str] = set()  # those ahead of the one on screen, which come again last
        self._put_off: set[str] = set()
        self._drafts: dict[str, Draft] = {}
        self._closings = 0
        self.resumes_all = batch is not None
        """Whether a reload goes on through the pauses of all threads, and not just those of one."""
        self._shows, self._is_listening = shows, False
        self._client.on_connect(self._listen)
        on_change(studio, self._follow)

    @property
    def is_open(self) -> bool:
        return self._form is not None

    async def offer(self, thread_id: str) -> None:
        """Open the dialog if the thread has a pause that was not put off here."""
        async with self._lock:
            if self._form is None:
                self._thread_id = thread_id
                await self._reload()
                await self._show([each for each in self._queue if each not in self._put_off], unasked=True)

    async def open(self, thread_id: str | None = None, pause: str | None = None) -> None:
        """Open the dialog on a thread's pauses, or on those of all threads, starting at `pause`."""
        async with self._lock:
            self._thread_id = thread_id
            await self._reload()
            if pause is None or pause in self._queue:
                await self._show([pause] if pause else self._queue)
            else:
                self._remove()
                toast(wording.fate(await self._entry(pause)))

    def close(self) -> None:
        self._closings += 1
        self._remove()

    def _listen(self) -> None:
        """Only once the page is built, since its frame holds what was typed."""

        def take_up(left: list[Kept]) -> None:
            background_tasks.create(self._take_up(left), name="approval", context=self._client)

        if not self._is_listening:
            self._is_listening = True
            kept_texts().arrivals.add(take_up)
            take_up(list(kept_texts().held.values()))

    async def _take_up(self, left: list[Kept]) -> None:
        """Go back to what an earlier page was answering, or say why that is no longer possible."""
        begun = {kept.key[2]: kept.key[1] for kept in left if kept.key[0] == "approval"}
        waiting = []
        with outage_allowed():
            for pause, thread_id in begun.items():
                entry = await self._entry(pause)
                if entry is None or entry.state != "open":
                    KeptValues(("approval", thread_id, pause)).discard()
                    toast(f"What you had typed in an answer was not used. {wording.fate(entry)}", "warning")
                elif self._shows(thread_id):
                    waiting.append(pause)
            async with self._lock:
                if waiting and (self._form is None or self._form.pause.id not in waiting):
                    self._thread_id = None if self.resumes_all else begun[waiting[-1]]
                    await self._reload()
                    await self._show([each for each in waiting[::-1] if each in self._queue], unasked=True)

    async def _reload(self) -> None:
        caller = self._studio.caller
        if caller.pause is not None:
            entry = await self._entry(caller.pause)
            self._queue = [caller.pause] if entry and entry.state == "open" else []
        else:
            wanted = self._thread_id, self._batch, caller.reach("answer")
            self._queue = await asyncio.to_thread(open_pauses, self._database, *wanted)

    async def _entry(self, pause: str) -> PauseEntry | None:
        """One that is not the caller's to answer counts as gone."""
        entry = await asyncio.to_thread(entry_of, self._database, pause)
        return entry if entry and self._studio.caller.may("answer", entry.graph, pause=pause) else None

    async def _show(self, candidates: list[str], *, unasked: bool = False) -> None:
        """Show the first of these that is still open, in the place of what is shown."""
        closings, view, changes = self._closings, None, None
        for pause in candidates:
            if view := await asyncio.to_thread(view_of, self._database, pause):
                break
        self._remove()
        if view is None:
            return
        if draft := self._drafts.get(view.entry.pause.id):
            changes = await asyncio.to_thread(changes_of, draft.seen, view)
        asked, thread_id = view.entry.pause, view.entry.thread_id
        readings = []
        if view.editable and asked.kind != "tool":
            with suppress(NotFound):  # deleted this moment, which the dialog is about to say
                readings = await asyncio.to_thread(
                    missed_by_answer, self._database, thread_id, asked.path, view.editable
                )
        if closings != self._closings or self._client.is_deleted:
            return
        with self._client:
            first = draft.view if draft else view
            can_fork = self._studio.caller.may("change", view.thread.graph)
            pins = partial(self._pins, view.thread)
            late = LateAnswer(self._studio.runs, thread_id, readings, pins, can_fork=can_fork)
            form = self._form = Form(first, self._send, self._turn, late, draft=draft, unasked=unasked)
            if changes is not None:
                form.follow(view, changes)
            form.open()
            self._number(form)
            self._opened(form)

    def _opened(self, form: Form) -> None:
        form.on_value_change(partial(self._dismissed, form))

    def _number(self, form: Form) -> None:
        at = self._queue.index(form.pause.id)
        self._passed = set(self._queue[:at])
        form.set_turn(at + 1, len(self._queue))

    def _remove(self) -> None:
        form, self._form = self._form, None
        if form is not None and not form.is_deleted:
            self._keep_draft(form)
            form.delete()

    def _keep_draft(self, form: Form) -> None:
        if form.pause.id in self._queue:
            self._drafts[form.pause.id] = form.draft
        else:
            self._drafts.pop(form.pause.id, None)

    def _dismissed(self, form: Form) -> None:
        if form is self._form and not form.value:
            self._put_off.update(self._queue)
            self._keep_draft(form)
            self._form = None
            self._closings += 1

    async def _turn(self, by: int) -> None:
        async with self._lock:
            if self._form is not None and self._form.pause.id in self._queue:
                at = (self._queue.index(self._form.pause.id) + by) % len(self._queue)
                await self._show(self._queue[at:] + self._queue[:at])

    async def _follow(self) -> None:
        async with self._lock:
            if self._form is not None:
                await self._catch_up(self._form)

    async def _catch_up(self, form: Form) -> None:
        await self._reload()
        entry = await self._entry(form.pause.id)
        if form is not self._form:
            return
        if entry is None or entry.state != "open":
            self._settle(form, entry)
            return
        self._number(form)
        if entry.pause.revision == form.pause.revision:
            return
        if view := await asyncio.to_thread(view_of, self._database, form.pause.id):
            changes = await asyncio.to_thread(changes_of, form.seen, view)
            if form is self._form:
                form.follow(view, changes)

    def _settle(self, form: Form, entry: PauseEntry | None) -> None:
        if not form.is_settled:
            form.settle(wording.fate(entry), partial(self._leave, form))
        form.set_has_next(any(each != form.pause.id for each in self._queue))

    async def _send(self, form: Form, reply: Reply) -> None:
        form.set_busy(True)
        async with self._lock:
            if form is not self._form:
                return
            thread = form.view.thread
            try:
                pins = await self._pins(thread)
                await self._studio.runs.answer(
                    thread.thread_id, pause=form.pause.id, pins=pins, **vars(reply)
                )
            except StudioError as error:
                with outage_allowed():
                    await self._catch_up(form)
                if form is self._form:
                    is_explained = form.is_settled or form.pause.revision != reply.revision
                    form.say(NOT_USED if is_explained else str(error))
                    form.set_busy(False)
                return
            form.kept.discard()
            await self._answered(form, reply)

    async def _answered(self, form: Form, reply: Reply) -> None:
        if advice := script_advice(form.view.thread):
            toast(f"Your answer is saved. {advice}", "warning")
        await self._go_on(form)

    async def _leave(self, settled: Form) -> None:
        async with self._lock:
            await self._go_on(settled)

    async def _go_on(self, settled: Form) -> None:
        """Go on to the pause after the one that is settled."""
        if settled is self._form:
            await self._reload()
        if settled is self._form:
            await self._show(sorted(self._queue, key=self._passed.__contains__))
