"""A stored thread as a diagram shows it: its graph, with the path taken and what each node cost."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from studio.diagram.overlay import NodeRun, Overlay
from studio.graph.agent import SCRIPTED
from studio.graph.model import Edge, Graph
from studio.runtime.reading import ThreadReader
from studio.runtime.trace.reader import traced
from studio.runtime.trace.visits import Entry
from studio.store import ledger

# In the order in which they win, where several branches are at one node.
_STATUSES = ("failed", "paused", "retrying", "running")


@lru_cache(maxsize=4096)
def _edge(source: str | None, target: str, route: str | None, kind: str) -> Edge:
    return Edge.model_validate({"from": source, "to": target, "route": route, "kind": kind})


def edges_of(entry: Entry) -> list[Edge]:
    return [_edge(entry.node, target, route, kind) for target, _, _, route, kind in entry.moves if kind]


def drawn_run(threads: ThreadReader, thread_id: str) -> tuple[Graph, Overlay]:
    """What happens inside a subgraph counts for its node. The graph has no layout."""
    thread, trace = traced(threads.database, thread_id)
    charges: dict[str, list[ledger.Entry]] = defaultdict(list)
    for address, visits in trace.visits.items():
        for visit in visits:
            charges[address[0]] += (paid for paid in trace.charges.get(visit.key, ()) if not paid.inherited)
    nodes = {}
    for name, paid in charges.items():
        times = [visit.ended - visit.started for visit in trace.visits[name,] if visit.ended is not None]
        priced = sum(entry.cost is not None for entry in paid)
        status = "idle" if not times else "failed" if trace.visits[name,][-1].failure else "done"
        seconds, cost = sum(times) if times else None, float(ledger.known_cost(paid)) if priced else None
        scripted = [entry for entry in paid if entry.provider == SCRIPTED]
        example = float(ledger.known_cost(scripted)) if scripted else None
        nodes[name] = NodeRun(status, len(times), seconds, cost, priced < len(paid), example=example)
    pending = [pause.id for pause in threads.pending(thread_id)]
    places = [] if thread.status == "completed" else trace.places(thread.status == "running", pending)
    for status in reversed(_STATUSES):
        for name in {(*place.lane.address, place.node)[0] for place in places if place.standing == status}:
            nodes[name] = replace(nodes.get(name, NodeRun()), status=status)
    edges = {edge for entry in trace.entries if not entry.lane.address for edge in edges_of(entry)}
    return threads.graph(thread_id), Overlay(nodes, edges, f"Thread {thread.thread_id} · {thread.status}")
