"""Copy and paste. The clipboard holds a small graph file, which other graphs and text editors can take.

Its first line, a comment, says which file it came from, so that a paste knows where its paths start.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from textwrap import dedent
from urllib.parse import quote, unquote

from studio.errors import GraphError, InputError
from studio.graph.edits import MoveNodes
from studio.graph.edits.base import changed, without
from studio.graph.edits.fitting import fit_agents, fit_channels, fit_paths
from studio.graph.edits.usage import agents_of, use_by
from studio.graph.files.graph_file import parse_graph
from studio.graph.files.to_data import graph_to_data
from studio.graph.files.yaml_writer import to_yaml
from studio.graph.limits import MAX_FILE_NODES
from studio.graph.model import Graph, Note
from studio.graph.names import free_name
from studio.graph.python.projects import projects_around
from studio.graph.python.source import literal_jumps

Position = tuple[float, float]

_OFFSET = 40
_ROW = 120
_FENCED = re.compile(r"\s*```\w*\n(.*?)(?:```\s*)?", re.DOTALL)
_ORIGIN = re.compile(r"\s*# Copied from (\S+) in project (\w+)\n")


def part_of(graph: Graph, names: Collection[str]) -> Graph:
    """Some nodes as a graph: with their edges, interrupts, groups and positions, channels and agents."""
    chosen = set(names)
    nodes = {name: node for name, node in graph.nodes.items() if name in chosen}
    use = use_by(graph, nodes)
    channels = set(use.names if use.is_whole else graph.state)
    return Graph(
        file=graph.file,
        fence=graph.fence,
        state={name: channel for name, channel in graph.state.items() if name in channels},
        agents=agents_of(graph, nodes),
        nodes=nodes,
        edges=[edge for edge in graph.edges if edge.source in nodes and edge.target in nodes],
        interrupt_before=[name for name in graph.interrupt_before if name in nodes],
        interrupt_after=[name for name in graph.interrupt_after if name in nodes],
        groups={
            name: members for name, members in graph.groups.items() if members and {*members} <= {*nodes}
        },
        layout={name: at for name, at in graph.layout.items() if name in nodes},
    )


def copy_nodes(
    graph: Graph,
    names: Collection[str],
    positions: Mapping[str, Position] | None = None,
    notes: Mapping[str, Position] | None = None,
) -> str:
    """The nodes as YAML, with all that they use. `notes` are those to copy too, each with its position."""
    part = part_of(changed(graph, layout={**graph.layout, **(positions or {})}), names)
    copied = {
        name: note.model_copy(update={"at": notes[name], "node": note.node if note.node in names else None})
        for name, note in graph.notes.items()
        if notes and name in notes
    }
    text = to_yaml(graph_to_data(changed(part, notes=copied), lenient=True))
    if graph.file is None:
        return text
    project, mark = _project_of(graph)
    path = quote(os.fsencode(graph.file.relative_to(project).as_posix()))
    return f"# Copied from {path} in project {mark}\n{text}"


def _project_of(graph: Graph) -> tuple[Path, str]:
    """Its folder, and a mark that tells it from others without giving away where it is."""
    known = (graph.fence.folder, *projects_around(graph.folder), Path(graph.folder.anchor))
    folder = next(each for each in known if each and graph.folder.is_relative_to(each))
    return folder, sha256(os.fsencode(folder)).hexdigest()[:8]


@dataclass(frozen=True)
class Paste:
    """Adds what is in `text` under free names, its top left corner at `at` or beside the originals."""

    text: str
    at: Position | None = None

    def apply(self, graph: Graph) -> Graph:
        return self.with_remarks(graph)[0]

    def with_remarks(self, graph: Graph) -> tuple[Graph, list[str]]:
        """The graph, and a sentence for each thing that could not come as it was."""
        remarks: list[str] = []
        part = self._fitted(graph, remarks)
        nodes, groups, notes, names = dict(graph.nodes), dict(graph.groups), dict(graph.notes), {}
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
        remarks += [
            f'The Python of "{names[source]}" jumps to "{target}", not to its copy "{names[target]}".'
            for source, target in dict.fromkeys(literal_jumps(part))
            if names.get(target, target) != target
        ]
        positions, placed = self._placed(part)
        for name, note in placed.items():
            notes[free_name(name, notes)] = note.model_copy(update={"node": names.get(note.node or "")})
        pasted = changed(
            graph,
            nodes=nodes,
            edges=graph.edges + edges,
            groups=groups,
            notes=notes,
            state=graph.state | without(part.state, graph.state),
            agents=graph.agents | without(part.agents, graph.agents),
            interrupt_before=graph.interrupt_before + [names[n] for n in part.interrupt_before if n in names],
            interrupt_after=graph.interrupt_after + [names[n] for n in part.interrupt_after if n in names],
        )
        return MoveNodes({names[name]: at for name, at in positions.items()}).apply(pasted), remarks

    def _fitted(self, graph: Graph, remarks: list[str]) -> Graph:
        # As it is copied from a chat or a page: in a Markdown fence, or indented as a whole.
        text = self.text.replace("\r\n", "\n")
        text = dedent(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
        part = _read(text, graph)
        if origin := _ORIGIN.match(text):
            project, mark = _project_of(graph)
            file = project / unquote(origin[1]) if origin[2] == mark else None
            if file and file == graph.file:  # Its agents and channels are the copied ones, even if edited.
                return part if graph.state or not graph.nodes else fit_channels(part, graph, remarks)
            if not (file and file.parent == graph.folder):
                part = fit_paths(part, file and file.parent, remarks)
        if graph.state:  # A channel that the graph had no need of must not keep its runs from starting.
            optional = {
                name: each.model_copy(update={"required": False}) for name, each in part.state.items()
            }
            part = changed(part, state=part.state | without(optional, use_by(part, part.nodes).reads))
        return fit_agents(fit_channels(part, graph, remarks), graph, remarks)

    def _placed(self, part: Graph) -> tuple[dict[str, Position], dict[str, Note]]:
        old = {name: part.layout.get(name, (0, row * _ROW)) for row, name in enumerate(part.nodes)}
        corners = [*old.values(), *(note.at for note in part.notes.values() if note.at)] or [(0, 0)]
        left, top = min(x for x, _ in corners), min(y for _, y in corners)
        to_left, to_top = self.at or (left + _OFFSET, top + _OFFSET)

        def moved(at: Position) -> Position:
            return round(at[0] - left + to_left), round(at[1] - top + to_top)

        return {name: moved(at) for name, at in old.items()}, {
            name: note.model_copy(update={"at": note.at and moved(note.at)})
            for name, note in part.notes.items()
        }


def _read(text: str, graph: Graph) -> Graph:
    try:
        part = parse_graph(text, graph.file and graph.file.with_suffix(".yaml"))[0]
    except GraphError as error:
        raise InputError(f"The clipboard holds no nodes. {error.problems[0].message}") from None
    if not (part.nodes or part.notes):
        raise InputError("The clipboard holds no nodes. Copy some, or the text of a graph file.")
    return changed(part, fence=graph.fence)
