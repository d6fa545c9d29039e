"""The state that a node saw in the run that is open, for the previews of its templates."""

from __future__ import annotations

from studio.runtime.trace.visits import Lane
from studio.service.previews import Seen
from studio.web.canvas import Canvas
from studio.web.debugger.view import View
from studio.web.figures import place


async def seen_by(view: View, canvas: Canvas, node: str) -> Seen | None:
    """Its latest visit at the step shown, within the map item or subgraph call that is open."""
    if (run := view.run) is None:
        return None
    trace, entry, open_lane = run.trace, view.entry, view.lane

    def is_in_view(lane: Lane) -> bool:
        is_open = open_lane is None or lane.lies_in(open_lane) or open_lane.lies_in(lane)
        return is_open and lane.address == canvas.path

    # A node that has failed, is running or waits at a breakpoint has no step yet.
    for standing in () if entry else run.places:
        if standing.node == node and is_in_view(standing.lane):
            here = (node, standing.lane.path)
            cursors = [
                each for each in trace.progress.cursors.values() if (each.node, each.scope.path) == here
            ]
            if cursors:
                state = trace.progress.view(cursors, cursors[0].scope).state
                return Seen(state, f"As {place(standing.lane.path, node)} sees it now, in the open run.")
    visits = [each for each in trace.visits.get((*canvas.path, node), ()) if is_in_view(each.lane)]
    if entry and entry.visit in visits:
        visits = [entry.visit]
    for visit in reversed(visits):
        if visit.step is not None and visit.first <= (entry or trace).seq:
            state, _, _ = await run.change(visit.step)
            return Seen(
                state, f"As {place(visit.lane.path, node)} saw it at step {visit.step:,} of the open run."
            )
    return Seen(None, "The open run has not reached this node.")
