"""Warnings about parallel branches. Sets of nodes are bit masks, which keeps the checks near-linear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from studio.errors import Problem
from studio.graph.digraph import postorder
from studio.graph.fields import START
from studio.graph.kinds import FinishNode, Node, WorkNode
from studio.graph.mentions import channels_written
from studio.graph.model import Edge, Graph
from studio.graph.structure import Structure

_FINISH_BESIDE = "It can complete the run while another branch is at work, so the result depends on timing."


def check_branches(graph: Graph, structure: Structure, leaving: dict[str, list[Edge]]) -> list[Problem]:
    forks = [fork for name, edges in leaving.items() if len(edges) > 1 for fork in _forks(graph, name, edges)]
    problems = list(_check_forks(graph, leaving, forks)) if forks else []
    return problems + list(_check_map_bodies(graph, structure))


def _replaced(graph: Graph, node: Node) -> Iterator[str]:
    for name in channels_written(node):
        if name not in graph.state or graph.state[name].effective_reducer == "replace":
            yield name


def _forks(graph: Graph, name: str, edges: list[Edge]) -> Iterator[list[str]]:
    """Each set of nodes that `name` can start at once."""
    by_route: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for edge in edges:
        if edge.kind != "jump" and edge.target in graph.nodes:
            by_route[edge.kind, edge.route].append(edge.target)
    always = by_route.get(("plain", None), []) if isinstance(graph.nodes.get(name), WorkNode) else []
    for (_, route), targets in by_route.items():
        if len(together := list(dict.fromkeys(targets + (always if route else [])))) > 1:
            yield together


def _downstream(leaving: dict[str, list[Edge]], bits: dict[str, int]) -> dict[str, int]:
    """For each node, the marked nodes that follow it, itself included. Loop-backs do not count."""
    reach: dict[str, int] = {}
    successors = defaultdict(list, {name: [edge.target for edge in edges] for name, edges in leaving.items()})
    for name in postorder(successors, [START]):
        found = 1 << bits[name] if name in bits else 0
        for target in successors[name]:
            found |= reach.get(target, 0)
        reach[name] = found
    return reach


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        yield (bit := nodes.bit_length() - 1)
        nodes ^= 1 << bit


def _check_forks(graph: Graph, leaving: dict[str, list[Edge]], forks: list[list[str]]) -> Iterator[Problem]:
    writes = {name: list(_replaced(graph, node)) for name, node in graph.nodes.items()}
    marked = [name for name, node in graph.nodes.items() if writes[name] or isinstance(node, FinishNode)]
    if not marked:
        return
    reach = _downstream(leaving, {name: bit for bit, name in enumerate(marked)})
    writers: dict[str, int] = defaultdict(int)
    finishes = 0
    for bit, name in enumerate(marked):
        finishes |= (not writes[name]) << bit
        for channel in writes[name]:
            writers[channel] |= 1 << bit
    for fork in forks:
        branches = [reach.get(name, 0) for name in fork]
        some, several, every = 0, 0, -1
        for branch in branches:
            some, several, every = some | branch, several | some & branch, every & branch
        for bit in _members(finishes & some & ~every):
            finishes ^= 1 << bit
            yield Problem(_FINISH_BESIDE, "warning", marked[bit])
        # Each clash has a side outside the largest branch, so that one need not be searched.
        for own in sorted((branch & ~several for branch in branches), key=int.bit_count)[:-1]:
            for bit in _members(own):
                for channel in writes[marked[bit]]:
                    if rivals := writers[channel] & some & ~several & ~own:
                        writers[channel] = 0
                        message = (
                            f'It replaces "{channel}", and so does "{marked[next(_members(rivals))]}" in a '
                            "parallel branch. Give the channel a reducer to keep both values."
                        )
                        yield Problem(message, "warning", marked[bit])


def _check_map_bodies(graph: Graph, structure: Structure) -> Iterator[Problem]:
    for name in graph.nodes if structure.inside else ():
        channels = list(_replaced(graph, graph.nodes[name]))
        finishes = isinstance(graph.nodes[name], FinishNode)
        maps = list(structure.maps_around(name)) if channels or finishes else []
        if finishes and any(each.concurrency != 1 for each in maps):
            yield Problem(_FINISH_BESIDE, "warning", name)
        for channel in channels if maps else ():
            if channel != maps[0].as_ and channel not in maps[0].locals:
                message = (
                    f'Each item of the map replaces "{channel}", so only the last is kept. '
                    "Give the channel a reducer, or list it in the map's locals."
                )
                yield Problem(message, "warning", name)
