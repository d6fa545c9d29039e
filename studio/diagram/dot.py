"""A graph as Graphviz's DOT text."""

from __future__ import annotations

from studio.diagram import triggers
from studio.diagram.geometry import as_direction
from studio.diagram.graphviz import LARGE
from studio.diagram.notes import note_lines
from studio.diagram.outline import Outline, edge_label, visible
from studio.diagram.theme import LIGHT, Theme
from studio.graph.fields import START
from studio.graph.model import Graph, Note

_SHAPES = {
    "decision": "diamond",
    "switch": "diamond",
    "parallel": "hexagon",
    "loop": "hexagon",
    "map": "hexagon",
}
_LINES = {"error": "dashed", "timeout": "dashed", "jump": "dotted"}
_FONT = "Helvetica"


def as_dot(graph: Graph, direction: str = "TD") -> str:
    """A digraph with a cluster for each of the graph's groups."""
    return write_dot(Outline(graph), direction, LIGHT)


def write_dot(outline: Outline, direction: str, theme: Theme) -> str:
    ids = {name: f"n{number}" for number, name in enumerate(outline.names)}
    rankdir = as_direction(direction).replace("TD", "TB")
    lines = [
        "graph "
        + _list(rankdir=rankdir, bgcolor=theme.background, fontname=_FONT, pad="0.3", newrank="true"),
        "node "
        + _list(shape="box", style="rounded,filled", fontname=_FONT, fontsize="12", fontcolor=theme.text),
        "edge "
        + _list(color=theme.line, fontname=_FONT, fontsize="10", fontcolor=theme.muted, arrowsize="0.7"),
    ]
    if len(ids) > LARGE:
        lines.append("graph " + _list(nslimit="2", nslimit1="2", mclimit="0.2", splines="line"))
    lines += [f"{ids[name]} {_node(outline, name, theme)}" for name in outline.names]
    for number, (name, members) in enumerate(outline.groups.items()):
        look = _list(
            label=visible(name),
            labeljust="l",
            style="rounded,filled",
            fillcolor=theme.group,
            color=theme.border,
            fontcolor=theme.muted,
            fontsize="11",
        )
        inside = "; ".join(ids[member] for member in members)
        lines += [f"subgraph cluster{number} {{", f"  graph {look}", f"  {inside}", "}"]
    for edge in outline.edges:
        colour = theme.edge(edge.kind) if edge.kind in ("error", "timeout") else None
        look = _list(label=edge_label(edge), style=_LINES.get(edge.kind), color=colour, fontcolor=colour)
        lines.append(f"{ids[edge.source]} -> {ids[edge.target]} {look}".rstrip())
    hue = theme.hue(triggers.HUE)
    for number, name in enumerate(outline.graph.triggers):
        look = _list(
            label=f"{visible(name)}\n{outline.trigger_summary(name)}", fillcolor=theme.tint(hue), color=hue
        )
        lines += [f"trigger{number} {look}", f"trigger{number} -> {ids[START]}"]
    for number, note in enumerate(outline.notes.values()):
        lines += _note(f"note{number}", note, ids.get(note.node or ""), theme)
    body = "".join(f"  {line}\n" for line in lines)
    return f"digraph {_quoted(outline.title or 'Graph')} {{\n{body}}}\n"


def _node(outline: Outline, name: str, theme: Theme) -> str:
    node = outline.graph.nodes.get(name)
    if node is None:
        return _list(
            label=name, fillcolor=theme.text, color=theme.text, fontcolor=theme.background, height="0.35"
        )
    hue = theme.hue(node.hue)
    return _list(
        label="\n".join([visible(name) or " ", *(f"({remark})" for remark in outline.remarks(name))]),
        shape=_SHAPES.get(node.kind),
        style="filled" if node.kind in _SHAPES else None,
        fillcolor=theme.tint(hue),
        color=hue,
    )


def _note(identifier: str, note: Note, node: str | None, theme: Theme) -> list[str]:
    look = _list(
        shape="note",
        style="filled",
        fillcolor=theme.note,
        color=theme.note_border,
        fontcolor=theme.note_text,
        fontsize="10",
    )
    # `\l` ends a line that is flush left.
    label = "".join(_quoted(line)[1:-1] + "\\l" for line in note_lines(note))
    lines = [f'{identifier} [label="{label}"] {look}']
    if node is None:
        return [*lines, f"{{ rank=source; {identifier} }}"]
    tie = _list(dir="none", color=theme.note_border)
    return [*lines, f"{node} -> {identifier} {tie}", f"{{ rank=same; {node}; {identifier} }}"]


def _list(**attributes: str | None) -> str:
    written = ", ".join(f"{name}={_quoted(value)}" for name, value in attributes.items() if value)
    return written and f"[{written}]"


def _quoted(text: str) -> str:
    # Graphviz reads HTML entities and backslash codes even in plain labels.
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
    return '"' + "".join(escapes.get(char, char) for char in text) + '"'
