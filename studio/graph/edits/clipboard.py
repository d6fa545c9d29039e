"""Copy and paste. The clipboard holds a small graph file, which other graphs and text editors can take."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from textwrap import dedent

from studio.errors import GraphError, InputError
from studio.graph.edits import MoveNodes
from studio.graph.edits.base import changed, without
from studio.graph.files.graph_file import parse_graph
from studio.graph.files.to_data import graph_to_data
from studio.graph.files.yaml_writer import to_yaml
from studio.graph.kinds import LlmNode
from studio.graph.limits import MAX_FILE_NODES
from studio.graph.mentions import channels_of_agent, channels_used
from studio.graph.model import Graph
from studio.graph.names import free_name

_OFFSET = 40
_ROW = 120
_FENCED = re.compile(r"\s*```\w*\n(.*?)(?:```\s*)?", re.DOTALL)


def copy_nodes(
    graph: Graph, names: Collection[str], positions: Mapping[str, tuple[float, float]] | None = None
) -> str:
    """The nodes as YAML, with the edges between them and the channels and agents that they use."""
    chosen = set(names)
    nodes = {name: node for name, node in graph.nodes.items() if name in chosen}
    channels = {name for node in nodes.values() for name in channels_used(node)}
    agents = {node.agent for node in nodes.values() if isinstance(node, LlmNode)}
    channels.update(*(channels_of_agent(agent) for name, agent in graph.agents.items() if name in agents))
    part = Graph(
        file=graph.file,
        state={name: channel for name, channel in graph.state.items() if name in channels},
        agents={name: agent for name, agent in graph.agents.items() if name in agents},
        nodes=nodes,
        edges=[edge for edge in graph.edges if edge.source in nodes and edge.target in nodes],
        groups={
            name: members for name, members in graph.groups.items() if members and {*members} <= {*nodes}
        },
        layout={name: at for name, at in {**graph.layout, **(positions or {})}.items() if name in nodes},
    )
    return to_yaml(graph_to_data(part, lenient=True))


@dataclass(frozen=True)
class Paste:
    """Adds the nodes in `text` under free names, their top left corner at `at` or beside the originals."""

    text: str
    at: tuple[float, float] | None = None

    def apply(self, graph: Graph) -> Graph:
        part = self._read(graph)
        nodes, groups, names = dict(graph.nodes), dict(graph.groups), {}
        for name, node in part.nodes.items():
            names[name] = free_name(name, nodes)
            nodes[names[name]] = node
        if len(nodes) > MAX_FILE_NODES:
            raise InputError(f"A graph holds at most {MAX_FILE_NODES:,} nodes. Split it into subgraphs.")
        for name, members in part.groups.items():
            groups[free_name(name, groups)] = [names[member] for member in members if member in names]
        edges = [
            edge.model_copy(update={"source": names[edge.source], "target": names[edge.target]})
            for edge in part.edges
            if edge.source in names and edge.target in names
        ]
        # Declaring a channel would close an open state, and with it all the channels in use.
        channels = part.state if graph.state or not graph.nodes else {}
        pasted = changed(
            graph,
            nodes=nodes,
            edges=graph.edges + edges,
            groups=groups,
            state=graph.state | without(channels, graph.state),
            agents=graph.agents | without(part.agents, graph.agents),
        )
        return MoveNodes(self._positions(part, names)).apply(pasted)

    def _read(self, graph: Graph) -> Graph:
        # As it is copied from a chat or a page: in a Markdown fence, or indented as a whole.
        text = self.text.replace("\r\n", "\n")
        text = dedent(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
        try:
            part = parse_graph(text, graph.file and graph.file.with_suffix(".yaml"))[0]
        except GraphError as error:
            raise InputError(f"The clipboard holds no nodes. {error.problems[0].message}") from None
        if not part.nodes:
            raise InputError("The clipboard holds no nodes. Copy some, or the text of a graph file.")
        return part

    def _positions(self, part: Graph, names: dict[str, str]) -> dict[str, tuple[float, float]]:
        old = {name: part.layout.get(name, (0, row * _ROW)) for row, name in enumerate(names)}
        left, top = min(x for x, _ in old.values()), min(y for _, y in old.values())
        to_left, to_top = self.at or (left + _OFFSET, top + _OFFSET)
        return {names[name]: (x - left + to_left, y - top + to_top) for name, (x, y) in old.items()}
