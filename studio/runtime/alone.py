"""The graph on which one node runs alone. A thread of such a graph is a *try*, and has a `trial`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from studio.engine.typed.planning import types_of, types_within
from studio.errors import GraphError, NotFound
from studio.graph.channels import Channel, ClassChannel
from studio.graph.fields import END, FINISH, START, Json
from studio.graph.files.graph_file import subgraph_of
from studio.graph.kinds import DEFAULT_ROUTE, DecisionNode, FinishNode, LlmNode, Node, SubgraphNode, WorkNode
from studio.graph.model import Edge, Graph
from studio.graph.structure import Structure
from studio.graph.termination import Termination
from studio.runtime.bundle import Bundle
from studio.runtime.speakers import with_several_agents

RUN_ALONE = (WorkNode, DecisionNode)


class Trial(TypedDict):
    node: list[str]  # the subgraph nodes that lead to it, then its name
    error: Json  # what the node handles, if anything
    on: str  # where its state came from, in words
    visit: list[Json] | None  # the thread and the key of the visit that saw that state


def can_run_alone(node: Node | None) -> bool:
    return isinstance(node, RUN_ALONE)


def graph_with(root: Graph, address: Sequence[str]) -> Graph:
    """The graph or subgraph that holds the node."""
    graph = root
    for depth, name in enumerate(address, 1):
        if name not in graph.nodes:
            raise NotFound(f'The graph has no node "{name}" any more.')
        if depth < len(address):
            graph = subgraph_of(graph, name)
    return graph


def channels_seen(graph: Graph, name: str) -> dict[str, Channel]:
    """The channels and the items of the maps around the node. None is required, since no run begins here."""
    channels = {key: each.model_copy(update={"required": False}) for key, each in graph.state.items()}
    if not channels:
        return {}
    structure, codecs = Structure(graph), {}
    with suppress(GraphError):  # only a worker has the state's class
        if types := types_of(graph):
            codecs = dict(types_within(structure.owner[name], graph, structure, types).codecs)
    for around in structure.maps_around(name):
        item = ClassChannel(codec=codecs[around.as_]) if around.as_ in codecs else Channel()
        channels.setdefault(around.as_, item)
    return channels


def alone(root: Graph, address: Sequence[str]) -> Bundle:
    """The node at `address` with its state and agents. It still picks its route, but nothing follows it."""
    graph, name = graph_with(root, address), address[-1]
    node = graph.nodes[name]
    # Without its error edges, so that a failure is the result.
    edges = [edge for edge in graph.edges if edge.source == name and edge.kind in ("plain", "jump")]
    nodes: dict[str, Node] = dict.fromkeys(graph.nodes, FinishNode()) | {name: node}
    edges = [edge for edge in edges if edge.target in nodes or edge.target in (END, FINISH)]
    routes = {edge.route for edge in edges}
    if isinstance(node, DecisionNode) and DEFAULT_ROUTE not in routes:
        edges += [_edge(name, END, route) for route in node.routes() if route not in routes]
    # A node may lead back to itself. A subgraph cannot be ended by a count, which its own steps add to.
    is_subgraph = type(node) is SubgraphNode
    edges += [_edge(START, name), *([_edge(name, FINISH)] if is_subgraph else [])]
    for channel in _shared_conversations(root, graph, address):  # so that its messages are signed as ever
        nodes[f"(others in {channel})"] = LlmNode(agent="(others)", messages=channel)
    changes = {
        "state": channels_seen(graph, name),
        "nodes": nodes,
        "edges": edges,
        "termination": None if is_subgraph else Termination(max_steps=1),
        "budget": root.budget,
        "output": None,
        "interrupt_before": [],
        "interrupt_after": [],
        "groups": {},
    }
    return Bundle.gathered(graph.model_copy(update=changes))


def _edge(source: str, target: str, route: str | None = None) -> Edge:
    return Edge.model_validate({"from": source, "to": target, "route": route})


def _shared_conversations(root: Graph, graph: Graph, address: Sequence[str]) -> list[str]:
    """Those of the node's conversations in which the agents of other nodes speak too."""
    node = graph.nodes[address[-1]]
    shared: set[str | None] = set()
    with suppress(GraphError):  # another node's subgraph cannot be read
        bundle = Bundle.gathered(root)
        places = bundle.place(address[:-1]), bundle.place(address)
        shared = {channel for place, channel in with_several_agents(bundle) if place in places}
    if isinstance(node, LlmNode) and node.messages:
        others = (each for each in graph.nodes.values() if isinstance(each, LlmNode))
        shared |= {each.messages for each in others if each.agent != node.agent}
        return [node.messages] if node.messages in shared else []
    return [channel for channel in getattr(node, "shares", ()) if channel in shared]
