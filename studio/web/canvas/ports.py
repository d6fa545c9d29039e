"""A port is a way out of a node: `next`, `route:NAME`, `error`, `timeout` or `jump`. Each has a handle."""

from __future__ import annotations

from studio.graph.kinds import (
    DEFAULT_ROUTE,
    ApprovalNode,
    ControlNode,
    FunctionNode,
    LoopNode,
    MapNode,
    Node,
    WaitNode,
    WorkNode,
)
from studio.graph.model import Edge

NEXT = "next"
NEW_ROUTE = "new"
_ROUTE = "route:"
_MOST_HANDLES = 6


def port_of(edge: Edge) -> str:
    if edge.kind != "plain":
        return edge.kind
    return NEXT if edge.route is None else _ROUTE + edge.route


def edge_from(source: str, port: str, target: str) -> Edge:
    if port.startswith(_ROUTE):
        return Edge(source=source, target=target, route=port.removeprefix(_ROUTE))
    return Edge.model_validate({"from": source, "to": target, "kind": "plain" if port == NEXT else port})


def ports_of(node: Node, offered: tuple[str, ...] = ()) -> tuple[list[str], list[str]]:
    """The ports whose handles always show, and those that are offered on request.

    `offered` are the likely routes of a node that may pick any.
    """
    routes = node.routes()
    shown = [NEW_ROUTE] if routes is None else [_ROUTE + route for route in routes]
    extras = [_ROUTE + DEFAULT_ROUTE] if routes is None else []
    if len(offered) > _MOST_HANDLES:
        extras = [_ROUTE + route for route in offered if route != DEFAULT_ROUTE] + extras
    elif offered:
        shown = [_ROUTE + route for route in offered]
        extras = [port for port in (*extras, NEW_ROUTE) if port not in shown]
    if isinstance(node, LoopNode | MapNode) or (isinstance(node, WorkNode | WaitNode) and not shown):
        shown.append(NEXT)
    elif shown and not isinstance(node, ApprovalNode):
        extras.append(NEXT)
    if isinstance(node, WorkNode | ControlNode | WaitNode):
        extras.append("error")
    if isinstance(node, WorkNode | ApprovalNode) or (isinstance(node, WaitNode) and node.signal is not None):
        extras.append("timeout")
    if isinstance(node, FunctionNode):
        extras.append("jump")
    return shown, extras
