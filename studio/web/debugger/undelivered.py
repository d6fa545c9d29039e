"""The strip above the canvas that tells of a run's notifications that have failed."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from nicegui import ui

from studio.errors import StoreError
from studio.runtime.notify.failures import failures_of, not_delivered, try_again
from studio.store.listing import Summary
from studio.store.outbox import Failure
from studio.web.callers import page_caller
from studio.web.debugger.view import View
from studio.web.figures import counted
from studio.web.kit import Banner, Button, toast
from studio.web.values import as_text

_POLL_SECONDS = 1  # A sender leaves the thread's own row alone, so the feed hears nothing of it.


class Undelivered(Banner):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.classes("s-run-notice s-undelivered")
        self._view, self._caller = view, page_caller()
        self._drawn: tuple[str, str] | None = None
        self._timer: ui.timer | None = None

    async def draw(self) -> None:
        thread, failures = self._thread(), []
        if thread is not None:
            if self._timer is None:
                with self.parent_slot or self:
                    self._timer = ui.timer(_POLL_SECONDS, self.draw, immediate=False)
            with suppress(StoreError):
                failures = await asyncio.to_thread(failures_of, self._view.studio.database, thread.thread_id)
        if thread == self._thread():
            self._show(thread if failures else None, failures)

    def _thread(self) -> Summary | None:
        run = self._view.run
        return run.summary if run and run.summary.notifies else None

    def _show(self, thread: Summary | None, failures: list[Failure]) -> None:
        drawn = (thread.thread_id, _in_words(failures)) if thread else None
        if drawn == self._drawn:
            return
        self._drawn = drawn
        if thread is None or drawn is None:
            self.hide()
            return
        with self.show(drawn[1], "warning"):
            if self._caller.may("change", thread.graph, thread.owner):
                Button("Send now", lambda: self._send(thread)).classes("s-small")

    async def _send(self, thread: Summary) -> None:
        self._caller.require("change", thread.graph, thread.owner)
        await asyncio.to_thread(try_again, self._view.studio.database, thread.thread_id)
        toast("Trying again. The notice goes once it is delivered.")


def _in_words(failures: list[Failure]) -> str:
    first = min(failures, key=lambda failure: failure.next_attempt is not None)
    fate = "It was given up." if first.next_attempt is None else "It will be tried again."
    others = f" {counted(len(failures) - 1, 'other')} failed too." if failures[1:] else ""
    return f"{as_text(not_delivered(first.event, first.error), 400)} {fate}{others}"
