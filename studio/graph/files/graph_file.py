"""Graph files: `NAME.graph.yaml`, or `NAME.graph.json` with the same shape."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound, Problem, did_you_mean
from studio.graph.files.from_data import graph_from_data, make_node, shown_path
from studio.graph.files.to_data import Writer, graph_to_data
from studio.graph.files.yaml_reader import YamlNode, parse_json, parse_yaml
from studio.graph.files.yaml_writer import to_json, to_yaml
from studio.graph.kinds import SubgraphNode
from studio.graph.limits import MAX_FILE_NODES
from studio.graph.model import Graph, LineNumbers
from studio.text.decoding import decode
from studio.text.files import MAX_FILE_BYTES, read_bytes, write_bytes

__all__ = [
    "EVAL_SUFFIXES",
    "SUFFIXES",
    "graph_from_data",
    "graph_to_data",
    "is_json",
    "make_node",
    "parse_graph",
    "read_graph",
    "subgraph_of",
    "write_graph",
]

SUFFIXES = (".graph.yaml", ".graph.yml", ".graph.json")
EVAL_SUFFIXES = (".eval.yaml", ".eval.yml")


def is_json(file: Path | None) -> bool:
    return file is not None and file.suffix.lower() == ".json"


def read_graph(path: str | Path) -> Graph:
    """Read a graph file, running none of its code. A node that cannot be read becomes a `BrokenNode`."""
    path = Path(path)
    return _graph_of(read_bytes(path), path.absolute())


def _graph_of(content: bytes, file: Path) -> Graph:
    return parse_graph(decode(content, shown_path(file))[0], file)[0]


def parse_graph(text: str, file: Path | None) -> tuple[Graph, YamlNode | None]:
    """Parse a graph. Also returns the YAML tree, which has each value's position."""
    shown = shown_path(file)
    if file and file.name.lower().endswith(EVAL_SUFFIXES):
        raise GraphError(Problem("This is an eval file, not a graph. Run it with `studio eval`.", file=shown))
    if len(text) > MAX_FILE_BYTES:
        raise GraphError(Problem(f"The graph is larger than {MAX_FILE_BYTES // 10**6} MB.", file=shown))
    root = (parse_json if is_json(file) else parse_yaml)(text, shown)
    if root is None or root.value is None:
        return Graph(file=file, lines=LineNumbers({(): 1})), None  # so that its problems name the file
    sections = {key.text: item for key, item in zip(root.keys, root.items, strict=False)}
    if "nodes" in sections and len(sections["nodes"].items) > MAX_FILE_NODES:
        message = f"The graph has more than {MAX_FILE_NODES:,} nodes. Split it into subgraphs."
        raise GraphError(Problem(message, file=shown, line=sections["nodes"].line))
    edges = sections["edges"].items if "edges" in sections else []
    for edge in edges:
        for key, end in zip(edge.keys, edge.items, strict=False):
            if key.text in ("from", "to") and end.text and not isinstance(end.value, str):
                edge.value[key.text] = end.text  # as its node's key is spelled: 1.10 is not 1.1
    lines = LineNumbers()
    record_lines(root, (), lines)
    graph = graph_from_data(root.value, file, lines=lines)
    # By value too, since an edge's index changes when the graph is edited.
    lines.of.update({(edge,): node.line for edge, node in zip(graph.edges, edges, strict=False)})
    return graph, root


def record_lines(node: YamlNode, path: tuple[object, ...], lines: LineNumbers) -> None:
    for index, item in enumerate(node.items):
        place = (*path, node.keys[index].text if node.keys else index)
        lines.of[place] = node.keys[index].line if node.keys else item.line
        if len(place) < 4 and item.items and not (item.flow and item.items[-1].line == item.line):
            record_lines(item, place, lines)


def write_graph(graph: Graph, path: str | Path) -> None:
    """Write a graph file atomically, adjusting its relative paths to the new folder."""
    file = Path(path).absolute()
    data = Writer(graph.folder, file.parent, copied=True).graph(graph)
    text = to_json(data) if is_json(file) else to_yaml(data)
    parse_graph(text, file)  # Write nothing that is past the limits of reading.
    write_bytes(file, text.encode())


# Cached by content, since many nodes may name one file, and a clock can miss an edit.
_cached_graph = lru_cache(maxsize=32)(_graph_of)


def subgraph_of(graph: Graph, node: SubgraphNode | str) -> Graph:
    """The graph that a subgraph node (or the one of that name) runs."""
    child = getattr(graph.nodes[node] if isinstance(node, str) else node, "graph", None)
    if isinstance(child, Graph):
        return _fenced_like(graph, child)
    if not child:
        raise GraphError('The subgraph node has no "graph". Choose a graph file for it.')
    try:
        file = graph.fence.check(graph.folder / child.replace("\\", "/"), child)
        return _fenced_like(graph, _cached_graph(read_bytes(file), file))
    except NotFound:
        others = [path.name for path in graph.folder.glob("*.graph.*")]
        raise GraphError(f"There is no file {child} beside the graph.{did_you_mean(child, others)}") from None
    except InputError as error:
        raise GraphError(str(error)) from None


def _fenced_like(parent: Graph, child: Graph) -> Graph:
    return child.model_copy(update={"fence": parent.fence}) if parent.fence.folder else child
