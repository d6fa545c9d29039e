"""The steps as a waterfall. The browser holds only the rows around those in sight."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from nicegui import ui

from studio.engine.records import Move
from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import Entry, Lane, Place
from studio.web.debugger.commands import Commands
from studio.web.debugger.navigator import THIS_RUN, Navigator
from studio.web.debugger.prices import cost_of
from studio.web.debugger.view import View
from studio.web.figures import duration, place
from studio.web.kit import Tabs
from studio.web.kit.buttons import perform
from studio.web.values import as_text

_WINDOW = 60
_MOST_UNFINISHED = 100
_PLAIN_HUE = "#64748b"
_WORDS = {
    "failed": "failed",
    "retrying": "retrying",
    "running": "…",
    "paused": "waits",
    "cut": "cut off",
    "inside": "…",
}


class Timeline(ui.element, component="timeline.js"):
    def __init__(self, view: View, commands: Commands, navigator: Navigator, side: Tabs) -> None:
        super().__init__()
        self._view, self._navigator, self._side = view, navigator, side
        self._subject: tuple[Trace, Lane | None] | None = None
        self._steps: list[Entry] = []
        self._scanned = 0
        self._unfinished: list[Place] = []
        self._first: int | None = None  # the first row in sight, or `None` to keep to the last
        self._fitting = _WINDOW  # how many rows are in sight
        self._subjects = 0
        self._shown: dict[str, Any] = {}
        self.props["forks"] = commands.may("change")
        self.on("fits", lambda event: self._fit(event.args))
        self.on("look", lambda event: self._look(event.args))
        self.on("pick", lambda event: perform(self._pick, event.args))
        self.on("fork", lambda event: perform(lambda: commands.fork_with_edits(self._steps[event.args])))

    def _fit(self, rows: int) -> None:
        self._fitting = min(rows, _WINDOW)

    def _look(self, first: int | None) -> None:
        self._first = first
        self._view.redraw()

    async def _pick(self, index: int | None) -> None:
        self._view.go_to(self._steps[index].step if index is not None and index < len(self._steps) else None)
        if index is not None and 0 <= (beyond := index - len(self._steps)) < len(self._unfinished):
            await self._navigator.reveal(self._unfinished[beyond].lane, self._unfinished[beyond].node)
            self._side.open(THIS_RUN)

    def draw(self) -> None:
        view = self._view
        if (run := view.run) is None:
            return
        if self._subject != (run.trace, view.lane):
            self._subject, self._steps, self._scanned, self._first = (run.trace, view.lane), [], 0, None
            self._subjects += 1
        lane = view.lane or run.trace.root
        self._steps += (entry for entry in run.trace.steps[self._scanned :] if entry.lane.lies_in(lane))
        self._scanned = len(run.trace.steps)
        self._unfinished = [
            each for each in run.places if each.visit and each.visit.step is None and each.lane.lies_in(lane)
        ][:_MOST_UNFINISHED]
        total = len(self._steps) + len(self._unfinished)
        # At full speed every row is new in each frame, so none is drawn out of sight.
        window = self._fitting if view.is_blurred and self._first is None else _WINDOW
        start = max(min(total if self._first is None else self._first - 10, total - window), 0)
        now = run.trace.seconds(run.running)
        rows = [self._row(run.trace, index, now) for index in range(start, min(start + window, total))]
        _scale(rows)
        entry, selected = view.entry, None
        if entry is not None and entry.lane.lies_in(lane):
            selected = bisect_left(self._steps, entry.seq, key=lambda each: each.seq)
        shown = {
            "rows": rows,
            "start": start,
            "total": total,
            "selected": selected,
            "subject": self._subjects,
            "letters": max((len(row["cost"]) for row in rows), default=0),
        }
        if shown != self._shown:
            self._shown = shown
            self.run_method("show", shown)  # not as props, which would render the whole page again

    def _row(self, trace: Trace, index: int, now: float) -> dict[str, Any]:
        if index >= len(self._steps):
            node, lane, standing, visit = self._unfinished[index - len(self._steps)]
            assert visit is not None
            row = self._named(lane, node, trace.version)
            row |= {"step": None, "state": standing, "time": _WORDS[standing]}
            return row | {"from": visit.started, "to": now, "cost": cost_of(trace, visit)}
        entry = self._steps[index]
        return self._step_row(trace, entry, now) | (
            {"discarded": True} if entry.step in trace.discarded else {}
        )

    def _step_row(self, trace: Trace, entry: Entry, now: float) -> dict[str, Any]:
        if (visit := entry.visit) is None:
            row = self._named(entry.lane, entry.kind, None)
            return row | {"step": entry.step, "from": entry.time, "to": entry.time, "time": "", "cost": ""}
        row = self._named(entry.lane, visit.node, entry.version)
        ended = now if visit.ended is None else visit.ended
        if routes := dict.fromkeys(move.route for move in map(Move._make, entry.moves) if move.route):
            row["route"] = as_text(", ".join(routes), 60)
        if visit.failure is not None or visit.ended is None:
            row["state"] = "failed" if visit.failure else "inside"
        if visit.from_pin:
            row["pinned"] = True
        row["time"] = "failed" if visit.failure else duration(ended - visit.started)
        return row | {"step": entry.step, "from": visit.started, "to": ended, "cost": cost_of(trace, visit)}

    def _named(self, lane: Lane, node: str, version: str | None) -> dict[str, Any]:
        graph = self._view.graph_at(lane.address, version) if version else None
        within = place(lane.path[len(self._view.lane.path) if self._view.lane else 0 :], "")
        hue = graph.nodes[node].hue if graph and node in graph.nodes else _PLAIN_HUE
        return {"within": as_text(within, 200), "name": as_text(node, 200), "hue": hue}


def _scale(rows: list[dict[str, Any]]) -> None:
    """Turn times into percentages of the span of these rows."""
    begin, end = min((row["from"] for row in rows), default=0), max((row["to"] for row in rows), default=0)
    for row in rows:
        left, right = (
            min(100 * (row.pop(edge) - begin) / ((end - begin) or 1), 100) for edge in ("from", "to")
        )
        row["left"], row["width"] = round(left, 1), round(right - left, 1)
