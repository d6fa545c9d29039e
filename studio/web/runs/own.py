"""A run's page for the caller who started it, and may not see how its graph is made."""

from __future__ import annotations

import asyncio

from studio.errors import Forbidden, NotFound
from studio.runtime.inputs import Options
from studio.service.replies.turn import notice_of, status_of, waits_for
from studio.service.studio import Studio
from studio.store.listing import Summary
from studio.web.figures import clock, started_by, status_chip
from studio.web.frame import Frame, graph_address
from studio.web.kit import Button, LinkButton, Text, empty_state, row, stack, tag
from studio.web.live import on_change, trouble_banner
from studio.web.records.readable import show_readable
from studio.web.values import as_text


class OwnRun:
    def __init__(self, studio: Studio, thread: Summary) -> None:
        self._studio, self._id, self._lock = studio, thread.thread_id, asyncio.Lock()
        self._shown: Summary | None = None
        with Frame(thread.thread_id, "Runs").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    with row():
                        Text(thread.name or thread.graph, "s-heading s-clip", tag="h1")
                        self._status = row(role="status")
                    facts = thread.thread_id, f"started {clock(thread.created)} {started_by(thread)}".strip()
                    Text(" · ".join(facts), "s-muted s-wrap")
                with row():
                    self._stop = Button("Stop", lambda: studio.runs.stop(self._id), "stop")
                    self._resume = Button("Resume", self._go_on, "play_arrow", look="primary")
                    LinkButton("New run", graph_address(thread.graph), "add")
            trouble_banner(studio)
            self._body = stack("s-card s-own-run")
        on_change(studio, self.reload)

    async def reload(self) -> None:
        async with self._lock:
            threads = self._studio.threads
            try:
                thread = await asyncio.to_thread(threads.summary, self._id)
                if thread == self._shown:
                    return
                run = await asyncio.to_thread(threads.get, self._id)
            except (NotFound, Forbidden):  # Another may have taken its id since.
                self._stop.visible = self._resume.visible = self._status.visible = False
                with self._body.clear():
                    empty_state("explore_off", "This run was deleted")
                return
            if self._body.is_deleted:
                return
            self._shown = thread
            self._resume.visible = thread.status in ("failed", "crashed", "stopped")
            self._stop.visible = thread.status in ("ready", "running", "paused")
            with self._status.clear():
                status_chip(thread.status)
            with self._body.clear():
                if thread.status == "completed":
                    Text("Output", "s-section")
                    show_readable(run.output)
                else:
                    notice = notice_of(status_of(thread), thread.reason, waits_for(run.pending))
                    Text(notice or "The run is under way. Its output appears here.")
                    if thread.status == "failed" and thread.reason:
                        Text(as_text(thread.reason, 2000), "s-muted s-wrap")

    async def _go_on(self) -> None:
        pins = await self._studio.pins.of_thread(self._id)
        await self._studio.runs.resume(self._id, passing=False, options=Options(pins=pins))
