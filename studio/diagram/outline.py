"""The nodes, edges and labels that every diagram format shows."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from studio.diagram.layout import group_members
from studio.diagram.triggers import summary as trigger_summary
from studio.graph.agent import SCRIPTED
from studio.graph.fields import END, FINISH, START
from studio.graph.kinds import BrokenNode, LlmNode, caption
from studio.graph.model import Edge, Graph
from studio.graph.python.source import with_found_jumps

PILL_LABELS = {START: "Start", END: "End"}


class Outline:
    """A graph with the jumps found in its source, and a flagged node at the end of each dangling edge."""

    def __init__(self, graph: Graph, taken: Iterable[Edge] = ()) -> None:
        graph = with_found_jumps(graph)
        declared = set(graph.edges)
        edges = [*graph.edges, *sorted(set(taken) - declared, key=repr)]
        # A jump to FINISH completes the run, which the picture says with an edge to its end.
        self.edges = [
            edge.model_copy(update={"target": END}) if edge.target == FINISH else edge for edge in edges
        ]
        self.taken = {shown for shown, edge in zip(self.edges, edges, strict=True) if edge in taken}
        ends = dict.fromkeys(name for edge in self.edges for name in (edge.source, edge.target))
        missing = {
            name: BrokenNode(kind="no such node")
            for name in ends
            if name not in graph.nodes and name not in (START, END)
        }
        self.graph = graph.model_copy(update={"nodes": graph.nodes | missing, "edges": self.edges})
        self.groups = group_members(self.graph)
        self.names = [
            *([START] if START in ends or graph.triggers or not self.graph.nodes else []),
            *self.graph.nodes,
            *([END] if END in ends else []),
        ]
        self.notes = {name: note for name, note in graph.notes.items() if note.text.strip()}
        self.title = visible(graph.name or "")

    def summary(self, name: str) -> str:
        summary = self.graph.nodes[name].summary()
        model = caption(self._model(name))
        return visible(f"{summary} · {model.partition(':')[2] or model}" if model else summary)

    def trigger_summary(self, name: str) -> str:
        trigger = self.graph.triggers[name]
        return visible(trigger_summary(trigger) + ("" if trigger.enabled else " · off"))

    def is_scripted(self, name: str) -> bool:
        return self._model(name) == SCRIPTED

    def remarks(self, name: str) -> list[str]:
        """The lines under a node's name, in the formats that have no badges."""
        remarks = ["scripted stand-in"] if self.is_scripted(name) else []
        return remarks + [f"pauses {when}" for when in interrupts_at(self.graph, name)]

    def _model(self, name: str) -> object:
        node = self.graph.nodes.get(name)
        agent = self.graph.agents.get(node.agent or "") if isinstance(node, LlmNode) else None
        return agent and agent.model


def interrupts_at(graph: Graph, name: str) -> list[str]:
    """When a run pauses at a node: `before` it, `after` it, both or neither."""
    interrupts = {"before": graph.interrupt_before, "after": graph.interrupt_after}
    return [when for when, names in interrupts.items() if name in names]


def edge_label(edge: Edge) -> str:
    parts = ("" if edge.kind == "plain" else edge.kind, visible(edge.route or ""))
    return ": ".join(part for part in parts if part)


def visible(text: str) -> str:
    """The text, with each character that cannot be printed (and that XML refuses) as its escape."""
    return "".join(ascii(char)[1:-1] if _is_unprintable(char) else char for char in text)


def _is_unprintable(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in "\ufffe\uffff"
