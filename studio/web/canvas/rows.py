"""How a node, edge, note, trigger or problem looks, as a row for the browser (static/src/protocol.ts)."""

from __future__ import annotations

import json
from typing import Any

from studio.diagram import triggers
from studio.diagram.geometry import Box, Direction, Point
from studio.diagram.outline import PILL_LABELS, edge_label, interrupts_at
from studio.errors import Problem
from studio.graph.agent import SCRIPTED
from studio.graph.fields import END, FINISH, START
from studio.graph.kinds import BrokenNode, FinishNode, LlmNode, Node, caption
from studio.graph.model import Edge, Graph, Note
from studio.graph.offered_routes import offered_routes, reply_schemas
from studio.graph.triggers import Trigger
from studio.web.canvas.ports import NEXT, port_of, ports_of

Row = dict[str, Any]

_LONGEST_SUMMARY = 300
_BARE: Row = {"summary": "", "description": "", "ports": [], "extras": [], "interrupt": ""}


def edge_id(edge: Edge) -> str:
    return json.dumps([edge.source, port_of(edge), edge.target], ensure_ascii=False)


def shown_target(edge: Edge) -> str:
    """The node that an edge is drawn to. A jump to `FINISH` completes the run, so it leads to `END`."""
    return END if edge.target == FINISH else edge.target


def node_row(graph: Graph, name: str) -> Row:
    node = graph.nodes[name]
    ports, extras = ports_of(node, offered_routes(graph, node))
    pauses = " and ".join(interrupts_at(graph, name))
    return {
        "shape": "card",
        "kind": node.kind,
        "title": node.title,
        "icon": node.icon,
        "hue": node.hue,
        "summary": _summary(graph, node)[:_LONGEST_SUMMARY],
        "description": node.description or "",
        "ports": ports,
        "extras": extras,
        "interrupt": pauses and f"Runs pause {pauses} this node",
    }


def card_context(graph: Graph) -> tuple[object, ...]:
    """The parts of the graph, besides its own node, that a card depends on."""
    return graph.agents, graph.interrupt_before, graph.interrupt_after, reply_schemas(graph)


def placeholder_row(name: str) -> Row:
    """The row of `START`, of `END`, or of a node that only an edge names."""
    if name not in PILL_LABELS:
        look = {"title": "No such node", "icon": BrokenNode.icon, "hue": BrokenNode.hue}
        return {**_BARE, **look, "shape": "card", "kind": "missing"}
    icon = "play_arrow" if name == START else "stop"
    look = {"title": PILL_LABELS[name], "icon": icon, "hue": FinishNode.hue}
    return {**_BARE, **look, "shape": "pill", "kind": name, "ports": [NEXT] if name == START else []}


def edge_row(edge: Edge, *, found: bool) -> Row:
    ends = {"source": edge.source, "target": shown_target(edge)}
    return {**ends, "port": port_of(edge), "label": edge_label(edge), "found": found}


def note_row(note: Note, box: Box) -> Row:
    place = {"x": box.left, "y": box.top, "w": box.width, "h": box.height}
    return {"text": note.text, "node": note.node, "box": place}


def trigger_row(trigger: Trigger, box: Box, start: Point, direction: Direction) -> Row:
    return {
        "title": triggers.TITLES[trigger.kind],
        "icon": triggers.ICONS[trigger.kind],
        "hue": triggers.HUE,
        "summary": triggers.summary(trigger)[:_LONGEST_SUMMARY],
        "enabled": trigger.enabled,
        "box": {"x": box.left - start[0], "y": box.top - start[1], "w": box.width, "h": box.height},
        "direction": direction,
    }


def trigger_of(problem: Problem, graph: Graph) -> str | None:
    """The trigger that a problem is about. A name may hold dots, so the longest that fits is taken."""
    field = f"{problem.field}." if problem.node is None else ""
    return max(
        (name for name in graph.triggers if field.startswith(f"triggers.{name}.")), key=len, default=None
    )


def problem_row(problems: list[Problem]) -> Row:
    severity = "error" if any(problem.severity == "error" for problem in problems) else "warning"
    return {"severity": severity, "text": "\n".join(problem.message for problem in problems)}


def _summary(graph: Graph, node: Node) -> str:
    agent = graph.agents.get(node.agent or "") if isinstance(node, LlmNode) else None
    if agent is None or not agent.model:
        return node.summary()
    model = "stand-in" if agent.model == SCRIPTED else caption(agent.model).split(":", 1)[-1]
    return f"{node.summary()} · {model}"
