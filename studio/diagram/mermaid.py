"""A graph as Mermaid text.

mermaid-py escapes nothing and folds the case of ids, so it gets generated ids and escaped labels.
"""

from __future__ import annotations

import contextlib
import io
import json
import re
from collections.abc import Iterator

from studio.diagram import triggers
from studio.diagram.geometry import as_direction
from studio.diagram.outline import Outline, edge_label, visible
from studio.diagram.theme import LIGHT, Theme, mix
from studio.graph.fields import START
from studio.graph.kinds import BrokenNode
from studio.graph.model import Graph

with contextlib.redirect_stdout(io.StringIO()):  # It prints a warning when IPython is not installed.
    from mermaid import Style
    from mermaid.flowchart import FlowChart, Link, Node

_SHAPES = {
    "decision": "rhombus",
    "switch": "rhombus",
    "parallel": "hexagon",
    "loop": "hexagon",
    "map": "hexagon",
    "subgraph": "subroutine-shape",
    "approval": "parallelogram",
    "finish": "stadium-shape",
}

_SYNTAX = re.compile(
    r"""
    [^\w\ .,?!'=/()+-]                  # markup and Mermaid's own signs
    | (?<![^\W_])_ | _(?![^\W_])        # Markdown's emphasis
    | ^[-+=\ ] | \ $ | (?<=\d)[.)](?=\ |$)  # Markdown's lists, and spaces that would be trimmed
    | (?<=direction)\                   # a statement, even between quotes
    """,
    re.VERBOSE,
)


def as_mermaid(graph: Graph, direction: str = "TD", style: bool = True) -> str:
    """A flowchart with the graph's groups. With `style`, each kind of node has its colour."""
    return write_mermaid(Outline(graph), direction, LIGHT if style else None)


def write_mermaid(outline: Outline, direction: str, theme: Theme | None) -> str:
    direction = as_direction(direction)
    nodes = {name: _node(outline, name, f"n{number}") for number, name in enumerate(outline.names)}
    groups = [
        Node(
            f"group{number}",
            _escaped(visible(name)),
            sub_nodes=[nodes[member] for member in members],
            direction=direction.replace("TD", "TB"),
        )
        for number, (name, members) in enumerate(outline.groups.items())
    ]
    grouped = {member for members in outline.groups.values() for member in members}
    links = [
        Link(
            nodes[edge.source],
            nodes[edge.target],
            shape="normal" if edge.kind == "plain" else "dotted",
            message=edge_label(edge) and _escaped(edge_label(edge)),
        )
        for edge in outline.edges
    ]
    # A title has no escapes, and Mermaid drops from it whatever looks like a tag.
    title = json.dumps(outline.title.replace("<", "＜"), ensure_ascii=False)
    loose = [node for name, node in nodes.items() if name not in grouped]
    script: str = FlowChart(title, [*loose, *groups], links, direction).script
    if not outline.title:
        script = script[script.index("flowchart") :]
    lines = [*_triggers(outline, nodes), *_notes(outline, nodes)]
    lines += _styles(outline, nodes, groups, theme) if theme else ()
    return script + "".join(f"\t{line}\n" for line in lines)


def _triggers(outline: Outline, nodes: dict[str, Node]) -> Iterator[str]:
    for number, name in enumerate(outline.graph.triggers):
        yield f'trigger{number}(["{_escaped(visible(name))}<br>{_escaped(outline.trigger_summary(name))}"])'
        yield f"trigger{number} --> {nodes[START].id_}"


def _notes(outline: Outline, nodes: dict[str, Node]) -> Iterator[str]:
    for number, note in enumerate(outline.notes.values()):
        # Mermaid wraps a line by itself.
        label = "<br>".join(_escaped(visible(line)) for line in note.text.strip().splitlines())
        yield f'note{number}["{label}"]'
        if note.node in nodes:
            yield f"{nodes[note.node].id_} -.- note{number}"


def _node(outline: Outline, name: str, identifier: str) -> Node:
    node = outline.graph.nodes.get(name)
    label = "<br>".join(map(_escaped, [visible(name), *(f"({remark})" for remark in outline.remarks(name))]))
    return Node(identifier, label, _SHAPES.get(node.kind, "round-edge") if node else "stadium-shape")


def _styles(outline: Outline, nodes: dict[str, Node], groups: list[Node], theme: Theme) -> list[str]:
    """The style lines. mermaid-py would write them in an order that changes from run to run."""
    members: dict[Style, list[str]] = {}
    for name, drawn in nodes.items():
        if node := outline.graph.nodes.get(name):
            hue = theme.hue(node.hue)
            kind = "broken" if isinstance(node, BrokenNode) else node.kind
            style = Style(f"kind_{kind}", fill=theme.tint(hue), color=theme.text, stroke=hue)
        else:
            style = Style("terminal", fill=theme.text, color=theme.background, stroke=theme.text)
        members.setdefault(style, []).append(drawn.id_)
    if groups:
        border = mix(theme.border, theme.group, 0.3)
        style = Style("grouping", fill=theme.group, color=theme.muted, stroke=border)
        members[style] = [group.id_ for group in groups]
    if outline.graph.triggers:
        hue = theme.hue(triggers.HUE)
        style = Style("trigger", fill=theme.tint(hue), color=theme.text, stroke=hue)
        members[style] = [f"trigger{number}" for number in range(len(outline.graph.triggers))]
    if outline.notes:
        style = Style("note", fill=theme.note, color=theme.note_text, stroke=theme.note_border)
        members[style] = [f"note{number}" for number in range(len(outline.notes))]
    lines = [
        line for style, ids in members.items() for line in (str(style), f"class {','.join(ids)} {style.name}")
    ]
    for kind in ("error", "timeout"):
        if numbers := [str(number) for number, edge in enumerate(outline.edges) if edge.kind == kind]:
            lines.append(f"linkStyle {','.join(numbers)} stroke:{theme.edge(kind)}")
    return lines


def _escaped(text: str) -> str:
    escaped = _SYNTAX.sub(lambda found: f"#{ord(found[0])};", text or " ")
    # Mermaid stands these two pairs in for `&` and `;`, and turns them back in the finished picture.
    return escaped.replace("ﬂ#176;", "ﬂ<wbr>#176;").replace("#182;ß", "#182;<wbr>ß")
