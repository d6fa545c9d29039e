"""The run, step and map item or subgraph call that one tab shows, and the loop that redraws its panels.

Panels never hear of single events. They are asked to draw, and then read the view as it stands.
"""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from nicegui import background_tasks, ui

from studio.engine.values import State
from studio.errors import NotFound, StoreError
from studio.graph.model import Graph
from studio.runtime.trace.visits import Entry, Lane, Place
from studio.service.studio import Studio
from studio.service.traces import LiveTrace
from studio.store.listing import Summary

_FRAME_SECONDS = 0.12
_BLUR_SECONDS = 1  # between frames
_BLUR_STEPS = 12
_CLOCK_SECONDS = 1  # between frames while nothing but the time changes
_REST = 3  # times as long as a frame took
_LONGEST_REST = 2


class View:
    def __init__(self, studio: Studio) -> None:
        self.studio, self._client = studio, ui.context.client
        self.live_trace: LiveTrace | None = None
        self.step: int | None = None
        """The step gone back to, or `None` for now."""
        self.lane: Lane | None = None
        """The map item or subgraph call that is open."""
        self.is_blurred = False
        """Whether steps come too fast to be followed by eye."""
        self._past: tuple[Entry, list[Place]] | None = None
        self._past_state: tuple[Entry, State] | None = None
        self._drawers: list[Callable[[], object]] = []
        self._stale, self._urgent = asyncio.Event(), asyncio.Event()
        self._leave: Callable[[], None] = lambda: None
        drawing = background_tasks.create(self._keep_drawing(), name="debugger", context=self._client)
        self._client.on_connect(self.redraw)
        self._client.on_delete(lambda: (self._leave(), drawing.cancel()))

    @property
    def run(self) -> LiveTrace | None:
        """The run, once it is loaded."""
        return self.live_trace if self.live_trace and self.live_trace.loaded else None

    @property
    def entry(self) -> Entry | None:
        steps = self.run.trace.steps if self.run else []
        return steps[self.step] if self.step is not None and self.step < len(steps) else None

    @property
    def places(self) -> list[Place]:
        run, entry = self.run, self.entry
        if run is None or entry is None:
            return run.places if run else []
        if self._past is None or self._past[0] is not entry:
            self._past = entry, run.trace.places_after(entry)
        return self._past[1]

    async def state(self, run: LiveTrace) -> State:
        """The state of the run's own graph at the moment shown, even if that is a step within a subgraph."""
        if (entry := self.entry) is None or (step := entry.step) is None:
            return run.state
        if entry.lane.owner is None:
            return (await run.change(step))[2]
        if self._past_state is None or self._past_state[0] is not entry:
            progress = await asyncio.to_thread(run.reader.progress_after, step)
            self._past_state = entry, progress.overall().state
        return self._past_state[1]

    def graph_at(self, address: tuple[str, ...], version: str | None = None) -> Graph | None:
        """The graph or subgraph that ran, by default at the moment shown."""
        if (run := self.run) is None:
            return None
        bundle = run.bundles[version or (self.entry or run.trace).version]
        return None if (place := bundle.place(address)) is None else bundle.graphs[place]

    def show(self, summary: Summary | None, step: int | None = None) -> None:
        leave, self.live_trace, self._leave = self._leave, None, lambda: None
        if summary is not None and not self._client.is_deleted:
            self.live_trace, self._leave = self.studio.traces.watch(summary, self._stale.set)
        leave()
        self.step, self.lane, self._past, self._past_state = step, None, None, None
        self.redraw()

    def go_to(self, step: int | None) -> None:
        self.step = step
        self.redraw()

    def open(self, lane: Lane | None) -> None:
        self.lane = lane if lane and lane.owner else None
        self.redraw()

    def draws(self, *drawers: Callable[[], object]) -> None:
        """Add functions to call, in this order, for each frame. They may be async."""
        self._drawers += drawers

    def redraw(self) -> None:
        """Draw a frame at once, in response to something that the user did."""
        self._stale.set()
        self._urgent.set()

    def redraw_soon(self) -> None:
        """Draw a frame when the next is due, in response to a thread's news."""
        self._stale.set()

    async def _keep_drawing(self) -> None:
        drawn = 0
        while True:
            is_running = self.run is not None and self.run.running
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), _CLOCK_SECONDS if is_running else None)
            self._stale.clear()
            self._urgent.clear()
            if not self._client.has_socket_connection:
                continue
            began, steps = monotonic(), len(self.run.trace.steps) if self.run else 0
            self.is_blurred, drawn = is_running and steps - drawn > _BLUR_STEPS, steps
            for draw in self._drawers:
                with self._client, suppress(StoreError, NotFound):  # a notice tells of these
                    if inspect.isawaitable(result := draw()):
                        await result
            least = _BLUR_SECONDS if self.is_blurred else _FRAME_SECONDS
            waits = [asyncio.create_task(each) for each in (self._urgent.wait(), self._rest(began, least))]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()

    async def _rest(self, began: float, least: float) -> None:
        """Wait between frames. The browser's time counts, so a slow one gets fewer and no backlog."""
        with suppress(TimeoutError):
            mark = f"document.body.toggleAttribute('data-blurred', {json.dumps(self.is_blurred)})"
            await self._client.run_javascript(mark, timeout=_LONGEST_REST)
        await asyncio.sleep(min(max(least, _REST * (monotonic() - began)), _LONGEST_REST))
