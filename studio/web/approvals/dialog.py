"""Going through what waits for a person, one pause after another, in one tab.

The store decides what is open. This follows it, so a pause that is settled anywhere else leaves the screen.
"""

from __future__ import annotations

import asyncio
from functools import partial

from nicegui import ui

from studio.errors import AlreadyAnswered, NotFound, StudioError
from studio.service.approvals import case_of, fate_of, open_pauses
from studio.service.runs import script_advice
from studio.service.studio import Studio
from studio.web.approvals import wording
from studio.web.approvals.form import Draft, Form, Reply
from studio.web.kit import toast
from studio.web.live import on_change


class Approvals:
    """One for each page, made while the page is built."""

    def __init__(self, studio: Studio) -> None:
        self._studio, self._database = studio, studio.database
        self._client = ui.context.client
        self._lock = asyncio.Lock()
        self._form: Form | None = None
        self._thread_id: str | None = None
        self._queue: list[str] = []
        self._put_off: set[str] = set()
        self._drafts: dict[str, Draft] = {}
        self._closings = 0
        on_change(studio, self._follow)

    async def offer(self, thread_id: str) -> None:
        """Open the dialog if the thread has a pause that was not put off here."""
        async with self._lock:
            if self._form is None:
                self._thread_id = thread_id
                await self._reload()
                await self._show([each for each in self._queue if each not in self._put_off])

    async def open(self, thread_id: str | None = None, pause: str | None = None) -> None:
        """Open the dialog on a thread's pauses, or on those of all threads, starting at `pause`."""
        async with self._lock:
            self._thread_id = thread_id
            await self._reload()
            await self._show([pause] if pause in self._queue else self._queue)

    def close(self) -> None:
        self._closings += 1
        self._remove()

    async def _reload(self) -> None:
        self._queue = await asyncio.to_thread(open_pauses, self._database, self._thread_id)

    async def _show(self, candidates: list[str]) -> None:
        """Show the first of these that is still open, in the place of what is shown."""
        closings, case = self._closings, None
        for pause in candidates:
            if case := await asyncio.to_thread(case_of, self._database, pause):
                break
        self._remove()
        if case is None or closings != self._closings or self._client.is_deleted:
            return
        with self._client:
            draft = self._drafts.get(case.asking.pause.id)
            form = self._form = Form(case, draft, self._send, self._turn)
            form.open()
            form.on_value_change(partial(self._dismissed, form))
            self._number(form)

    def _number(self, form: Form) -> None:
        form.set_turn(self._queue.index(form.pause.id) + 1, len(self._queue))

    def _remove(self) -> None:
        form, self._form = self._form, None
        if form is not None and not form.is_deleted:
            self._drafts[form.pause.id] = form.draft
            form.delete()

    def _dismissed(self, form: Form) -> None:
        if form is self._form and not form.value:
            self._put_off.update(self._queue)
            self._drafts[form.pause.id] = form.draft
            self._form = None
            self._closings += 1

    async def _turn(self, by: int) -> None:
        async with self._lock:
            if self._form is not None:
                at = (self._queue.index(self._form.pause.id) + by) % len(self._queue)
                await self._show(self._queue[at:] + self._queue[:at])

    async def _follow(self) -> None:
        async with self._lock:
            if (form := self._form) is None:
                return
            before = self._queue
            await self._reload()
            if form is not self._form:
                return
            if form.pause.id in self._queue:
                self._number(form)
            else:
                await self._say_fate(form)
                await self._go_on(form, before)

    async def _send(self, form: Form, reply: Reply) -> None:
        async with self._lock:
            if form is not self._form:
                return
            thread = form.case.thread
            form.set_busy(True)
            try:
                await self._studio.runs.answer(thread.thread_id, pause=form.pause.id, **vars(reply))
            except (AlreadyAnswered, NotFound):
                await self._say_fate(form)
            except StudioError as error:
                form.say(str(error))
                form.set_busy(False)
                return
            else:
                if advice := script_advice(thread):
                    toast(f"Your answer is saved. {advice}", "warning")
            before = self._queue
            await self._reload()
            if form is self._form:
                await self._go_on(form, before)

    async def _say_fate(self, form: Form) -> None:
        toast(wording.fate(form.title, await asyncio.to_thread(fate_of, self._database, form.pause.id)))

    async def _go_on(self, settled: Form, before: list[str]) -> None:
        """To the pause after the one that is settled."""
        passed = set(before[: before.index(settled.pause.id)])
        await self._show(sorted(self._queue, key=passed.__contains__))
        self._drafts.pop(settled.pause.id, None)
