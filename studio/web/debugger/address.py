"""Keeps the run, the step and the open item or call in the page's address, so that a reload finds them."""

from __future__ import annotations

import asyncio
from time import monotonic
from urllib.parse import urlencode

from nicegui import ui

from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import Lane
from studio.web.debugger.navigator import Navigator
from studio.web.debugger.view import View
from studio.web.editor.page import Editor
from studio.web.frame import graph_address

_REST_SECONDS = 0.35  # Browsers ignore a page that changes its address as fast as a held key repeats.


def _key_of(lane: Lane) -> str:
    return f"{lane.owner.first if lane.owner else ''}{'' if lane.item is None else f'.{lane.item}'}"


def _lane_of(trace: Trace, key: str) -> Lane | None:
    first, _, item = key.partition(".")
    visits = (visit for each in trace.visits.values() for visit in each)
    if (owner := next((visit for visit in visits if str(visit.first) == first), None)) is None:
        return None
    if owner.holds == "subgraph":
        return owner.inner()
    is_item = item.isdecimal() and len(item) < 12 and int(item) < len(owner.items or ())
    return owner.inner(int(item)) if is_item else None


class Address:
    def __init__(self, editor: Editor, view: View, navigator: Navigator, has_page: bool) -> None:
        self._editor, self._view, self._navigator, self._has_page = editor, view, navigator, has_page
        self._client = ui.context.client
        self._wanted = self._client.request.query_params.get("in", "")  # until the run is loaded
        self._thread_id: str | None = None
        self._written, self._rests_until = "", 0.0

    def keep(self) -> None:
        """Call this when another run is shown, or none."""
        if self._thread_id is not None:
            self._wanted = ""
        self._thread_id = self._view.live_trace.thread_id if self._view.live_trace else ""
        self._write()

    async def draw(self) -> None:
        view = self._view
        if self._wanted and view.run is not None:
            lane, self._wanted = _lane_of(view.run.trace, self._wanted), ""
            view.open(lane)
            if lane is not None and view.entry is None:
                await self._navigator.reveal(lane, None)
        if self._thread_id is None or self._address() == self._written:
            return
        if (rest := self._rests_until - monotonic()) > 0:
            asyncio.get_running_loop().call_later(rest, view.redraw)
        else:
            self._write()

    def _address(self) -> str:
        view = self._view
        step = view.step if view.run is None or view.entry else None
        within = _key_of(view.lane) if view.lane else self._wanted
        query = {"thread": self._thread_id, "step": step, "in": within or None}
        page = graph_address(self._editor.path) if self._has_page else "/run"
        return f"{page}?{urlencode({name: value for name, value in query.items() if value is not None})}"

    def _write(self) -> None:
        self._written, self._rests_until = self._address(), monotonic() + _REST_SECONDS
        with self._client:
            ui.navigate.history.replace(self._written)
