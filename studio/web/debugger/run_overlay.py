"""A run on the canvas: what each node and edge has done, and is doing, at the moment shown."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from time import time
from typing import Literal
from weakref import WeakValueDictionary

from studio.diagram.overlay import Overlay
from studio.graph.agent import SCRIPTED
from studio.graph.model import Edge
from studio.graph.structure import Structure
from studio.runtime.overlays import edges_of
from studio.runtime.trace.trace import Trace
from studio.runtime.trace.visits import STANDINGS, Lane, Place, Visit
from studio.text.asking import is_switch, silence_in_brief
from studio.text.wording import clock
from studio.web.canvas import Canvas, NodeRun
from studio.web.canvas.overlay import EdgeState
from studio.web.debugger.view import View
from studio.web.values import as_text

Heat = Literal["off", "cost", "time"]
Address = tuple[str, ...]


@dataclass
class _Total:
    visits: int = 0
    seconds: float = 0
    cost: float | None = None
    unpriced: bool = False
    example: float | None = None
    last: Visit | None = None

    def charge(self, trace: Trace, visit: Visit) -> None:
        for charge in trace.charges.get(visit.key, ()):
            self.unpriced |= charge.cost is None
            self.cost = (self.cost or 0) + float(charge.cost or 0)
            if charge.provider == SCRIPTED:
                self.example = (self.example or 0) + float(charge.cost or 0)


class _Tally:
    """The finished visits and taken edges of one graph, counted incrementally."""

    def __init__(self, trace: Trace, address: Address, lane: Lane | None) -> None:
        self.trace, self.address, self.lane = trace, address, lane
        self.totals: defaultdict[str, _Total] = defaultdict(_Total)
        self.taken: set[Edge] = set()
        self.arrivals: defaultdict[str, set[Edge]] = defaultdict(set)  # since the node last finished
        self.seq = self._counted = 0

    def name_of(self, lane: Lane, node: str) -> str | None:
        """The name in this graph of a node, or of the subgraph node that contains it."""
        depth, wanted = len(self.address), self.lane
        if lane.address[:depth] != self.address or (
            wanted and not (lane.lies_in(wanted) or wanted.lies_in(lane))
        ):
            return None
        return lane.address[depth] if len(lane.address) > depth else node

    def count_to(self, seq: int) -> None:
        entries = self.trace.entries
        while self._counted < len(entries) and (entry := entries[self._counted]).seq <= seq:
            self._counted, self.seq = self._counted + 1, entry.seq
            if entry.node is None or (name := self.name_of(entry.lane, entry.node)) is None:
                continue
            visit, is_own = entry.visit, entry.lane.address == self.address
            if visit is not None and visit.last == entry.seq:
                self.totals[name].charge(self.trace, visit)
            if is_own and visit is not None:
                total = self.totals[name]
                total.visits, total.last = total.visits + (entry.step is not None), visit
                total.seconds += entry.time - visit.started if visit.last == entry.seq else 0
                self.arrivals.pop(name, None)
            for edge in edges_of(entry) if is_own else ():
                self.taken.add(edge)
                self.arrivals[edge.target].add(edge)


# Tabs that show the same graph as it is now count it once.
_CURRENT: WeakValueDictionary[tuple[Trace, Address, Lane | None], _Tally] = WeakValueDictionary()


class RunOverlay:
    def __init__(self, view: View, canvas: Canvas) -> None:
        self._view, self._canvas = view, canvas
        self._tally: _Tally | None = None
        self._structure: tuple[object, Structure] | None = None
        self._nodes: dict[str, NodeRun] = {}
        self.heat: Heat = "off"

    def overlay(self) -> Overlay | None:
        """What is drawn now, for an export."""
        run, entry = self._view.run, self._view.entry
        if run is None or self._tally is None:
            return None
        moment = run.summary.status if entry is None else f"after step {entry.step}"
        return Overlay(self._nodes, set(self._tally.taken), f"Thread {run.thread_id} · {moment}")

    def draw(self) -> None:
        view, tally = self._view, self._tally
        if (run := view.run) is None:
            self._tally = None
            self._canvas.clear_run()
            return
        seq, key = (view.entry or run.trace).seq, (run.trace, self._canvas.path, view.lane)
        if view.entry is None:
            tally = self._tally = _CURRENT.setdefault(key, _Tally(*key))
        elif (
            tally is None
            or tally is _CURRENT.get(key)
            or (tally.trace, tally.address, tally.lane) != key
            or tally.seq > seq
        ):
            tally = self._tally = _Tally(*key)
        tally.count_to(seq)
        live: defaultdict[str, list[Place]] = defaultdict(list)
        for place in view.places:
            if (name := tally.name_of(place.lane, place.node)) is not None:
                live[name].append(place)
        nodes = {name: self._node(tally, name, live) for name in (*tally.totals, *live)}
        if view.entry is None and view.is_blurred:
            active = []  # an animated edge is repainted without pause, and here it would tell nothing
        elif view.entry is None:
            active = [
                edge for name in live if nodes[name].status == "running" for edge in tally.arrivals[name]
            ]
        else:
            active = edges_of(view.entry) if view.entry.lane.address == tally.address else []
        edges: dict[Edge, EdgeState | None] = dict.fromkeys(tally.taken, "taken")
        self._nodes = self._heated(nodes)
        self._canvas.show_run(self._nodes, edges | dict.fromkeys(active, "active"))

    def _node(self, tally: _Tally, name: str, live: dict[str, list[Place]]) -> NodeRun:
        total = replace(tally.totals.get(name) or _Total())
        here, is_now = live.get(name, []), self._view.entry is None
        for place in here if is_now else ():
            if place.visit is not None and place.standing != "inside":
                total.charge(tally.trace, place.visit)
        spent = total.seconds if total.visits else None
        shown = NodeRun("done", total.visits, spent, total.cost, total.unpriced, example=total.example)
        if not here:
            if total.last is not None and total.last.failure is not None:
                return replace(shown, status="failed", error=_brief(total.last))
            items = total.last.items if total.last else None
            return shown if items is None else replace(shown, progress=(len(items), len(items)))
        place = min(here, key=lambda each: STANDINGS.index(each.standing))
        visit, run = place.visit, self._view.run
        is_moving = not is_now or (run is not None and run.running)
        standing = "retrying" if place.standing == "paused" and _awaits_retry(visit) else place.standing
        match standing:
            case "failed" | "retrying" if visit is not None and visit.failure is not None:
                tried = visit.failure
                if is_switch(tried):
                    return replace(shown, status="retrying", note=as_text(f"asking {tried['model']}", 200))
                note = f"attempt {tried['attempt'] + 1} of {tried['attempts']}" if "wait" in tried else None
                return replace(shown, status=standing, error=_brief(visit), note=note)
            case "running" if visit is not None:
                if is_now and (silent := _longest_silence(here)):
                    return replace(shown, status="running", note=silent)
                note = f"{len(here):,} at once" if len(here) > 1 and place.node == name else None
                seconds = (
                    total.seconds + max(tally.trace.seconds(True) - visit.started, 0) if is_now else None
                )
                text = as_text(visit.text[-200:]) if is_now else None
                return replace(shown, status="running", text=text, note=note, seconds=seconds)
            case "paused":
                where = "" if place.lane.address == tally.address else f" at {place.node}"
                return replace(shown, status="paused", note=_awaited(visit) + where)
            case "inside" if visit is not None and visit.holds != "branch":
                return self._holding(
                    replace(shown, status="running" if is_moving else "waiting"), visit, is_now
                )
            case "inside":
                return shown
            case "cut":
                return replace(shown, status="waiting", note="interrupted")
        return replace(shown, status="waiting", waits_for=self._blockers(tally, name, live), note="next")

    def _holding(self, shown: NodeRun, visit: Visit, is_now: bool) -> NodeRun:
        if visit.items is not None:
            left = {
                lane for place in self._view.places for lane in place.lane.outwards() if lane.owner is visit
            }
            return replace(shown, progress=(len(visit.items) - len(left), len(visit.items)), seconds=None)
        if visit.passes is not None and is_now:
            done, times = visit.passes
            return replace(shown, note=f"pass {done:,}" + (f" of {times:,}" if times else ""))
        return replace(shown, seconds=None)

    def _blockers(self, tally: _Tally, join: str, live: dict[str, list[Place]]) -> list[str]:
        """The other live nodes from which a branch can still reach the join."""
        if len(live) < 2 or (graph := self._view.graph_at(tally.address)) is None:
            return []
        if self._structure is None or self._structure[0] is not graph:
            self._structure = graph, Structure(graph)
        structure = self._structure[1]
        if join not in structure.joins:
            return []
        return [
            name
            for name in live
            if name != join
            and name in graph.nodes
            and join not in structure.inside.get(name, ())
            and structure.feeds(structure.successors[name], join)
        ]

    def _heated(self, nodes: dict[str, NodeRun]) -> dict[str, NodeRun]:
        amounts = {
            name: (run.cost if self.heat == "cost" else run.seconds) or 0 for name, run in nodes.items()
        }
        if self.heat == "off" or not (most := max(amounts.values(), default=0)):
            return nodes
        return {name: replace(run, heat=amounts[name] / most or None) for name, run in nodes.items()}


def _longest_silence(places: list[Place]) -> str | None:
    waits = [
        wait for each in places if each.visit and each.standing == "running" for wait in each.visit.waits
    ]
    if not waits:
        return None
    longest = min(waits, key=lambda wait: wait["time"] - wait["data"]["seconds"])
    return silence_in_brief(longest["data"], time() - longest["time"])


def _awaits_retry(visit: Visit | None) -> bool:
    return visit is not None and visit.awaits is not None and "retry" in visit.awaits["data"]


def _awaited(visit: Visit | None) -> str:
    if visit is None or (wait := visit.awaits) is None:
        return "waits for a person" if visit else "paused"
    if wait["kind"] == "signal":
        return f"waits for {wait['data']['signal']}"
    return f"waits until {clock(wait['deadline'])}"


def _brief(visit: Visit) -> str:
    failure = visit.failure or {}
    return as_text(": ".join(filter(None, (failure.get("type"), failure.get("message")))), 300)
